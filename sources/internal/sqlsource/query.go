package sqlsource

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// key is one column of an order.
type key struct {
	column *Column
	connection.Direction
	// nullable is false if neither the table nor the conditions admit NULL.
	nullable bool
}

// forward returns the operator for the values that follow another.
func (k key) forward() operator {
	if k.Descending {
		return less
	}
	return greater
}

// query is a [connection.Query] in the terms of its tables.
type query struct {
	table   *Table
	keys    []key
	outputs []*Column // the keys' columns, then the others
	match   []*Column
	selection
	link  *link
	shape shape
	path  *path
	// odd holds a query for each Boolean that the index is searched by, whose odd rows are read apart.
	odd []oddRows
	// alternatives, if set, are read in its place. Together they have the same rows.
	alternatives []*query
	// empty is true if no row can pass the tests.
	empty bool
	// opaque is as in [connection.Rows].
	opaque int
	*resolved
}

// resolved is what a query shares with its subqueries and its alternatives.
type resolved struct {
	// tables holds those whose descriptions it relies on, and enums the labels that it relies on.
	tables []*Table
	enums  []check
	// values holds what the placeholders in its SQL stand for.
	values []connection.Value
}

func (c *Column) is(other *Column) bool { return other != nil && c.SQL == other.SQL }

// resolver resolves the parts of a query. After an error it keeps that, and its methods return nothing.
type resolver struct {
	*Source
	*resolved
	ctx context.Context
	err error
	// aliases counts the inner tables so far.
	aliases int
	derived map[columnUse]*Column
	// fullText is true if the query has a search that an index hint would keep from its own index.
	fullText bool
}

func (s *Source) newResolver(ctx context.Context) *resolver {
	return &resolver{Source: s, resolved: new(resolved), ctx: ctx}
}

func (r *resolver) tableNamed(name string) (t *Table) {
	if r.err == nil {
		t, r.err = r.table(r.ctx, name)
	}
	if r.err == nil {
		r.relyOn(t)
	}
	return t
}

func (r *resolver) relyOn(t *Table) {
	if !slices.Contains(r.resolved.tables, t) {
		r.resolved.tables = append(r.resolved.tables, t)
	}
}

// compares notes that the query's values are fitted to a column.
func (r *resolver) compares(t *Table, c *Column) {
	r.relyOn(t)
	if labels := t.Enums[c.Info.Type]; labels != nil {
		r.enums = append(r.enums, check{table: t, version: labels})
	}
}

func (r *resolver) columns(s scope, columns []connection.Column, compared bool, into []*Column) []*Column {
	for _, c := range columns {
		into = append(into, r.find(s, c, compared))
	}
	return into
}

// find resolves a column, to be compared or only to be selected.
func (r *resolver) find(s scope, c connection.Column, compared bool) (column *Column) {
	if r.err != nil {
		return nil
	}
	if c.Derived != nil {
		return r.derive(s, c, compared)
	}
	column, r.err = r.column(r.ctx, s.table, c, compared)
	if r.err == nil && compared {
		r.compares(s.table, column)
		column, r.err = r.confirm(r.ctx, s.table, column)
	}
	return column
}

func (s *Source) resolve(ctx context.Context, from *connection.Query) (*query, error) {
	r := s.newResolver(ctx)
	all := conjunctionOf(from.Where, from.SQL, from.Filter)
	q := r.query(from, all)
	if r.err == nil {
		q.alternatives = r.alternatives(q, from, all)
	}
	return q, r.err
}

// query resolves a query with a conjunction in place of its own tests, and chooses its index.
func (r *resolver) query(from *connection.Query, all conjunction) *query {
	t := r.tableNamed(from.Table)
	if r.err != nil {
		return nil
	}
	q := &query{table: t, keys: make([]key, len(from.Order)), outputs: make([]*Column, len(from.Order), from.Width()), resolved: r.resolved}
	indexed := all // the tests of the table whose index is read
	if through := from.Through; through != nil {
		indexed = conjunctionOf(through.Where, through.SQL, through.Filter)
		r.through(q, from, indexed)
	} else {
		q.match = r.matched(scope{table: t}, from.Match)
	}
	s := scope{t, q.link}
	for i, k := range from.Order {
		q.outputs[i] = r.sorted(s, k.Column)
		q.keys[i] = key{column: q.outputs[i], Direction: k.Direction}
	}
	q.outputs = r.columns(s, from.Columns, false, q.outputs)
	q.selection = r.selection(s, all)
	if r.err != nil {
		return nil
	}
	for i, c := range q.match {
		q.match[i] = c.forEquality(i < from.MatchClaims)
	}
	q.sortByLink()
	q.settle()
	r.outline(q, indexed.conditions)
	if r.err == nil {
		q.path, r.err = r.choosePath(r.ctx, &q.shape)
	}
	if r.err != nil {
		return nil
	}
	q.settleBooleans(r.dialect)
	return q
}

