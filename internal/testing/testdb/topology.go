package testdb

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Standby returns a read-only copy of a PostgreSQL database, on a server that streams from db's.
func (db *DB) Standby(t testing.TB) *DB {
	t.Helper()
	db.needPostgres(t)
	s, bin, err := newPostgres()
	must(t, err)
	t.Cleanup(s.remove)
	must(t, s.run(filepath.Join(bin, "pg_basebackup"), "--dbname="+db.URL, "--pgdata=data",
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"))
	must(t, s.start())
	standby := postgresDB(t, s, db.Name)
	standby.primary = db
	return standby
}

// CatchUp waits until a standby shows all that its primary has committed.
func (db *DB) CatchUp(t testing.TB) {
	t.Helper()
	if db.primary == nil {
		t.Fatal("testdb: only a standby can catch up")
	}
	// Commits are asynchronous here. One that is not flushes, and so sends, all before it.
	db.primary.Exec(t, "BEGIN; SET LOCAL synchronous_commit = on; SELECT pg_logical_emit_message(true, 'testdb', ''); COMMIT")
	var position string
	must(t, db.primary.SQL.QueryRowContext(t.Context(), "SELECT pg_current_wal_flush_lsn()::text").Scan(&position))
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var there bool
		must(t, db.SQL.QueryRowContext(t.Context(), "SELECT pg_last_wal_replay_lsn() >= $1::pg_lsn", position).Scan(&there))
		if there {
			return
		}
	}
	t.Fatalf("testdb: the standby did not reach %s", position)
}

const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`

// PgBouncer returns a PostgreSQL database as seen through PgBouncer in transaction mode. Its clients
// take turns on two server connections, so that what relies on a session soon fails.
func (db *DB) PgBouncer(t testing.TB) *DB {
	t.Helper()
	db.needPostgres(t)
	program, err := find("RIFFLE_TEST_PGBOUNCER_BIN", "/usr/sbin", "pgbouncer")
	must(t, err)
	s, err := newServer(syscall.SIGKILL)
	must(t, err)
	t.Cleanup(s.remove)
	s.speakPostgres()
	must(t, s.write("users", fmt.Sprintf("%q %q\n%q %[2]q\n", user, password, db.User(t))))
	s.command = func() []string {
		must(t, s.write("pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, db.server.port, s.port)))
		return []string{program, "pgbouncer.ini"}
	}
	must(t, s.start())
	pooled := postgresDB(t, s, db.Name)
	pooled.URL = withUser(t, pooled.URL, db.User(t))
	pooled.primary = db
	return pooled
}
