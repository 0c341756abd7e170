package sqltest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// checkServedValues holds a column to its served values, for each row: filtering by the row's value finds
// it and all that show the same, and the filters split the walk there. It returns the walk, with the values.
func checkServedValues(t *testing.T, a api, scalar string, rows int) []item {
	t.Helper()
	var all struct{ Items itemPage }
	a.post(t, "{ items(first: 100) { nodes { n v } } }", nil, &all) // a value that the scalar cannot hold is null
	order := all.Items.numbers()
	if len(order) != rows {
		_, failure := a.walk(t, false)
		t.Fatalf("%d rows of %d: %s", len(order), rows, failure)
	}
	a.wantWalks(t, order...)
	name, _, _ := strings.Cut(scalar, " ")
	query := "query($v: " + name + "!) { in: items(first: 100, in: [$v]) { nodes { n } }"
	for _, op := range []string{"eq", "ne", "gt", "gte", "lt", "lte"} {
		query += fmt.Sprintf(" %s: items(first: 100, %[1]s: $v) { nodes { n } }", op)
	}
	asked := map[string]bool{"null": true}
	for _, row := range all.Items.Nodes {
		v := string(row.V)
		if asked[v] {
			continue
		}
		asked[v] = true
		var by map[string]itemPage
		if failure := a.post(t, query+" }", map[string]json.RawMessage{"v": row.V}, &by); failure != "" {
			t.Errorf("filtering by %s: %s", v, failure)
			continue
		}
		lt, eq, gt := by["lt"].numbers(), by["eq"].numbers(), by["gt"].numbers()
		for _, twin := range all.Items.Nodes {
			if string(twin.V) == v && !slices.Contains(eq, twin.N) {
				t.Errorf("EQ %s misses row %d, which shows it", v, twin.N)
			}
		}
		same(t, "LT, EQ and GT "+v, slices.Concat(lt, eq, gt), order)
		same(t, "IN "+v, by["in"].numbers(), eq)
		same(t, "NE "+v, by["ne"].numbers(), slices.Concat(lt, gt))
		same(t, "LTE "+v, by["lte"].numbers(), slices.Concat(lt, eq))
		same(t, "GTE "+v, by["gte"].numbers(), slices.Concat(eq, gt))
	}
	if len(asked) == 1 {
		t.Error("no value is served")
	}
	return all.Items.Nodes
}

// fill makes a table whose row i has the literal i, counting from 1.
func fill(t *testing.T, db *testdb.DB, table, typ string, literals []string, indexed bool) {
	t.Helper()
	rows := make([]string, len(literals))
	for i, literal := range literals {
		rows[i] = fmt.Sprintf("(%d, %s)", i+1, literal)
	}
	db.Exec(t, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, v %s)", table, typ))
	db.Exec(t, fmt.Sprintf("INSERT INTO %s VALUES %s", table, strings.Join(rows, ", ")))
	if indexed {
		db.Exec(t, fmt.Sprintf("CREATE INDEX %s_v ON %[1]s (v, id)", table))
	}
}

func twiceShuffled(r *rand.Rand, literals []string) []string {
	literals = slices.Concat(literals, literals)
	r.Shuffle(len(literals), func(i, j int) { literals[i], literals[j] = literals[j], literals[i] })
	return literals
}

func TestEveryTypeComparesAsItIsServed(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		foreign := prepareTypes(t, db)
		s, r := open(t, db), testkit.Rand(t, 1)
		for i, c := range columnTypes[db.Engine] {
			if c.traits&(foreign|unordered) != 0 || c.kind == aList || c.kind == someJSON {
				continue
			}
			var literals []string
			for entry := range strings.SplitSeq(c.values, " | ") {
				literal, _, _ := strings.Cut(entry, "=")
				literals = append(literals, literal)
			}
			table, literals := fmt.Sprint("t", i), twiceShuffled(r, literals)
			fill(t, db, table, c.sql, literals, c.traits&unindexed == 0)
			scalars := []string{model.ScalarFor(connection.ColumnInfo{Kind: c.kind})}
			switch {
			case c.traits&asked != 0:
			case c.kind.ComparesWith(anInt):
				scalars = append(scalars, "Decimal", "String")
			case c.kind != aBool:
				scalars = append(scalars, "String")
			}
			for _, scalar := range slices.Compact(scalars) {
				t.Run(c.sql+" as "+scalar, func(t *testing.T) { checkServedValues(t, serve(t, s, itemsSDL(table, scalar)), scalar, len(literals)) })
			}
		}
	})
}

