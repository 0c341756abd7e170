package sqltest

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// idsBy returns the one column of a query that the test's own connection runs.
func idsBy(t *testing.T, db *testdb.DB, sql string) string {
	t.Helper()
	rows, err := db.SQL.Query(sql)
	must(t, err)
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		must(t, rows.Scan(&id))
		ids = append(ids, id)
	}
	must(t, rows.Err())
	return strings.Join(ids, " ")
}

// walkOneByOne reads a query a row at a time, each after the one before.
func walkOneByOne(t *testing.T, s connection.Source, q *query) [][]value {
	t.Helper()
	var all [][]value
	r := read{Query: q, Limit: 1}
	for range 50 {
		rows := fetch(t, s, r)
		if len(rows) == 0 {
			break
		}
		all = append(all, rows[0])
		r.After = bound{Values: rows[0][:len(q.Order)]}
	}
	return all
}
