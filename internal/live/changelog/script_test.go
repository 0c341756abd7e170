package changelog_test

import (
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestAScriptThatWaitsForAWriterHoldsNothingThatItNeeds(t *testing.T) {
	t.Parallel()
	db := testdb.New(t, "postgres")
	db.Exec(t, "CREATE TABLE drafts (id integer PRIMARY KEY); CREATE TABLE tags (id integer PRIMARY KEY);"+notesTable)
	r := newReader(t, db.URL, notesSchema+`
		type Draft @rows(source: "main", table: "drafts") { id: Int! } type Tag @rows(source: "main", table: "tags") { id: Int! }`)
	// The writer holds notes. Once the script waits for that, it writes to the tables before and after it, and so to the log.
	meet := func(script string) {
		t.Helper()
		writer, err := db.SQL.BeginTx(t.Context(), nil)
		must(t, err)
		_, err = writer.Exec("DELETE FROM notes")
		must(t, err)
		ran := make(chan error, 1)
		go func() {
			_, err := db.SQL.Exec(script)
			ran <- err
		}()
		testkit.Poll{Limit: time.Minute}.Until(t, "the script waits", func() (waits bool) {
			must(t, db.SQL.QueryRow(`SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event = 'relation')`).Scan(&waits))
			return waits
		})
		_, err = writer.Exec("DELETE FROM drafts; DELETE FROM tags; INSERT INTO drafts VALUES (1); INSERT INTO tags VALUES (1)")
		must(t, err)
		must(t, writer.Commit())
		must(t, <-ran)
	}
	install, err := r.log.Install(t.Context(), []string{"drafts", "notes", "tags"}, time.Hour)
	must(t, err)
	meet(install)
	meet(install)
	if logged := r.status().Tables; len(logged) != 3 {
		t.Fatalf("the tables with triggers are %v", logged)
	}
	uninstall, err := r.log.Uninstall(t.Context())
	must(t, err)
	meet(uninstall)
	if r.status().Installed {
		t.Error("the log is still there")
	}
}
