package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

const unpaddedCharsSQL = `SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = database() AND data_type = 'char' AND collation_name LIKE '%nopad%' ORDER BY 1, 2`

// unpaddedChars warns of each CHAR in one of MariaDB's NO PAD collations. The server sorts such a column with
// its padding and compares it without, so 'a\t' sorts before 'a' and yet is greater.
func (e engine) unpaddedChars(ctx context.Context, tables []string) ([]connection.Caveat, error) {
	rows, err := sqlsource.All(ctx, e, unpaddedCharsSQL)
	if err != nil {
		return nil, err
	}
	var caveats []connection.Caveat
	for _, row := range rows {
		if table := row[0].String(); slices.Contains(tables, table) {
			caveats = append(caveats, connection.Caveat{Table: table, Message: fmt.Sprintf("has the CHAR column %q in a NO PAD collation, "+
				"which the server misorders if it holds a tab or another control character, so that a walk by it fails or misses rows; make it a VARCHAR", row[1])})
		}
	}
	return caveats, nil
}
