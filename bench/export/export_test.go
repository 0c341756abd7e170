// Package export_test measures riffle export against PostgreSQL's COPY, and a read model against a live merge.
// RIFFLE_BENCH_URL names a database that is loaded with ../dataset.sql:
//
//	RIFFLE_BENCH_URL=postgres://localhost/bench go test ./bench/export -run '^$' -bench Export -benchtime 5x
//	RIFFLE_BENCH_URL=postgres://localhost/bench go test ./bench/export -run '^$' -bench Page -benchtime 2000x -timeout 1h
package export_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func databaseURL(b *testing.B) string {
	url := os.Getenv("RIFFLE_BENCH_URL")
	if url == "" {
		b.Fatal("set RIFFLE_BENCH_URL to a database that is loaded with bench/dataset.sql")
	}
	return url
}

func connect(b *testing.B) *pgx.Conn {
	conn, err := pgx.Connect(b.Context(), databaseURL(b))
	must(b, err)
	b.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func build(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "riffle")
	if out, err := exec.Command("go", "build", "-o", path, "../..").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return path
}

// serverCPU returns a function that gives the CPU time of the server's sessions that have ended. It gives 0
// unless the server is in this machine's /proc.
func serverCPU(b *testing.B) func() time.Duration {
	stat := func(pid string) []string {
		text, _ := os.ReadFile("/proc/" + pid + "/stat")
		_, rest, _ := strings.Cut(string(text), "(postgres) ")
		return strings.Fields(rest + strings.Repeat(" 0", 15))
	}
	postmaster := stat(fmt.Sprint(connect(b).PgConn().PID()))[1]
	return func() time.Duration {
		time.Sleep(300 * time.Millisecond) // for closed sessions to end
		fields := stat(postmaster)
		user, _ := strconv.Atoi(fields[13])
		system, _ := strconv.Atoi(fields[14])
		return time.Duration(user+system) * 10 * time.Millisecond
	}
}

// fastest gets PostgreSQL's best plan for the feed: index scans under a Merge Append, with only ties to sort.
// Left alone, it sorts all the rows, which is slower.
const fastest = "SET enable_sort = off; SET jit = off"

func feed(columns string) string {
	branch := func(name, table, own string) string {
		return fmt.Sprintf("SELECT %d AS rank, '%s'::text AS type, id, created_at, %s FROM %s", name[0], name, own, table)
	}
	const noOrder = "NULL::text, NULL::bigint, NULL::text, NULL::timestamptz, "
	return "COPY (SELECT " + columns + " FROM (" +
		branch("Order", "orders", "status, total_cents, currency, shipped_at, NULL::bigint order_id, NULL::bigint amount_cents, NULL::text reason, NULL::text state") + " UNION ALL " +
		branch("Refund", "refunds", noOrder+"order_id, amount_cents, reason, NULL::text") + " UNION ALL " +
		branch("Dispute", "disputes", noOrder+"order_id, amount_cents, NULL::text, state") +
		") feed ORDER BY created_at DESC, rank DESC, id DESC) TO STDOUT (FORMAT csv)"
}

var firstNumber = regexp.MustCompile(`\d+`)

// order returns the number of rows in a file, and a checksum of their keys, which come first.
func order(b *testing.B, path string) (rows int, sum uint32) {
	file, err := os.Open(path)
	must(b, err)
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if key := firstNumber.Find(lines.Bytes()); key != nil {
			rows, sum = rows+1, crc32.Update(sum+1, crc32.IEEETable, key)
		}
	}
	must(b, lines.Err())
	return rows, sum
}

// cost is what a way of exporting took, in all.
type cost struct{ wall, cpu time.Duration }

// BenchmarkExport takes turns between COPY and the riffle command, each into a file, and checks that they gave
// the same rows in the same order. CPU time is the server's, plus the command's for riffle.
func BenchmarkExport(b *testing.B) {
	riffle, spent := build(b), serverCPU(b)
	const all, allSQL = "rowId,createdAt,__typename,status,totalCents,currency,shippedAt,orderId,amountCents,reason,state",
		"id, created_at, type, status, total_cents, currency, shipped_at, order_id, amount_cents, reason, state"
	for _, c := range []struct{ name, fields, columns string }{
		{"two-fields.ndjson", "rowId,createdAt", "id, created_at"}, {"all-columns.ndjson", all, allSQL}, {"all-columns.csv", all, allSQL},
	} {
		b.Run(c.name, func(b *testing.B) {
			copied, exported := filepath.Join(b.TempDir(), "copy"), filepath.Join(b.TempDir(), c.name)
			var ofCopy, ofRiffle cost
			measure := func(total *cost, work func()) {
				cpu, start := spent(), time.Now()
				work()
				total.wall += time.Since(start)
				total.cpu += spent() - cpu
			}
			peak := 0
			for b.Loop() {
				measure(&ofCopy, func() { copyTo(b, copied, feed(c.columns)) })
				measure(&ofRiffle, func() {
					cmd := exec.Command(riffle, "export", "activity", "--schema", "../schema.graphqls", "--source", "main="+databaseURL(b),
						"--fields", c.fields, "--out", exported, "--restart")
					peak = max(peak, run(b, cmd))
					ofRiffle.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				})
			}
			rows, want := order(b, copied)
			if n, got := order(b, exported); n != rows || got != want {
				b.Fatalf("COPY gave %d rows and riffle %d, or in another order", rows, n)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(rows), "rows")
			b.ReportMetric(float64(rows*b.N)/ofCopy.wall.Seconds(), "copy-rows/s")
			b.ReportMetric(float64(rows*b.N)/ofRiffle.wall.Seconds(), "riffle-rows/s")
			b.ReportMetric(ofCopy.wall.Seconds()/ofRiffle.wall.Seconds(), "of-copy's-rate")
			b.ReportMetric(ofCopy.cpu.Seconds()/float64(b.N), "copy-cpu-s")
			b.ReportMetric(ofRiffle.cpu.Seconds()/float64(b.N), "riffle-cpu-s")
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}

func copyTo(b *testing.B, path, statement string) {
	conn := connect(b)
	defer conn.Close(b.Context())
	_, err := conn.Exec(b.Context(), fastest)
	must(b, err)
	file, err := os.Create(path)
	must(b, err)
	defer file.Close()
	out := bufio.NewWriterSize(file, 1<<20)
	_, err = conn.PgConn().CopyTo(b.Context(), out, statement)
	must(b, err)
	must(b, out.Flush())
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// run returns a command's peak resident memory in KiB, on Linux. Its rusage would count this process's too.
func run(b *testing.B, cmd *exec.Cmd) (peak int) {
	var log bytes.Buffer
	cmd.Stderr = &log
	must(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		if m := highWater.FindSubmatch(status); m != nil {
			peak, _ = strconv.Atoi(string(m[1]))
		}
		select {
		case err := <-done:
			if err != nil {
				b.Fatalf("%v: %s", err, &log)
			}
			return peak
		case <-time.After(20 * time.Millisecond):
		}
	}
}