// written is a column as an ORM declares and fills it, or a mix that a column comes to hold.
type written struct {
	engines, by, typ, scalar string
	// literals are split at " | ".
	literals string
}

const (
	lowUUID, midUUID, topUUID = "0a000000-0000-4000-8000-00000000000b", "a0000000-0000-4000-8000-000000000001", "b0000000-0000-4000-8000-00000000000f"
	mixedJSON                 = `'{"a": 5}' | '{"a": "5"}' | '{"a": 10}' | '{"a": "abc"}' | '{"a": 1.5}' | '{"a": true}' | '{"a": [1]}' | '{"a": "Abc"}' | '{"a": "abc "}'`
)

func quoted(spell func(string) string, texts ...string) string {
	for i, text := range texts {
		texts[i] = "'" + spell(text) + "'"
	}
	return strings.Join(texts, " | ")
}

func bare(id string) string { return strings.ReplaceAll(id, "-", "") }

var writtenColumns = []written{
	{"sqlite mysql", "Django", "char(32)", "UUID", quoted(bare, lowUUID, midUUID, topUUID)},
	{"sqlite", "EF Core", "TEXT", "UUID", quoted(strings.ToUpper, lowUUID, midUUID, topUUID)},
	{"sqlite mysql postgres", "Prisma", "varchar(191)", "UUID", quoted(strings.ToLower, lowUUID, midUUID, topUUID)},
	{"sqlite", "several", "UUID", "UUID", quoted(bare, lowUUID) + " | " + quoted(strings.ToUpper, topUUID, lowUUID) + " | '" + midUUID + "' | x'" + bare(midUUID) + "' | '{" + topUUID + "}'"},
	{"sqlite", "Django", "decimal", "Decimal", "'9.50' | '10.00' | '-0.10' | '1234567890.12345' | '0.000001'"},
	{"sqlite", "EF Core", "TEXT", "String", "'9.5' | '10.0' | '-0.1'"},
	{"sqlite mysql postgres", "Prisma", "decimal(65,30)", "Decimal", "9.5 | 10 | -0.1 | 0.333333333333333333333333333333"},
	{"sqlite mysql postgres", "GORM", "double precision", "Decimal", "1e23 | 12345678901234567890e0 | 0.1e0 | 1e-7 | -1e23"},
	{"sqlite mysql postgres", "GORM", "double precision", "Float", "1e23 | 12345678901234567890e0 | 0.1e0 | 1e-7 | -1e23"},
	{"sqlite", "Prisma", "DECIMAL", "String", "1e23 | 9.5 | 10"},
	{"sqlite", "Django", "bool", "Boolean", "0 | 1"},
	{"sqlite", "GORM", "numeric", "Decimal", "0 | 1"},
	{"sqlite", "Rails before 6", "boolean", "String", "'t' | 'f'"},
	{"sqlite mysql postgres", "Django", "time(6)", "String", "'09:00:00' | '09:00:00.250000' | '10:00:00'"},
	{"sqlite mysql postgres", "Rails", "date", "Date", "'2024-01-02' | '1999-12-31' | '2024-10-01'"},
	{"sqlite mysql postgres", "Rails", "date", "DateTime", "'2024-01-02' | '1999-12-31' | '2024-10-01'"},
	{"sqlite", "several", "DATE", "Date", "'2024-01-02 10:00:00' | '2024-01-02 09:00:00' | '2024-01-01 23:59:59' | '2024-01-03 00:00:00'"},
	{"sqlite", "several", "DATE", "Date", "'2024-01-02' | '2024-01-02 09:00:00' | 1704189600000 | '2023-01-01'"},
	{"sqlite", "EF Core", "TEXT", "Date", "'2024-01-02 00:00:00' | '2024-01-01 00:00:00'"},
	{"sqlite", "Prisma", "DATETIME", "Date", "1704189600000 | 1704153600000 | 1704067200000"},
	{"sqlite", "EF Core", "TEXT", "DateTime", "'0001-01-01 00:00:00+00:00' | '9999-12-31 23:59:59.9999999-05:00' | '2024-01-02 10:00:00+01:00'"},
	{"sqlite", "several", "", "String", "'a' | 10 | '9' | 1.5 | x'62' | '10'"},
	{"sqlite", "several", "", "Int", "5 | '5' | 10 | '7'"},
	{"sqlite", "several", "BLOB", "String", "x'61' | 'b' | x'63' | x'62'"},
	{"sqlite mysql postgres", "several", "json", `String @column(path: "a")`, mixedJSON},
	{"sqlite mysql postgres", "several", "json", `Decimal @column(path: "a")`, `'{"a": 5}' | '{"a": "5"}' | '{"a": 10}' | '{"a": "1.50"}'`},
	{"sqlite mysql postgres", "several", "json", `Int @column(path: "a")`, `'{"a": 5}' | '{"a": "5"}' | '{"a": 10}' | '{"a": "7"}'`},
	{"sqlite mysql postgres", "several", "json", `Float @column(path: "a")`, `'{"a": 5}' | '{"a": "5.5"}' | '{"a": 10.5}'`},
	{"sqlite mysql postgres", "several", "json", `Boolean @column(path: "a")`, `'{"a": true}' | '{"a": "true"}' | '{"a": false}' | '{"a": 1}' | '{"a": 0}'`},
	{"mysql", "several", "json", `Int @column(path: "a")`, mixedJSON},
	{"mysql", "Rails", "varchar(255) COLLATE utf8mb4_unicode_ci", "String", "'a' | 'A' | 'a ' | 'é' | '😀' | '😁' | 'ß' | 'ss'"},
	{"mysql", "GORM", "longtext", "String", "'a' | 'A' | 'a ' | 'é' | '😀'"},
	{"mysql", "Rails", "float", "Float", "0.1 | 1234567.8 | 1e23"},
	{"mysql", "EF Core", "char(36) COLLATE ascii_general_ci", "UUID", quoted(strings.ToLower, lowUUID, midUUID, topUUID)},
	{"postgres", "Django", "interval", "String", "'1 day' | '24 hours' | '1 second'"},
	{"postgres", "Django", "inet", "String", "'10.0.0.1' | '::1' | '9.0.0.1'"},
}

