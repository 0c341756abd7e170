package compose

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// plainQuery is a branch as the source is sent it.
type plainQuery struct {
	// query's rows are those of the original query, and then any columns that only the residual needs.
	query *connection.Query
	// passes tests the residual. It is nil if there is none.
	passes func(row []connection.Value) bool
	// lastTested is the highest index of a key that the residual tests, or -1.
	lastTested int
}

// plan returns the plain queries whose rows together are those of q.
func plan(s connection.Source, q *connection.Query) ([]plainQuery, error) {
	e := expander{knowsSubstring: connection.Can(s, connection.CanSubstring), hasCollations: hasCollations(s)}
	links, err := e.linksOf(q)
	if err != nil {
		return nil, err
	}
	e.seesRows = true
	branches, err := e.expand(predicate.OfQuery(q))
	if err != nil {
		return nil, err
	}
	if len(links)*len(branches) > maxBranches {
		return nil, tooManyBranches()
	}
	var queries []plainQuery
	for _, link := range links {
		for _, b := range branches {
			plain := newPlainQuery(*q, link, e.shorten(b))
			if !connection.Can(s, plain.query.Needs()...) {
				return nil, cannot("SQL, or by a column that depends on the request")
			}
			queries = append(queries, plain)
		}
	}
	return queries, nil
}

// linksOf returns a link table once for each branch of its filter. For a query with none, it returns one nil.
func (e expander) linksOf(q *connection.Query) ([]*connection.Link, error) {
	if q.Through == nil {
		return []*connection.Link{nil}, nil
	}
	branches, err := e.expand(predicate.OfLink(q.Through))
	links := make([]*connection.Link, len(branches))
	for i, b := range branches {
		link := *q.Through
		link.Where = b.where
		link.SQL = b.sql
		link.Filter = nil
		links[i] = &link
	}
	return links, err
}

func newPlainQuery(q connection.Query, link *connection.Link, b branch) plainQuery {
	q.Where = b.where
	q.SQL = b.sql
	q.Filter = nil
	q.Through = link
	plain := plainQuery{query: &q, lastTested: -1}
	if len(b.residual) == 0 {
		return plain
	}
	q.Columns = slices.Clone(q.Columns)
	plain.passes = predicate.Compile(b.residual, func(c connection.Column) int {
		if i := slices.IndexFunc(q.Order, func(key connection.Key) bool { return key.Column == c }); i >= 0 {
			plain.lastTested = max(plain.lastTested, i)
			return i
		}
		if !slices.Contains(q.Columns, c) {
			q.Columns = append(q.Columns, c)
		}
		return len(q.Order) + slices.Index(q.Columns, c)
	})
	return plain
}
