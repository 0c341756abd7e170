package cli

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testdb"
)

func TestInferredEnumsShowEmptyText(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, declared enum('', 'a') NOT NULL, lax enum('a') NOT NULL, clean enum('a') NOT NULL);
		INSERT IGNORE INTO items VALUES (1, '', 'wrong', 'a')`)
	workIn(t, nil)
	address := serving(t, "serve", "--source=main="+db.URL)
	mentions(t, answer(t, address, "{ items { nodes { declared lax } } }"), `{"data":{"items":{"nodes":[{"declared":"VALUE","lax":"EMPTY"}]}}}`)
	mentions(t, answer(t, address, `{ __type(name: "ItemClean") { enumValues { name } } }`), `"enumValues":[{"name":"A"}]`)
}
