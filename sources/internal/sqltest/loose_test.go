package sqltest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

func wantWords(t *testing.T, got, words string) {
	t.Helper()
	if !strings.Contains(got, words) {
		t.Errorf("got %q, want %q in it", got, words)
	}
}

func TestSQLiteNoticesAValueInAnotherSpelling(t *testing.T) {
	t.Parallel()
	const days = "datetime('2020-01-01', i || ' days')"
	for _, c := range []struct{ typ, scalar, usual, stray, served string }{
		{"DATETIME", "DateTime", days, "1700000000000", "2023-11-14T22:13:20Z"},
		{"DATETIME", "DateTime", days, "'2020-01-05T12:00:00Z'", "2020-01-05T12:00:00Z"},
		{"DATETIME", "DateTime", days, "'2020-01-05 01:00:00+02:00'", "2020-01-04T23:00:00Z"},
		{"DATETIME", "DateTime", days, "'2020-01-05 01:00:00.000000'", "2020-01-05T01:00:00Z"},
		{"DATETIME", "DateTime", days, "'2020-01-05 01:00:00.5'", "2020-01-05T01:00:00.5Z"},
		{"DATETIME", "DateTime", days + " || '.5'", "'2020-01-05 03:00:00.5+01'", "2020-01-05T02:00:00.5Z"},
		{"DATETIME", "DateTime", "1600000000000 + i", "'2020-01-01 00:00:00'", "2020-01-01T00:00:00Z"},
		{"INTEGER", "DateTime", "1600000000 + i", "1500000000000", "2017-07-14T02:40:00Z"},
		{"DATE", "Date", "date(" + days + ")", "'2019-01-02 10:00:00'", "2019-01-02"},
		{"UUID", "UUID", "printf('a0000000-0000-4000-8000-%012d', i)", "upper('" + topUUID + "')", topUUID},
		{"TEXT", "UUID", "printf('a0000000-0000-4000-8000-%012d', i)", "x'" + bare(topUUID) + "'", topUUID},
		{"", "String", "'n' || i", "7", "7"},
	} {
		for _, when := range []string{"before", "later", "later by the same pool"} {
			t.Run(c.stray+" "+when, func(t *testing.T) {
				db := testdb.SQLite(t)
				db.SQL.SetMaxOpenConns(1)
				db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, v "+c.typ+"); INSERT INTO items SELECT i, "+c.usual+" FROM "+numbers(150))
				s, write := open(t, db), "UPDATE items SET v = "+c.stray+" WHERE id = 140"
				switch when {
				case "before":
					db.Exec(t, write)
				case "later by the same pool":
					s = sqlite.New(db.SQL)
					defer s.Close()
				}
				a, filter := serve(t, s, itemsSDL("items", c.scalar)), fmt.Sprintf("eq: %q", c.served)
				if when != "before" {
					a.wantRows(t, filter)
					db.Exec(t, write)
				}
				a.wantRows(t, filter, 140)
				a.wantRows(t, fmt.Sprintf("gte: %q, lte: %[1]q", c.served), 140)
			})
		}
	}
}

func TestSQLiteFindsFalseAsTextAmongIntegers(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, v BOOLEAN); INSERT INTO items VALUES (1, 0), (2, 1), (3, 'false'), (4, 'true')")
	a := serve(t, open(t, db), itemsSDL("items", "Boolean"))
	a.wantRows(t, "eq: false", 1, 3)
	a.wantRows(t, "eq: true", 2, 4)
}

func TestSQLiteRefusesToCompareWhatItCannotRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ typ, scalar, usual, stray, filter string }{
		{"DATETIME", "DateTime", "'2020-01-01 00:00:00'", "'05/01/2024'", `gte: "2023-01-01T00:00:00Z"`},
		{"DATETIME", "DateTime", "'2020-01-01 00:00:00'", "julianday('2024-05-01')", `gte: "2023-01-01T00:00:00Z"`},
		{"", "String", "1", "'a'", `eq: "a"`},
		{"", "Int", "1", "'abc'", "lt: 5"},
		{"BOOLEAN", "Boolean", "1", "'f'", "eq: false"},
	} {
		db := testdb.SQLite(t)
		fill(t, db, "items", c.typ, []string{c.usual}, true)
		a := serve(t, open(t, db), itemsSDL("items", c.scalar))
		db.Exec(t, "INSERT INTO items SELECT i + 1, "+c.usual+" FROM "+numbers(1100)+"; INSERT INTO items VALUES (2000, "+c.stray+")")
		_, failure := a.filter(t, c.filter)
		wantWords(t, failure, `column "v" of "items" cannot be sorted or filtered`)
	}
}

