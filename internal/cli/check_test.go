package cli

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// In each table, one index ends before the key, which draws a warning, and one foreign key has no index.
func manyTables(n int) string {
	var script strings.Builder
	script.WriteString("CREATE TABLE owners (id integer PRIMARY KEY);")
	for i := range n {
		fmt.Fprintf(&script, `CREATE TABLE t%[1]d_items (id integer PRIMARY KEY, made date NOT NULL, owner_id integer REFERENCES owners);
			CREATE INDEX ON t%[1]d_items (made);`, i)
	}
	return script.String()
}

func TestCheckOfManyTablesIsShort(t *testing.T) {
	const tables = 200
	db := testdb.Postgres(t)
	db.Exec(t, manyTables(tables)+"CREATE TABLE t99_children () INHERITS (t99_items);")
	workIn(t, nil)
	t.Setenv("DATABASE_URL", db.URL)
	finishes(t, 0, "init", "--source", "main="+db.URL)
	mentions(t, contentOf(t, "schema.graphqls"), "# This table has child tables")

	short := finishes(t, 0, "check")
	if lines := strings.Count(short, "\n"); lines > 20 || len(short) > 3000 {
		t.Errorf("%d lines and %d bytes:\n%s", lines, len(short), short)
	}
	mentions(t, short, "801 orders: 201 indexed, 200 prefix, 400 scan", "CREATE INDEX", "and 197 more of that kind", "INHERITS", "0 errors, 201 warnings\n")

	var report catalog.Report
	if err := json.Unmarshal([]byte(finishes(t, 0, "check", "--json")), &report); err != nil {
		t.Fatal(err)
	}
	all := finishes(t, 0, "check", "--all")
	if rows := strings.Count(all, " main."); len(report.Warnings) != tables+1 || rows != len(report.Verdicts) {
		t.Errorf("--json has %d warnings and %d verdicts, and --all has %d rows", len(report.Warnings), len(report.Verdicts), rows)
	}
	for _, warning := range report.Warnings {
		mentions(t, all, warning.String())
	}
}

func TestCheckKnowsTheCostLimit(t *testing.T) {
	db := testdb.SQLite(t)
	db.Exec(t, itemsTable)
	workIn(t, map[string]string{"schema.graphqls": `type Query { items: ItemConnection! @paginate(maxSkip: 100000) }
		type Item @rows(source: "main", table: "items") { price: Int! }`})
	source := "--source=main=" + db.URL
	mentions(t, finishes(t, 0, "check", source), "lower maxSkip to 49900")
	mentions(t, finishes(t, 0, "check", source, "--max-cost=100100"), "0 warnings")

	address := serving(t, "serve", source)
	mentions(t, answer(t, address, "{ items(first: 100, skip: 49900) { nodes { price } } }"), `{"data":{"items":{"nodes":[]}}}`)
	mentions(t, answer(t, address, "{ items(first: 100, skip: 49901) { nodes { price } } }"), "QUERY_TOO_COSTLY")
}

func TestCheckUnderRowSecurity(t *testing.T) {
	db := testdb.Postgres(t)
	reader := db.Name + "_reader"
	db.Exec(t, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'secret';
		CREATE TYPE state AS ENUM ('open'); CREATE DOMAIN label AS varchar(20);
		CREATE TABLE items (id integer PRIMARY KEY, price numeric NOT NULL, state state NOT NULL, name label NOT NULL);
		CREATE INDEX ON items (price, id); CREATE INDEX ON items (state, id); CREATE INDEX ON items (name, id); CREATE INDEX ON items (lower(name), id);
		CREATE TABLE private (id integer PRIMARY KEY);
		GRANT SELECT ON items TO %[1]s; ALTER TABLE items ENABLE ROW LEVEL SECURITY`, reader))
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(reader, "secret")
	source := "--source=main=" + address.String()
	workIn(t, map[string]string{"mine.graphqls": itemsQuery + `type Item @rows(source: "main", table: "items") {
			price: Decimal!  state: String!  name: String!  folded: String @column(sql: "lower(name)") }
		enum ItemSort { PRICE @sort(by: "price")  STATE @sort(by: "state")  NAME @sort(by: "name")  FOLDED @sort(by: "folded") }`})
	check := func() string {
		return strings.Join(strings.Fields(finishes(t, 0, "check", "--schema=mine.graphqls", "--missing-index=warn", source)), " ")
	}

	mentions(t, check(), "no policy for this user, so it reads as empty")
	finishes(t, 0, "init", source)
	mentions(t, contentOf(t, "schema.graphqls"), "# This table has row security", `"private" of main is left out: it may not be read by this user`)

	db.Exec(t, "CREATE POLICY some_rows ON items USING (id % 2 = 0)")
	mentions(t, check(), "PRICE main.items scan", "STATE main.items scan", "FOLDED main.items scan", "NAME main.items indexed", "check its policies", "4 warnings")

	db.Exec(t, "ALTER POLICY some_rows ON items USING (true)")
	mentions(t, check(), "PRICE main.items indexed", "0 warnings")
}

func TestANewLabelFailsOnlyItsField(t *testing.T) {
	for engine, table := range map[string]string{
		"postgres": "CREATE TYPE state AS ENUM ('open', 'later', 'done'); CREATE TABLE items (id integer PRIMARY KEY, state state NOT NULL);",
		"mysql":    "CREATE TABLE items (id integer PRIMARY KEY, state enum('open', 'later', 'done') NOT NULL);",
	} {
		t.Run(engine, func(t *testing.T) {
			db := testdb.New(t, engine)
			db.Exec(t, table+"CREATE INDEX by_state ON items (state, id); INSERT INTO items VALUES (1, 'done'), (2, 'later'), (3, 'open')")
			workIn(t, map[string]string{"schema.graphqls": itemsQuery + `type Item @rows(source: "main", table: "items") { n: Int! @column(name: "id")  state: State }
				enum State { OPEN DONE }  enum ItemSort { STATE @sort(by: "state") }`})
			source := "--source=main=" + db.URL
			mentions(t, finishes(t, 0, "check", source), `can be "later"`, "0 errors, 1 warning")

			address := serving(t, "serve", source)
			after := "null"
			for _, want := range []string{`{"n":3,"state":"OPEN"}`, `{"n":2,"state":null}`, `{"n":1,"state":"DONE"}`} {
				reply := answer(t, address, "{ items(first: 1, after: "+after+") { nodes { n state } pageInfo { endCursor } } }")
				mentions(t, reply, want)
				if failed := strings.Contains(reply, `"path":["items","nodes",0,"state"]`); failed != strings.Contains(want, "null") {
					t.Errorf("the errors do not match the row: %s", reply)
				}
				_, after, _ = strings.Cut(reply, `"endCursor":`)
				after, _, _ = strings.Cut(after, "}")
			}
		})
	}
}
