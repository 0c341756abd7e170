package fault_test

import (
	"fmt"
	"log/slog"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
)

const schema = `type Query { notes: NoteConnection! @paginate }
	type Note @rows(source: "main", table: "private_notes", where: "shown = 1") { n: Int! @column(name: "id")  body: String }`

const table = "CREATE TABLE private_notes (id integer PRIMARY KEY, body varchar(9), shown integer); INSERT INTO private_notes VALUES (1, 'secret', 1)"

// serve returns a function that asks for the notes, and the server's log.
func serve(t *testing.T, db *testdb.DB) (ask func() string, log *testkit.Output) {
	t.Helper()
	loaded, err := catalog.Load([]catalog.File{{Name: "notes", Text: schema}}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	log = new(testkit.Output)
	served, err := relay.NewSchema(t.Context(), loaded, relay.Config{
		Sources: map[string]connection.Source{"main": testsource.Open(t, db)}, Logger: slog.New(slog.NewTextHandler(log, nil)),
		CursorKeys: []string{strings.Repeat("k", 32)}, SourceTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	server := handler.New(served)
	server.AddTransport(transport.POST{})
	return func() string {
		request := httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(`{"query": "{ alias: notes { nodes { n body } } }"}`))
		request.Header.Set("Content-Type", "application/json")
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, request)
		return reply.Body.String()
	}, log
}

// asReader returns the database as a user sees it who has the name of the database, and may read only the notes.
func asReader(t *testing.T, db *testdb.DB) (reader *testdb.DB, user string) {
	t.Helper()
	switch db.Engine {
	case "postgres":
		user = db.Name
		db.Exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'p'; GRANT SELECT ON private_notes TO %[1]s; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO %[1]s", user))
	case "mysql":
		user = db.Name + "@'127.0.0.1'"
		db.Exec(t, fmt.Sprintf("CREATE USER %s IDENTIFIED BY 'p'; GRANT SELECT ON private_notes TO %[1]s; CREATE TABLE other (id integer); GRANT SELECT ON other TO %[1]s", user))
	default:
		return db, ""
	}
	u, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	u.User = url.UserPassword(db.Name, "p")
	return &testdb.DB{Engine: db.Engine, URL: u.String()}, user
}

func TestALastingFaultIsNamedAndLogged(t *testing.T) {
	const move = "ALTER TABLE private_notes RENAME TO base; "
	for _, c := range []struct{ engines, change, want string }{
		{"postgres mysql sqlite", "ALTER TABLE private_notes DROP COLUMN body", "a column that the schema uses is missing"},
		{"postgres mysql sqlite", "ALTER TABLE private_notes RENAME COLUMN body TO prose", "a column that the schema uses is missing"},
		{"postgres mysql sqlite", "DROP TABLE private_notes", "a table that the schema uses is missing"},
		{"postgres mysql", "ALTER TABLE private_notes DROP COLUMN shown", "a column that the schema uses is missing"},
		{"sqlite", "ALTER TABLE private_notes DROP COLUMN shown", "no longer fits the database"},
		{"postgres", "REVOKE SELECT ON private_notes FROM READER", "may not be read"},
		{"mysql", "REVOKE SELECT ON private_notes FROM READER", "lacks a privilege"},
		{"postgres", move + "CREATE MATERIALIZED VIEW private_notes AS TABLE base WITH NO DATA", "materialized view has not been filled"},
		{"postgres", move + "CREATE VIEW private_notes AS SELECT id, body, body::integer AS shown FROM base", "fails on a stored value"},
	} {
		for engine := range strings.FieldsSeq(c.engines) {
			t.Run(engine+"/"+c.change, func(t *testing.T) {
				t.Parallel()
				db := testdb.New(t, engine)
				db.Exec(t, table)
				reader, user := asReader(t, db)
				ask, log := serve(t, reader)
				if reply := ask(); !strings.Contains(reply, `"secret"`) {
					t.Fatalf("before the change: %s", reply)
				}
				db.Exec(t, strings.ReplaceAll(c.change, "READER", user))
				for range 5 { // more than would open the breaker
					reply := ask()
					if !strings.Contains(reply, "SOURCE_UNAVAILABLE") || !strings.Contains(reply, c.want) {
						t.Fatalf("got %s, want %q", reply, c.want)
					}
					for _, unwanted := range []string{"try again", "private_notes", "shown", "secret"} {
						if strings.Contains(reply, unwanted) {
							t.Fatalf("%q is in %s", unwanted, reply)
						}
					}
				}
				if !strings.Contains(log.String(), "reading private_notes for Query.notes: ") {
					t.Errorf("the log lacks the table and the field:\n%s", log)
				}
			})
		}
	}
}
