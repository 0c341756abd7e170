package changelog_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestAUserWithOnlySelectSeesEachChangeOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, notesTable)
		r := newReader(t, asSelectOnly(t, db), notesSchema)
		r.want()
		r.install(db)
		r.wantCoverage(changelog.Whole, "")
		r.want("all")
		r.want()
		db.Exec(t, "INSERT INTO notes VALUES (1, 'a'), (2, 'b'), (3, 'c')")
		r.want("1", "2", "3")
		db.Exec(t, "UPDATE notes SET body = 'x' WHERE id = 1; UPDATE notes SET id = 7 WHERE id = 2; DELETE FROM notes WHERE id = 3")
		r.want("1", "2", "3", "7")
		r.want()

		script, err := r.log.Uninstall(t.Context())
		must(t, err)
		db.Script(t, script)
		db.Exec(t, "INSERT INTO notes VALUES (4, 'a'); UPDATE notes SET id = 5 WHERE id = 4; DELETE FROM notes")
		r.want("all")
		r.want()
	})
}

// A read model deletes by the logged key, so that must be the very value that the source serves, or else be left out.
func TestALoggedKeyIsTheServedOne(t *testing.T) {
	type key struct{ column, scalar, value string }
	common := []key{
		{"bigint", "BigInt", "-9007199254740993"}, {"varchar(20)", "String", `'It''s "é" 😀 '`}, {"char(5)", "String", "'ab'"},
		{"decimal(9,2)", "Decimal", "1.50"}, {"date", "Date", "'2024-02-29'"},
	}
	keys := map[string][]key{
		"postgres": {
			{"uuid", "UUID", "'0B9C0000-0000-4000-8000-00000000000A'"}, {"bytea", "String", `'\x00ff'`},
			{"timestamptz", "DateTime", "'2024-01-01 10:00:00.25+02'"}, {"timestamp(3)", "DateTime", "'2024-01-01 10:00:00.25'"},
		},
		"mysql": {
			{"binary(16)", "UUID", "X'0B9C000000004000800000000000000A'"}, {"varbinary(4)", "String", "X'00ff'"}, {"bigint unsigned", "BigInt", "18446744073709551615"},
			{"varchar(9) CHARACTER SET latin1", "String", "'é'"}, {"datetime(6)", "DateTime", "'2024-01-01 10:00:00.25'"}, {"int(5) zerofill", "BigInt", "7"},
		},
		"sqlite": {{"blob", "String", "X'00ff'"}, {"text", "UUID", "'0b9c0000-0000-4000-8000-00000000000a'"}, {"datetime", "DateTime", "'2024-01-01 10:00:00'"}},
	}
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		for _, k := range slices.Concat(common, keys[db.Engine]) {
			schema := `type Query { notes: NoteConnection! @paginate } type Note @rows(source: "main", table: "notes", keyColumns: ["n", "k"]) { n: Int!  k: ` + k.scalar + `! }`
			r := logged(t, db, "DROP TABLE IF EXISTS notes; CREATE TABLE notes (n integer NOT NULL, k "+k.column+" NOT NULL, PRIMARY KEY (n, k))", schema)
			db.Exec(t, "INSERT INTO notes VALUES (1, "+k.value+")")
			changes, _ := r.read()
			if len(changes.Rows) != 1 {
				t.Errorf("%s: the log has %q", k.column, spell(changes))
				continue
			}
			for column, got := range changes.Rows[0].Key {
				rows, err := r.source.Fetch(t.Context(), []connection.Read{{Query: &connection.Query{Table: "notes", Columns: []connection.Column{column}}, Limit: 1}})
				must(t, err)
				if want := rows[0].Cells[0]; !got.Kind().ComparesWith(want.Kind()) || connection.Compare(got, want) != 0 {
					t.Errorf("%s: logged %s %q, and served %s %q", k.column, got.Kind(), got, want.Kind(), want)
				}
			}
		}
	})
}

