package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// markJSON finds a table's columns of JSON on MariaDB, where that is longtext with a check. The catalog
// shows checks only to a user with a privilege on the whole database, so without any the table's definition
// is read instead.
func (e engine) markJSON(ctx context.Context, t *sqlsource.Table, checks [][]connection.Value) error {
	var definition strings.Builder
	for _, check := range checks {
		definition.WriteString("CHECK (" + check[1].String() + ")\n")
	}
	mayBeJSON := func(c *sqlsource.Column) bool { return c.Info.Type == "longtext" }
	if len(checks) == 0 && !t.Info.View && slices.ContainsFunc(t.Columns, mayBeJSON) {
		rows, err := sqlsource.All(ctx, e, "SHOW CREATE TABLE "+t.SQL)
		if err != nil && number(err) == 0 { // the server refuses a user who has only some of the columns
			return err
		}
		for _, row := range rows {
			definition.WriteString(row[1].String())
		}
	}
	for _, c := range t.Columns {
		// The session's sql_mode and sql_quote_show_create decide how a name is quoted.
		for _, name := range []string{dialect.Quote(c.Info.Name), sqlsource.QuoteWith(`"`)(c.Info.Name), c.Info.Name} {
			if strings.Contains(definition.String(), "CHECK (json_valid("+name+"))") {
				c.Info.Kind = connection.JSON
			}
		}
	}
	return nil
}