func TestSQLiteRefusesFirstRowsOfAnotherType(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ typ, scalar, first, filter string }{
		{"DATETIME", "DateTime", "julianday('2024-05-01')", `gte: "2023-01-01T00:00:00Z"`},
		{"", "Int", "'10'", "gt: 9"},
	} {
		db := testdb.SQLite(t)
		db.Exec(t, "CREATE TABLE items (id INTEGER PRIMARY KEY, v "+c.typ+")")
		a := serve(t, open(t, db), itemsSDL("items", c.scalar))
		db.Exec(t, "INSERT INTO items VALUES (1, "+c.first+")")
		_, failure := a.filter(t, c.filter)
		wantWords(t, failure, "not of the field's type")
	}
}

func TestSQLiteSeeksByTimesThatAreInOrder(t *testing.T) {
	t.Parallel()
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(i int) time.Time { return start.Add(time.Duration(i) * 250 * time.Millisecond) }
	for name, write := range map[string]clock{"Django": django, "EF Core": efCore, "GORM": gormIndia, "Prisma": prisma} {
		db := testdb.SQLite(t)
		literals := make([]string, 5000)
		for i := range literals {
			literals[i] = write(at(i))
		}
		fill(t, db, "items", "DATETIME NOT NULL", literals, true)
		m, middle := newMeter(t, db), connection.TimeValue(at(2500))
		for _, r := range []read{
			{Query: &query{Table: "items", Order: orderBy("v, id")}, After: bound{Values: values(middle, integer(2501))}, Limit: 21},
			{Query: &query{Table: "items", Order: orderBy("v DESC, id DESC"), Where: where("v", connection.Lt, middle)}, Limit: 21},
		} {
			if pages := m.worst(t, r); pages > 15 { // the index has over 20
				t.Errorf("%s: a page reads %d of the file's pages", name, pages)
			}
		}
	}
}

const colorsSDL = `type Query { colors: ColorConnection! @paginate  things: ThingConnection! @paginate }
	type Color @rows(source: "main", table: "colors", keyColumns: "name") {
		name: %s!
		things: ThingConnection! @paginate @relation(to: "color")
		linked: ThingConnection! @paginate @relation(through: "Link", from: "color", to: "thing")
	}
	type Thing @rows(source: "main", table: "things") {
		n: Int! @column(name: "id")
		color: %[1]s
		parent: Color @relation(from: "color")
		linked: ColorConnection! @paginate @relation(through: "Link", from: "thing", to: "color")
	}
	type Link @rows(source: "main", table: "links", keyColumns: ["color", "thing"]) { color: %[1]s!  thing: Int! }`

// colors returns the tables of colorsSDL, with one row each.
func colors(t *testing.T, parentType, childType, parent, child string) *testdb.DB {
	db := testdb.SQLite(t)
	db.Exec(t, fmt.Sprintf(`CREATE TABLE colors (name %s NOT NULL PRIMARY KEY);
		CREATE TABLE things (id INTEGER PRIMARY KEY, color %s REFERENCES colors); CREATE INDEX by_color ON things (color);
		CREATE TABLE links (color %[2]s NOT NULL REFERENCES colors, thing INTEGER NOT NULL REFERENCES things, PRIMARY KEY (color, thing));
		CREATE INDEX by_thing ON links (thing, color);
		INSERT INTO colors VALUES ('%s'); INSERT INTO things VALUES (1, '%s'); INSERT INTO links VALUES ('%[4]s', 1)`,
		parentType, childType, parent, child))
	return db
}

func TestSQLiteRelationsAgreeBothWays(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		scalar, parentType, childType, parent, child string
		related                                      bool
	}{
		{"String", "TEXT COLLATE NOCASE", "TEXT", "Red", "red", true},
		{"String", "TEXT COLLATE NOCASE", "", "Red", "red", true},
		{"String", "TEXT COLLATE NOCASE", "TEXT COLLATE NOCASE", "Red", "red", true},
		{"String", "TEXT COLLATE RTRIM", "TEXT", "red", "red ", true},
		{"String", "TEXT", "TEXT COLLATE NOCASE", "Red", "red", false},
		{"UUID", "TEXT", "TEXT", midUUID, strings.ToUpper(midUUID), true},
	} {
		t.Run(c.parentType+" and "+c.childType, func(t *testing.T) {
			db := colors(t, c.parentType, c.childType, c.parent, c.child)
			a := serve(t, open(t, db), fmt.Sprintf(colorsSDL, c.scalar))
			for query, found := range map[string]string{
				"{ colors { nodes { things { nodes { n } } } } }":    `"n"`,
				"{ colors { nodes { linked { nodes { n } } } } }":    `"n"`,
				"{ things { nodes { parent { name } } } }":           `"name"`,
				"{ things { nodes { linked { nodes { name } } } } }": `"name"`,
			} {
				same(t, query, strings.Contains(a.data(t, query), found), c.related)
			}
		})
	}
}

