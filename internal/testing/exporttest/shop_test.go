package exporttest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/cli"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

const (
	asRiffle  = "EXPORTTEST_AS_RIFFLE"
	fileLimit = "EXPORTTEST_FILE_LIMIT"
)

// TestMain lets the test binary stand in for the riffle command, so that there is a real process to kill.
func TestMain(m *testing.M) {
	if os.Getenv(asRiffle) == "" {
		os.Exit(m.Run())
	}
	if size, err := strconv.ParseUint(os.Getenv(fileLimit), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}); err != nil {
			panic(err)
		}
	}
	os.Exit(cli.Run(context.Background(), os.Args, os.Stdout, os.Stderr))
}

// shop is a feed over four tables in two databases, with many ties and three kinds of key.
type shop struct {
	t           *testing.T
	db, billing *testdb.DB
	dir         string
	restricted  bool
}

// newShop has n rows in each table.
func newShop(t *testing.T, n int) *shop {
	t.Parallel()
	s := &shop{t: t, db: testdb.Postgres(t), billing: testdb.SQLite(t), dir: t.TempDir()}
	s.db.Exec(t, fmt.Sprintf(`
		CREATE TABLE customers AS SELECT generate_series(1, 4) AS id;
		ALTER TABLE customers ADD PRIMARY KEY (id);
		CREATE TABLE orders_eu (id bigint PRIMARY KEY, created_at timestamptz NOT NULL, score int, state text NOT NULL DEFAULT 'open',
			note text, tags text[], detail json, total numeric, customer_id bigint NOT NULL DEFAULT 1);
		CREATE INDEX ON orders_eu (created_at, id);
		CREATE INDEX ON orders_eu (customer_id, created_at, id);
		CREATE TABLE orders_us (LIKE orders_eu INCLUDING ALL);
		INSERT INTO orders_eu SELECT i, timestamptz '2024-01-01Z' + i / 12 * interval '1 hour', nullif(i %% 4, 3), (ARRAY['open', 'paid'])[1 + i %% 2],
			(ARRAY[NULL, '', E'tab\t "é" \\N\r\nline', 'plain'])[1 + i %% 4], (ARRAY['a', 'b, "c" \', 'NULL'])[1:i %% 4],
			(E'{"n":\n ' || i || '}')::json, i * 1.10, 1 + i %% 3 FROM generate_series(1, %d) i;
		INSERT INTO orders_us SELECT * FROM orders_eu;
		CREATE TABLE disputes (bank text, reference uuid, serial bigint NOT NULL UNIQUE, created_at timestamptz NOT NULL, score int,
			customer_id bigint NOT NULL, withdrawn bool NOT NULL, PRIMARY KEY (bank, reference));
		CREATE INDEX ON disputes (created_at, bank, reference);
		INSERT INTO disputes SELECT (ARRAY['a', 'ab', 'B:'])[1 + id %% 3], md5(id::text)::uuid, id, created_at, score, customer_id, false FROM orders_eu;
		INSERT INTO disputes VALUES ('gone', md5('')::uuid, 0, '2024-01-01Z', 0, 1, true)`, n))
	s.billing.Exec(t, fmt.Sprintf(`
		CREATE TABLE refunds (id INTEGER PRIMARY KEY, serial INTEGER NOT NULL UNIQUE, issued_at TEXT NOT NULL, score INTEGER,
			state INTEGER NOT NULL, total INTEGER, customer_id INTEGER NOT NULL);
		CREATE INDEX refunds_time ON refunds (issued_at);
		CREATE INDEX refunds_customer ON refunds (customer_id, issued_at);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO refunds SELECT 15 - i, i, strftime('%%Y-%%m-%%dT%%H:%%M:%%SZ', '2024-01-01', (i / 24) || ' hours'), nullif(i %% 3, 0), i %% 2, i, 1 + i %% 4 FROM n`, n))
	s.write("schema.graphqls", s.schema(true))
	return s
}

// schema returns the schema, pointed at the read model or merging live.
func (s *shop) schema(pointed bool) string {
	var marks []string
	if pointed {
		marks = append(marks, "#READMODEL", `readModel: "shop.feed"`)
	}
	if s.restricted {
		marks = append(marks, "#OWNED", `@restrict(field: "customerId", claim: "sub")`, "#PUBLIC", "@restrict(public: true)")
	}
	return strings.NewReplacer(marks...).Replace(read(s.t, "testdata/shop.graphqls"))
}

func (s *shop) restrict() {
	s.restricted = true
	s.write("schema.graphqls", s.schema(true))
}

func (s *shop) path(name string) string { return filepath.Join(s.dir, name) }

func (s *shop) write(name, text string) { must(s.t, os.WriteFile(s.path(name), []byte(text), 0o600)) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *shop) command(args []string) []string {
	return slices.Concat([]string{"riffle", "export", "activity", "--schema", s.path("schema.graphqls"),
		"--source", "shop=" + s.db.URL, "--source", "billing=" + s.billing.URL}, args)
}

func (s *shop) try(args ...string) (status int, stdout, stderr string) {
	var out, log bytes.Buffer
	status = cli.Run(s.t.Context(), s.command(args), &out, &log)
	return status, out.String(), log.String()
}

// export runs an export that must succeed, and returns its standard output.
func (s *shop) export(args ...string) string {
	s.t.Helper()
	status, stdout, stderr := s.try(args...)
	if status != 0 {
		s.t.Fatalf("export %q failed:\n%s%s", args, stdout, stderr)
	}
	return stdout
}

// fails runs an export that must fail, saying something.
func (s *shop) fails(want string, args ...string) {
	s.t.Helper()
	if status, stdout, stderr := s.try(args...); status != 1 || !strings.Contains(stdout+stderr, want) {
		s.t.Errorf("export %q: status %d, and no %q in:\n%.2000s%s", args, status, want, stdout, stderr)
	}
}

// process is an export that runs beside the test.
type process struct {
	*exec.Cmd
	log  bytes.Buffer
	done chan struct{}
}

func (s *shop) start(env []string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(s.t.Context(), os.Args[0], s.command(args)[1:]...), done: make(chan struct{})}
	p.Env, p.Stderr = slices.Concat(os.Environ(), env, []string{asRiffle + "=1", "GORACE=atexit_sleep_ms=0"}), &p.log
	must(s.t, p.Start())
	go func() { _ = p.Wait(); close(p.done) }() // its status is in ProcessState
	s.t.Cleanup(func() { <-p.done })
	return p
}

// await returns true once a condition holds, or false once the process has ended.
func (p *process) await(condition func() bool) bool {
	for !condition() {
		select {
		case <-p.done:
			return false
		case <-time.After(2 * time.Millisecond):
		}
	}
	return true
}

func (p *process) status() int {
	<-p.done
	return p.ProcessState.ExitCode()
}

// value returns the one value of a query, or "" if there is none.
func (s *shop) value(query string) (text string) {
	_ = s.db.SQL.QueryRow(query).Scan(&text) // the table may not be there yet
	return text
}

func (s *shop) count(query string) int {
	n, _ := strconv.Atoi(cmp.Or(s.value(query), "0"))
	return n
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }
