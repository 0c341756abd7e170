package catalog

import (
	"cmp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// purpose says why a query is tried, and so what comes of a lacking index.
type purpose uint8

const (
	forOrder  purpose = iota // a page in one order: an error, unless the schema accepts a scan
	forPin                   // the highest value of a pin: the same
	forHop                   // a step on a path of via: the same, but its order does not matter
	forLookup                // a relation to one row, or a find: a warning, and no verdict
	forFilter                // a page in one order, with a filter: a verdict, if no index serves both
	forNote                  // a part of a filter or a rule, in any order: a verdict, if no index helps
)

// trial is a query whose plan decides a verdict.
type trial struct {
	Verdict
	purpose purpose
	// matched is the table that has the columns in front: that of facts, or its link table.
	facts, matched *tableFacts
	at             *ast.Position
	// query is nil if the verdict is known without one.
	query *connection.Query
	// required is the query with the filters that a client must give, if there are any.
	required *connection.Query
	// sorted is true if the order is more than the key, and scan if the schema accepts that no index serves it.
	sorted, scan bool

	faults  []error
	warning string
}

// fronts returns the columns that go in front of the order.
func (t *trial) fronts() []connection.Column {
	columns, conditions := slices.Clone(t.query.Match), t.query.Where
	if link := t.query.Through; link != nil {
		conditions = link.Where
	}
	for _, c := range conditions {
		if c.Op == connection.Eq || c.Op == connection.In {
			columns = append(columns, c.Column)
		}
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

// add queues a trial, unless it would only fail for a reason that has been reported.
func (k *checker) add(t trial) {
	t.Source, t.Table = t.facts.table.Source, t.facts.table.Name
	if t.readable() {
		k.trials = append(k.trials, &t)
	}
}

// addReads queues a trial like t for each of a field's reads that goes to one of some tables.
func (k *checker) addReads(t trial, f *model.Field, reads []bind.Read, tables []*tableFacts) {
	t.Connection, t.at = f.Path(), f.Definition.Position
	for _, read := range reads {
		t.facts, t.query = k.factsOf(read), read.Query
		if slices.Contains(tables, t.facts) {
			t.matched = k.matched(f, t.facts)
			k.add(t)
		}
	}
}

// queueLookup queues the trials of a relation to one row, or of a find, on those of its tables that can be read.
func (k *checker) queueLookup(f *model.Field, tables []*tableFacts) {
	reads := k.binder.Lookup(f.Target)
	if k.checkServed(f.Definition.Position, f.Path(), reads) {
		k.addReads(trial{purpose: forLookup}, f, reads.Rows, tables)
	}
}

// queuePages queues the trials of a connection, on those of its tables that can be read.
func (k *checker) queuePages(f *model.Field, tables []*tableFacts) {
	plain := k.binder.Page(f, &model.Sort{})
	if !k.checkServed(f.Definition.Position, f.Path(), plain) {
		return
	}
	c := f.Connection
	for _, read := range plain.Hops {
		verdict := Verdict{Connection: f.Path(), Order: viaOrder}
		facts := k.factsOf(read)
		k.add(trial{Verdict: verdict, purpose: forHop, facts: facts, matched: facts, at: f.Definition.Position, query: read.Query, scan: c.Sorts[0].Scan})
	}
	start := len(k.trials)
	for _, sort := range c.Sorts {
		sortable := slices.DeleteFunc(slices.Clone(tables), func(t *tableFacts) bool { return !k.canSort(t, sort) })
		k.queueOrder(f, sort, sortable)
	}
	for _, facts := range tables {
		if pin := facts.typ.Field(c.Pin); pin != nil {
			highest := connection.Key{Column: pin.Column(), Direction: connection.Direction{Descending: true}}
			read := bind.Read{Type: facts.typ, Table: facts.table, Query: &connection.Query{Table: facts.table.Name, Order: []connection.Key{highest}}}
			k.addReads(trial{Verdict: Verdict{Order: pinOrder}, purpose: forPin, sorted: true, scan: c.Sorts[0].Scan}, f, []bind.Read{read}, tables)
		}
	}
	if k.Thorough {
		k.noteRowTests(f, plain.Rows)
	}
	// The verdicts on one table stay together.
	slices.SortStableFunc(k.trials[start:], func(a, b *trial) int { return slices.Index(tables, a.facts) - slices.Index(tables, b.facts) })
}

// queueOrder queues the trials of one order: by itself, and in a thorough check with each EQ or IN filter.
// An order that may scan is not tried with filters, since each would only repeat its verdict.
func (k *checker) queueOrder(f *model.Field, sort *model.Sort, tables []*tableFacts) {
	reads := k.binder.Page(f, sort)
	if len(tables) == 0 || !k.checkServed(sort.Position, "the order "+cmp.Or(sort.Name, keyOrder), reads) {
		return
	}
	t := trial{Verdict: Verdict{Order: cmp.Or(sort.Name, keyOrder)}, purpose: forOrder, sorted: len(sort.Keys) > 0, scan: sort.Scan}
	start, required := len(k.trials), requiredFilters(f)
	k.addReads(t, f, reads.Rows, tables)
	if len(required) > 0 && f.Target.Via == nil {
		for _, read := range k.binder.Page(f, sort, required...).Rows {
			for _, queued := range k.trials[start:] {
				if queued.facts == k.factsOf(read) {
					queued.required = read.Query
				}
			}
		}
	}
	if !k.Thorough || sort.Scan {
		return
	}
	described := slices.DeleteFunc(slices.Clone(tables), func(t *tableFacts) bool { return t.describer == nil })
	for _, filter := range f.Connection.Filters {
		if filter.Field != model.TypeName && (filter.Op == connection.Eq || filter.Op == connection.In) {
			t.purpose, t.Filter = forFilter, filter.Field
			given := required
			if !slices.Contains(required, filter) {
				given = append(slices.Clip(required), filter)
			}
			k.addReads(t, f, k.binder.Page(f, sort, given...).Rows, described)
		}
	}
}

// requiredFilters returns the EQ filters of a row's own fields that every request has a value for.
func requiredFilters(list *model.Field) []*model.Filter {
	return slices.DeleteFunc(slices.Clone(list.Connection.Input.Filters), func(filter *model.Filter) bool {
		isRequired := list.Definition.Arguments.ForName(filter.Name).Type.NonNull
		return !isRequired || filter.Op != connection.Eq || len(filter.Steps) > 0 || filter.OfLink
	})
}

// canSort is false if a derived key of an order has been reported as wrong.
func (k *checker) canSort(t *tableFacts, sort *model.Sort) bool {
	for _, key := range sort.Keys {
		if derived := key.Derived[t.typ]; derived != nil {
			info, ok := k.describeKey(t, sort, derived)
			if !ok || info.Unordered {
				return false
			}
		}
	}
	return true
}
