package infer

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// filter is a field of a table's filter input.
type filter struct {
	name string
	// typ is its GraphQL type, field what it tests, and op the value of FilterOp.
	typ, field, op string
}

// filterInput gathers the filters of one table. Names go to the first that asks, and clients depend on them.
// So a new kind of filter is added after the others, and those of [Options.Unindexed] come last.
type filterInput struct {
	table   *table
	taken   names
	filters []filter
}

// addFilters gives each table the fields of its filter input. A table with none has no input.
func (s *schema) addFilters() {
	inputs := mapped(s.tables, (*table).ownFilters)
	for _, in := range inputs {
		t := in.table
		t.filterable = !t.link && (len(in.filters) > 0 || s.Unindexed && len(t.unindexed()) > 0)
	}
	for _, in := range inputs {
		if !in.table.filterable {
			continue
		}
		in.addRelations(false)
		in.addLogic()
		if s.Unindexed {
			in.addRelations(true)
			in.addUnindexed()
		}
		in.table.filters = in.filters
	}
}

// ownFilters starts an input with the tests of the indexed columns.
func (t *table) ownFilters() *filterInput {
	in := &filterInput{table: t, taken: names{}}
	for _, c := range t.columns {
		in.taken[c.field] = true
	}
	for _, c := range t.columns {
		if t.isIndexed(c) && !t.isWholeKey(c) {
			in.addTests(c)
		}
	}
	// The key gives every table an input, so that any relation can be a filter.
	if key := t.key[0]; t.isIndexed(key) && t.isWholeKey(key) {
		in.addTests(key)
	}
	return in
}

func (t *table) isWholeKey(c *column) bool { return slices.Equal(t.key, []*column{c}) }

// isIndexed reports whether an index holds a column that clients may test.
func (t *table) isIndexed(c *column) bool {
	if !t.View && t.isWholeKey(c) { // SQLite's rowid is in no index of its own
		return true
	}
	return slices.ContainsFunc(t.Indexes, func(index connection.Index) bool {
		return slices.ContainsFunc(t.usable(index), func(k orderKey) bool { return k.column == c })
	})
}

// unindexed returns the columns that have filters only with [Options.Unindexed].
func (t *table) unindexed() []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !c.searchable() || t.isIndexed(c) })
}

// searchable reports whether a column is worth a sort or a filter that no index serves. Bytes may be whole files.
func (c *column) searchable() bool { return c.usable() && c.Kind != connection.Bytes }

func (in *filterInput) addTests(c *column) {
	for _, op := range c.ops(slices.Contains(in.table.key, c)) {
		in.addTest(c, op)
	}
}

var endings = map[connection.Op]string{connection.Gte: "from", connection.Lt: "before", connection.Lte: "to", connection.Substring: "contains"}

func (in *filterInput) addTest(c *column, op connection.Op) {
	f := filter{name: c.field, typ: c.scalar(), field: c.field, op: string(op)}
	if ending := endings[op]; ending != "" {
		f.name = in.taken.take(words.camel, split(c.field).plus(ending))
	}
	if op == connection.In {
		f.typ = "[" + f.typ + "!]"
	}
	in.filters = append(in.filters, f)
}

// addRelations adds the relations whose rows an index finds, or else the others. SOME is enough:
// {not: {orders: {}}} is NONE.
func (in *filterInput) addRelations(unindexed bool) {
	for _, r := range in.table.relations {
		scans := r.listing != nil && r.listing.scan
		if r.target.filterable && scans == unindexed {
			name := r.name
			if in.taken[name] {
				name = in.taken.take(words.camel, words{"has"}.plus(split(r.name)...))
			}
			in.taken[name] = true
			in.filters = append(in.filters, filter{name: name, typ: r.target.filterName(), field: r.name, op: "SOME"})
		}
	}
}

// addLogic adds and, or and not. A column or a relation of one of those names keeps it.
func (in *filterInput) addLogic() {
	self := in.table.filterName()
	add := func(op, typ string, candidates ...words) {
		name := in.taken.take(words.camel, candidates...)
		in.filters = append(in.filters, filter{name: name, typ: typ, field: name, op: op})
	}
	add("AND", "["+self+"!]", words{"and"}, words{"all", "of"})
	add("OR", "["+self+"!]", words{"or"}, words{"any", "of"})
	add("NOT", self, words{"not"}, words{"except"})
}

func (in *filterInput) addUnindexed() {
	for _, c := range in.table.unindexed() {
		in.addTests(c)
	}
	for _, c := range in.table.columns {
		if c.usable() && c.Kind == connection.Text && c.enum == nil && !c.foreign {
			in.addTest(c, connection.Substring)
		}
	}
}

func (t *table) filterName() string { return t.noun.pascal() + "Filter" }

// ops prefers IN to EQ, since GraphQL takes one value for a list too.
func (c *column) ops(key bool) []connection.Op {
	switch {
	case c.Kind == connection.Bool:
		return []connection.Op{connection.Eq}
	case c.foreign || c.enum != nil:
		return []connection.Op{connection.In}
	case c.Kind.ComparesWith(connection.Time):
		return []connection.Op{connection.Gte, connection.Lt}
	case c.Kind.ComparesWith(connection.Int) && !key && !slices.Contains(split(c.Name), "id"):
		return []connection.Op{connection.Gte, connection.Lte}
	}
	return []connection.Op{connection.In}
}
