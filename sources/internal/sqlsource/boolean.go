package sqlsource

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// A Boolean that is stored as an integer is true if it is not 0, so 2 and -1 must filter and sort as 1 does.
// No index is in that order. Where a read seeks by such a column, it is therefore a merge of
//
//	the usual rows, with 0, 1 or NULL, which are read from the index in order
//	the odd rows, below 0 or above 1, which are found by the index and then sorted
//
// With no odd rows, the second costs one seek that finds nothing.

var zero, one = connection.IntValue(0), connection.IntValue(1)

// readBooleans reads a column of integers as Booleans.
func (c *Column) readBooleans() {
	stored := c.Fit
	c.Expected = "0 or 1, as it must be when it follows other keys in an index"
	c.Fit = func(v connection.Value) Fitted { return stored(connection.IntValue(v.Int())) }
	c.Lift = liftBool
}

func liftBool(v connection.Value, key bool) (connection.Value, bool) {
	if key {
		return connection.BoolValue(v.Int() == 1), v == connection.IntValue(0) || v == connection.IntValue(1)
	}
	if v.Kind() == connection.Int {
		return connection.BoolValue(v.Int() != 0), true
	}
	if b, ok := v.Convert(connection.Bool); ok {
		return b, true
	}
	return v, true // which fails its field, and not the page
}

func (c *Column) isIntegerBoolean() bool {
	return c.Info.Kind == connection.Bool && c.Stored == connection.Int && c.Info.Type != "bit(1)"
}

// oddRows is the query for the rows that hold neither 0 nor 1 in a column.
type oddRows struct {
	column *Column
	query  *query
}

// settleBooleans has a query, whose path is chosen, compare each Boolean by what it means.
func (q *query) settleBooleans(d *Dialect) {
	booleans := q.integerBooleans()
	var sought []*Column
	for _, c := range booleans {
		if q.seeksBy(c) {
			sought = append(sought, c)
		} else {
			q.compareByMeaning(d, c)
		}
	}
	slices.SortFunc(sought, func(a, b *Column) int { return q.path.position(a) - q.path.position(b) })
	var odd []oddRows
	for i, c := range sought {
		rest := q.clone()
		for _, later := range sought[i:] {
			rest.replace(later, truthOf(d, later))
		}
		odd = append(odd, oddRows{c, rest})
	}
	q.odd = odd
	if q.link != nil {
		compareBooleansByMeaning(q.link.tests)
	}
}

// compareBooleansByMeaning is for tests that no read seeks by.
func compareBooleansByMeaning(tests []test) {
	for i, t := range tests {
		if t.column.isIntegerBoolean() {
			tests[i] = byMeaning(t)
		}
	}
}

// integerBooleans lists, each once, those that the query compares and that may be true.
func (q *query) integerBooleans() []*Column {
	var found []*Column
	add := func(c *Column) {
		if c.isIntegerBoolean() && !slices.ContainsFunc(found, c.is) && !q.excludesTrue(c) {
			found = append(found, c)
		}
	}
	for _, k := range q.keys {
		add(k.column)
	}
	for _, t := range q.tests {
		if t.op != notNull {
			add(t.column)
		}
	}
	if q.link == nil {
		for _, c := range q.match {
			add(c)
		}
	}
	return found
}

func (q *query) excludesTrue(c *Column) bool {
	return slices.ContainsFunc(q.tests, func(t test) bool {
		return t.column.is(c) && (t.op == isNull || t.op == equal && t.value == zero)
	})
}

// position returns a column's place among the keys of the index, or -1.
func (p *path) position(c *Column) int {
	if p.index == nil {
		return -1
	}
	return slices.IndexFunc(p.index.Keys, func(k IndexKey) bool { return k.SQL == c.SQL })
}

// seeksBy reports whether the index can find a column's odd rows: only equalities come before it there.
func (q *query) seeksBy(c *Column) bool {
	at := q.path.position(c)
	return at >= 0 && at <= q.path.fronts && q.link == nil && !q.table.MergesByColumns && !slices.ContainsFunc(q.match, c.is)
}

// compareByMeaning is for a Boolean that the read does not seek by.
func (q *query) compareByMeaning(d *Dialect, c *Column) {
	sorted := slices.ContainsFunc(q.keys, func(k key) bool { return k.column.is(c) })
	matched := slices.ContainsFunc(q.match, c.is)
	tested := slices.ContainsFunc(q.tests, func(t test) bool { return t.column.is(c) })
	at := q.path.position(c)
	switch walked := at >= 0 && at < q.path.fronts+q.path.walked; {
	case sorted && walked && !tested && !matched:
		// Deep in an index, odd rows could be found only by a scan. The walk keeps to the index, and fails if it meets one.
	case sorted || matched:
		q.replace(c, truthOf(d, c))
	default:
		for i, t := range q.tests {
			if t.column.is(c) {
				q.tests[i] = byMeaning(t)
			}
		}
		q.forgetUnique(c)
	}
}

// truthOf returns a column that holds 1 wherever another is served as true.
func truthOf(d *Dialect, c *Column) *Column {
	isFalse := c.SQL + " = 0"
	if d.Dynamic != nil {
		isFalse = c.SQL + " IN (0, 'false')"
	}
	truth := *c
	truth.SQL = "(CASE WHEN " + isFalse + " THEN 0 WHEN " + c.SQL + " IS NOT NULL THEN 1 END)"
	truth.Computed, truth.Keyed = true, false
	return &truth
}

// byMeaning restates a test of a Boolean in a form that an index on the column can still serve.
func byMeaning(t test) test {
	passes := func(v connection.Value) bool {
		switch t.op {
		case equal:
			return t.value == v
		case unequal:
			return t.value != v
		case among:
			return slices.Contains(t.values, v)
		default:
			return t.passes(v)
		}
	}
	switch {
	case !t.op.isEquality() && !t.op.isRange():
		return t
	case passes(zero) && passes(one):
		return test{column: t.column, op: notNull}
	case passes(zero):
		return test{column: t.column, op: equal, value: zero}
	case passes(one):
		return verbatimTest(t.column, "({} < 0 OR {} > 0)")
	}
	return test{column: t.column, op: never}
}

// verbatimTest is a test that binds nothing, so that a planner always sees how few rows it leaves.
func verbatimTest(c *Column, sql Template) test {
	tested := *c
	tested.Test = func(w *Writer, column, _ string, _ connection.Value) { w.SQL(sql.Of(column)) }
	return test{column: &tested, op: verbatim}
}

// replace makes the query compare another column in place of one.
func (q *query) replace(old, with *Column) {
	for i := range q.keys {
		if q.keys[i].column.is(old) {
			q.keys[i].column = with
		}
	}
	for i := range q.tests {
		if q.tests[i].column.is(old) {
			q.tests[i].column = with
		}
	}
	for i := range q.match {
		if q.match[i].is(old) {
			q.match[i] = with
		}
	}
	q.forgetUnique(old)
}

// forgetUnique is for a Boolean that may be in a unique index, which then lets two rows be true.
func (q *query) forgetUnique(c *Column) {
	if q.path.position(c) >= 0 {
		path := *q.path
		path.redundant = 0
		q.path = &path
	}
}

// ownBranches is [query.branches] for a query that has no alternatives.
func (q *query) ownBranches(d *Dialect, read *connection.Read, values []connection.Value) []branch {
	matches := make([]test, len(q.match))
	for i, c := range q.match {
		matches[i] = test{column: c, op: equal, value: values[i]}
	}
	branches := q.usualBranches(d, read, matches)
	if len(q.odd) == 0 {
		return branches
	}
	var usual []test // that the columns so far are not odd
	var odd []branch
	for _, rows := range q.odd {
		tests := slices.Concat(matches, rows.query.tests)
		if arms := beyond(rows.query.keys, read.After, tests, false); len(arms) > 0 {
			for _, outside := range oddRanges(d) {
				odd = append(odd, branch{tests: slices.Concat(tests, usual, []test{verbatimTest(rows.column, outside)}), arms: arms, query: rows.query})
			}
		}
		usual = append(usual, verbatimTest(rows.column, "(({} NOT BETWEEN 0 AND 1) IS NOT TRUE)"))
	}
	for i := range branches {
		branches[i].tests = slices.Concat(branches[i].tests, usual)
	}
	return append(branches, odd...)
}

func oddRanges(d *Dialect) []Template {
	if d.Ors {
		return []Template{"({} < 0 OR {} > 1)"}
	}
	return []Template{"{} < 0", "{} > 1"}
}
