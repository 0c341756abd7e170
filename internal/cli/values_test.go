package cli

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestContainsFiltersAJSONArray(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, tags json, doc json);
				INSERT INTO items VALUES (1, '["a"]', '{"sizes": [1, 2]}'), (2, '["a", "b"]', '{"sizes": [1]}'), (3, NULL, NULL)`)
			workIn(t, map[string]string{"schema.graphqls": `
				type Query { items(tags: [String!] @filter(op: CONTAINS), sizes: Int @filter(op: CONTAINS)): ItemConnection! @paginate }
				type Item @rows(source: "main", table: "items") { id: Int!  tags: [String!]  sizes: [Int!] @column(name: "doc", path: "sizes") }`})
			got := answer(t, serving(t, "serve", "--source", "main="+db.URL), `{ a: items(tags: ["b", "a"]) { nodes { id } } b: items(sizes: 2) { nodes { id } } }`)
			mentions(t, got, `{"a":{"nodes":[{"id":2}]},"b":{"nodes":[{"id":1}]}}`)
		})
	}
}

func TestAnUnreadableValueFailsOnlyItsField(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, `CREATE TABLE items (id INTEGER PRIMARY KEY, at DATETIME, day DATE, ok BOOLEAN, ref UUID);
		INSERT INTO items VALUES (1, '2024-05-01 10:00:00', '2024-05-01', 1, '7fffffff-0000-4000-8000-000000000001'), (2, '', '', '', '')`)
	workIn(t, nil)
	got := answer(t, serving(t, "serve", "--source", "main="+db.URL), "{ items { nodes { at day ok ref } } }")
	mentions(t, got, `{"at":"2024-05-01T10:00:00Z","day":"2024-05-01","ok":true,`, `{"at":null,"day":null,"ok":null,"ref":null}`,
		"Item.at: the stored value is not a DateTime")
}

func TestAnInferredSchemaServesJSONsOwnNull(t *testing.T) {
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE items (id integer PRIMARY KEY, doc jsonb NOT NULL); INSERT INTO items VALUES (1, 'null')`)
	workIn(t, nil)
	mentions(t, answer(t, serving(t, "serve", "--source", "main="+db.URL), "{ items { nodes { doc } } }"), `{"data":{"items":{"nodes":[{"doc":null}]}}}`)
}
