package sqlsource

import (
	"context"
	"fmt"
	"slices"
	"strconv"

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
	tests   []test
	clauses []connection.Clause
	// operands are the columns that the clauses compare with values.
	operands []operand
	link     *link
	shape    shape
	path     *path
	// odd holds a query for each Boolean that the index is searched by, whose odd rows are read apart.
	odd []oddRows
	// empty is true if no row can pass the tests.
	empty  bool
	opaque int
}

// link is the link table of a query, which the statement sees as a derived table with private names.
type link struct {
	table *Table
	// inner holds the columns that the derived table selects, and outer the same under their private names.
	inner, outer []*Column
	// The link's columns from equal the table's columns to.
	from, to []*Column
	tests    []test
	clauses  []connection.Clause
}

func (l *link) expose(c *Column) *Column {
	if i := slices.IndexFunc(l.inner, c.is); i >= 0 {
		return l.outer[i]
	}
	outer := *c
	outer.SQL = "_link._l" + strconv.Itoa(len(l.inner))
	l.inner, l.outer = append(l.inner, c), append(l.outer, &outer)
	return &outer
}

func (c *Column) is(other *Column) bool { return other != nil && c.SQL == other.SQL }

// resolver resolves the parts of a query, and keeps the first error.
type resolver struct {
	*Source
	ctx context.Context
	err error
	// operands gathers the columns whose types decided how a clause's values are bound.
	operands []operand
}

func (r *resolver) columns(t *Table, columns []connection.Column, compared bool, into []*Column) []*Column {
	for _, c := range columns {
		into = append(into, r.one(t, c, compared))
	}
	return into
}

func (r *resolver) one(t *Table, c connection.Column, compared bool) (column *Column) {
	if r.err == nil {
		column, r.err = r.column(r.ctx, t, c, compared)
	}
	if r.err == nil && compared {
		column, r.err = r.confirm(r.ctx, t, column)
	}
	return column
}

func (s *Source) resolve(ctx context.Context, from *connection.Query) (*query, error) {
	t, err := s.table(ctx, from.Table)
	if err != nil {
		return nil, err
	}
	r := resolver{Source: s, ctx: ctx}
	q := &query{table: t, keys: make([]key, len(from.Order)), outputs: make([]*Column, len(from.Order), from.Width())}
	for i, k := range from.Order {
		q.outputs[i] = r.sorted(t, k.Column)
		q.keys[i] = key{column: q.outputs[i], Direction: k.Direction}
	}
	q.outputs = r.columns(t, from.Columns, false, q.outputs)
	q.tests, q.clauses = r.tests(t, from.Where), r.clauses(t, from.SQL)
	if from.Through == nil {
		q.match = r.matched(t, from.Match)
	} else {
		r.through(q, from)
	}
	if r.err != nil {
		return nil, r.err
	}
	for i, c := range q.match {
		q.match[i] = c.forEquality(i < from.MatchClaims)
	}
	q.operands = r.operands
	q.settle()
	r.outline(q, from)
	if q.path, err = s.path(ctx, &q.shape); err != nil {
		return nil, err
	}
	q.settleBooleans(s.dialect)
	return q, nil
}

func (r *resolver) through(q *query, from *connection.Query) {
	if r.err != nil {
		return
	}
	l := new(link)
	if l.table, r.err = r.table(r.ctx, from.Through.Table); r.err != nil {
		return
	}
	l.from, l.to = r.columns(l.table, from.Through.From, true, nil), r.columns(q.table, from.Through.To, true, nil)
	l.tests, l.clauses = r.tests(l.table, from.Through.Where), r.clauses(l.table, from.Through.SQL)
	q.link, q.match = l, r.matched(l.table, from.Match)
	if r.err == nil && (len(l.from) != len(l.to) || len(l.to) == 0) {
		r.err = fmt.Errorf("link %s has %d columns for %d of %s", l.table.Info.Name, len(l.from), len(l.to), from.Table)
	}
	if r.err != nil {
		return
	}
	spellAlike(l.from, l.to)
	for i, c := range q.match {
		q.match[i] = l.expose(c)
	}
	for i, c := range l.from {
		l.from[i] = l.expose(c)
	}
	// The link's copy of a key is in the link's index, where it can be sought.
	for i, k := range q.keys {
		if j := slices.IndexFunc(l.to, k.column.is); j >= 0 && l.from[j].ordersAs(k.column) {
			q.keys[i].column = l.from[j]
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
		joined := q.link != nil && (slices.ContainsFunc(q.link.from, k.column.is) || slices.ContainsFunc(q.link.to, k.column.is))
		// A view does not say which columns are NOT NULL, but an order ends in the row's key.
		identifies := q.table.Info.View && i > 0 && i == len(q.keys)-1
		k.nullable = k.column.mayBeNull() && !joined && !identifies && !slices.ContainsFunc(q.match, k.column.is) &&
			!slices.ContainsFunc(q.tests, func(t test) bool { return t.op != isNull && t.column.is(k.column) })
		if q.opaque == 0 && (k.column.Info.Collation != "" || k.column.Info.Unordered) {
			q.opaque = len(q.keys) - i
		}
	}
}

func (r *resolver) tests(t *Table, conditions []connection.Condition) []test {
	var tests []test
	for _, cond := range conditions {
		c := r.one(t, cond.Column, cond.Op != connection.IsNull)
		switch {
		case r.err != nil:
			return nil
		case cond.Op == connection.Contains && c.Contains == nil:
			r.err = fmt.Errorf("%s of %s is not a list", cond.Column, t.Info.Name)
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
