package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

const shelvesSchema = `
type Query {
  items(price: Int @filter, above: Int @filter(field: "price", op: GT)): ItemConnection! @paginate
  shelves: ShelfConnection! @paginate
}
type Item @rows(source: "main", table: "items") { n: Int! @column(name: "id")  price: Int!  shelfId: Int!  shelf: Shelf @relation(from: "shelfId") }
type Shelf @rows(source: "main", table: "shelves") { n: Int! @column(name: "id")  items: ItemConnection! @paginate @relation(to: "shelfId") }
`

// shelves moves to a folder with shelvesSchema, and returns a database of 3,000 items on 10 shelves. No index
// serves an item's price, which equals its ID.
func shelves(t *testing.T, engine string) *testdb.DB {
	t.Helper()
	db := testdb.New(t, engine)
	db.Exec(t, `CREATE TABLE shelves (id integer PRIMARY KEY); INSERT INTO shelves VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
		CREATE TABLE items (id integer PRIMARY KEY, price integer NOT NULL, shelf_id integer NOT NULL);
		INSERT INTO items SELECT 1 + a.id + 10 * b.id + 100 * c.id + 1000 * d.id, 1 + a.id + 10 * b.id + 100 * c.id + 1000 * d.id, a.id
			FROM shelves a, shelves b, shelves c, shelves d WHERE d.id < 3;
		CREATE INDEX by_shelf ON items (shelf_id, id)`)
	db.Exec(t, map[string]string{"postgres": "ANALYZE", "mysql": "ANALYZE TABLE items", "sqlite": "ANALYZE"}[engine])
	workIn(t, map[string]string{"schema.graphqls": shelvesSchema})
	t.Setenv("RIFFLE_SOURCE", "main="+db.URL)
	t.Setenv("RIFFLE_SOURCE_TIMEOUT", "30s")
	return db
}

func explained(t *testing.T, query string, flags ...string) []*explain.Statement {
	t.Helper()
	write(t, "query.graphql", query)
	out := finishes(t, 0, append([]string{"explain", "query.graphql", "--json"}, flags...)...)
	var report explain.Report
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatalf("%v in:\n%s", err, out)
	}
	return report.Statements
}

// costs fails unless a statement serves a path, returns some rows, and examines from least to most.
func costs(t *testing.T, s *explain.Statement, path string, returned, least, most int) {
	t.Helper()
	if s.Path != path || s.Returned != returned || s.Examined == nil || *s.Examined < least || *s.Examined > most || s.Milliseconds == nil {
		got, _ := json.Marshal(s)
		t.Errorf("want %s to return %d rows and examine %d to %d, but got %s", path, returned, least, most, got)
	}
}

func TestExplainCountsRowsAndNamesTheIndex(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := shelves(t, engine)
			const byPrice, seven = "query($p: Int) { cheap: items(price: $p) { nodes { n } } }", `--variables={"p": 7}`
			scan := explained(t, byPrice, seven)[0]
			costs(t, scan, "cheap", 1, 3000, 3001)
			mentions(t, finishes(t, 0, "explain", "query.graphql", seven), *scan.SQL, "examined 3,00", "remedy: "+scan.Create, "1 statement, 1 warning")

			// An index cannot serve a range of one column in the order of another, so none is suggested.
			ranged := explained(t, "{ items(above: 2995) { nodes { n } } }")[0]
			costs(t, ranged, "items", 5, 3000, 3001)
			if ranged.Warning == "" || ranged.Create != "" {
				t.Errorf("a range: %+v", ranged)
			}

			db.Exec(t, scan.Create)
			seek := explained(t, byPrice, seven)[0]
			costs(t, seek, "cheap", 1, 1, 2)
			if seek.Warning != "" || len(seek.Indexes) != 1 || !strings.Contains(scan.Create, seek.Indexes[0]) {
				t.Errorf("with the index: %+v", seek)
			}

			nested := explained(t, "{ shelves(first: 3) { nodes { some: items(first: 4) { nodes { shelf { n } } } } } }")
			if len(nested) != 3 {
				t.Fatalf("want a statement for each level, got %d", len(nested))
			}
			// Each page reads one row more than it holds.
			costs(t, nested[0], "shelves", 4, 4, 11)
			costs(t, nested[1], "shelves.some", 15, 15, 18)
			costs(t, nested[2], "shelves.some.shelf", 3, 3, 10)
			if !slices.Contains(nested[1].Indexes, "by_shelf") {
				t.Errorf("the nested page used %v", nested[1].Indexes)
			}

			count := explained(t, "{ items { totalCount } }")[0]
			costs(t, count, "items", 1, 1001, 1002) // it stops past its cap
			if count.Warning != "" {
				t.Errorf("a count that counts all that it examines: %s", count.Warning)
			}
		})
	}
}

