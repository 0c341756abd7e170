package memory

import (
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// linkSearch is the read that came to a row through a link table.
type linkSearch struct {
	query *connection.Query
	equal []connection.Value
}

// linked returns a column of the link between the read's parent and the row, or NULL if there is none.
func (r row) linked(c connection.Column) (connection.Value, error) {
	if r.link == nil {
		return connection.Value{}, fmt.Errorf("%s is a column of a link table, and the query has none", c)
	}
	through := r.link.query.Through
	equal := slices.Clone(r.link.equal)
	for _, to := range through.To {
		v, err := r.Value(to)
		if err != nil || v.IsNull() {
			return connection.Value{}, err
		}
		equal = append(equal, v)
	}
	links, err := r.source.matching(&connection.Query{
		Table:   through.Table,
		Columns: []connection.Column{c},
		Match:   slices.Concat(r.link.query.Match, through.From),
		Filter:  predicate.OfLink(through),
	}, equal)
	if len(links) == 0 {
		return connection.Value{}, err
	}
	return links[0][0], nil
}
