package sqltest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// portable runs statements whose names are in double quotes.
func portable(t *testing.T, db *testdb.DB, script string) {
	t.Helper()
	if db.Engine == "mysql" {
		script = strings.ReplaceAll(script, `"`, "`")
	}
	db.Exec(t, script)
}

func tableNames(t *testing.T, s source) (names []string) {
	t.Helper()
	tables, err := s.Tables(t.Context())
	must(t, err)
	for _, table := range tables {
		names = append(names, table.Name)
	}
	return names
}

func describe(t *testing.T, s source, name string) *connection.Table {
	t.Helper()
	table, err := s.Table(t.Context(), name)
	must(t, err)
	return table
}

func TestTablesHaveTheirKeysAndIndexes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		portable(t, db, `CREATE TABLE "Order" (org integer, "n° ?" integer, note varchar(9), small smallint NOT NULL, PRIMARY KEY ("n° ?", org));
			CREATE TABLE "a.b" (id integer PRIMARY KEY, x integer, y integer, parent integer,
				FOREIGN KEY (y, x) REFERENCES "Order" ("n° ?", org), FOREIGN KEY (parent) REFERENCES "a.b" (id));
			CREATE UNIQUE INDEX by_note ON "Order" (note DESC, small);
			CREATE TABLE keyless (v integer);
			CREATE VIEW notes AS SELECT note FROM "Order";
			INSERT INTO "Order" VALUES (1, 2, 'x', 3)`)
		s := open(t, db)
		order := describe(t, s, "Order")
		same(t, "names", tableNames(t, s), []string{"Order", "a.b", "keyless", "notes"})
		same(t, "alone and among all", describe(t, s, "Order"), order)
		same(t, "primary key", order.PrimaryKey, []string{"n° ?", "org"})
		var columnFacts, indexFacts []string
		for _, c := range order.Columns {
			columnFacts = append(columnFacts, fmt.Sprint(c.Name, " ", c.Kind, " ", c.Nullable))
		}
		same(t, "columns", columnFacts, []string{"org int false", "n° ? int false", "note text true", "small int false"})
		same(t, "small", order.Columns[3].Small, true)
		for _, index := range order.Indexes {
			if index.Name == "by_note" {
				indexFacts = append(indexFacts, fmt.Sprint(index.Unique, index.Keys[0].Column, index.Keys[0].Descending, index.Keys[1].Descending))
			}
		}
		same(t, "indexes", len(order.Indexes), 2)
		same(t, "by_note", indexFacts, []string{"true note true false"})
		same(t, "foreign keys", describe(t, open(t, db), "a.b").ForeignKeys, []connection.ForeignKey{
			{Columns: []string{"y", "x"}, Table: "Order", To: []string{"n° ?", "org"}},
			{Columns: []string{"parent"}, Table: "a.b", To: []string{"id"}},
		})
		same(t, "views", []bool{order.View, describe(t, s, "notes").View}, []bool{false, true})
		q := &query{Table: "Order", Order: orderBy("org"), Columns: columns("n° ?"), Where: where("note", connection.Eq, text("x"))}
		same(t, "rows", lastColumn(fetch(t, s, read{Query: q, Limit: 9})), "2")

		if _, err := s.Table(t.Context(), "x'; --"); !errors.Is(err, connection.ErrNoTable) {
			t.Errorf("a missing table: %v", err)
		}
		for _, c := range []connection.Column{{Name: "absent"}, {SQL: "absent + 1"}} {
			if _, err := s.Column(t.Context(), "Order", c); !errors.Is(err, connection.ErrNoColumn) {
				t.Errorf("a missing column: %v", err)
			}
		}
	})
}

func TestPostgresSchemasCommentsAndPrivileges(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE SCHEMA "Sales"; CREATE TYPE "Sales".stage AS ENUM ('new', 'done');
		CREATE TABLE "Sales".deals (id integer PRIMARY KEY, stage "Sales".stage, secret text) PARTITION BY RANGE (id);
		CREATE TABLE "Sales".early PARTITION OF "Sales".deals DEFAULT;
		CREATE TABLE deals (id integer REFERENCES "Sales".deals);
		CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n;
		COMMENT ON TABLE "Sales".deals IS 'Deals.'; COMMENT ON COLUMN "Sales".deals.stage IS 'How far.';
		INSERT INTO "Sales".deals VALUES (1, 'done'), (2, 'new')`)
	s := open(t, db)
	same(t, "names", tableNames(t, s), []string{"Sales.deals", "deals", "totals"})
	deals := describe(t, open(t, db), "Sales.deals")
	same(t, "comments", []string{deals.Comment, deals.Columns[1].Comment}, []string{"Deals.", "How far."})
	same(t, "labels", deals.Columns[1].Enum, []string{"new", "done"})
	same(t, "foreign keys", describe(t, s, "public.deals").ForeignKeys, []connection.ForeignKey{{Columns: []string{"id"}, Table: "Sales.deals", To: []string{"id"}}})
	r := read{Query: &query{Table: "Sales.deals", Order: orderBy("stage, id")}, After: bound{Values: values(text("new"))}, Limit: 9}
	same(t, "rows", lastColumn(fetch(t, s, r)), "1")

	db.Exec(t, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'p@ss/w:rd #1'; GRANT USAGE ON SCHEMA "Sales" TO %[1]s; GRANT SELECT (id, stage) ON "Sales".deals TO %[1]s`, db.Name))
	reader := open(t, withUser(t, db, db.Name, "p@ss/w:rd #1"))
	same(t, "names for a reader", tableNames(t, reader), []string{"Sales.deals"})
	same(t, "columns for a reader", len(describe(t, reader, "Sales.deals").Columns), 2)
}