func TestExplainCountsInsideAnAuthorsSQL(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			shelves(t, engine)
			write(t, "schema.graphqls", `type Query { shelves: ShelfConnection! @paginate }
type Shelf @rows(source: "main", table: "shelves") @restrict(where: "id = :sub AND 'FROM \"x\" WHERE' <> ''") {
  dear: Int @column(sql: "(SELECT max(i.price + shelves.id) FROM items AS i)")
}`)
			costs(t, explained(t, "{ shelves { nodes { dear } } }", `--claims={"sub": 2}`)[0], "shelves", 1, 3001, 3011)
			costs(t, explained(t, "{ shelves { nodes { dear } } }", `--claims={"sub": 77}`)[0], "shelves", 0, 0, 11)
		})
	}
}

func TestExplainListsTheStatementOfAnEstimate(t *testing.T) {
	shelves(t, "postgres")
	write(t, "schema.graphqls", `type Query { items: ItemConnection! @paginate(estimate: true, countCap: 5) }
type Item @rows(source: "main", table: "items") { price: Int! }`)
	got := explained(t, "{ items { estimatedCount } }")
	last := got[len(got)-1]
	if len(got) != 2 || !strings.HasPrefix(*last.SQL, "EXPLAIN SELECT 1 FROM") || last.Examined != nil || last.Milliseconds == nil || last.Warning != "" {
		t.Errorf("got %d statements, and the last is %+v", len(got), *last)
	}
}

func TestExplainMeasuresEveryShapeOfStatement(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := shelves(t, engine)
			db.Exec(t, `CREATE TABLE nearby (shelf_id integer NOT NULL, item_id integer NOT NULL, PRIMARY KEY (shelf_id, item_id));
				INSERT INTO nearby SELECT shelf_id, id FROM items WHERE id < 100`)
			write(t, "schema.graphqls", `
type Query {
  items(filter: ItemFilter): ItemConnection! @paginate(facets: ["shelfId"])
  shelves(holding: ItemFilter @filter(field: "items", op: SOME)): ShelfConnection! @paginate
}
input ItemFilter {
  shelfId: [Int!] @filter(op: IN)  price: Int @filter  text: String @filter(sql: "'say \"a\"' <> $text")
  or: [ItemFilter!] @filter(op: OR)  not: ItemFilter @filter(op: NOT)
}
type Item @rows(source: "main", table: "items") { n: Int! @column(name: "id")  price: Int!  shelfId: Int! }
type Shelf @rows(source: "main", table: "shelves") {
  n: Int! @column(name: "id")
  items: ItemConnection! @paginate @relation(to: "shelfId")
  nearby: ItemConnection! @paginate @relation(through: "Nearby", from: "shelfId", to: "itemId")
}
type Nearby @rows(source: "main", table: "nearby", keyColumns: ["shelf_id", "item_id"]) { shelfId: Int! @hidden  itemId: Int! @hidden }`)
			many := make([]int, 150)
			for i := range many {
				many[i] = i
			}
			statements := explained(t, fmt.Sprintf(`{
  either: items(filter: {or: [{shelfId: [1]}, {shelfId: [2], not: {price: 2}}], text: "b\"\\"}) { nodes { n } }
  facets: items(filter: {shelfId: [1]}) { facets { shelfId { count } } }
  few: items(first: 50, filter: {shelfId: %v}) { nodes { n } }
  linked: shelves(first: 2) { nodes { nearby(first: 2) { totalCount nodes { n } } } }
  many: items(first: 2, filter: {shelfId: %v}) { nodes { n } }
  scans: shelves(holding: {price: 9999}) { nodes { n } }
}`, many[:30], many))
			warned := map[string]bool{}
			for _, s := range statements {
				if s.Examined == nil || *s.Examined < s.Returned {
					got, _ := json.Marshal(s)
					t.Errorf("not measured: %.600s", got)
				}
				warned[s.Path] = warned[s.Path] || s.Warning != ""
			}
			want := map[string]bool{"either": false, "facets": false, "few": false, "linked": false, "linked.nearby": false, "many": false, "scans": true}
			if !maps.Equal(warned, want) {
				got, _ := json.Marshal(slices.DeleteFunc(statements, func(s *explain.Statement) bool { return (s.Warning != "") == want[s.Path] }))
				t.Errorf("got warnings %v, want %v: %s", warned, want, got)
			}
		})
	}
}

func TestExplainOnSQLiteTablesWithoutRowID(t *testing.T) {
	db := shelves(t, "sqlite")
	db.Exec(t, `ALTER TABLE items RENAME TO old; DROP INDEX by_shelf; CREATE VIEW seen AS SELECT * FROM old;
		CREATE TABLE items (id integer PRIMARY KEY, price integer NOT NULL, shelf_id integer NOT NULL) WITHOUT ROWID; INSERT INTO items SELECT * FROM old`)
	const query = "{ items(price: 7) { nodes { n } } }"
	costs(t, explained(t, query)[0], "items", 1, 3000, 3000)
	write(t, "schema.graphqls", strings.Replace(shelvesSchema, `table: "items"`, `table: "seen"`, 1))
	if s := explained(t, query)[0]; s.Examined != nil || s.Returned != 1 {
		t.Errorf("a view's rows cannot be counted, but got %+v", s)
	}
}

