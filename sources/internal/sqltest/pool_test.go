package sqltest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func withURL(t *testing.T, db *testdb.DB, change func(*url.URL)) *testdb.DB {
	t.Helper()
	u, err := url.Parse(db.URL)
	must(t, err)
	change(u)
	return &testdb.DB{Engine: db.Engine, URL: u.String()}
}

func withUser(t *testing.T, db *testdb.DB, user, password string) *testdb.DB {
	t.Helper()
	return withURL(t, db, func(u *url.URL) { u.User = url.UserPassword(user, password) })
}

func wantMisconfigured(t *testing.T, db *testdb.DB) {
	t.Helper()
	if err := open(t, db).Ping(t.Context()); !errors.Is(err, connection.ErrMisconfigured) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%s: got %v", db.URL, err)
	}
}

func TestPingTellsWrongSettingsFromAnOutage(t *testing.T) {
	t.Parallel()
	direct := testdb.Postgres(t)
	bouncer := direct.PgBouncer(t)
	for _, db := range []*testdb.DB{direct, bouncer, testdb.MySQL(t)} {
		must(t, open(t, db).Ping(t.Context()))
		wantMisconfigured(t, withUser(t, db, "riffle", "hunter2"))
		if db != bouncer { // which keeps its client waiting while it tries again
			wantMisconfigured(t, withURL(t, db, func(u *url.URL) { u.Path = "/absent" }))
		}
		wantMisconfigured(t, withURL(t, db, func(u *url.URL) { u.RawQuery = "sslmode=verify-full" }))
	}
	bouncer.Stop(t)
	if err := open(t, bouncer).Ping(t.Context()); err == nil || errors.Is(err, connection.ErrMisconfigured) {
		t.Errorf("a server that is down: %v", err)
	}
}

func TestSQLiteOpensOnlyWhatIsThere(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	missing, prose, odd := filepath.Join(folder, "missing.db"), filepath.Join(folder, "notes.txt"), filepath.Join(folder, "a b?c#d%41.db")
	must(t, os.WriteFile(prose, []byte(strings.Repeat("not a database ", 99)), 0o600))
	for _, path := range []string{missing, prose, folder} {
		wantMisconfigured(t, &testdb.DB{Engine: "sqlite", URL: "sqlite:" + path})
	}
	if _, err := os.Stat(missing); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the missing file was created: %v", err)
	}
	testdb.SQLite(t).Exec(t, "CREATE TABLE here (v); VACUUM INTO '"+odd+"'")
	for _, prefix := range []string{"sqlite:", "sqlite://"} {
		same(t, prefix, tableNames(t, open(t, &testdb.DB{Engine: "sqlite", URL: prefix + odd})), []string{"here"})
	}
}

func TestABadURLDoesNotShowItsPassword(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		for _, rest := range []string{
			"u:hunter2@127.0.0.1:port/db", "u:1/hunter2@127.0.0.1/db", "u:hunter2/x?y@127.0.0.1/db",
			"u:hunter2@127.0.0.1/db?sslmode=never", "127.0.0.1/db?password=hunter2%zz",
		} {
			if _, err := testsource.OpenURL(t.Context(), engine, engine+"://"+rest); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s://%s: %v", engine, rest, err)
			}
		}
	}
}

