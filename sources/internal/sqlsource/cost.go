package sqlsource

import (
	"cmp"
	"math"
	"slices"
)

// mostRows returns [Statement.MostRows] for the group's read under some parents, each of which has branches like these.
func (g *group) mostRows(branches []branch, parents int) int {
	mayScan := func(b branch) bool { return !g.q.seeks(&b) || !cmp.Or(b.query, g.q).isPredictable() }
	if g.read.Limit > math.MaxInt16 || slices.ContainsFunc(branches, mayScan) {
		return 0
	}
	return g.read.Limit * len(branches) * parents
}

// isPredictable reports whether nothing that Riffle cannot see adds to the cost of a query's seeks.
func (q *query) isPredictable() bool {
	// The planner does not say which of several conditions a partial index has. It tests the others row by row.
	if q.path.partial && len(q.shape.where)+len(q.shape.implied) > 1 {
		return false
	}
	return q.isPlain() && !slices.ContainsFunc(q.tables, func(t *Table) bool { return t.HasPolicy })
}

// isPlain reports whether a query's SELECT has no view, no subquery and none of an author's SQL.
func (q *query) isPlain() bool {
	if q.table.Info.View || len(q.filters) > 0 || q.link != nil && len(q.link.filters) > 0 {
		return false
	}
	isComputed := func(c *Column) bool { return c.Computed }
	return !slices.ContainsFunc(q.outputs, isComputed) && !slices.ContainsFunc(q.tests, func(t test) bool { return isComputed(t.column) })
}

// seeks reports whether an index has just the rows of a branch, in order.
func (q *query) seeks(b *branch) bool {
	if b.query != nil {
		q = b.query
	}
	switch {
	case !q.path.full || q.shape.cut || q.table.Info.View || q.table.MergesByColumns:
		return false
	case q.link != nil && len(q.link.tests)+len(q.link.filters) > 0:
		return false
	case q.path.single:
		return true
	}
	gated := q.gate(b).filters
	passesOver := func(t test) bool {
		if c := q.indexed(t.column); c != nil && t.op == equal && q.path.inFront(c) {
			return false
		}
		isNullTest := t.op == isNull || t.op == notNull
		onLead := len(q.keys) > 0 && t.column.is(q.keys[0].column)
		isSought := onLead && t.op.isRange() || isNullTest && (onLead || q.path.partial)
		return !isSought || t.fenced
	}
	testsEachRow := func(f filter) bool {
		isGated := slices.ContainsFunc(gated, func(other filter) bool { return other.sql == f.sql })
		return !isGated && (!f.fixed || !q.path.partial)
	}
	return !slices.ContainsFunc(b.tests, passesOver) && !slices.ContainsFunc(q.filters, testsEachRow)
}
