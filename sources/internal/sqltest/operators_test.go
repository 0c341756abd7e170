package sqltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

// The reference is the server's own ranking of each column, which needs no operator's name.
func TestTypesCompareInTheirOwnOrderWhateverTheSearchPath(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, strings.ReplaceAll(`CREATE SCHEMA ext; CREATE SCHEMA app;
		CREATE EXTENSION citext SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext; CREATE EXTENSION hstore SCHEMA ext;
		CREATE EXTENSION intarray SCHEMA ext;
		CREATE TYPE ext.size AS ENUM ('small', 'medium', 'large'); CREATE DOMAIN app.fit AS ext.size; CREATE DOMAIN app.email AS ext.citext;
		CREATE TABLE app.items (id int PRIMARY KEY, name ext.citext NOT NULL, email app.email, path ext.ltree NOT NULL,
			pairs ext.hstore NOT NULL, size ext.size NOT NULL, fit app.fit NOT NULL, tags ext.citext[] NOT NULL, numbers int[]);
		INSERT INTO app.items VALUES
			(1, 'alice', 'B', 'a.b', 'b=>1', 'large', 'small', '{Red}', '{1,NULL}'), (2, 'Bob', NULL, 'a', 'aa=>1', 'small', 'large', '{red,x}', '{2}'),
			(3, 'carol', 'a', 'a.b', 'b=>1', 'medium', 'medium', '{blue}', NULL), (4, 'Dave', 'b', 'a_b', 'a=>2', 'small', 'small', '{RED}', '{}'),
			(5, 'BOB', 'C', 'B', 'a=>1,b=>2', 'large', 'large', '{}', '{1}');
		CREATE INDEX ON app.items (name, id); CREATE INDEX ON app.items (size, name, id);
		CREATE TABLE app.likes (owner int, name ext.citext); INSERT INTO app.likes VALUES (1, 'bob'), (1, 'DAVE'), (2, 'ALICE');
		CREATE ROLE NAME_with LOGIN PASSWORD 'p'; CREATE ROLE NAME_without LOGIN PASSWORD 'p';
		GRANT USAGE ON SCHEMA app TO PUBLIC; GRANT SELECT ON ALL TABLES IN SCHEMA app TO PUBLIC; GRANT USAGE ON SCHEMA ext TO NAME_with`, "NAME", db.Name))
	as := func(user, options string) *testdb.DB {
		reader := withUser(t, db, db.Name+user, "p")
		reader.URL += options
		return reader
	}
	pool, err := pgxpool.New(t.Context(), as("_with", "&search_path=app").URL)
	must(t, err)
	t.Cleanup(pool.Close)

	for name, s := range map[string]connection.Source{
		"in the path":           open(t, as("_with", "&search_path=app,ext")),
		"outside the path":      open(t, as("_with", "&schema=app")),
		"without USAGE":         open(t, as("_without", "&schema=app")),
		"an application's pool": postgres.New(pool),
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range []string{"name, id", "name DESC, id", "size, name, id", "email, id", "path, id", "pairs, id", "fit, id", "tags, id"} {
				got := walkOneByOne(t, s, &query{Table: "items", Order: orderBy(order)})
				same(t, order, lastColumn(got), idsBy(t, db, "SELECT id FROM app.items ORDER BY "+order))
			}
			filtered := func(column string, op connection.Op, with ...value) string {
				return lastColumn(fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id"), Where: where(column, op, with...)}, Limit: 9}))
			}
			for _, column := range []string{"name", "email", "path", "pairs", "size", "fit"} {
				first := fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("id"), Columns: columns(column)}, Limit: 1})[0][1]
				for op, sql := range map[connection.Op]string{
					connection.Eq: "=", connection.Ne: "<>", connection.Gt: ">", connection.Gte: ">=", connection.Lt: "<", connection.Lte: "<=",
				} {
					same(t, column+sql, filtered(column, op, first), idsBy(t, db, fmt.Sprintf(`WITH r AS (
						SELECT id, dense_rank() OVER (ORDER BY %s) AS n FROM app.items WHERE %[1]s IS NOT NULL)
						SELECT id FROM r WHERE n %s (SELECT n FROM r WHERE id = 1) ORDER BY id`, column, sql)))
				}
			}
			names := values(text("bob"), text("bOb"), text("DAVE"))
			same(t, "IN", filtered("name", connection.In, names...), "2 4 5")
			same(t, "IN an enum", filtered("size", connection.In, text("small"), text("medium")), "2 3 4")
			sorted := &query{Table: "items", Order: orderBy("name, id"), Where: where("name", connection.In, names...)}
			same(t, "IN, in front of an index", lastColumn(walkOneByOne(t, s, sorted)), "2 5 4")
			same(t, "CONTAINS", filtered("tags", connection.Contains, text("rEd")), "1 2 4")
			same(t, "CONTAINS a number", filtered("numbers", connection.Contains, integer(1)), "1 5")

			nested := func(q *query, parents ...value) []string {
				var reads []read
				for _, parent := range parents {
					reads = append(reads, read{Query: q, Equal: values(parent), Limit: 9})
				}
				var pages []string
				for _, page := range fetchAll(t, s, reads...) {
					pages = append(pages, lastColumn(page))
				}
				return pages
			}
			same(t, "by parent", nested(&query{Table: "items", Match: columns("name"), Order: orderBy("id")}, text("bob"), text("CAROL")), []string{"2 5", "3"})
			same(t, "by an enum", nested(&query{Table: "items", Match: columns("size"), Order: orderBy("id")}, text("small"), text("large")), []string{"2 4", "1 5"})
			link := &connection.Link{Table: "likes", From: columns("name"), To: columns("name")}
			same(t, "through a link", nested(&query{Table: "items", Through: link, Match: columns("owner"), Order: orderBy("id")}, integer(1), integer(2)), []string{"2 4 5", "1"})
		})
	}
}
