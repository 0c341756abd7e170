// Package compose answers filters for a source that takes only conditions which all apply.
//
// A filter is rewritten as an OR of branches, each of which is a plain read:
//
//	NOT (score > 5) OR owner = 7   becomes   score <= 5,  score IS NULL,  owner = 7
//
// The branches are read in one call to the source, and merged in the query's order, each row once. What no plain
// condition can say, such as NOT PREFIX, is the branch's residual: rows are read without it, and tested here.
package compose

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Wrap returns a source that declares [connection.CanFilter]. A source that takes every filter is returned as it is.
// Any other is asked at each call what it can do, since that changes when a service is deployed.
func Wrap(inner connection.Source) connection.Source {
	if connection.Can(inner, connection.CanFilter, connection.CanExists, connection.CanSubstring) {
		return inner
	}
	return &source{inner}
}

// Serves reports whether a source, once wrapped, can answer a filter that has a test with this op.
// The test is negated if it lies under an odd number of NOTs.
func Serves(s connection.Source, op connection.Op, negated bool) bool {
	if wrapped, ok := s.(*source); ok {
		s = wrapped.inner
	}
	knowsOp := op != connection.Substring || connection.Can(s, connection.CanSubstring)
	hasOpposite := op != connection.Prefix && op != connection.Contains && op != connection.Substring
	return !hasCollations(s) || knowsOp && (!negated || hasOpposite || connection.Can(s, connection.CanFilter))
}

// hasCollations reports whether a source may compare text in another way than [connection.Condition.Holds], as
// an SQL database does. Any other source is held to Holds, by sourcetest and by the services' protocol.
func hasCollations(s connection.Source) bool { return connection.Can(s, connection.CanSQL) }

type source struct{ inner connection.Source }

// Capabilities implements [connection.Capable].
func (s *source) Capabilities() (connection.Source, []connection.Capability) {
	can := slices.Clone(connection.CapabilitiesOf(s.inner))
	if !slices.Contains(can, connection.CanFilter) {
		can = slices.DeleteFunc(can, func(c connection.Capability) bool { return c == connection.CanExists })
		can = append(can, connection.CanFilter)
	}
	if !slices.Contains(can, connection.CanSubstring) && !hasCollations(s.inner) {
		can = append(can, connection.CanSubstring)
	}
	return s, can
}

// Fetch implements [connection.Source].
func (s *source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	needsHelp := func(q *connection.Query) bool { return !isPlain(q) && !connection.Can(s.inner, q.Needs()...) }
	for i, read := range reads {
		if (i == 0 || read.Query != reads[i-1].Query) && needsHelp(read.Query) {
			return Fetch(ctx, s.inner, reads, needsHelp)
		}
	}
	return s.inner.Fetch(ctx, reads)
}

// isPlain reports whether a query has nothing that this package could make up for.
func isPlain(q *connection.Query) bool {
	isSubstring := func(c connection.Condition) bool { return c.Op == connection.Substring }
	if link := q.Through; link != nil && (link.Filter != nil || slices.ContainsFunc(link.Where, isSubstring)) {
		return false
	}
	return q.Filter == nil && !slices.ContainsFunc(q.Where, isSubstring)
}
