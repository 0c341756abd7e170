package infer

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// filter is a field of a table's filter input.
type filter struct {
	name   string
	column *column
	op     connection.Op
}

// filters returns tests of the indexed columns. A key of one column has none, since a root field finds by it.
func (t *table) filters() []filter {
	indexed := map[*column]bool{}
	for _, index := range t.Indexes {
		for _, key := range t.usable(index) {
			indexed[key.column] = true
		}
	}
	var filters []filter
	taken := names{}
	for _, c := range t.columns {
		taken[c.field] = true
	}
	for _, c := range t.columns {
		if !indexed[c] || slices.Equal(t.key, []*column{c}) {
			continue
		}
		for _, op := range c.ops(slices.Contains(t.key, c)) {
			f := filter{c.field, c, op}
			if ending := endings[op]; ending != "" {
				f.name = taken.take(words.camel, split(c.field).plus(ending))
			}
			filters = append(filters, f)
		}
	}
	return filters
}

var endings = map[connection.Op]string{connection.Gte: "from", connection.Lt: "before", connection.Lte: "to"}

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
