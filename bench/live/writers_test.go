package live

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var singleRows = flag.Int("rows", 100, "how many single-row writes are timed at a stretch")

const (
	bulkRows = 20_000
	// The two databases take many short turns, so that a busy moment does not fall on only one.
	singleTurns = 301
	bulkTurns   = 7
)

// BenchmarkWriters compares the rate of one writer with the triggers and without. The servers do not wait for
// the disk, so the triggers are a larger part of a write than they would be in production.
func BenchmarkWriters(b *testing.B) {
	riffle := build(b)
	for _, engine := range testdb.Engines {
		b.Run(engine, func(b *testing.B) {
			plain, logged := writersTable(b, engine), writersTable(b, engine)
			installTriggers(b, riffle, logged)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*(1-1/slowdown(b, plain, logged, singleTurns, insertOneByOne)), "%-of-single-inserts-lost")
			b.ReportMetric(100*(1-1/slowdown(b, plain, logged, singleTurns, updateOneByOne)), "%-of-single-updates-lost")
			b.ReportMetric(slowdown(b, plain, logged, bulkTurns, insertInBulk), "x-time-of-bulk-insert")
		})
	}
}

func writersTable(b *testing.B, engine string) *testdb.DB {
	db := testdb.New(b, engine)
	db.Exec(b, `CREATE TABLE messages (id integer PRIMARY KEY, owner integer NOT NULL, note varchar(100) NOT NULL, sent_at timestamp NULL);
		CREATE INDEX by_owner ON messages (owner, id);
		CREATE TABLE digits (d integer); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)`)
	return db
}

// slowdown returns the median of how many times longer some writes take with the triggers.
func slowdown(b *testing.B, plain, logged *testdb.DB, turns int, write func(b *testing.B, db *testdb.DB, turn int)) float64 {
	ratios := make([]float64, turns)
	for turn := range ratios {
		timed := func(db *testdb.DB) float64 {
			began := time.Now()
			write(b, db, turn)
			return time.Since(began).Seconds()
		}
		without := timed(plain)
		ratios[turn] = timed(logged) / without
	}
	slices.Sort(ratios)
	return ratios[turns/2]
}

func insertOneByOne(b *testing.B, db *testdb.DB, turn int) {
	oneByOne(b, db, turn, "INSERT INTO messages (id, owner, note) VALUES (%s, 1, 'a message of about this length')")
}

func updateOneByOne(b *testing.B, db *testdb.DB, turn int) {
	oneByOne(b, db, turn, "UPDATE messages SET note = 'an edited message' WHERE id = %s")
}

// oneByOne runs a prepared statement for each of a turn's IDs, each in a transaction of its own.
func oneByOne(b *testing.B, db *testdb.DB, turn int, format string) {
	parameter := "?"
	if db.Engine == "postgres" {
		parameter = "$1"
	}
	statement, err := db.SQL.Prepare(fmt.Sprintf(format, parameter))
	if err != nil {
		b.Fatal(err)
	}
	defer statement.Close()
	for i := range *singleRows {
		if _, err := statement.Exec(turn*(*singleRows) + i); err != nil {
			b.Fatal(err)
		}
	}
}

func insertInBulk(b *testing.B, db *testdb.DB, turn int) {
	db.Exec(b, fmt.Sprintf(`INSERT INTO messages (id, owner, note)
		SELECT %d + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d, a.d, 'a message of about this length'
		FROM digits a, digits b, digits c, digits d, digits e WHERE e.d < %d`, singleTurns*(*singleRows)+turn*bulkRows, bulkRows/10_000))
}
