package sqltest

import (
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestALevelWithALongListIsSplitToFit(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		const parents = 100
		db.Exec(t, "CREATE TABLE posts (id integer PRIMARY KEY, owner integer NOT NULL, tag varchar(9) NOT NULL);"+
			"INSERT INTO posts SELECT i, i % 100, 't1' FROM "+numbers(3*parents))
		createIndexes(t, db, "posts (owner, tag, id)")
		s := open(t, db)
		tags := func(n int) []connection.Condition {
			var all []value
			for i := range n {
				all = append(all, text(fmt.Sprint("t", i)))
			}
			return where("tag", connection.In, all...)
		}
		for _, n := range []int{25, 400} {
			q := &query{Table: "posts", Order: orderBy("id"), Match: columns("owner"), Where: tags(n)}
			var reads []read
			for owner := 1; owner <= parents; owner++ {
				reads = append(reads, read{Query: q, Equal: ints(owner % 100), Limit: 2})
			}
			for i, rows := range fetchAll(t, s, reads...) {
				same(t, fmt.Sprint(n, " values"), lastColumn(rows), fmt.Sprint(i+1, i+101))
			}
		}
	})
}

// On SQLite, each value of the list and each key would take a SELECT, which repeats the values before it.
func TestOneReadWithTooManySeeksIsSortedInstead(t *testing.T) {
	t.Parallel()
	db := testdb.SQLite(t)
	db.Exec(t, "CREATE TABLE posts (id integer PRIMARY KEY, tag text COLLATE NOCASE, a integer, b integer, c integer, d integer);"+
		"CREATE INDEX i ON posts (tag, a, b, c, d); INSERT INTO posts VALUES (1, 't9', 1, 1, 1, 1), (2, 't5', 1, 1, 2, 1), (3, 'T7', 1, 1, 1, 2), (4, 'u', 1, 1, 1, 1)")
	var tags []value
	for i := range 100 {
		tags = append(tags, text(fmt.Sprint("t", i)))
	}
	q := &query{Table: "posts", Order: orderBy("a DESC NULLS LAST, b DESC NULLS LAST, c DESC NULLS LAST, d DESC NULLS LAST, id DESC"), Where: where("tag", connection.In, tags...)}
	same(t, "rows", lastColumn(fetch(t, open(t, db), read{Query: q, After: bound{Values: ints(1, 1, 2, 1, 2)}, Limit: 9})), "3 1")
}