func TestURLsWorkAsProvidersPrintThem(t *testing.T) {
	t.Parallel()
	const password = "p@s?s#w 100%"
	pg, my := testdb.Postgres(t), testdb.MySQL(t)
	pg.Exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN SUPERUSER PASSWORD '%s'; CREATE SCHEMA app; CREATE TABLE app.here (v integer)", pg.Name, password))
	my.Exec(t, fmt.Sprintf("CREATE USER %s@'127.0.0.1' IDENTIFIED BY '%s'; GRANT SELECT ON %[1]s.* TO %[1]s@'127.0.0.1'; CREATE TABLE here (v integer)", my.Name, password))
	for db, form := range map[*testdb.DB]string{
		pg: "postgresql://%s:%s@%s?sslmode=prefer&schema=app&pgbouncer=true&connection_limit=3&gssencmode=disable&keepalives=1&uselibpqcompat=true",
		my: "mysql://%s:%s@%s?ssl-mode=PREFERRED&reconnect=true&connection_limit=3&useUnicode=true&characterEncoding=UTF-8",
	} {
		u, err := url.Parse(db.URL)
		must(t, err)
		for _, spelling := range []string{password, url.PathEscape(password)} {
			s := open(t, &testdb.DB{Engine: db.Engine, URL: fmt.Sprintf(form, db.Name, spelling, u.Host+u.Path)})
			same(t, "tables", tableNames(t, s), []string{"here"})
			connections, inUse, limit := s.Stats()
			same(t, "stats", []int{connections, inUse, limit}, []int{1, 0, 3})
		}
	}
}

func TestPoolsAreReadOnly(t *testing.T) {
	t.Parallel()
	pg, my := testdb.Postgres(t), testdb.MySQL(t)
	pg.Exec(t, "CREATE TABLE items (id integer); INSERT INTO items VALUES (1); CREATE FUNCTION add() RETURNS integer LANGUAGE sql AS 'INSERT INTO items VALUES (2) RETURNING id'")
	my.Exec(t, "CREATE TABLE items (id integer); CREATE TABLE log (id integer); INSERT INTO items VALUES (1)")
	my.Exec(t, "CREATE FUNCTION `add`() RETURNS integer BEGIN INSERT INTO log VALUES (2); RETURN 2; END")
	bouncer := pg.PgBouncer(t)
	for _, db := range []*testdb.DB{pg, bouncer, my} {
		call := map[string]string{"postgres": "add() = 2", "mysql": "`add`() = 2"}[db.Engine]
		q := &query{Table: "items", Order: orderBy("id"), SQL: []connection.Clause{{Text: []string{call}}}}
		if _, err := open(t, db).Fetch(t.Context(), []read{{Query: q, Limit: 1}}); err == nil || !strings.Contains(err.Error(), "25006") {
			t.Errorf("%s: got %v, want a refusal to write", db.Engine, err)
		}
	}
	for range 4 { // the pooler's other clients can still write
		bouncer.Exec(t, "INSERT INTO items VALUES (3)")
	}
}

func TestASnapshotDoesNotSeeLaterWrites(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items VALUES (1), (2)")
		s, r := open(t, db), read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 9}
		ctx, cancel := context.WithCancel(t.Context())
		snapshot, release, err := s.Snapshot(ctx)
		must(t, err)
		cancel()
		db.Exec(t, "DELETE FROM items WHERE id = 1; INSERT INTO items VALUES (3)")
		same(t, "in the snapshot", lastColumn(fetch(t, snapshot, r)), "1 2")
		same(t, "outside it", lastColumn(fetch(t, s, r)), "2 3")
		release()
		release()
		if _, err := snapshot.Fetch(t.Context(), []read{r}); err == nil {
			t.Error("a snapshot works after its release")
		}
		_, inUse, _ := s.Stats()
		same(t, "connections in use", inUse, 0)
	})
}

var eventually = testkit.Poll{Every: 5 * time.Millisecond, Limit: 30 * time.Second}.Until

// isBeingRead reports whether a statement keeps writers out of an SQLite file that is not in WAL mode.
func isBeingRead(t *testing.T, db *testdb.DB) bool {
	_, err := db.SQL.Exec("BEGIN EXCLUSIVE; ROLLBACK")
	if err != nil && !strings.Contains(err.Error(), "SQLITE_BUSY") {
		t.Fatal(err)
	}
	return err != nil
}

