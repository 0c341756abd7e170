package cli

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestInferredArraysHaveTheirDimensions(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TYPE mark AS ENUM ('x', 'o'); CREATE DOMAIN matrix AS integer[][];
		CREATE TABLE games (id integer PRIMARY KEY, line integer[], grid integer[][], board mark[][], weights matrix);
		INSERT INTO games VALUES (1, '{1}', '{{1,2},{3,4}}', '{{x},{o}}', '{{5}}')`)
	workIn(t, nil)
	reply := answer(t, serving(t, "serve", "--source=main="+db.URL), "{ game(rowId: 1) { line grid board weights } }")
	mentions(t, reply, `{"data":{"game":{"line":[1],"grid":[[1,2],[3,4]],"board":[["X"],["O"]],"weights":[[5]]}}}`)
}
