//go:build vitess

// Package vitesstest tests the MySQL source on a Vitess of two shards. scripts/vitess starts one and runs it.
package vitesstest

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func TestMain(m *testing.M) { systemtest.Main(m) }

// connect returns the keyspace, and the one MySQL server that holds its shards.
func connect(t *testing.T) (keyspace *testdb.DB, under *sql.DB) {
	var cluster struct {
		Port   int `json:"vtcombo_mysql_port"`
		Socket string
	}
	text, err := os.ReadFile(os.Getenv("RIFFLE_TEST_VITESS"))
	if err != nil {
		t.Fatal("run these tests with scripts/vitess: ", err)
	}
	systemtest.Must(t, json.Unmarshal(text, &cluster))
	open := func(dsn string) *sql.DB {
		db, err := sql.Open("mysql", dsn)
		systemtest.Must(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	address := fmt.Sprint("127.0.0.1:", cluster.Port)
	keyspace = &testdb.DB{Engine: "mysql", URL: "mysql://riffle@" + address + "/riffle", SQL: open("riffle@tcp(" + address + ")/riffle?interpolateParams=true")}
	return keyspace, open("vt_dba@unix(" + cluster.Socket + ")/")
}

func number(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	systemtest.Must(t, db.QueryRow(query).Scan(&n))
	return n
}

func needBothShards(t *testing.T, under *sql.DB, table string) {
	for _, shard := range []string{"-80", "80-"} {
		if number(t, under, fmt.Sprintf("SELECT count(*) FROM `vt_riffle_%s`.%s", shard, table)) == 0 {
			t.Fatalf("the shard %s has no row of %s", shard, table)
		}
	}
}

// awaitTracking waits until VTGate knows the columns of a new table. Until then, it fails some unions.
func awaitTracking(t *testing.T, db *testdb.DB, table string) {
	testkit.Poll{Every: 100 * time.Millisecond, Limit: time.Minute}.Until(t, "VTGate to track "+table, func() bool {
		var plan string
		systemtest.Must(t, db.SQL.QueryRow("VEXPLAIN PLAN SELECT * FROM "+table).Scan(&plan))
		return !strings.Contains(plan, "select * from "+table+" where 1 != 1")
	})
}

func TestTheKit(t *testing.T) {
	db, under := connect(t)
	db.Exec(t, "DROP TABLE IF EXISTS kit_items, kit_lines, kit_links, kit_empty")
	testrows.Load(t, db, sourcetest.Tables()...)
	needBothShards(t, under, "kit_items")
	for _, table := range sourcetest.Tables() {
		awaitTracking(t, db, table.Name)
	}
	check := func(t *testing.T) {
		source, err := mysql.Open(t.Context(), db.URL)
		systemtest.Must(t, err)
		defer source.Close()
		systemtest.Must(t, sourcetest.Check(t.Context(), source))
	}
	t.Run("without indexes", check)
	for i, keys := range []string{
		"made_at, id", "seen_at, id", "name, id DESC", "owner, made_at, id", "owner, seen_at, id", "owner, price DESC, id",
		"active, due_on, id", "score", "token, id", "digest, id",
	} {
		db.Exec(t, fmt.Sprintf("CREATE INDEX kit_%d ON kit_items (%s)", i, keys))
	}
	t.Run("with indexes", check)
}

const (
	orders = 200_000
	// The orders with numbers in this range tie in their time.
	tieStart, tieEnd = 100_001, 150_000
	mostReads        = 300
)

const schema = `
type Query { orders: OrderConnection! @paginate(sort: "ByTime", maxSize: 5000) }
enum ByTime { TIME @sort(by: "ts") }
type Order @rows(source: "main", table: "orders") { number: Int! @column(name: "id")  ts: Int!  note: String! }`

func TestADeepPageReadsAsLittleAsTheFirst(t *testing.T) {
	db, under := connect(t)
	db.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, ts int NOT NULL, note varchar(200) NOT NULL, KEY by_time (ts, id))")
	var want, tuples []string
	for n := 1; n <= orders; n++ {
		ts := n
		if n >= tieStart && n <= tieEnd {
			ts = tieStart
		}
		want, tuples = append(want, fmt.Sprint("Order ", n)), append(tuples, fmt.Sprintf("(%d, %d, '%s')", n, ts, systemtest.Note(n)))
		if len(tuples) == 2000 {
			db.Exec(t, "INSERT INTO orders (id, ts, note) VALUES "+strings.Join(tuples, ", "))
			tuples = nil
		}
	}
	needBothShards(t, under, "orders")
	_, err := under.Exec("SET GLOBAL innodb_monitor_enable = 'module_icp'")
	systemtest.Must(t, err)
	// reads counts the index entries that MySQL visits. The least of three tries leaves out Vitess's own chores.
	reads := func(work func()) int {
		const total = `SELECT (SELECT sum(count_fetch) FROM performance_schema.table_io_waits_summary_by_table WHERE object_name = 'orders')
			+ (SELECT count FROM information_schema.innodb_metrics WHERE name = 'icp_no_match')`
		least := math.MaxInt
		for range 3 {
			before := number(t, under, total)
			work()
			least = min(least, number(t, under, total)-before)
		}
		return least
	}

	s := systemtest.Serve(t, systemtest.Options{Schema: schema, Sources: map[string]string{"main": db.URL}, Flags: []string{"--source-timeout", "15s"}})
	worst := 0
	for w := (&systemtest.Walk{Field: "orders(", Size: 5000, Want: want}); !w.Done; {
		edge := w.Next(t, s.Client).Edges[2500]
		for _, arguments := range []string{"first: 20, after: $cursor", "last: 20, before: $cursor"} {
			n := reads(func() {
				query := "query($cursor: String) { list: orders(" + arguments + ") { edges { node { number note } } pageInfo { hasNextPage hasPreviousPage } } }"
				if page := s.Query(t, query, systemtest.Variables{"cursor": edge.Cursor}).List; len(page.Edges) != 20 {
					t.Fatalf("a page of %d", len(page.Edges))
				}
			})
			if worst = max(worst, n); n > mostReads || n < 20 {
				t.Errorf("%s at %s read %d entries", arguments, edge.Node.Name(), n)
			}
		}
	}
	first := reads(func() { s.Query(t, "{ orders(first: 20) { nodes { note } pageInfo { hasNextPage } } }", nil) })
	usual := reads(func() {
		db.Exec(t, "SELECT id, note FROM orders FORCE INDEX (by_time) WHERE ts > ? OR (ts = ? AND id > ?) ORDER BY ts, id LIMIT 21", tieStart, tieStart, tieEnd-2500)
	})
	t.Logf("a page of 20 reads %d entries at the start and at most %d elsewhere; written with OR, it reads %d in the tie", first, worst, usual)
}
