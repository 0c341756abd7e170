package mysql

import (
	"context"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Versions uses SHOW CREATE TABLE where it can, since that is the cheapest. For a view, it does not show
// the columns' types, and it is refused to a user who may read only some columns. The other statements cost
// the server more than a round trip does, so concurrent reads share them.
func (e engine) Versions(ctx context.Context, t *sqlsource.Table) (sqlsource.Versions, error) {
	columns := &sqlsource.Version{SQL: "SHOW FULL COLUMNS FROM " + t.SQL, Shared: true}
	if t.Info.View {
		return sqlsource.Versions{Columns: columns}, nil
	}
	f, err := e.flavor(ctx)
	if err != nil {
		return sqlsource.Versions{}, err
	}
	create := &sqlsource.Version{SQL: "SHOW CREATE TABLE " + t.SQL, Text: withoutCounter, Shared: !e.batches(f)}
	_, err = sqlsource.All(ctx, e, create.SQL)
	if number(err) != 0 { // if the server refuses these too, that error is reported
		unique := &sqlsource.Version{SQL: "SHOW INDEX FROM " + t.SQL, Text: indexPart, Shared: true}
		return sqlsource.Versions{Columns: columns, Unique: unique}, nil
	}
	return sqlsource.Versions{Columns: create}, err
}

// withoutCounter takes a table's definition without its next AUTO_INCREMENT value, which each insert changes.
func withoutCounter(row []connection.Value) string {
	definition := row[1].String()
	// The options follow the line that closes the list of columns.
	options := max(0, strings.Index(definition, "\n)"))
	before, after, _ := strings.Cut(definition[options:], " AUTO_INCREMENT=")
	return definition[:options] + before + strings.TrimLeft(after, "0123456789")
}

// indexPart takes from a row of SHOW INDEX all that is not a statistic: whether the index is unique, its
// name, the part's number, its column, and the length of its prefix.
func indexPart(row []connection.Value) string {
	return connection.ListValue(row[1], row[2], row[3], row[4], row[7]).String()
}