// through resolves the link of a query, and its Match.
func (r *resolver) through(q *query, from *connection.Query, all conjunction) {
	s := scope{table: r.tableNamed(from.Through.Table)}
	own, around := r.columns(s, from.Through.From, true, nil), r.columns(scope{table: q.table}, from.Through.To, true, nil)
	q.link = &link{inner: &inner{table: s.table, alias: "_link", selection: r.selection(s, all)}}
	q.match = r.matched(s, from.Match)
	if r.err == nil && (len(own) != len(around) || len(own) == 0) {
		r.err = fmt.Errorf("link %s has %d columns for %d of %s", s.table.Info.Name, len(own), len(around), from.Table)
	}
	if r.err != nil {
		return
	}
	for i, c := range q.match {
		q.match[i] = q.link.expose(c)
	}
	for i := range own {
		q.link.tie(spelledAlike(own[i], around[i]))
	}
}

// sortByLink sorts by the link's copy of a key, which is in the link's index.
func (q *query) sortByLink() {
	if q.link == nil {
		return
	}
	for i, k := range q.keys {
		if j := slices.IndexFunc(q.link.around, k.column.is); j >= 0 && q.link.own[j].ordersAs(k.column) {
			q.keys[i].column = q.link.own[j]
		}
	}
}

func (c *Column) ordersAs(other *Column) bool {
	return c.Info.Kind == other.Info.Kind && c.Stored == other.Stored && c.Info.Collation == other.Info.Collation &&
		c.Carry == other.Carry && slices.Equal(c.Info.Enum, other.Info.Enum)
}

// settle works out what the tests imply.
func (q *query) settle() {
	q.empty = slices.ContainsFunc(q.tests, func(t test) bool { return t.op == never })
	for i := range q.keys {
		k := &q.keys[i]
		joined := q.link != nil && (slices.ContainsFunc(q.link.own, k.column.is) || slices.ContainsFunc(q.link.around, k.column.is))
		// A view does not say which columns are NOT NULL, but an order ends in the row's key.
		identifies := q.table.Info.View && i > 0 && i == len(q.keys)-1 && !k.column.derived
		k.nullable = k.column.mayBeNull() && !joined && !identifies && !slices.ContainsFunc(q.match, k.column.is) &&
			!slices.ContainsFunc(q.tests, func(t test) bool { return t.op != isNull && t.column.is(k.column) })
		if q.opaque == 0 && (k.column.Info.Collation != "" || k.column.Info.Unordered) {
			q.opaque = len(q.keys) - i
		}
	}
}

func (r *resolver) tests(s scope, conditions []connection.Condition) []test {
	var tests []test
	for _, cond := range conditions {
		c := r.find(s, cond.Column, cond.Op != connection.IsNull)
		switch {
		case r.err != nil:
			return nil
		case cond.Op == connection.Contains && c.Contains == nil:
			r.err = fmt.Errorf("%s of %s is not a list", cond.Column, s.table.Info.Name)
		case len(cond.Values) == 0: // as Explain may be given
			tests = append(tests, test{column: c, op: never})
		case comparisons[cond.Op].isRange() && c.hidesRankOf(cond.Values[0]):
			r.err = connection.Errorf(connection.BadUserInput, "the database does not say where a label with an emoji stands in its enum; filter by equality instead")
		default:
			tests = appendTests(tests, c, cond)
		}
	}
	return tests
}

// rewritten returns a copy of the query in which change has been made to it, and to each query that is read in
// its place.
func (q *query) rewritten(change func(*query)) *query {
	c := q.clone()
	c.odd, c.alternatives = slices.Clone(q.odd), slices.Clone(q.alternatives)
	for i, rows := range c.odd {
		c.odd[i].query = rows.query.rewritten(change)
	}
	for i, one := range c.alternatives {
		c.alternatives[i] = one.rewritten(change)
	}
	change(c)
	return c
}

func (q *query) clone() *query {
	c := *q
	c.keys, c.tests, c.match = slices.Clone(q.keys), slices.Clone(q.tests), slices.Clone(q.match)
	return &c
}