func TestSQLiteReadsAColumnInAnApplicationsCollation(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	fill(t, db, "items", "TEXT COLLATE NOCASE", []string{"'b'", "'a'", "'B'", "'c'"}, true)
	db.Exec(t, "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'unicase')")
	a := serve(t, open(t, db), itemsSDL("items", "String"))
	wantWords(t, a.warnings, "a collation that only its own application has")
	a.wantWalks(t, 3, 2, 1, 4)
	checkServedValues(t, a, "String", 4)
	same(t, "the count", a.data(t, "{ items { totalCount } }"), `{"items":{"totalCount":4}}`)
}

func keyedSDL(key string) string {
	return `type Query { items: ItemConnection! @paginate }
		type Item @rows(source: "main", table: "items", keyColumns: ` + key + `) { n: Int! }`
}

func TestSQLiteTakesTheRowIDAsAKey(t *testing.T) {
	t.Parallel()
	for _, columns := range []string{"n INTEGER NOT NULL", "n INTEGER NOT NULL, k TEXT PRIMARY KEY", "n INTEGER NOT NULL, id INTEGER PRIMARY KEY"} {
		db := testdb.SQLite(t)
		db.Exec(t, "CREATE TABLE items ("+columns+"); INSERT INTO items (n) VALUES (5), (5), (1), (5), (2)")
		a := serve(t, open(t, db), keyedSDL(`"rowid"`))
		a.wantWalks(t, 5, 5, 1, 5, 2)
		wantWords(t, a.warnings, "VACUUM")
	}
}

func TestSQLiteLosesNoRowWhoseKeyIsNull(t *testing.T) {
	t.Parallel()
	for _, key := range []string{`"k"`, `["g", "k"]`} {
		db := testdb.SQLite(t)
		db.Exec(t, "CREATE TABLE items (n INTEGER NOT NULL, g INTEGER DEFAULT 0, k TEXT, PRIMARY KEY ("+strings.Trim(key, "[]")+"));"+
			"INSERT INTO items (n, k) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e')")
		a := serve(t, open(t, db), keyedSDL(key))
		same(t, "warnings with no NULL", a.warnings, noWarnings)
		a.wantWalks(t, 1, 2, 3, 4, 5)

		db.Exec(t, "INSERT INTO items (n) VALUES (6)")
		a.wantWalks(t, 1, 2, 3, 4, 5, 6)
		wantWords(t, serve(t, open(t, db), keyedSDL(key)).warnings, `holds NULL in its key column "k"`)

		db.Exec(t, "INSERT INTO items (n) VALUES (7)")
		for _, backward := range []bool{false, true} {
			if got, failure := a.walk(t, backward); failure == "" {
				t.Errorf("two rows with no key give %v, and no error", got)
			}
		}
	}
}

// The first release issued these cursors, at row 1, when that was the only row.
func TestSQLiteOpensTheFirstReleasesCursors(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ typ, scalar, rows, cursor string }{
		{"DATETIME", "DateTime", "'2024-01-02 10:00:00.250000' | '2024-01-02 10:00:00' | '2024-01-02 10:00:01'",
			"AczVuxYShTgr6e5YSRgQoOgb0HGfL7nkSc0climf8glIO9wgv3jNAdaBieykRL0"},
		{"DATETIME", "DateTime", "'2024-01-02 10:00:00.250000' | '2024-01-02 11:00:00+02:00' | 1704189601000",
			"AczVuxYShTgr6e5YSRgQoOgb0HGfL7nkSc0climf8glIO9wgv3jNAdaBieykRL0"},
		{"DATE", "Date", "'2024-01-02' | '2024-01-01 10:00:00' | '2024-01-02 10:00:00'",
			"AczV3jE2SCMMk57hVF-ts_cwKa62o7IhDFVRNiS_msSQzUEXAjahmaVO4Q"},
		{"UUID", "UUID", "'" + midUUID + "' | " + quoted(strings.ToUpper, lowUUID, topUUID),
			"AczVewV4Bxcqn6vwojizn0vK9j7pjRwtS4am3tLmBXXnI3ocx9PU4lQTLFQ6sCYnhLm3pByq0BA"},
	} {
		db := testdb.SQLite(t)
		fill(t, db, "items", c.typ, strings.Split(c.rows, " | "), true)
		serve(t, open(t, db), itemsSDL("items", c.scalar)).wantRows(t, fmt.Sprintf("after: %q", c.cursor), 3)
	}
}
