package sqlite

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// rowIDColumn is the number that SQLite gives each row of an ordinary table.
const (
	rowIDColumn  = "rowid"
	rowIDComment = "The number of the row, which VACUUM may change."
)

// addRowID gives an ordinary table its rowid, unless a declared column has that name.
// It is listed only if the table has no other key.
func addRowID(t *sqlsource.Table, indexes [][]connection.Value) {
	if slices.ContainsFunc(t.Columns, func(c *sqlsource.Column) bool { return strings.EqualFold(c.Info.Name, rowIDColumn) }) {
		return
	}
	c := newColumn(dialect.Quote(rowIDColumn), "INTEGER", binary)
	c.Info.Name, c.Info.Comment = rowIDColumn, rowIDComment
	c.EndsIndexes = true
	declared := &sqlsource.Table{Columns: t.Columns, Info: t.Info}
	addIndexes(declared, indexes)
	if hasKey(declared) {
		t.Unlisted = c
		return
	}
	t.Columns = append(t.Columns, c)
	t.Info.PrimaryKey = []string{rowIDColumn}
}

// markNullableKeys marks the columns of an ordinary table's primary key that SQLite lets hold NULL:
// those that are neither declared NOT NULL nor the rowid. The columns are the rows of columnsSQL.
func markNullableKeys(t *sqlsource.Table, columns [][]connection.Value) {
	if slices.ContainsFunc(t.Info.Indexes, func(index connection.Index) bool { return index.Name == rowID }) {
		return
	}
	for _, row := range columns {
		name, notNull, inKey := row[0].String(), row[2].Bool(), row[3].Bool()
		t.Named(name).NullableKey = inKey && !notNull
	}
}

// hasKey reports whether declared columns identify a row.
func hasKey(t *sqlsource.Table) bool {
	nullable := func(k connection.Key) bool { return t.Named(k.Column.Name).Info.Nullable }
	return len(t.Info.PrimaryKey) > 0 || slices.ContainsFunc(t.Info.Indexes, func(index connection.Index) bool {
		return index.Unique && !slices.ContainsFunc(index.Keys, nullable)
	})
}

// addReferences notes the columns of a foreign key whose parent has another collation.
func (e engine) addReferences(ctx context.Context, t *sqlsource.Table, key connection.ForeignKey, parent string) error {
	for i, name := range key.Columns {
		c := t.Named(name)
		if c == nil || c.Stored != connection.Text && c.Stored != connection.Null {
			continue
		}
		collations, err := e.collations(ctx, parent, dialect.Quote(key.To[i]))
		if err != nil {
			return err
		}
		if theirs := collationName(collations[0]); theirs != collationName(c.Collate) {
			c.Refers = theirs
		}
	}
	return nil
}

// collationName returns the name in SQL of the collation that a column is compared in.
func collationName(collation string) string {
	if collation == noCase || collation == trimmed {
		return collation
	}
	return binary
}