func TestExplainShowsAServicesRequests(t *testing.T) {
	columns := []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "price", Kind: connection.Int}}
	rows, err := memory.New(memory.Table{Name: "items", Columns: columns, PrimaryKey: []string{"id"}, Rows: [][]connection.Value{
		{connection.IntValue(1), connection.IntValue(7)}, {connection.IntValue(2), connection.IntValue(8)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	service := httptest.NewServer(remote.Handler(rows, remote.Table{Name: "items", Columns: []string{"id", "price"}}))
	defer service.Close()
	workIn(t, map[string]string{"schema.graphqls": `type Query { items(price: Int @filter): ItemConnection! @paginate }
type Item @rows(source: "main", table: "items") { n: Int! @column(name: "id")  price: Int! }`})
	s := explained(t, "{ items(price: 7) { nodes { n } } }", "--source", "main="+service.URL)[0]
	if s.SQL != nil || s.Examined != nil || s.Returned != 1 || s.Milliseconds == nil || !json.Valid([]byte(s.Request)) {
		t.Errorf("got %+v", s)
	}
}

func TestExplainNamesAMistake(t *testing.T) {
	shelves(t, "sqlite")
	write(t, "wrong.graphql", "{ items { nodes { cost } } }")
	write(t, "two.graphql", "query A { __typename } query B { items { totalCount } }")
	for line, want := range map[string]string{
		"explain":                           "name one file",
		"explain nowhere.graphql":           "cannot read the query",
		"explain wrong.graphql":             `Cannot query field "cost"`,
		"explain two.graphql":               "--operation must name",
		"explain two.graphql --variables 7": "cannot read --variables",
	} {
		mentions(t, finishes(t, 1, strings.Fields(line)...), want)
	}
	mentions(t, finishes(t, 0, "explain", "two.graphql", "--operation", "B"), "count(*)")
}

// explainedBy returns a server's whole reply to a query that asks for its explanation, and the statements in that.
func explainedBy(t *testing.T, address, query string) (string, []*explain.Statement) {
	t.Helper()
	body, _ := json.Marshal(map[string]any{"query": query, "extensions": map[string]bool{"explain": true}})
	response, err := http.Post(address+"/graphql", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var reply struct {
		Extensions struct{ Explain explain.Report }
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return string(text), reply.Extensions.Explain.Statements
}

func TestAServerUsesTheIndexThatItSuggested(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			db := shelves(t, engine)
			address := serving(t, "serve", "--explain")
			const query = "{ items(price: 7) { nodes { n } } }"
			reply, before := explainedBy(t, address, query)
			mentions(t, reply, `"data":{"items":{"nodes":[{"n":7}]}}`)
			db.Exec(t, before[0].Create)
			_, after := explainedBy(t, address, query)
			costs(t, after[0], "items", 1, 1, 2)
			if plain := answer(t, address, query); strings.Contains(plain, "extensions") {
				t.Errorf("an explanation that nobody asked for: %s", plain)
			}
		})
	}
}

func TestExplainingMustBeTurnedOn(t *testing.T) {
	shelves(t, "sqlite")
	for _, args := range [][]string{{"serve"}, {"demo", "--explain=false"}} {
		reply, _ := explainedBy(t, serving(t, args...), "{ __typename }")
		if !strings.Contains(reply, "start it with --explain") || strings.Contains(reply, "data") {
			t.Errorf("riffle %s: %s", args[0], reply)
		}
	}

	write(t, "schema.graphqls", `type Query { items: ItemConnection! @paginate }
type Item @rows(source: "main", table: "items") @restrict(field: "shelfId", claim: "sub") { shelfId: Int! }`)
	t.Setenv("RIFFLE_CURSOR_KEYS", strings.Repeat("k", 32))
	mentions(t, finishes(t, 1, "serve", "--explain", "--listen", "0.0.0.0:0"), "turn --explain off, or listen on loopback")
	serving(t, "serve", "--explain")
}

func TestTheDemoExplainsAnApplicationsFields(t *testing.T) {
	workIn(t, nil)
	reply, statements := explainedBy(t, serving(t, "demo"), "{ feed: activity(first: 50) { edges { node { ... on Order { customer { name } } } } } }")
	var got []string
	for _, s := range statements {
		got = append(got, s.Path+" "+s.Source)
	}
	if want := []string{"feed billing", "feed risk", "feed shop", "feed.customer shop"}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("got %q, want %q in %s", got, want, reply)
	}
}

func TestSlowReadsAreLoggedWithoutValues(t *testing.T) {
	shelves(t, "sqlite")
	for threshold, isLogged := range map[string]bool{"1ns": true, "1h": false} {
		address, log := servingLogged(t, "serve", "--log-slow", threshold)
		answer(t, address, "{ items(price: 2718281) { nodes { n } } }")
		if got := log.String(); strings.Contains(got, "slow read") != isLogged || strings.Contains(got, "2718281") {
			t.Errorf("--log-slow %s logged:\n%s", threshold, got)
		} else if isLogged {
			mentions(t, got, `"field":"Query.items"`, `"table":"items"`, `"sql":"SELECT `, "request_id")
		}
	}
}
