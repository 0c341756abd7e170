package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Status says how well a table's indexes serve an order.
type Status string

// The statuses.
const (
	Indexed Status = "indexed" // a page costs the same at any depth
	Prefix  Status = "prefix"  // an index serves the start of the order, and the database sorts the ties
	Scan    Status = "scan"    // no index helps, and the schema accepts that or the engine will not use one
	Missing Status = "missing" // no index helps
	Service Status = "service" // the source does not show its indexes
	Unknown Status = "unknown" // the database would not show its plan to this user
)

// Verdict is the finding on one order of one connection, on one table.
type Verdict struct {
	Connection string `json:"connection"`
	// Order is a value of the sort enum, "key" if there is none, or "pin".
	Order string `json:"order"`
	// Filter, if set, is the field of an EQ or IN filter that no index serves together with the order.
	Filter string `json:"filter,omitempty"`
	Source string `json:"source"`
	Table  string `json:"table"`
	Status Status `json:"status"`
	Index  string `json:"index,omitempty"`
	// Remedy is the CREATE INDEX to run, or what else would help.
	Remedy string `json:"remedy,omitempty"`
}

// trial is a query whose plan decides a verdict.
type trial struct {
	Verdict
	// matched is the table that has the columns in front: that of facts, or its link table.
	facts, matched *tableFacts
	at             *ast.Position
	query          *connection.Query
	// lookup is true for a relation to one row or a find, which gets a warning but no verdict.
	lookup, sorted, scan bool
	faults               []error
	warning              string
}

// fronts returns the columns that go in front of the order.
func (t *trial) fronts() []connection.Column {
	columns, conditions := slices.Clone(t.query.Match), t.query.Where
	if link := t.query.Through; link != nil {
		conditions = link.Where
	}
	for _, c := range conditions {
		columns = append(columns, c.Column)
	}
	return columns
}

// readable is false if the query has a column that has been reported as wrong.
func (t *trial) readable() bool {
	var own []connection.Column
	for _, key := range t.query.Order {
		own = append(own, key.Column)
	}
	for _, c := range t.query.Where {
		own = append(own, c.Column)
	}
	unordered := func(c connection.Column) bool { return t.facts.columns[slices.Index(t.facts.typ.Columns, c)].Unordered }
	return t.facts.has(own...) && t.matched.has(t.fronts()...) && !slices.ContainsFunc(own, unordered)
}

func (k *checker) queue(f *model.Field, m model.Member, facts *tableFacts) {
	add := func(t trial, order string, q *connection.Query) {
		t.Connection, t.Order, t.Source, t.Table = f.Path(), order, facts.table.Source, facts.table.Name
		t.facts, t.matched, t.at, t.query = facts, k.matched(f, facts), f.Definition.Position, q
		if t.readable() {
			k.trials = append(k.trials, &t)
		}
	}
	c := f.Connection
	if c == nil {
		q, _ := f.Target.Lookup(m, facts.table)
		add(trial{lookup: true}, "", restricted(q, m.Type, nil))
		return
	}
	for _, sort := range c.Sorts {
		q, _ := f.Query(m, facts.table, sort, c.Descending)
		q = restricted(q, m.Type, f.Target.Through)
		t, name := trial{sorted: sort.Name != "", scan: sort.Scan}, sort.Name
		if !t.sorted {
			name = "key"
		}
		add(t, name, q)
		for _, filter := range c.Filters {
			if narrow := filtered(q, m.Type, filter); narrow != nil && k.Thorough && facts.describer != nil {
				t.Filter = filter.Field
				add(t, name, narrow)
			}
		}
	}
	if pin := m.Type.Field(c.Pin); pin != nil {
		highest := connection.Key{Column: pin.Column(), Direction: connection.Direction{Descending: true}}
		add(trial{sorted: true, scan: c.Sorts[0].Scan}, "pin", &connection.Query{Table: facts.table.Name, Order: []connection.Key{highest}})
	}
}

// restricted adds the restrictions that every read has. Explain ignores their values.
func restricted(q *connection.Query, t *model.Type, through *model.Through) *connection.Query {
	add := func(r *model.Restriction, where *[]connection.Condition, sql *[]connection.Clause) {
		switch {
		case r == nil:
		case r.SQL == nil && (r.Field == nil || r.Steps != nil):
		case r.Field != nil:
			*where = append(*where, anyEqual(r.Field.Column()))
		default:
			*sql = append(*sql, withNoClaims(r))
		}
	}
	add(t.Restrict, &q.Where, &q.SQL)
	if through != nil {
		add(through.Type.Restrict, &q.Through.Where, &q.Through.SQL)
	}
	return q
}

func withNoClaims(r *model.Restriction) connection.Clause {
	return connection.Clause{Text: r.SQL, Values: make([]connection.Value, len(r.Claims)), Claims: r.Claims}
}

func anyEqual(c connection.Column) connection.Condition {
	return connection.Condition{Column: c, Op: connection.Eq, Values: []connection.Value{connection.IntValue(0)}}
}

// filtered returns the query with an EQ or IN filter, or nil for another filter.
func filtered(q *connection.Query, t *model.Type, filter *model.Filter) *connection.Query {
	f := t.Field(filter.Field)
	if f == nil || filter.Op != connection.Eq && filter.Op != connection.In {
		return nil
	}
	narrow := *q
	for _, c := range t.ColumnsAt(f.Slots) {
		narrow.Where = append(slices.Clip(narrow.Where), anyEqual(c))
	}
	return &narrow
}

