// These tests hold the three SQL sources to one standard, on real servers.
package sqltest

import (
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/sources/mysql"
)

type source = testsource.Database

var open = testsource.Open

func onEveryEngine(t *testing.T, test func(*testing.T, *testdb.DB)) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, testdb.New(t, engine))
		})
	}
}

func createIndexes(t testing.TB, db *testdb.DB, indexes ...string) {
	t.Helper()
	for i, index := range indexes {
		db.Exec(t, fmt.Sprintf("CREATE INDEX i%d ON %s", i, index))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type (
	value = connection.Value
	query = connection.Query
	read  = connection.Read
	bound = connection.Bound
)

var null value

func integer(n int) value { return connection.IntValue(int64(n)) }

func text(s string) value { return connection.TextValue(s) }

func values(all ...value) []value { return all }

func columns(names ...string) []connection.Column {
	all := make([]connection.Column, len(names))
	for i, name := range names {
		all[i].Name = name
	}
	return all
}

// orderBy reads keys such as "a DESC NULLS LAST, id". NULL is the largest value unless they say otherwise.
func orderBy(keys string) []connection.Key {
	var order []connection.Key
	for key := range strings.SplitSeq(keys, ", ") {
		name, rest, _ := strings.Cut(key, " ")
		descending := strings.HasPrefix(rest, "DESC")
		first := strings.HasSuffix(rest, "FIRST") || descending && !strings.HasSuffix(rest, "LAST")
		order = append(order, connection.Key{Column: connection.Column{Name: name}, Direction: connection.Direction{Descending: descending, NullsFirst: first}})
	}
	return order
}

func where(column string, op connection.Op, values ...value) []connection.Condition {
	return []connection.Condition{{Column: connection.Column{Name: column}, Op: op, Values: values}}
}

func fetch(t testing.TB, s connection.Source, r read) [][]value {
	t.Helper()
	return fetchAll(t, s, r)[0]
}

func fetchAll(t testing.TB, s connection.Source, reads ...read) [][][]value {
	t.Helper()
	answers, err := s.Fetch(t.Context(), reads)
	must(t, err)
	rows := make([][][]value, len(reads))
	for i, answer := range answers {
		rows[i] = slices.Collect(slices.Chunk(answer.Cells, reads[i].Query.Width()))
	}
	return rows
}

// lastColumn spells the last value of each row.
func lastColumn(rows [][]value) string {
	words := make([]string, len(rows))
	for i, row := range rows {
		words[i] = row[len(row)-1].String()
	}
	return strings.Join(words, " ")
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(null), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func isMariaDB(t testing.TB, db *testdb.DB) bool {
	t.Helper()
	var version string
	must(t, db.SQL.QueryRow("SELECT version()").Scan(&version))
	return strings.Contains(version, "MariaDB")
}

// numbers returns a table of the numbers i from 1 to n, for a FROM clause.
func numbers(n int) string {
	digits := "(SELECT 0 AS d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 " +
		"UNION ALL SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "1", []string(nil)
	for unit := 1; unit < n; unit *= 10 {
		sum, from = fmt.Sprintf("%s + %d * d%[2]d.d", sum, unit), append(from, fmt.Sprintf("%s d%d", digits, unit))
	}
	return fmt.Sprintf("(SELECT %s AS i FROM %s WHERE %[1]s <= %[3]d) numbers", sum, strings.Join(from, ", "), n)
}

// applicationMySQL returns a source on a pool with the options that Open would not choose.
func applicationMySQL(t testing.TB, db *testdb.DB) source {
	t.Helper()
	u, err := url.Parse(db.URL)
	must(t, err)
	pool, err := sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?parseTime=true&time_zone=%s", u.User, u.Host, u.Path, url.QueryEscape("'+05:30'")))
	must(t, err)
	t.Cleanup(func() { pool.Close() })
	return mysql.New(pool)
}
