package changelog_test

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

const (
	notesTable  = "CREATE TABLE notes (id integer PRIMARY KEY, body varchar(20));"
	notesSchema = `type Query { notes: NoteConnection! @paginate } type Note @rows(source: "main", table: "notes") { id: Int! }`
)

// reader follows the log of the table "notes".
type reader struct {
	t      *testing.T
	schema string
	source connection.Source
	log    *changelog.Log
	at     *changelog.Position
	limit  int
}

func eachEngine(t *testing.T, test func(*testing.T, *testdb.DB)) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, testdb.New(t, engine))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newReader(t *testing.T, address, schema string) *reader {
	t.Helper()
	loaded, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: schema}}, catalog.Options{})
	must(t, err)
	var source connection.Source
	switch scheme, _, _ := strings.Cut(address, ":"); scheme {
	case "postgres":
		source, err = postgres.Open(t.Context(), address)
	case "mysql":
		source, err = mysql.Open(t.Context(), address)
	default:
		source, err = sqlite.Open(t.Context(), address)
	}
	must(t, err)
	t.Cleanup(func() { source.(io.Closer).Close() })
	return &reader{t: t, schema: schema, source: source, log: changelog.Of(loaded.Model(), "main", source), limit: 1000}
}

// logged makes tables and their triggers, and returns a reader at the end of the log.
func logged(t *testing.T, db *testdb.DB, tables, schema string) *reader {
	t.Helper()
	db.Exec(t, tables)
	r := newReader(t, db.URL, schema)
	r.install(db)
	r.want("all")
	return r
}

func (r *reader) install(db *testdb.DB) {
	r.t.Helper()
	script, err := r.log.Install(r.t.Context(), []string{"notes"}, time.Hour)
	must(r.t, err)
	db.Script(r.t, script)
}

// asSelectOnly returns the URL of a new user who may only read.
func asSelectOnly(t *testing.T, db *testdb.DB) string {
	switch db.Engine {
	case "postgres":
		db.Exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'secret'; GRANT SELECT ON notes TO %[1]s", db.Name))
	case "mysql":
		db.Exec(t, fmt.Sprintf("CREATE USER %s@'127.0.0.1' IDENTIFIED BY 'secret'; GRANT SELECT ON %[1]s.* TO %[1]s@'127.0.0.1'", db.Name))
	default:
		return db.URL
	}
	address, err := url.Parse(db.URL)
	must(t, err)
	address.User = url.UserPassword(db.Name, "secret")
	return address.String()
}

func (r *reader) status() *changelog.Status {
	r.t.Helper()
	status, err := r.log.Inspect(r.t.Context())
	must(r.t, err)
	return status
}

// read returns the changes of one read. They are empty if there are none.
func (r *reader) read() (changes changelog.Changes, behind bool) {
	r.t.Helper()
	batch, err := r.log.Read(r.t.Context(), r.status(), r.at, r.limit)
	must(r.t, err)
	r.at = batch.Next
	if found := batch.Tables["notes"]; found != nil {
		changes = *found
	}
	return changes, batch.Behind
}

// spell returns "all", or the sorted keys.
func spell(changes changelog.Changes) []string {
	if changes.All {
		return []string{"all"}
	}
	var keys []string
	for _, row := range changes.Rows {
		var values []string
		for _, v := range row.Key {
			values = append(values, v.String())
		}
		slices.Sort(values)
		keys = append(keys, strings.Join(values, "+"))
	}
	slices.Sort(keys)
	return keys
}

func (r *reader) want(keys ...string) {
	r.t.Helper()
	changes, _ := r.read()
	if got := spell(changes); !slices.Equal(got, keys) {
		r.t.Fatalf("the log has %q, want %q", got, keys)
	}
}

func (r *reader) wantCoverage(want changelog.Coverage, reason string) {
	r.t.Helper()
	if got := r.status().Tables["notes"]; got.Coverage != want || !strings.Contains(got.Reason, reason) {
		r.t.Fatalf("the triggers are %s (%s), want %s (%s)", got.Coverage, got.Reason, want, reason)
	}
}

// own returns the name of one of the log's tables.
func own(db *testdb.DB, name string) string {
	if db.Engine == "postgres" {
		return "riffle_log." + name
	}
	return "riffle_log_" + name
}