func TestWhatORMsWriteComparesAsItIsServed(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		s, r := open(t, db), testkit.Rand(t, 2)
		for i, c := range writtenColumns {
			if !strings.Contains(c.engines, db.Engine) {
				continue
			}
			t.Run(c.by+" "+c.typ+" as "+c.scalar, func(t *testing.T) {
				table, literals := fmt.Sprint("t", i), twiceShuffled(r, strings.Split(c.literals, " | "))
				fill(t, db, table, c.typ, literals, c.typ != "json" && c.typ != "longtext")
				checkServedValues(t, serve(t, s, itemsSDL(table, c.scalar)), c.scalar, len(literals))
			})
		}
	})
}

// A clock writes a time as an ORM does, as an SQL literal.
type clock func(time.Time) string

func inLayout(layout string, zone *time.Location) clock {
	return func(at time.Time) string { return "'" + at.In(zone).Format(layout) + "'" }
}

// django leaves out a fraction that is zero, as Python's str does. Rails writes the same.
func django(at time.Time) string {
	if at.Nanosecond() == 0 {
		return at.Format("'2006-01-02 15:04:05'")
	}
	return at.Format("'2006-01-02 15:04:05.000000'")
}

var (
	efCore        = inLayout("2006-01-02 15:04:05.9999999", time.UTC)
	gormUTC       = inLayout("2006-01-02 15:04:05.999999999-07:00", time.UTC)
	gormIndia     = inLayout("2006-01-02 15:04:05.999999999-07:00", time.FixedZone("", 19800))
	gormNewYork   = inLayout("2006-01-02 15:04:05.999999999-07:00", time.FixedZone("", -18000))
	prismaAdapter = inLayout("2006-01-02T15:04:05.000-07:00", time.UTC)
	sequelize     = inLayout("2006-01-02 15:04:05.000 -07:00", time.UTC)
	goString      = inLayout("2006-01-02 15:04:05.999999999 -0700 MST", time.UTC)
	goMonotonic   = inLayout("2006-01-02 15:04:05.999999999 -0700 MST m=+9.99", time.UTC)
	goJSON        = inLayout(time.RFC3339Nano, time.UTC)
	padded        = inLayout("2006-01-02 15:04:05.000000", time.UTC)
)