// Transactions overlap, and commit or roll back in any order, while small reads go on.
func TestNoCommitIsMissedOrRepeated(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"postgres", "pgbouncer", "standby", "mysql"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			db, rng := testdb.MySQL, testkit.Rand(t, 1)
			if way != "mysql" {
				db = testdb.Postgres
			}
			primary := db(t)
			r := logged(t, primary, notesTable, notesSchema)
			catchUp := func() {}
			switch way {
			case "pgbouncer":
				r = newReader(t, primary.PgBouncer(t).URL, notesSchema)
				r.want("all")
			case "standby":
				standby := primary.Standby(t)
				catchUp = func() { standby.CatchUp(t) }
				catchUp()
				r = newReader(t, standby.URL, notesSchema)
				r.want("all")
			}
			type writer struct {
				tx   *sql.Tx
				keys []string
			}
			var open []*writer
			var committed, seen []string
			drain := func() {
				for behind := true; behind; {
					var changes changelog.Changes
					changes, behind = r.read()
					seen = append(seen, spell(changes)...)
				}
			}
			r.limit = 5
			for id := 0; id < 150 || len(open) > 0; id++ {
				if id < 150 && len(open) < 5 {
					tx, err := primary.SQL.BeginTx(t.Context(), nil)
					must(t, err)
					open = append(open, &writer{tx: tx})
				}
				at := rng.IntN(len(open))
				switch w := open[at]; {
				case len(w.keys) < 3 && rng.IntN(3) > 0:
					_, err := w.tx.Exec(fmt.Sprintf("INSERT INTO notes VALUES (%d, '')", id))
					must(t, err)
					w.keys = append(w.keys, strconv.Itoa(id))
				case rng.IntN(4) == 0:
					must(t, w.tx.Rollback())
					open = slices.Delete(open, at, at+1)
				default:
					must(t, w.tx.Commit())
					committed, open = append(committed, w.keys...), slices.Delete(open, at, at+1)
				}
				if rng.IntN(12) == 0 {
					r.limit = 4 + rng.IntN(3)
					changes, _ := r.read()
					seen = append(seen, spell(changes)...)
				}
			}
			catchUp()
			drain()
			slices.Sort(committed)
			slices.Sort(seen)
			if !slices.Equal(seen, committed) || len(seen) < 20 {
				t.Errorf("seen      %q\ncommitted %q", seen, committed)
			}
		})
	}
}

func TestATransactionThatIsOpenAtTheStartIsSeen(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		logged(t, db, notesTable, notesSchema)
		slow, err := db.SQL.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = slow.Exec("INSERT INTO notes VALUES (1, '')")
		must(t, err)
		if db.Engine != "sqlite" {
			db.Exec(t, "INSERT INTO notes VALUES (2, '')")
		}
		r := newReader(t, db.URL, notesSchema)
		r.want("all")
		r.want()
		must(t, slow.Commit())
		r.want("1")
	})
}

func TestAUserWithOnlySelectWritesAScriptThatRemovesEveryTrigger(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, notesTable)
		r := newReader(t, asSelectOnly(t, db), notesSchema)
		r.install(db)
		r.install(db)
		script, err := r.log.Uninstall(t.Context())
		must(t, err)
		db.Script(t, script)
		db.Exec(t, "INSERT INTO notes VALUES (1, ''); UPDATE notes SET id = 2; DELETE FROM notes")
		if r.status().Installed {
			t.Error("the log is still there")
		}
	})
}

func TestAnExhaustiveReaderWaitsForAnOldTransactionOnMySQL(t *testing.T) {
	t.Parallel()
	db := testdb.New(t, "mysql")
	logged(t, db, notesTable, notesSchema)
	slow, err := db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = slow.Exec("INSERT INTO notes VALUES (1, '')")
	must(t, err)
	db.Exec(t, "INSERT INTO riffle_log_changes SELECT 6000, max(written), '-', NULL, 0 FROM (SELECT written FROM riffle_log_changes WHERE seq = 1) c")
	r := newReader(t, db.URL, notesSchema)
	r.log.Exhaustive = true
	if _, err := r.log.Read(t.Context(), r.status(), nil, r.limit); err == nil || !strings.Contains(err.Error(), "still open") {
		t.Errorf("starting gave %v", err)
	}
	must(t, slow.Commit())
	r.want("all")
	db.Exec(t, "INSERT INTO notes VALUES (2, '')")
	r.want("2")
}

func TestMySQLKeepsAGapOnlyWhileItsTransactionIsOpen(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	r := logged(t, db, notesTable, notesSchema)
	slow, err := db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	_, err = slow.Exec("INSERT INTO notes VALUES (1, '')")
	must(t, err)
	db.Exec(t, "INSERT INTO notes VALUES (2, ''); BEGIN; INSERT INTO notes VALUES (3, ''); ROLLBACK; INSERT INTO notes VALUES (4, '')")
	r.want("2", "4")
	if len(r.at.Gaps) != 2 {
		t.Fatalf("the gaps are %v", r.at.Gaps)
	}
	r.at.Gaps[0].Since, r.at.Gaps[1].Since = 0, 0
	r.want()
	if len(r.at.Gaps) != 1 {
		t.Fatalf("long after, the gaps are %v", r.at.Gaps)
	}
	must(t, slow.Commit())
	r.want("1")
}

func TestAReaderWaitsRatherThanForgetAGap(t *testing.T) {
	t.Parallel()
	db := testdb.MySQL(t)
	r := logged(t, db, notesTable, notesSchema)
	var entries []string
	for i := range 2100 {
		entries = append(entries, fmt.Sprintf(`(%d, 9e15, 'notes', '{"id": "%d"}', 1)`, 10+2*i, i))
	}
	db.Exec(t, "INSERT INTO riffle_log_changes VALUES "+strings.Join(entries, ","))
	r.limit = 5000
	if changes, behind := r.read(); len(changes.Rows) != 2000 || !behind {
		t.Fatalf("read %d rows, behind: %v", len(changes.Rows), behind)
	}
	for i := range r.at.Gaps {
		r.at.Gaps[i].Since = 0
	}
	if changes, behind := r.read(); len(changes.Rows) != 100 || behind {
		t.Fatalf("once the gaps were old, read %d rows, behind: %v", len(changes.Rows), behind)
	}
}

