package sqltest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func wantMismatch(t *testing.T, s connection.Source, r read) {
	t.Helper()
	rows, err := s.Fetch(t.Context(), []read{r})
	if refused, ok := errors.AsType[*connection.Error](err); !ok || refused.Code != connection.CursorMismatch {
		t.Errorf("after %v: got %v, %v; want CURSOR_MISMATCH", r.After.Values, rows, err)
	}
}

// oneByOne walks a table in pages of one row, and spells the last key of each.
func oneByOne(t *testing.T, s connection.Source, table, order string) string {
	t.Helper()
	r := read{Query: &query{Table: table, Order: orderBy(order)}, Limit: 1}
	var all [][]value
	for page := fetch(t, s, r); len(page) > 0 && len(all) < 99; page = fetch(t, s, r) {
		all = append(all, page[0])
		r.After.Values = page[0]
	}
	return lastColumn(all)
}

func TestACursorThatHasLostItsPlaceIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ engine, typ, change string }{
		"a renamed label":  {"postgres", "level", "ALTER TYPE level RENAME VALUE 'low' TO 'least'"},
		"words to numbers": {"postgres", "text", "ALTER TABLE items ALTER k TYPE integer USING length(k)"},
		"a removed label":  {"mysql", "enum('low', 'most')", "DELETE FROM items WHERE id = 1; ALTER TABLE items MODIFY k enum('most')"},
		"bytes to text":    {"mysql", "varbinary(9)", "ALTER TABLE items MODIFY k varchar(9)"},
		"text to bytes":    {"mysql", "varchar(9)", "ALTER TABLE items MODIFY k varbinary(9)"},
	} {
		t.Run(name, func(t *testing.T) {
			db := testdb.New(t, c.engine)
			if c.engine == "postgres" {
				db.Exec(t, "CREATE TYPE level AS ENUM ('low', 'most')")
			}
			db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, k "+c.typ+"); INSERT INTO items VALUES (1, 'low'), (2, 'most')")
			s, r := open(t, db), read{Query: &query{Table: "items", Order: orderBy("k, id")}, Limit: 1}
			r.After.Values = fetch(t, s, r)[0]
			db.Exec(t, c.change)
			wantMismatch(t, s, r)
		})
	}
}

func TestAChangeToALinkTableIsNoticed(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1), (2);"+
			"CREATE TABLE stars (owner integer, item integer); INSERT INTO stars VALUES (7, 1)")
		link := &connection.Link{Table: "stars", From: columns("item"), To: columns("id")}
		s, q := open(t, db), &query{Table: "items", Order: orderBy("id"), Match: columns("owner"), Through: link}
		same(t, "at first", lastColumn(fetch(t, s, read{Query: q, Equal: values(text("007")), Limit: 9})), "1")
		db.Exec(t, "DROP TABLE stars; CREATE TABLE stars (owner varchar(9), item integer); INSERT INTO stars VALUES ('7', 1), ('007', 2), ('ann', 2)")
		same(t, "an owner that is no number", lastColumn(fetch(t, s, read{Query: q, Equal: values(text("ann")), Limit: 9})), "2")
		same(t, "an owner that only looks like one", lastColumn(fetch(t, s, read{Query: q, Equal: values(text("007")), Limit: 9})), "2")
	})
}

func TestAChangeIsNoticedOnAStandby(t *testing.T) {
	t.Parallel()
	db := testdb.PrivatePostgres(t)
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, k integer NOT NULL); INSERT INTO items VALUES (1, 1), (2, 2)")
	standby := db.Standby(t)
	s := open(t, standby)
	same(t, "at first", oneByOne(t, s, "items", "k, id"), "1 2")
	db.Exec(t, "ALTER TABLE items ALTER k DROP NOT NULL; INSERT INTO items VALUES (3, NULL)")
	standby.CatchUp(t)
	after := bound{Values: ints(1, 1)}
	same(t, "after the change", lastColumn(fetch(t, s, read{Query: &query{Table: "items", Order: orderBy("k, id")}, After: after, Limit: 1})), "2")
	same(t, "to the end", oneByOne(t, s, "items", "k, id"), "1 2 3")
}

