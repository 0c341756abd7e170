package sqlite

import (
	"context"
	"strings"

	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Versions uses the counter that SQLite raises at each change to the schema of a file.
func (e engine) Versions(_ context.Context, t *sqlsource.Table) (sqlsource.Versions, error) {
	schema := "main"
	if t.SQL != dialect.Quote(t.Info.Name) { // it is in an attached file
		schema, _, _ = strings.Cut(t.SQL, "`.`")
		schema += "`"
	}
	return sqlsource.Versions{Columns: &sqlsource.Version{SQL: "PRAGMA " + schema + ".schema_version"}}, nil
}
