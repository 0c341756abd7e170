package testdb

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

// ownSessions is the application_name of this package's connections.
const ownSessions = "testdb"

var sharedPostgres = sync.OnceValues(startPostgres)

// Postgres returns a database in UTF-8 and the C locale, on the test binary's server.
func Postgres(t testing.TB) *DB {
	t.Helper()
	s, err := sharedPostgres()
	must(t, err)
	name := newName()
	must(t, s.administer(t.Context(), "CREATE DATABASE "+name))
	t.Cleanup(func() { must(t, s.administer(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)")) })
	return postgresDB(t, s, name)
}

// PrivatePostgres returns a database on a server of its own, which the test may [DB.Stop] and [DB.Start].
func PrivatePostgres(t testing.TB) *DB {
	t.Helper()
	s, err := startPostgres()
	must(t, err)
	t.Cleanup(s.remove)
	return postgresDB(t, s, "postgres")
}

// Stop shuts down the server of a private database, a standby or a PgBouncer, and ends its sessions.
func (db *DB) Stop(t testing.TB) {
	t.Helper()
	db.needPostgres(t)
	if db.Name != "postgres" && db.primary == nil {
		t.Fatal("testdb: other tests share this server; use PrivatePostgres")
	}
	signal := syscall.SIGINT // PostgreSQL's fast shutdown
	if db.server.halt == syscall.SIGKILL {
		signal = syscall.SIGKILL
	}
	db.server.stop(signal)
}

// Start brings back, at the same URL, a server that [DB.Stop] shut down.
func (db *DB) Start(t testing.TB) {
	t.Helper()
	db.needPostgres(t)
	if db.server.running != nil {
		t.Fatal("testdb: the server is running; call Stop first")
	}
	must(t, db.server.start())
}

func (db *DB) needPostgres(t testing.TB) {
	t.Helper()
	if db.Engine != "postgres" {
		t.Fatalf("testdb: this needs PostgreSQL, not %s", db.Engine)
	}
}

func postgresDB(t testing.TB, s *server, name string) *DB {
	t.Helper()
	db := &DB{Engine: "postgres", URL: postgresURL(s, name), Name: name, SQL: open(t, s.driver, s.dsn(name)), server: s}
	if name == "postgres" {
		db.SQL.SetMaxIdleConns(0) // an idle connection would be dead after a restart
	}
	return db
}

func postgresURL(s *server, name string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", user, password, s.address(), name)
}

func startPostgres() (*server, error) {
	s, bin, err := newPostgres()
	if err != nil {
		return nil, err
	}
	if err := initializePostgres(s, bin); err != nil {
		return nil, err
	}
	return s, s.start()
}

func initializePostgres(s *server, bin string) error {
	if err := s.write("password", password); err != nil {
		return err
	}
	// Plain passwords, since the client's half of SCRAM is slow under the race detector.
	return s.run(filepath.Join(bin, "initdb"), "--pgdata=data", "--username="+user, "--pwfile=password",
		"--auth=password", "--encoding=UTF8", "--locale=C", "--no-sync")
}

// newPostgres returns a server that has no data yet, and the folder of its programs.
func newPostgres() (*server, string, error) {
	program, err := find("RIFFLE_TEST_POSTGRES_BIN", "/usr/lib/postgresql/[1-9][0-9]/bin", "postgres")
	if err != nil {
		return nil, "", err
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return nil, "", err
	}
	s, err := newServer(syscall.SIGQUIT)
	if err != nil {
		return nil, "", err
	}
	s.speakPostgres()
	s.command = func() []string {
		return []string{program, "-D", "data", "--port=" + strconv.Itoa(s.port), "--listen_addresses=127.0.0.1",
			"--unix_socket_directories=", "--max_connections=400", "--timezone=UTC", "--log_line_prefix=%d|%a|",
			"--fsync=off", "--synchronous_commit=off", "--full_page_writes=off"}
	}
	return s, filepath.Dir(program), nil
}

func (s *server) speakPostgres() {
	s.driver = "pgx"
	s.dsn = func(name string) string {
		// The simple protocol takes many statements with arguments.
		return postgresURL(s, cmp.Or(name, "postgres")) + "&default_query_exec_mode=simple_protocol&application_name=" + ownSessions
	}
}
