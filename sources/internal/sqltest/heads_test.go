package sqltest

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sqlitedriver "modernc.org/sqlite"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func from(first, n int) []value {
	all := make([]value, n)
	for i := range all {
		all[i] = integer(first + i)
	}
	return all
}

// SQLite does not count the rows that it reads, so a function in the WHERE does.
var sqliteRows atomic.Int64

func init() {
	sqlitedriver.MustRegisterScalarFunction("counted", 1, func(*sqlitedriver.FunctionContext, []driver.Value) (driver.Value, error) {
		return sqliteRows.Add(1), nil
	})
}

// newRowMeter returns a meter of rows and index entries, and any condition that a query needs for that.
func newRowMeter(t *testing.T, db *testdb.DB) (meter, []connection.Clause) {
	m := newMeter(t, db)
	switch db.Engine {
	case "postgres":
		sum := connection.Column{SQL: `(SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
			WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i'))`}
		total := read{Query: &query{Table: "work", Columns: []connection.Column{sum}}, Limit: 1}
		m.work = func() int { return int(fetch(t, m, total)[0][0].Int()) }
	case "mysql": // without Handler_read_rnd_next, which counts the rows of the merge a second time
		m.work = func() int { return handlerReads(t, db.SQL) - handlerCount(t, db, "Handler_read_rnd_next") }
	default:
		m.work = func() int { return int(sqliteRows.Load()) }
		return m, []connection.Clause{{Text: []string{"counted(id)"}}}
	}
	return m, nil
}

func handlerCount(t *testing.T, db *testdb.DB, name string) (n int) {
	must(t, db.SQL.QueryRow("SHOW SESSION STATUS LIKE '"+name+"'").Scan(&name, &n))
	return n
}

