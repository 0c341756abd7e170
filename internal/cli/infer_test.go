package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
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

func TestTextInVarbinary(t *testing.T) {
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE pages (id integer PRIMARY KEY, title varbinary(255) NOT NULL UNIQUE); INSERT INTO pages VALUES (1, 'apple')")
	workIn(t, nil)
	t.Setenv("DATABASE_URL", db.URL)
	finishes(t, 0, "init", "--source=main="+db.URL)

	address := serving(t, "serve")
	mentions(t, answer(t, address, `{ pageByTitle(title: "YXBwbGU=") { title } }`), `{"data":{"pageByTitle":{"title":"YXBwbGU="}}}`)
	for _, query := range []string{`{ pageByTitle(title: "apple") { title } }`, `{ pages(filter: {title: ["YQ==", "apple"]}) { totalCount } }`} {
		mentions(t, answer(t, address, query), "BAD_USER_INPUT", "is not base64")
	}

	// The comment's advice works as it is written.
	schema := contentOf(t, "schema.graphqls")
	advice := regexp.MustCompile(`@column\(sql: ".*"\)`).FindString(schema)
	schema = strings.Replace(schema, "\n  title: String!\n", "\n  title: String! "+advice+"\n", 1)
	workIn(t, map[string]string{"schema.graphqls": schema})
	address = serving(t, "serve", "--source=main="+db.URL, "--missing-index=warn")
	mentions(t, answer(t, address, `{ a: pageByTitle(title: "apple") { title } b: pageByTitle(title: "APPLE") { title } }`), `{"data":{"a":{"title":"apple"},"b":null}}`)
}