func TestMySQLDatabasesAndComments(t *testing.T) {
	t.Parallel()
	other := testdb.MySQL(t)
	db := testdb.MySQL(t)
	other.Exec(t, "CREATE TABLE people (id integer PRIMARY KEY COMMENT 'Who.') COMMENT 'People.'; INSERT INTO people VALUES (7)")
	db.Exec(t, "CREATE TABLE pets (ID integer PRIMARY KEY, owner integer, FOREIGN KEY (owner) REFERENCES "+other.Name+".people (id))")
	s := open(t, db)
	same(t, "names", tableNames(t, s), []string{"pets"})
	people := describe(t, s, describe(t, s, "pets").ForeignKeys[0].Table)
	same(t, "name and comments", []string{people.Name, people.Comment, people.Columns[0].Comment}, []string{other.Name + ".people", "People.", "Who."})
	same(t, "rows", lastColumn(fetch(t, s, read{Query: &query{Table: people.Name, Order: orderBy("ID")}, Limit: 9})), "7")
}

func TestSQLiteTablesAsTheyAreFound(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, `CREATE TABLE Parents (Code TEXT PRIMARY KEY, rank INTEGER NOT NULL) WITHOUT ROWID; CREATE INDEX by_rank ON Parents (rank);
		CREATE TABLE children (id INTEGER PRIMARY KEY AUTOINCREMENT, parent REFERENCES parents, twice AS (2 * id), lost REFERENCES gone (id));
		CREATE VIRTUAL TABLE words USING fts5(word);
		CREATE TABLE dropped (v); CREATE VIEW broken AS SELECT v FROM dropped; DROP TABLE dropped;
		INSERT INTO children (parent) VALUES ('a')`)
	s := open(t, db)
	same(t, "names", tableNames(t, s), []string{"Parents", "children", "words"})
	children := describe(t, s, "CHILDREN")
	same(t, "foreign keys", children.ForeignKeys, []connection.ForeignKey{{Columns: []string{"parent"}, Table: "Parents", To: []string{"Code"}}})
	same(t, "kinds of undeclared columns", []connection.Kind{children.Columns[1].Kind, children.Columns[2].Kind}, []connection.Kind{aText, anInt})
	same(t, "an index ends in the key", explain(t, s, &query{Table: "parents", Order: orderBy("rank, code")}), connection.Plan{Index: "by_rank", Front: true, Keys: 2})
}

func TestManyTablesAreDescribedTogether(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `DO $$ BEGIN FOR i IN 1..200 LOOP EXECUTE format('CREATE TABLE t%s (id integer PRIMARY KEY, a integer)', i); END LOOP; END $$`)
	log := db.LogStatements(t)
	s := open(t, db)
	for i := 1; i <= 200; i++ {
		if i == 50 {
			log.Take(t)
		}
		name := fmt.Sprint("t", i)
		describe(t, s, name)
		explain(t, s, &query{Table: name, Order: orderBy("a, id")})
	}
	same(t, "statements for the last tables", log.Take(t), nil)
}

func TestReadsFollowChangesToATable(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, a integer NOT NULL); INSERT INTO items VALUES (1, 20), (2, 10)")
		createIndexes(t, db, "items (a, id)")
		s := open(t, db)
		ask := func(column string) string {
			return lastColumn(fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("a, id"), Columns: columns(column)}, Limit: 9}))
		}
		same(t, "at first", ask("a"), "10 20")
		db.Exec(t, map[string]string{
			"postgres": "ALTER TABLE items ALTER a TYPE bigint, ALTER a DROP NOT NULL; INSERT INTO items VALUES (3, NULL)",
			"mysql":    "ALTER TABLE items DROP INDEX i0, MODIFY a bigint; INSERT INTO items VALUES (3, NULL)",
			"sqlite":   "DROP TABLE items; CREATE TABLE items (id integer PRIMARY KEY, a integer); INSERT INTO items VALUES (1, 20), (2, 10), (3, NULL)",
		}[db.Engine])
		same(t, "after a change", ask("a"), "10 20 NULL")
		db.Exec(t, "ALTER TABLE items ADD b integer DEFAULT 5")
		same(t, "a new column", ask("b"), "5 5 5")
	})
}

func TestANewLabelIsLearned(t *testing.T) {
	t.Parallel()
	for engine, script := range map[string][2]string{
		"postgres": {"CREATE TYPE level AS ENUM ('low', 'high'); CREATE TABLE items (id integer PRIMARY KEY, e level)", "ALTER TYPE level ADD VALUE 'mid' AFTER 'low'"},
		"mysql":    {"CREATE TABLE items (id integer PRIMARY KEY, e enum('low', 'high'))", "ALTER TABLE items MODIFY e enum('low', 'mid', 'high')"},
	} {
		db := testdb.New(t, engine)
		db.Exec(t, script[0])
		s, q := open(t, db), &query{Table: "items", Order: orderBy("e, id")}
		fetch(t, s, read{Query: q, Limit: 1})
		db.Exec(t, script[1])
		db.Exec(t, "INSERT INTO items VALUES (1, 'high'), (2, 'mid'), (3, 'mid')")
		first := fetch(t, s, read{Query: q, Limit: 1})
		same(t, engine, lastColumn(fetch(t, s, read{Query: q, After: bound{Values: first[0]}, Limit: 9})), "3 1")
	}
}
