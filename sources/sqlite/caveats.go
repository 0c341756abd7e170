package sqlite

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Caveats implements [connection.Reviewer].
func (e engine) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	caveats, err := e.omitted(ctx, tables)
	if err != nil {
		return nil, err
	}
	for _, name := range tables {
		described, err := e.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, t := range described {
			messages, err := e.review(ctx, t)
			if err != nil {
				return nil, err
			}
			for _, message := range messages {
				caveats = append(caveats, connection.Caveat{Table: name, Message: message})
			}
		}
	}
	return caveats, nil
}

// review returns the messages of a table's caveats.
func (e engine) review(ctx context.Context, t *sqlsource.Table) ([]string, error) {
	var messages []string
	if keyedByRowID(t) {
		messages = append(messages, "has no key but its rowid, which VACUUM may renumber, so that global IDs and cursors "+
			"then point at other rows; give it an INTEGER PRIMARY KEY")
	}
	for _, c := range t.Columns {
		if c.Collate == foreign {
			messages = append(messages, fmt.Sprintf("has the column %q in a collation that only its own application has, "+
				"so Riffle compares its bytes; to seek by it, add an index with COLLATE BINARY", c.Info.Name))
		}
		if !c.NullableKey {
			continue
		}
		nulls, err := sqlsource.All(ctx, e, "SELECT 1 FROM "+t.SQL+" WHERE "+c.SQL+" IS NULL LIMIT 1")
		if err != nil {
			return nil, err
		}
		if len(nulls) > 0 {
			messages = append(messages, fmt.Sprintf("holds NULL in its key column %q, which identifies no row, and two such rows fail a page; "+
				`give those rows keys, or use @rows(keyColumns: ["rowid"])`, c.Info.Name))
		}
	}
	return messages, nil
}

// keyedByRowID reports whether addRowID made the rowid a table's key.
func keyedByRowID(t *sqlsource.Table) bool {
	return slices.Equal(t.Info.PrimaryKey, []string{rowIDColumn}) && t.Named(rowIDColumn).EndsIndexes
}