func TestCancellationStopsTheQuery(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY); INSERT INTO items SELECT i FROM "+numbers(1000))
		// The first row comes at once, and the second would take days.
		const slow = "id = 1 OR (SELECT count(*) FROM items w, items x, items y, items z WHERE w.id + x.id + y.id + z.id > items.id) = 0"
		if db.Engine == "sqlite" {
			db.SQL.SetMaxOpenConns(1)
			db.Exec(t, "PRAGMA journal_mode = DELETE; PRAGMA busy_timeout = 0")
		}
		running := func() bool {
			if db.Engine == "sqlite" {
				return isBeingRead(t, db)
			}
			var n int
			must(t, db.SQL.QueryRow(map[string]string{
				"postgres": "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE '%items z%' AND pid <> pg_backend_pid()",
				"mysql":    "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE '%items z%' AND id <> connection_id()",
			}[db.Engine]).Scan(&n))
			return n > 0
		}
		s, quick := open(t, db), read{Query: &query{Table: "items", Order: orderBy("id")}, Limit: 2}
		fetch(t, s, quick)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result := make(chan error, 1)
		go func() {
			_, err := s.Fetch(ctx, []read{{Query: &query{Table: "items", Order: orderBy("id"), SQL: []connection.Clause{{Text: []string{slow}}}}, Limit: 2}})
			result <- err
		}()
		eventually(t, "the query runs", running)
		cancel()
		eventually(t, "Fetch returns", func() bool { return len(result) > 0 })
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		eventually(t, "the query has stopped", func() bool { return !running() })
		same(t, "the next read", lastColumn(fetch(t, s, quick)), "1 2")
	})
}

func TestADeadlineReachesTheServer(t *testing.T) {
	t.Parallel()
	pg, my := testdb.Postgres(t), testdb.MySQL(t)
	pg.Exec(t, "CREATE VIEW limits AS SELECT setting::integer / 1000 AS seconds FROM pg_settings WHERE name = 'statement_timeout'")
	my.Exec(t, "CREATE TABLE limits (id integer); INSERT INTO limits VALUES (1)")
	seen := connection.Column{SQL: "floor(@@max_statement_time)"}
	if !isMariaDB(t, my) { // which shows the hint only in the statement
		seen.SQL = `SELECT regexp_substr(max(info), '(?<=TIME.)[0-9]{4}') FROM information_schema.processlist WHERE id = connection_id()`
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for db, column := range map[*testdb.DB]connection.Column{pg.PgBouncer(t): {Name: "seconds"}, my: seen} {
		answers, err := open(t, db).Fetch(ctx, []read{{Query: &query{Table: "limits", Columns: []connection.Column{column}}, Limit: 1}})
		must(t, err)
		if limit, _ := answers[0].Cells[0].Convert(anInt); connection.Compare(limit, integer(3000)) < 0 || connection.Compare(limit, integer(3601)) > 0 {
			t.Errorf("%s has a limit of %s seconds", db.Engine, limit)
		}
	}
}

func TestTheKitPassesOnOtherTopologies(t *testing.T) {
	t.Parallel()
	pg := testdb.Postgres(t)
	loadKit(t, pg, true)
	check := func(name string, source func(*testing.T) connection.Source) {
		t.Run(name, func(t *testing.T) { must(t, sourcetest.Check(t.Context(), source(t))) })
	}
	check("PgBouncer", func(t *testing.T) connection.Source { return open(t, pg.PgBouncer(t)) })
	check("a standby", func(t *testing.T) connection.Source {
		standby := pg.Standby(t)
		standby.CatchUp(t)
		return open(t, standby)
	})
	check("an application's pgx pool", func(t *testing.T) connection.Source {
		pool, err := pgxpool.New(t.Context(), pg.URL)
		must(t, err)
		t.Cleanup(pool.Close)
		must(t, postgres.New(pool).Close()) // which leaves the pool open
		return postgres.New(pool)
	})
}

func TestPostgresOptionsOfOtherClientsKeepTheirEncryption(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t) // which has no TLS
	wantMisconfigured(t, withURL(t, db, func(u *url.URL) { u.RawQuery = "sslmode=no-verify" }))
	gss := withURL(t, db, func(u *url.URL) { u.RawQuery = "gssencmode=require" })
	if _, err := postgres.Open(t.Context(), gss.URL); err == nil || !strings.Contains(err.Error(), "use sslmode") {
		t.Errorf("got %v", err)
	}
}