func TestATimelineReadsAboutARowForEachAccount(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		// Accounts 0 to 499 wrote the oldest 10,000 posts, and fell silent. Accounts 500 to 999 wrote the rest.
		db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, author integer NOT NULL, made integer NOT NULL);
			INSERT INTO posts SELECT i, i * 7 % 500 + CASE WHEN i > 10000 THEN 500 ELSE 0 END, i - i % 3 FROM `+numbers(30_000)+" ORDER BY 1")
		createIndexes(t, db, "posts (author, made, id)", "posts (made, id)")
		analyze(t, db, "posts")
		m, counted := newRowMeter(t, db)
		for _, c := range []struct {
			name          string
			first, newest int
			after         []value
		}{
			{"silent", 0, 10_000, nil},
			{"busy", 500, 30_000, nil},
			{"silent, deep", 0, 5000, ints(5001, 5001)},
			{"busy, deep", 500, 20_000, ints(20_001, 20_001)},
		} {
			q := &query{Table: "posts", Order: orderBy("made DESC, id DESC"), Where: where("author", connection.In, from(c.first, 500)...), SQL: counted}
			work, rows := m.cost(t, read{Query: q, After: bound{Values: c.after}, Limit: 21})
			want := from(c.newest-20, 21)
			slices.Reverse(want)
			same(t, c.name, lastColumn(rows), lastColumn(slices.Collect(slices.Chunk(want, 1))))
			t.Logf("work: %d rows for %s", work, c.name)
			if work < 500 || work >= 1500 {
				t.Errorf("%s: a page reads %d rows", c.name, work)
			}
		}
	})
}

type post struct{ id, author, topic, made int }

// The reference sorts the rows in Go. A made of 0 is NULL.
func TestLongListsGiveTheSameRowsAsASort(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		r := testkit.Rand(t, 1)
		var posts []post
		var rows []string
		for id := 1; id <= 900; id++ {
			p := post{id, r.IntN(1 + r.IntN(300)), r.IntN(3), r.IntN(40)}
			posts, rows = append(posts, p), append(rows, fmt.Sprintf("(%d, %d, %d, nullif(%d, 0), 'p%03[1]d')", p.id, p.author, p.topic, p.made))
		}
		collation := map[string]string{"postgres": `"en-x-icu"`, "mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}[db.Engine]
		db.Exec(t, "CREATE TABLE posts (id integer PRIMARY KEY, author integer NOT NULL, topic integer NOT NULL, made integer, code varchar(9) COLLATE "+collation+" NOT NULL);"+
			"INSERT INTO posts VALUES "+strings.Join(rows, ", "))
		createIndexes(t, db, "posts (author, made, id)", "posts (topic, author, made, id)", "posts (topic, made, id)", "posts (author, made, code)")
		s := open(t, db)
		var reads []read
		var wants []string
		for range 16 {
			first, n, topic := r.IntN(200), 101+r.IntN(30), r.IntN(3)
			listed := condition(column("author"), connection.In, from(first, n)...)
			isListed := func(p post) bool { return first <= p.author && p.author < first+n }
			q := &query{Table: "posts", Order: orderBy("made NULLS FIRST, id"), Columns: columns("id"), Filter: listed}
			asked, passes := read{Query: q, Limit: []int{1, 5, 21, 110}[r.IntN(4)]}, isListed
			switch r.IntN(4) {
			case 0:
				q.Match, asked.Equal = columns("topic"), ints(topic)
				passes = func(p post) bool { return isListed(p) && p.topic == topic }
			case 1:
				q.Filter = connection.Or{listed, condition(column("topic"), connection.Eq, integer(topic)), condition(column("author"), connection.In, from(0, 105)...)}
				passes = func(p post) bool { return isListed(p) || p.topic == topic || p.author < 105 }
			case 2: // Go cannot compare the second key
				q.Order = orderBy("made NULLS FIRST, code")
			}
			want := slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return !passes(p) })
			slices.SortFunc(want, func(a, b post) int { return cmp.Or(a.made-b.made, a.id-b.id) })
			if r.IntN(2) == 0 {
				asked.Query = q.Reversed()
				slices.Reverse(want)
			}
			at := func(p post) bound {
				b := bound{Values: ints(p.made, p.id)}
				if p.made == 0 {
					b.Values[0] = null
				}
				if q.Order[1].Column.Name == "code" {
					b.Values[1] = text(fmt.Sprintf("p%03d", p.id))
				}
				return b
			}
			if i := r.IntN(len(want) + 1); r.IntN(3) > 0 && i < len(want) {
				asked.After, want = at(want[i]), want[i+1:]
			}
			if i := r.IntN(30); r.IntN(3) == 0 && i < len(want) {
				asked.Before, want = at(want[i]), want[:i]
			}
			var ids []string
			for _, p := range want[:min(len(want), asked.Limit)] {
				ids = append(ids, fmt.Sprint(p.id))
			}
			counting := asked
			counting.CountOnly = true
			counts, err := s.Fetch(t.Context(), []read{counting})
			must(t, err)
			same(t, "count", counts[0].Len, len(ids))
			// Two parents share each query, and all go in one call, as the timelines of a page of accounts do.
			reads = append(reads, asked, asked)
			wants = append(wants, strings.Join(ids, " "), strings.Join(ids, " "))
		}
		for i, rows := range fetchAll(t, s, reads...) {
			same(t, fmt.Sprintf("%v after %v before %v", reads[i].Query.Order, reads[i].After, reads[i].Before), lastColumn(rows), wants[i])
		}
	})
}

func TestValuesThatACollationHoldsEqualGiveEachRowOnce(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		if db.Engine == "postgres" {
			db.Exec(t, "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		}
		collation := map[string]string{"postgres": "loose", "mysql": "utf8mb4_general_ci", "sqlite": "NOCASE"}[db.Engine]
		db.Exec(t, "CREATE TABLE tags (id integer PRIMARY KEY, tag varchar(9) COLLATE "+collation+` NOT NULL, doc json);
			INSERT INTO tags SELECT i, concat('t', i % 200), '{}' FROM `+numbers(400))
		createIndexes(t, db, "tags (tag, id)")
		s := open(t, db)
		for n, want := range map[int]string{2: "1 2 201 202", 50: "1 2 3 4 5", 150: "1 2 3 4 5"} {
			var tags []value
			for i := 1; i <= n; i++ {
				tags = append(tags, text(fmt.Sprint("t", i)), text(fmt.Sprint("T", i)))
			}
			q := &query{Table: "tags", Order: orderBy("id"), Columns: columns("doc", "id"), Where: where("tag", connection.In, tags...)}
			same(t, fmt.Sprint(n, " tags"), lastColumn(fetch(t, s, read{Query: q, Limit: 5})), want)
		}
	})
}