func TestAChangeIsNoticedByAUserWhoMayReadSomeColumns(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, k integer NOT NULL, secret integer, UNIQUE KEY by_k (k)); INSERT INTO items VALUES (1, 1, 0), (2, 2, 0)")
	s := open(t, readerOf(t, db, "GRANT SELECT (id, k) ON items"))
	same(t, "at first", oneByOne(t, s, "items", "k, id DESC"), "1 2")
	db.Exec(t, "ALTER TABLE items DROP KEY by_k, ADD KEY by_k (k); INSERT INTO items VALUES (3, 2, 0)")
	same(t, "with a tie", oneByOne(t, s, "items", "k, id DESC"), "1 3 2")
	db.Exec(t, "ALTER TABLE items MODIFY k decimal(9,1) NOT NULL; INSERT INTO items VALUES (4, 1.5, 0)")
	same(t, "with a fraction", oneByOne(t, s, "items", "k, id DESC"), "1 4 3 2")
}

func TestASnapshotIsRightOrFailsAfterAChange(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, k integer NOT NULL); INSERT INTO items VALUES (1, 1), (2, 2)")
		s := open(t, db)
		same(t, "at first", oneByOne(t, s, "items", "k, id"), "1 2")
		db.Exec(t, "DROP TABLE items; CREATE TABLE items (id integer PRIMARY KEY, k integer); INSERT INTO items VALUES (1, 1), (2, 2), (3, NULL)")
		snapshot, release, err := s.Snapshot(t.Context())
		must(t, err)
		same(t, "a change before the snapshot", oneByOne(t, snapshot, "items", "k, id"), "1 2 3")
		release()

		same(t, "on the pool", oneByOne(t, s, "items", "k, id"), "1 2 3")
		snapshot, release, err = s.Snapshot(t.Context())
		must(t, err)
		defer release()
		db.Exec(t, map[string]string{
			"postgres": "TRUNCATE items",
			"mysql":    "ALTER TABLE items MODIFY k bigint",
			"sqlite":   "DROP TABLE items; CREATE TABLE items (id integer PRIMARY KEY, k text NOT NULL)",
		}[db.Engine])
		rows, err := snapshot.Fetch(t.Context(), []read{{Query: &query{Table: "items", Order: orderBy("k, id")}, Limit: 9}})
		if err == nil && rows[0].Len != 3 || err != nil && db.Engine == "sqlite" {
			t.Errorf("a change after the snapshot began: got %v, %v", rows, err)
		}
	})
}

// Each read starts after a change has ended, so it must see that change, whatever the other readers are checking.
func TestConcurrentReadsNoticeEachChange(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, k integer NOT NULL)")
		s := open(t, db)
		r := read{Query: &query{Table: "items", Order: orderBy("k, id")}, After: bound{Values: ints(1, 1)}, Limit: 9}
		for round := range 10 {
			constraint, k := "NOT NULL", "2"
			if round%2 == 1 {
				constraint, k = "", "NULL"
			}
			db.Exec(t, fmt.Sprintf("DROP TABLE items; CREATE TABLE items (id integer PRIMARY KEY, k integer %s); INSERT INTO items VALUES (2, %s)", constraint, k))
			var readers sync.WaitGroup
			for range 24 {
				readers.Go(func() {
					if rows, err := s.Fetch(t.Context(), []read{r}); err != nil || rows[0].Len != 1 {
						t.Errorf("round %d: got %v, %v", round, rows, err)
					}
				})
			}
			readers.Wait()
		}
	})
}

func TestWritesDoNotMakeATableLookChanged(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		id := map[string]string{"postgres": "serial", "mysql": "integer AUTO_INCREMENT", "sqlite": "integer"}[db.Engine]
		db.Exec(t, "CREATE TABLE items (id "+id+" PRIMARY KEY, k integer NOT NULL UNIQUE)")
		s := open(t, db)
		same(t, "at first", oneByOne(t, s, "items", "k, id"), "")
		before := describe(t, s, "items")
		db.Exec(t, "INSERT INTO items (k) VALUES (2), (1)")
		if db.Engine == "postgres" {
			db.Exec(t, "ANALYZE items") // which changes the signal, but not the version
		}
		same(t, "with rows", oneByOne(t, s, "items", "k, id"), "2 1")
		if describe(t, s, "items") != before {
			t.Error("the table was described again")
		}
	})
}