// prober is a service that can be tried on its own data.
type prober interface {
	Probe(ctx context.Context, q *connection.Query) []error
}

// judge runs the trials, and reports on them in the order of the schema.
func (k *checker) judge(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(parallelChecks)
	probed := map[string]bool{}
	for _, t := range k.trials {
		if t.facts.describer != nil {
			group.Go(func() error { t.explain(ctx); return nil })
			continue
		}
		t.Status = Service
		whole := connection.Query{Table: t.Table, Order: t.query.Order, Columns: t.facts.typ.Columns}
		id := fmt.Sprint(t.Source, whole.Table, whole.Order)
		if p, ok := t.facts.source.(prober); ok && k.Thorough && !t.lookup && t.Order != "pin" && !probed[id] {
			probed[id] = true
			group.Go(func() error { t.faults = p.Probe(ctx, &whole); return nil })
		}
	}
	_ = group.Wait() // the faults are in the trials
	for _, t := range k.trials {
		k.report(t)
	}
}

func (t *trial) explain(ctx context.Context) {
	plan, err := t.facts.describer.Explain(ctx, t.query)
	if err != nil {
		t.faults = []error{err}
		return
	}
	t.Status, t.Index, t.Remedy = t.status(plan), plan.Index, plan.Create
	t.warning = plan.Warning
	if t.Remedy == "" {
		t.Remedy = plan.Note
	}
	// Under a parent, an index without the restriction's column still keeps a page to that parent's rows.
	if bare := *t.query; t.Status == Missing && len(bare.Match) > 0 && len(bare.Where) > 0 && t.Filter == "" {
		bare.Where = nil
		if plan, err := t.facts.describer.Explain(ctx, &bare); err == nil && t.status(plan) != Missing {
			t.Status, t.Index = Prefix, plan.Index
		}
	}
	if t.Status == Missing {
		if t.Index = ""; t.scan {
			t.Status = Scan
		}
	}
}

func (t *trial) status(plan connection.Plan) Status {
	switch {
	case plan.Front && plan.Keys >= len(t.query.Order):
		return Indexed
	case plan.Unknown:
		return Unknown
	case plan.Index == "":
		return Missing
	case plan.Front && (!t.sorted || plan.Keys > 0 || t.query.Through != nil), !t.sorted && t.narrows():
		return Prefix
	}
	return Missing
}

// narrows reports whether an index starts with one of the columns in front. One that has only the order
// passes over the rows of every other parent.
func (t *trial) narrows() bool {
	return slices.ContainsFunc(t.matched.info.Indexes, func(index connection.Index) bool {
		return slices.ContainsFunc(t.fronts(), func(c connection.Column) bool {
			return c.Path == "" && c.Name != "" && c.Name == index.Keys[0].Column.Name
		})
	})
}

func (k *checker) report(t *trial) {
	where, order := t.matched, cmp.Or(map[string]string{"key": "the order by key", "pin": "the order by its pin"}[t.Order], "the order "+t.Order)
	for _, fault := range t.faults {
		k.Errors.add(t.at, "%s cannot read %s: %v", t.Connection, t.facts, fault)
	}
	if t.warning != "" && t.Filter == "" {
		k.Warnings.add(t.at, "%s: in %s, %s", t.Connection, where, t.warning)
	}
	caveat, unindexed := t.facts.unindexed(t.query.Order)
	if unindexed && !t.lookup && t.Filter == "" && t.Order != "pin" && (t.Status == Indexed || t.Status == Prefix) {
		t.Status, t.Index, t.Remedy = Scan, "", "the table "+caveat.Message
		if !t.scan {
			k.Warnings.addCaveat(t.at, fmt.Sprintf("%s, in %s: %s", t.Connection, order, t.facts), caveat.Message)
		}
	}
	remedy := "an index cannot help here"
	if t.Remedy != "" {
		remedy = t.Remedy
	}
	switch {
	case t.Status == "":
		return
	case t.lookup:
		if t.Status == Missing && !t.facts.info.View {
			k.Warnings.add(t.at, "%s reads all of %s to find a row; remedy: %s", t.Connection, where, remedy)
		}
		return
	case t.Filter != "":
		if t.Status == Indexed || t.Status == Unknown || t.Status == Prefix && t.sorted {
			return
		}
	case t.Status == Prefix && !t.scan:
		k.Warnings.add(t.at, "%s: an index of %s serves only the start of %s, so a page sorts its ties; remedy: %s", t.Connection, where, order, remedy)
	case t.Status == Unknown && !t.scan:
		k.Warnings.add(t.at, "%s: the database will not say whether an index of %s serves %s; remedy: %s", t.Connection, where, order, remedy)
	case t.Status == Missing && k.AllowMissingIndex:
		k.Warnings.add(t.at, "%s: no index of %s serves %s, so each page reads all of it; remedy: %s", t.Connection, where, order, remedy)
	case t.Status == Missing:
		k.Errors.add(t.at, "%s: no index of %s serves %s; accept that with scan: true, or mend it: %s", t.Connection, where, order, remedy)
	}
	if t.Status == Indexed {
		t.Remedy = ""
	}
	if !slices.Contains(k.Verdicts[max(len(k.Verdicts)-1, 0):], t.Verdict) {
		k.Verdicts = append(k.Verdicts, t.Verdict)
	}
}
