package predicate

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Narrow adds a predicate to what a request asks of a table. Plain conditions and clauses go where every
// source reads them. Only the rest goes into Filter, which a source must have declared.
func Narrow(n *connection.Narrowing, p connection.Predicate) {
	n.Exclude = n.Exclude || IsFalse(p)
	if !n.Exclude {
		distribute(p, &n.Where, &n.SQL, &n.Filter)
	}
}

// NarrowLink is [Narrow] for the link table of a many-to-many relation.
func NarrowLink(n *connection.Narrowing, p connection.Predicate) {
	n.Exclude = n.Exclude || IsFalse(p)
	if !n.Exclude {
		distribute(p, &n.LinkWhere, &n.LinkSQL, &n.LinkFilter)
	}
}

// NarrowQuery is [Narrow] for a query.
func NarrowQuery(q *connection.Query, p connection.Predicate) {
	distribute(p, &q.Where, &q.SQL, &q.Filter)
}

// distribute never writes to the memory of a slice that it is given, which requests may share.
func distribute(p connection.Predicate, where *[]connection.Condition, sql *[]connection.Clause, filter *connection.Predicate) {
	*where = slices.Clip(*where)
	*sql = slices.Clip(*sql)
	for _, conjunct := range Conjuncts(p) {
		switch conjunct := conjunct.(type) {
		case connection.Condition:
			*where = append(*where, conjunct)
		case connection.Clause:
			*sql = append(*sql, conjunct)
		default:
			*filter = All(*filter, conjunct)
		}
	}
}

// OfNarrowing returns all that a request asks of a table's own rows, as one predicate.
func OfNarrowing(n *connection.Narrowing) connection.Predicate {
	if n.Exclude {
		return False
	}
	return gather(n.Where, n.SQL, n.Filter)
}

// OfQuery returns all the tests that a query makes of its own table, but for Match.
func OfQuery(q *connection.Query) connection.Predicate { return gather(q.Where, q.SQL, q.Filter) }

// OfLink returns all the tests of a link table, but for Match.
func OfLink(l *connection.Link) connection.Predicate { return gather(l.Where, l.SQL, l.Filter) }

func gather(where []connection.Condition, sql []connection.Clause, filter connection.Predicate) connection.Predicate {
	operands := make([]connection.Predicate, 0, len(where)+len(sql)+1)
	for _, c := range where {
		operands = append(operands, c)
	}
	for _, c := range sql {
		operands = append(operands, c)
	}
	return All(append(operands, filter)...)
}
