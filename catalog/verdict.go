package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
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
	// Order is a value of the sort enum, or "key" if there is none. It is "pin" for the reading of a pin, "via" for
	// a step on a path of via, and "any" for a Filter whose cost does not depend on the order.
	Order string `json:"order"`
	// Filter, if set, is the field or the path of a filter that no index serves, together with the order. It is
	// "@restrict" for a rule that a page tests row by row, and "@restrict(PATH)" for a path that lacks an index.
	// Connection is then the type or the field that has the rule.
	Filter string `json:"filter,omitempty"`
	Source string `json:"source"`
	Table  string `json:"table"`
	Status Status `json:"status"`
	Index  string `json:"index,omitempty"`
	// Remedy is the CREATE INDEX to run, or what else would help.
	Remedy string `json:"remedy,omitempty"`
}

// The values of [Verdict.Order] that no sort enum has.
const (
	keyOrder = "key"
	pinOrder = "pin"
	viaOrder = "via"
	anyOrder = "any"
)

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
		switch {
		case t.query == nil:
		case t.facts.describer != nil:
			group.Go(func() error { t.explain(ctx); return nil })
		default:
			t.Status = Service
			whole := connection.Query{Table: t.Table, Order: t.query.Order, Columns: t.facts.typ.Columns}
			id := fmt.Sprint(t.Source, whole.Table, whole.Order)
			if p, ok := t.facts.source.(prober); ok && k.Thorough && t.purpose == forOrder && !probed[id] {
				probed[id] = true
				group.Go(func() error { t.faults = p.Probe(ctx, &whole); return nil })
			}
		}
	}
	_ = group.Wait() // the faults are in the trials

	hasErrors := len(k.Errors)+len(k.mistakes) > 0
	for _, t := range k.trials {
		// A query that looks into other tables, or derives a column, fails with any mistake in those. Each has been
		// reported at its place.
		if t.purpose == forNote || hasErrors && len(t.query.Needs()) > 0 {
			t.faults = nil
		}
		k.report(t)
	}
}

func (t *trial) explain(ctx context.Context) {
	// A required filter can only help the verdict. If no index serves it, that is a note, as for any filter.
	if t.required != nil {
		narrowed := *t
		narrowed.query, narrowed.required = t.required, nil
		narrowed.explain(ctx)
		if narrowed.Status == Indexed {
			t.Verdict, t.warning = narrowed.Verdict, narrowed.warning
			return
		}
	}
	q := t.explainable()
	plan, err := t.facts.describer.Explain(ctx, q)
	if err != nil {
		t.faults = []error{err}
		return
	}
	t.Status = t.status(plan)
	t.Index = plan.Index
	t.Remedy = cmp.Or(plan.Create, plan.Note)
	t.warning = plan.Warning

	// Under a parent, an index without the restriction's column still keeps a page to that parent's rows.
	if t.Status == Missing && len(q.Match) > 0 && len(q.Where) > 0 && t.Filter == "" {
		bare := *q
		bare.Where = nil
		plan, err := t.facts.describer.Explain(ctx, &bare)
		if err == nil && t.status(plan) != Missing {
			t.Status, t.Index = Prefix, plan.Index
		}
	}
	if t.Status == Missing {
		t.Index = ""
		if t.scan {
			t.Status = Scan
		}
	}
}

// explainable returns the query without the filters that its source will not be sent, since the engine
// composes them from plain reads.
func (t *trial) explainable() *connection.Query {
	if connection.Can(t.facts.source, t.query.Needs()...) {
		return t.query
	}
	q := *t.query
	q.Filter = nil
	if q.Through != nil {
		link := *q.Through
		link.Filter = nil
		q.Through = &link
	}
	return &q
}

func (t *trial) status(plan connection.Plan) Status {
	switch {
	case plan.Front && plan.Keys >= len(t.query.Order):
		return Indexed
	case plan.Unknown:
		return Unknown
	case plan.Index == "":
		return Missing
	case plan.Front && (!t.sorted || plan.Keys > 0 || t.sortsLinkedRows()), !t.sorted && t.narrows():
		return Prefix
	}
	return Missing
}

