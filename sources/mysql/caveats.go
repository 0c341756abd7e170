package mysql

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// The server lists no columns for a view that it cannot open.
const (
	viewsSQL       = `SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'VIEW' ORDER BY 1`
	withColumnsSQL = `SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema = database()`
)

// Caveats implements [connection.Reviewer].
func (e engine) Caveats(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	var views, readable [][]connection.Value
	err := e.Run(ctx, []sqlsource.Statement{sqlsource.Gather(&views, viewsSQL), sqlsource.Gather(&readable, withColumnsSQL)})
	if err != nil {
		return nil, err
	}
	hasColumns := map[string]bool{}
	for _, row := range readable {
		hasColumns[row[0].String()] = true
	}
	caveats, err := e.unpaddedChars(ctx, tables)
	if err != nil {
		return nil, err
	}
	for _, row := range views {
		if name := row[0].String(); !hasColumns[name] {
			caveats = append(caveats, connection.Caveat{Table: name, Omitted: true, Message: "is a view that cannot be read, since what it selects is gone or is forbidden to its definer"})
		}
	}
	return caveats, nil
}
