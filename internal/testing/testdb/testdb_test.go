package testdb

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func number(t *testing.T, db *DB, query string) (n int) {
	t.Helper()
	must(t, db.SQL.QueryRow(query).Scan(&n))
	return n
}

func TestDatabasesAreFresh(t *testing.T) {
	for _, engine := range Engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			placeholder := map[string]string{"postgres": "$1", "mysql": "?", "sqlite": "?"}[engine]
			for range 2 {
				db := New(t, engine)
				db.Exec(t, "CREATE TABLE a (n int); INSERT INTO a VALUES (1), ("+placeholder+")", 2)
				if sum := number(t, db, "SELECT sum(n) FROM a"); sum != 3 {
					t.Errorf("the sum is %d, want 3", sum)
				}
			}
		})
	}
}

func TestPostgresHasByteOrderAndICU(t *testing.T) {
	if number(t, Postgres(t), `SELECT ('B' < 'a' AND 'a' < 'B' COLLATE "en-x-icu")::int`) != 1 {
		t.Error("the collations order 'a' and 'B' wrongly")
	}
}

func TestStatementLog(t *testing.T) {
	db := Postgres(t)
	log := db.LogStatements(t)
	conn, err := pgx.Connect(t.Context(), db.URL)
	must(t, err)
	defer conn.Close(t.Context())
	for _, statement := range []string{"SELECT $1::int", "SELECT\n$1::int + 1"} {
		_, err = conn.Exec(t.Context(), statement, 1)
		must(t, err)
		must(t, conn.Ping(t.Context()))
		db.Exec(t, "SELECT 3")
		if got := log.Take(t); !slices.Equal(got, []string{statement}) {
			t.Errorf("got %q, want only %q", got, statement)
		}
	}
}

func TestRestartAndStandby(t *testing.T) {
	t.Parallel()
	db := PrivatePostgres(t)
	db.Exec(t, "CREATE TABLE a AS SELECT 1 AS n")
	db.Stop(t)
	if db.SQL.Ping() == nil {
		t.Fatal("a stopped server answers")
	}
	db.Start(t)
	standby := db.Standby(t)
	db.Exec(t, "INSERT INTO a VALUES (2)")
	standby.CatchUp(t)
	if sum := number(t, standby, "SELECT sum(n) FROM a WHERE pg_is_in_recovery()"); sum != 3 {
		t.Errorf("the standby's sum is %d, want 3", sum)
	}
}

func TestPgBouncerSharesSessions(t *testing.T) {
	pooled := Postgres(t).PgBouncer(t)
	backends := map[int]bool{}
	for range 4 {
		conn, err := pgx.Connect(t.Context(), pooled.URL)
		must(t, err)
		defer conn.Close(t.Context())
		var pid int
		must(t, conn.QueryRow(t.Context(), "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&pid))
		backends[pid] = true
	}
	if len(backends) > 2 {
		t.Errorf("four clients had %d backends, want at most 2", len(backends))
	}
}

func TestMissingProgramNamesTheRemedy(t *testing.T) {
	t.Setenv("RIFFLE_TEST_POSTGRES_BIN", t.TempDir())
	if _, err := startPostgres(); err == nil || !strings.Contains(err.Error(), "run scripts/test") {
		t.Errorf("got %v", err)
	}
}

func TestServerDiesWithAKilledTest(t *testing.T) {
	if os.Getenv("TESTDB_CHILD") != "" {
		s := Postgres(t).server
		fmt.Println(s.dir, s.address())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TESTDB_CHILD=1")
	_, err := child.StdinPipe()
	must(t, err)
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	var dir, address string
	_, err = fmt.Fscanln(bufio.NewReader(output), &dir, &address)
	must(t, err)
	_, err = os.Stat(dir)
	must(t, err)
	must(t, child.Process.Kill())
	_ = child.Wait()

	for deadline := time.Now().Add(time.Minute); err == nil; _, err = os.Stat(dir) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
		time.Sleep(20 * time.Millisecond)
	}
	if conn, err := net.Dial("tcp", address); err == nil {
		conn.Close()
		t.Error("the server still listens")
	}
}
