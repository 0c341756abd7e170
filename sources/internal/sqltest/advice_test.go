package sqltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// remedy returns the statement that ends a warning.
func remedy(t *testing.T, warnings string) string {
	t.Helper()
	_, statement, ok := strings.Cut(warnings, "CREATE INDEX")
	if !ok {
		t.Fatalf("no index in %q", warnings)
	}
	statement, _, _ = strings.Cut(statement, ";")
	return "CREATE INDEX" + statement
}

func TestSQLiteConfirmsALargeTableByTheIndexThatCheckNames(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, v DATETIME NOT NULL); CREATE INDEX by_v ON items (v); "+
		"INSERT INTO items SELECT i, datetime(1700000000 + i, 'unixepoch') FROM "+numbers(21000))
	db.Exec(t, remedy(t, serve(t, open(t, db), itemsSDL("items", "DateTime")).warnings))
	a := serve(t, open(t, db), itemsSDL("items", "DateTime"))
	same(t, "warnings with the index", a.warnings, noWarnings)

	m, first := newMeter(t, db), read{Query: &query{Table: "items", Order: orderBy("v, id")}, Limit: 1}
	fetch(t, m, first)
	db.Exec(t, "DELETE FROM items WHERE id = 9")
	before := m.work()
	fetch(t, m, first)
	if pages := m.work() - before; pages > 15 {
		t.Errorf("the read after a write takes %d pages", pages)
	}

	db.Exec(t, "UPDATE items SET v = 1600000000000 WHERE id = 20000")
	a.wantRows(t, `lt: "2023-01-01T00:00:00Z"`, 20000)
}

func TestSQLiteWarnsOfMixedSpellings(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	fill(t, db, "items", "DATETIME", []string{"1700000000000", "'2020-01-01 00:00:00'"}, true)
	a := serve(t, open(t, db), strings.Replace(itemsSDL("items", "DateTime"), ", scan: true", "", 1))
	wantWords(t, a.warnings, "v holds values in several spellings")
	a.wantWalks(t, 2, 1)
}

func TestSQLiteNamesTheIndexForAForeignKeyInAnotherCollation(t *testing.T) {
	t.Parallel()
	db, sdl := colors(t, "TEXT COLLATE NOCASE", "TEXT", "Red", "red"), fmt.Sprintf(colorsSDL, "String")
	for _, field := range []string{"Color.things", "Color.linked"} {
		_, warning, _ := strings.Cut(serve(t, open(t, db), sdl).warnings, field)
		wantWords(t, warning, "in the collation of the key that it refers to")
		db.Exec(t, remedy(t, warning))
	}
	if warnings := serve(t, open(t, db), sdl).warnings; strings.Contains(warnings, "Color.") {
		t.Errorf("with the indexes that it named: %s", warnings)
	}
}

func TestPostgresWarnsOfARelationFromPaddedText(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE codes (code varchar(3) PRIMARY KEY); CREATE TABLE items (id integer PRIMARY KEY, code char(3));
		INSERT INTO codes VALUES ('a'); INSERT INTO items VALUES (1, 'a')`)
	const sdl = `type Query { items: ItemConnection! @paginate }
		type Code @rows(source: "main", table: "codes", keyColumns: "code") { code: String! }
		type Item @rows(source: "main", table: "items") { code: String %s  parent: Code @relation(from: "code") }`
	const cure = `@column(sql: "code::text")`
	s := open(t, db)
	wantWords(t, serve(t, s, fmt.Sprintf(sdl, "")).warnings, cure)
	cured := serve(t, s, fmt.Sprintf(sdl, cure))
	same(t, "warnings", cured.warnings, noWarnings)
	same(t, "the parent", cured.data(t, "{ items { nodes { parent { code } } } }"), `{"items":{"nodes":[{"parent":{"code":"a"}}]}}`)
}