func TestConstraintsThatPostgresDoesNotEnforce(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	var setting string
	must(t, db.SQL.QueryRow("SHOW server_version_num").Scan(&setting))
	version, err := strconv.Atoi(setting)
	must(t, err)
	// Before version 18, NOT VALID is only for checks, and a child can drop the NOT NULL that it inherits.
	notValid, childWithNulls := "CHECK (k IS NOT NULL) NOT VALID", "CREATE TABLE child () INHERITS (@); ALTER TABLE child ALTER k DROP NOT NULL"
	if version >= 180000 {
		notValid = "NOT NULL k NOT VALID"
		childWithNulls = "ALTER TABLE @ ALTER k DROP NOT NULL; ALTER TABLE @ ADD NOT NULL k NO INHERIT; CREATE TABLE child () INHERITS (@)"
	}
	db.Exec(t, "CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw")
	const (
		plain   = "CREATE TABLE @ (id integer PRIMARY KEY, k integer NOT NULL UNIQUE); INSERT INTO @ VALUES (1, 1), (2, 2)"
		withTie = "INSERT INTO @ VALUES (3, 2)"
		fromCSV = `SERVER files OPTIONS (program 'echo 1,1; echo 2,2; echo 3,', format 'csv')`
	)
	// In the statements, @ is the table. Each is read once before it is changed.
	for table, c := range map[string]struct{ create, change, want string }{
		"not_valid":     {plain, "ALTER TABLE @ ALTER k DROP NOT NULL; INSERT INTO @ VALUES (3, NULL); ALTER TABLE @ ADD " + notValid, "1 2 3"},
		"child_null":    {plain, childWithNulls + "; INSERT INTO child VALUES (3, NULL)", "1 2 3"},
		"child_tie":     {plain, "CREATE TABLE twin () INHERITS (@); INSERT INTO twin VALUES (3, 2)", "1 3 2"},
		"foreign_table": {plain, "DROP TABLE @; CREATE FOREIGN TABLE @ (id integer NOT NULL, k integer NOT NULL) " + fromCSV, "1 2 3"},
		"deferred": {
			strings.Replace(plain, "UNIQUE", "UNIQUE DEFERRABLE", 1),
			"SET LOCAL session_replication_role = replica; " + withTie, "1 3 2",
		},
		"invalid": {plain, "ALTER TABLE @ DROP CONSTRAINT @_k_key; CREATE INDEX ON @ (k);" + withTie, "1 3 2"},
	} {
		t.Run(table, func(t *testing.T) {
			db.Exec(t, strings.ReplaceAll(c.create, "@", table))
			s := open(t, db)
			oneByOne(t, s, table, "k, id DESC")
			db.Exec(t, strings.ReplaceAll(c.change, "@", table))
			if table == "invalid" { // a concurrent build that fails leaves its index behind
				if _, err := db.SQL.Exec("CREATE UNIQUE INDEX CONCURRENTLY ON invalid (k)"); err == nil {
					t.Fatal("the index is valid")
				}
			}
			same(t, "while serving", oneByOne(t, s, table, "k, id DESC"), c.want)
			same(t, "from the start", oneByOne(t, open(t, db), table, "k, id DESC"), c.want)
		})
	}
}

func TestAForeignPartitionWithNotNullGetsACaveat(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE FOREIGN DATA WRAPPER stub; CREATE SERVER far FOREIGN DATA WRAPPER stub;
		CREATE TABLE strict (id integer NOT NULL) PARTITION BY LIST (id);
		CREATE FOREIGN TABLE strict_1 PARTITION OF strict FOR VALUES IN (1) SERVER far;
		CREATE FOREIGN TABLE strict_2 PARTITION OF strict DEFAULT SERVER far;
		CREATE TABLE lax (id integer) PARTITION BY LIST (id); CREATE FOREIGN TABLE lax_1 PARTITION OF lax DEFAULT SERVER far;
		CREATE TABLE home (id integer NOT NULL) PARTITION BY LIST (id); CREATE TABLE home_1 PARTITION OF home DEFAULT`)
	caveats, err := open(t, db).(connection.Reviewer).Caveats(t.Context(), []string{"strict", "lax", "home"})
	must(t, err)
	if len(caveats) != 1 || caveats[0].Table != "strict" || !strings.Contains(caveats[0].Message, "foreign partition") {
		t.Errorf("got %+v", caveats)
	}
}

// The statement for the enum fails first. Then so does the one for text, which was prepared in another collation.
func TestAChangeThatBreaksTwoStatementsInTurn(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, "CREATE TYPE level AS ENUM ('a', 'b'); CREATE TABLE items (id integer PRIMARY KEY, k text NOT NULL); INSERT INTO items VALUES (1, 'a'), (2, 'b')")
	s, r := open(t, db), read{Query: &query{Table: "items", Order: orderBy("k, id")}, After: bound{Values: values(text("a"), integer(1))}, Limit: 9}
	for _, change := range []string{`text COLLATE "C"`, "level USING k::level", `text COLLATE "POSIX"`} {
		db.Exec(t, "ALTER TABLE items ALTER k TYPE "+change)
		same(t, change, lastColumn(fetch(t, s, r)), "2")
	}
}
