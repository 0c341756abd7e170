package infer

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// searchTime bounds the search of one column, which may have no index.
const searchTime = 2 * time.Second

// mayHoldEmpty reports whether a MySQL enum holds the empty text that is none of its labels. A server that is not in
// strict mode stores that in place of a wrong label. If the search does not end in time, the answer is yes.
func (t *table) mayHoldEmpty(ctx context.Context, c *column) bool {
	source, ok := t.source.Describer.(connection.Source)
	if !ok || !strings.HasPrefix(c.Type, "enum(") || slices.Contains(c.Enum, "") {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	query := &connection.Query{Table: t.Name, Columns: []connection.Column{c.read()}, Match: []connection.Column{c.read()}}
	found, err := source.Fetch(ctx, []connection.Read{{Query: query, Equal: []connection.Value{connection.TextValue("")}, Limit: 1}})
	return err != nil || found[0].Len > 0
}
