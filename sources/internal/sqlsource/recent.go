package sqlsource

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/riffle-graphql/riffle/connection"
)

// recentQueries holds resolved queries of one description of a table, and goes away with that. A query replaces any
// other with the same hash, so clients cannot make it grow.
type recentQueries [64]atomic.Pointer[recentQuery]

type recentQuery struct {
	from     connection.Query
	resolved *query
}

// resolveOrReuse is resolve for a caller that will not change the result. Most pages have no filter, and then
// the result depends only on the table's description.
func (s *Source) resolveOrReuse(ctx context.Context, from *connection.Query) (*query, error) {
	// An Inspector looks at the table's rows to see how a column compares.
	if _, inspects := s.engine.(Inspector); inspects || !hasNoValues(from) {
		return s.resolve(ctx, from)
	}
	t, err := s.table(ctx, from.Table)
	if err != nil {
		return nil, err
	}
	place := &t.recent[hashOfColumns(from)%uint64(len(t.recent))]
	if known := place.Load(); known != nil && haveSameColumns(&known.from, from) {
		return known.resolved, nil
	}
	q, err := s.resolve(ctx, from)
	if err != nil {
		return nil, err
	}
	unlearned := func(c *Column) bool { return c.unlearned }
	if q.table == t && !slices.ContainsFunc(q.outputs, unlearned) && !slices.ContainsFunc(q.match, unlearned) {
		own := connection.Query{Order: slices.Clone(from.Order), Columns: slices.Clone(from.Columns), Match: slices.Clone(from.Match), MatchClaims: from.MatchClaims}
		place.Store(&recentQuery{own, q})
	}
	return q, nil
}

// hasNoValues reports whether a query has no tests, link or derived columns, which may differ for each request.
func hasNoValues(q *connection.Query) bool {
	isDerived := func(c connection.Column) bool { return c.Derived != nil }
	return len(q.Where) == 0 && len(q.SQL) == 0 && q.Filter == nil && q.Through == nil &&
		!slices.ContainsFunc(q.Columns, isDerived) && !slices.ContainsFunc(q.Match, isDerived) &&
		!slices.ContainsFunc(q.Order, func(k connection.Key) bool { return isDerived(k.Column) })
}

func haveSameColumns(a, b *connection.Query) bool {
	return slices.Equal(a.Order, b.Order) && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Match, b.Match) && a.MatchClaims == b.MatchClaims
}

func hashOfColumns(q *connection.Query) uint64 {
	var h maphash.Hash
	h.SetSeed(digestSeed)
	for i := range q.Order {
		h.WriteString(q.Order[i].Column.Name)
		if q.Order[i].Descending {
			h.WriteByte('-')
		}
	}
	for i := range q.Columns {
		h.WriteString(q.Columns[i].Name)
	}
	for i := range q.Match {
		h.WriteString(q.Match[i].Name)
	}
	return h.Sum64()
}