func prisma(at time.Time) string { return fmt.Sprint(at.UnixMilli()) }

func TestTimesAreInTheOrderOfTime(t *testing.T) {
	cases := []struct {
		engine, by, typ string
		unit            time.Duration
		clocks          []clock
	}{
		{"sqlite", "Django and Rails", "datetime", time.Microsecond, []clock{django}},
		{"sqlite", "Rails and SQL", "datetime(6)", time.Microsecond, []clock{django, padded}},
		{"sqlite", "EF Core", "TEXT", 100, []clock{efCore}},
		{"sqlite", "GORM", "datetime", 1, []clock{gormIndia}},
		{"sqlite", "GORM to the west", "datetime", 1, []clock{gormNewYork}},
		{"sqlite", "GORM in several zones", "datetime", 1, []clock{gormUTC, gormIndia, gormNewYork}},
		{"sqlite", "Prisma", "DATETIME", time.Millisecond, []clock{prisma}},
		{"sqlite", "Prisma 7", "DATETIME", time.Millisecond, []clock{prismaAdapter}},
		{"sqlite", "Prisma and SQL", "DATETIME", time.Millisecond, []clock{prisma, prismaAdapter, django}},
		{"sqlite", "Sequelize", "DATETIME", time.Millisecond, []clock{sequelize}},
		{"sqlite", "Time.String", "DATETIME", 1, []clock{goString}},
		{"sqlite", "Time.String of time.Now", "DATETIME", 1, []clock{goString, goMonotonic}},
		{"sqlite", "RFC3339Nano", "TEXT", 1, []clock{goJSON}},
		{"postgres", "Django, EF Core and GORM", "timestamptz", time.Microsecond, []clock{gormUTC, gormIndia}},
		{"postgres", "Rails", "timestamp(6)", time.Microsecond, []clock{django}},
		{"postgres", "Prisma", "timestamp(3)", time.Millisecond, []clock{django}},
		{"mysql", "Django, Rails and EF Core", "datetime(6)", time.Microsecond, []clock{django}},
		{"mysql", "Prisma and GORM", "datetime(3)", time.Millisecond, []clock{django}},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		s, r := open(t, db), testkit.Rand(t, 3)
		for i, c := range cases {
			if c.engine != db.Engine {
				continue
			}
			t.Run(c.by, func(t *testing.T) {
				var literals []string
				var want []item
				times := map[int]time.Time{}
				for n := 1; n <= 24; n++ {
					at := closeTime(r).Truncate(c.unit)
					times[n], literals = at, append(literals, c.clocks[n%len(c.clocks)](at))
					want = append(want, item{n, json.RawMessage(`"` + at.Format(time.RFC3339Nano) + `"`)})
				}
				slices.SortStableFunc(want, func(a, b item) int { return times[a.N].Compare(times[b.N]) })
				table := fmt.Sprint("t", i)
				fill(t, db, table, c.typ, literals, true)
				same(t, "the rows", checkServedValues(t, serve(t, s, itemsSDL(table, "DateTime")), "DateTime", len(want)), want)
			})
		}
	})
}

// closeTime returns one of few seconds around a midnight, with a fraction of any length or none.
func closeTime(r *rand.Rand) time.Time {
	fraction := time.Duration(r.Int64N(1e9)).Truncate([]time.Duration{1e9, 1e9, 5e8, 1e7, 1e3, 1}[r.IntN(6)])
	return time.Date(2024, 1, 1, 23+3*r.IntN(2), 59, 59+r.IntN(2), 0, time.UTC).Add(fraction)
}
