// Package testdb gives tests fresh databases on real, throwaway servers.
//
// A test binary starts one server of each engine when it first needs it. The server and its files go
// away when the binary ends, however it ends, so a package needs no TestMain.
//
// RIFFLE_TEST_POSTGRES_BIN, RIFFLE_TEST_MYSQL_BIN and RIFFLE_TEST_PGBOUNCER_BIN name the folders that
// hold the servers' programs. Without them, PATH and then Debian's folders are searched.
package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"

	_ "modernc.org/sqlite" // the "sqlite" driver
)

// DB is an empty database that lasts as long as the test that made it.
type DB struct {
	// Engine is "postgres", "mysql" or "sqlite".
	Engine string
	// URL is the database as Riffle takes it. Its user may do anything, and has a password.
	URL string
	// Name is the database's name on its server, or the path of an SQLite file.
	Name string
	// SQL can write. Placeholders are the engine's own: $1 on PostgreSQL, and ? elsewhere.
	SQL *sql.DB

	server  *server
	primary *DB // what a standby follows, or a PgBouncer stands in front of
}

const user = "riffle"

var (
	password  = rand.Text()
	databases atomic.Int64
)

// Engines lists what [New] takes.
var Engines = []string{"postgres", "mysql", "sqlite"}

// New returns a database of one of the [Engines].
func New(t testing.TB, engine string) *DB {
	t.Helper()
	switch engine {
	case "postgres":
		return Postgres(t)
	case "mysql":
		return MySQL(t)
	case "sqlite":
		return SQLite(t)
	}
	t.Fatalf("testdb: unknown engine %q; use one of %v", engine, Engines)
	return nil
}

// SQLite returns a database in a new file, in WAL mode so that a test can write beside readers.
func SQLite(t testing.TB) *DB {
	t.Helper()
	return sqliteIn(t, t.TempDir())
}

func sqliteIn(t testing.TB, folder string) *DB {
	t.Helper()
	path := filepath.Join(folder, "test.db")
	file := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(10000)&_pragma=synchronous(off)"}
	db := &DB{Engine: "sqlite", URL: "sqlite:" + path, Name: path, SQL: open(t, "sqlite", file.String())}
	db.Exec(t, "PRAGMA journal_mode = WAL")
	return db
}

// Exec runs one or more statements, and fails the test if one fails.
func (db *DB) Exec(t testing.TB, script string, args ...any) {
	t.Helper()
	// Not t.Context(), which has ended by the time that clean-ups run.
	if _, err := db.SQL.ExecContext(context.Background(), script, args...); err != nil {
		t.Fatalf("%s: %v\nin: %.2000s", db.Engine, err, script)
	}
}

func open(t testing.TB, driver, dsn string) *sql.DB {
	t.Helper()
	pool, err := sql.Open(driver, dsn)
	must(t, err)
	t.Cleanup(func() { pool.Close() })
	return pool
}

func newName() string { return fmt.Sprintf("test%d", databases.Add(1)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testdb: %v", err)
	}
}