func TestATransactionLargerThanAReadStandsForAllRows(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	r := logged(t, db, notesTable, notesSchema)
	db.Exec(t, "INSERT INTO notes SELECT generate_series(1, 1500)")
	db.Exec(t, "INSERT INTO notes VALUES (0)")
	r.want("all")
	r.want("0")
}

func TestAPositionFromBeforeARestoreIsNoticed(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		r := logged(t, db, notesTable, notesSchema)
		db.Exec(t, "INSERT INTO notes VALUES (1, '')")
		r.want("1")
		// After a restore, another change has taken the same number.
		db.Exec(t, fmt.Sprintf(`UPDATE %s SET written = written + 1, row_key = '{"id": 2}' WHERE seq = %d`, own(db, "changes"), r.at.Seq))
		r.want("all")
		db.Exec(t, "INSERT INTO notes VALUES (3, '')")
		if changes, _ := r.read(); !slices.Contains(spell(changes), "3") {
			t.Errorf("then the log has %q", spell(changes))
		}
	})
}

func TestALogFromAnotherServerIsRefusedUntilItsScriptRuns(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	r := logged(t, db, notesTable, notesSchema)
	db.Exec(t, "INSERT INTO riffle_log.changes (seq, table_name, is_new) VALUES (1e12, 'public.notes', 0)")
	if _, err := r.log.Read(t.Context(), r.status(), r.at, 10); err == nil || !strings.Contains(err.Error(), "another server's dump") {
		t.Fatalf("got %v", err)
	}
	r.install(db)
	r.want("all")
	db.Exec(t, "INSERT INTO notes VALUES (1, '')")
	r.want("1")
}

func TestPruning(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		current := logged(t, db, notesTable, notesSchema)
		stopped := newReader(t, db.URL, notesSchema)
		stopped.want("all")
		insert := func(from, count int) {
			rows := make([]string, count)
			for i := range rows {
				rows[i] = fmt.Sprintf("(%d, '')", from+i)
			}
			db.Exec(t, "INSERT INTO notes VALUES "+strings.Join(rows, ","))
		}
		insert(0, 10_001)
		insert(-1, 1)
		db.Exec(t, "UPDATE "+own(db, "changes")+" SET written = 1 WHERE table_name LIKE '%notes'")
		if db.Engine != "postgres" { // where only entries after the oldest count
			db.Exec(t, "UPDATE "+own(db, "changes")+" SET written = 1")
			stopped.at.Written = 1
		}
		if !current.status().Unpruned {
			t.Error("old entries draw no warning")
		}
		current.limit = 100_000
		// The open transactions of other tests are gaps, and a reader has not kept up if pruning passes one of its gaps.
		testkit.Poll{Limit: time.Minute}.Until(t, "the reader has no gaps", func() bool {
			current.read()
			return db.Engine != "postgres" || len(current.at.Gaps) == 0
		})
		next := 20_000
		// On PostgreSQL, the open transactions of other tests hold pruning back.
		testkit.Poll{Limit: time.Minute}.Until(t, "the old entries are gone", func() bool {
			if db.Engine == "mysql" {
				db.Exec(t, current.log.PruneStatement())
			}
			insert(next, 1000)
			next += 1000
			var old int
			must(t, db.SQL.QueryRow("SELECT count(*) FROM "+own(db, "changes")+" WHERE written = 1").Scan(&old))
			return old == 1
		})
		if changes, _ := current.read(); len(changes.Rows) < next-20_000 {
			t.Errorf("a reader that kept up has %d of %d rows", len(changes.Rows), next-20_000)
		}
		if current.status().Unpruned {
			t.Error("a pruned log draws a warning")
		}
		stopped.limit = 100_000
		stopped.want("all")
	})
}

// The scripts in testdata are of a published format. Every later version reads the logs that they make.
func TestFormat1(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		script, err := os.ReadFile("testdata/format1." + db.Engine + ".sql")
		must(t, err)
		db.Exec(t, notesTable)
		db.Script(t, string(script))
		r := newReader(t, db.URL, notesSchema)
		r.wantCoverage(changelog.Whole, "")
		r.want("all")
		db.Exec(t, "INSERT INTO notes VALUES (1, ''); UPDATE notes SET id = 2")
		r.want("1", "2")

		db.Exec(t, "UPDATE "+own(db, "settings")+" SET format = 2")
		if _, err := r.log.Inspect(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade Riffle") {
			t.Errorf("with a later format: %v", err)
		}
	})
	const stored = `{"seq":9,"written":1798761600000000,"gaps":[{"from":4,"to":5,"since":1798761599000000}],"versions":{"notes":"0123456789abcdef"}}`
	var position changelog.Position
	must(t, json.Unmarshal([]byte(stored), &position))
	if again, _ := json.Marshal(position); string(again) != stored {
		t.Errorf("a position is stored as %s", again)
	}
}
