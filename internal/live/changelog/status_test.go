package changelog_test

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestAnAlteredTableTakesWritesAndLeadsToAFullPass(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		r := logged(t, db, notesTable, notesSchema)
		db.Exec(t, "ALTER TABLE notes ADD extra integer DEFAULT 3")
		r.want("all")
		db.Exec(t, "INSERT INTO notes VALUES (1, '', 1)")
		r.want("1")

		db.Exec(t, "ALTER TABLE notes RENAME COLUMN id TO number")
		db.Exec(t, "INSERT INTO notes VALUES (2, '', 1); UPDATE notes SET number = 3 WHERE number = 2; DELETE FROM notes WHERE number = 1")
		r.want("all")

		renamed := newReader(t, db.URL, strings.Replace(notesSchema, ") { id: Int! }", `, keyColumns: ["number"]) { number: Int! }`, 1))
		renamed.wantCoverage(changelog.Stale, `"number"`)
		renamed.install(db)
		renamed.want("all")
		db.Exec(t, "DELETE FROM notes")
		renamed.want("3")
	})
}

func TestATableThatTakesAnothersNameIsNotTrusted(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		r := logged(t, db, notesTable, notesSchema)
		db.Exec(t, "ALTER TABLE notes RENAME TO old_notes;"+notesTable)
		db.Exec(t, "INSERT INTO old_notes VALUES (1, '')")
		r.wantCoverage(changelog.Missing, "")
		r.want("all")
		r.install(db)
		r.wantCoverage(changelog.Whole, "")
	})
}

func TestEachOfATablesTriggersIsMissedOnSQLite(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	r := logged(t, db, notesTable, notesSchema)
	for _, event := range []string{"insert", "update", "new_key", "delete"} {
		var trigger string
		must(t, db.SQL.QueryRow("SELECT name FROM sqlite_schema WHERE name GLOB ?", "riffle_log_"+event+"_*").Scan(&trigger))
		db.Exec(t, "DROP TRIGGER "+trigger)
		r.wantCoverage(changelog.Stale, "missing")
		r.install(db)
		r.wantCoverage(changelog.Whole, "")
	}
}

func TestWhatFiresNoRowTriggerOnPostgreSQL(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	r := logged(t, db, `CREATE TABLE notes (id integer PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF notes FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF notes FOR VALUES FROM (10) TO (20)`, notesSchema)
	db.Exec(t, "INSERT INTO low VALUES (1); UPDATE notes SET id = 11; SET LOCAL session_replication_role = replica; INSERT INTO notes VALUES (2)")
	r.want("1", "11", "2")
	for _, statement := range []string{
		"TRUNCATE low", "ALTER TABLE notes DETACH PARTITION high", "TRUNCATE notes",
		"ALTER TABLE low DISABLE TRIGGER ALL; INSERT INTO low VALUES (3); ALTER TABLE low ENABLE TRIGGER ALL",
	} {
		db.Exec(t, statement)
		r.want("all")
		r.want()
	}
	db.Exec(t, "ALTER TABLE low DISABLE TRIGGER ALL")
	r.wantCoverage(changelog.Stale, "turned off")
}

func TestChangesThatFireNoTriggerAreForeseen(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, notesTable)
		r := newReader(t, asSelectOnly(t, db), notesSchema)
		r.install(db)
		change := map[string][2]string{
			"postgres": {"CREATE TABLE child () INHERITS (notes)", "inherit"},
			"mysql":    {"CREATE TABLE parents (id integer PRIMARY KEY); ALTER TABLE notes ADD FOREIGN KEY (id) REFERENCES parents (id) ON DELETE CASCADE", "cascades"},
			"sqlite":   {"CREATE UNIQUE INDEX one_body ON notes (body)", "REPLACE"},
		}[db.Engine]
		db.Exec(t, change[0])
		r.wantCoverage(changelog.Partial, change[1])
	})
}

func TestNamesStayNames(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *testdb.DB) {
		const name = "My {keep} notes; --"
		quoted := map[string]string{"mysql": "`" + name + "`"}[db.Engine]
		if quoted == "" {
			quoted = `"` + name + `"`
		}
		db.Exec(t, "CREATE TABLE "+quoted+" (id integer PRIMARY KEY); CREATE VIEW notes AS SELECT * FROM "+quoted)
		r := newReader(t, db.URL, notesSchema+`type Odd @rows(source: "main", table: "`+name+`") { id: Int! }`)
		script, err := r.log.Install(t.Context(), []string{name, "notes"}, changelog.DefaultKeep)
		must(t, err)
		if !strings.Contains(script, `-- "notes" gets no triggers, since it is a view.`) {
			t.Errorf("the script does not mention the view:\n%s", script)
		}
		db.Script(t, script)
		r.read()
		db.Exec(t, "INSERT INTO "+quoted+" VALUES (1)")
		batch, err := r.log.Read(t.Context(), r.status(), r.at, 10)
		must(t, err)
		if changes := batch.Tables[name]; changes == nil || len(changes.Rows) != 1 {
			t.Errorf("the log has %+v", batch.Tables)
		}
	})
}