// sortsLinkedRows reports whether a many-to-many goes by a column of its rows. No index of the link can serve that,
// so finding the parent's links is the best that can be done.
func (t *trial) sortsLinkedRows() bool {
	_, byLink := t.query.Order[0].Column.Derived.(*connection.Linked)
	return t.query.Through != nil && !byLink
}

// narrows reports whether an index starts with one of the columns in front. An index on the order alone does
// not count: a page would walk through the rows of every other parent.
func (t *trial) narrows() bool {
	return slices.ContainsFunc(t.matched.info.Indexes, func(index connection.Index) bool {
		return slices.ContainsFunc(t.fronts(), func(c connection.Column) bool {
			return c.Path == "" && c.Name != "" && c.Name == index.Keys[0].Column.Name
		})
	})
}

// report turns the outcome of a trial into errors, warnings and a verdict.
func (k *checker) report(t *trial) {
	for _, fault := range t.faults {
		k.Errors.add(t.at, "%s cannot read %s: %v", t.Connection, t.facts, fault)
	}
	if t.Status == "" {
		return
	}
	if t.warning != "" && t.Filter == "" {
		k.Warnings.add(t.at, "%s: in %s, %s", t.Connection, t.matched, t.warning)
	}
	listed := true
	switch t.purpose {
	case forOrder:
		k.applyCaveat(t)
		k.reportOrder(t)
	case forPin:
		k.reportOrder(t)
	case forHop:
		if t.Status == Prefix { // a hop reads all the rows of its keys, so sorting them adds little
			t.Status = Indexed
		}
		k.reportOrder(t)
	case forLookup:
		listed = false
		if t.Status == Missing && !t.facts.info.View {
			k.Warnings.add(t.at, "%s reads all of %s to find a row; remedy: %s", t.Connection, t.matched, t.remedy())
		}
	case forFilter:
		served := t.Status == Indexed || t.Status == Prefix && t.sorted
		listed = !served && t.Status != Unknown
	case forNote:
		listed = t.Status == Missing || t.Status == Scan
	}
	if t.Status == Indexed {
		t.Remedy = ""
	}
	isRepeat := len(k.Verdicts) > 0 && k.Verdicts[len(k.Verdicts)-1] == t.Verdict
	if listed && !isRepeat {
		k.Verdicts = append(k.Verdicts, t.Verdict)
	}
}

// applyCaveat makes an order a scan if the engine has an index for it, but will not seek in that.
func (k *checker) applyCaveat(t *trial) {
	caveat, unindexed := t.facts.unindexed(t.query.Order)
	if !unindexed || t.Status != Indexed && t.Status != Prefix {
		return
	}
	t.Status = Scan
	t.Index = ""
	t.Remedy = "the table " + caveat.Message
	if !t.scan {
		k.Warnings.addCaveat(t.at, fmt.Sprintf("%s, in %s: %s", t.Connection, t.subject(), t.facts), caveat.Message)
	}
}

func (k *checker) reportOrder(t *trial) {
	table, subject, remedy := t.matched, t.subject(), t.remedy()
	switch {
	case t.Status == Prefix && !t.scan:
		k.Warnings.add(t.at, "%s: an index of %s serves only the start of %s, so a page sorts its ties; remedy: %s", t.Connection, table, subject, remedy)
	case t.Status == Unknown && !t.scan:
		k.Warnings.add(t.at, "%s: the database will not say whether an index of %s serves %s; remedy: %s", t.Connection, table, subject, remedy)
	case t.Status == Missing && k.AllowMissingIndex:
		k.Warnings.add(t.at, "%s: no index of %s serves %s, so each page reads all of it; remedy: %s", t.Connection, table, subject, remedy)
	case t.Status == Missing:
		k.Errors.add(t.at, "%s: no index of %s serves %s; accept that with scan: true, or mend it: %s", t.Connection, table, subject, remedy)
	}
}

// subject says what needs the index, for a message.
func (t *trial) subject() string {
	switch {
	case t.purpose == forPin:
		return "the order by its pin"
	case t.purpose == forHop:
		return "the step of its via"
	case !t.sorted:
		return "the order by key"
	}
	return "the order " + t.Order
}

func (t *trial) remedy() string { return cmp.Or(t.Remedy, "an index cannot help here") }
