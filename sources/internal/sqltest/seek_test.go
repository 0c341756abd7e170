package sqltest

import (
	"database/sql"
	"fmt"
	"testing"

	sqlitedriver "modernc.org/sqlite"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// The table has 60,000 rows. In the middle 50,000 of them, a ties and n is NULL. Both rise with id,
// which tempts a planner to walk the primary key.
const tiesSQL = `CREATE TABLE ties (id integer PRIMARY KEY, a integer NOT NULL, b integer NOT NULL, n integer, p integer NOT NULL, e %s NOT NULL, plain integer NOT NULL);
INSERT INTO ties SELECT i, CASE WHEN i BETWEEN 5001 AND 55000 THEN 5001 ELSE i END, i %% 2, CASE WHEN i NOT BETWEEN 5001 AND 55000 THEN i END, i %% 5,
	CASE WHEN i <= 5000 THEN 'low' WHEN i <= 55000 THEN 'mid' ELSE 'high' END%s, i FROM %s ORDER BY 1;
CREATE TABLE links (owner integer, item integer, PRIMARY KEY (owner, item));
INSERT INTO links SELECT p, id FROM ties WHERE p < 2 ORDER BY p, id`

func loadTies(t *testing.T, db *testdb.DB) {
	enum, cast, analyze := "text", "", "ANALYZE"
	switch db.Engine {
	case "postgres":
		db.Exec(t, "CREATE TYPE level AS ENUM ('low', 'mid', 'high')")
		enum, cast = "level", "::level"
	case "mysql":
		enum, analyze = "enum('low', 'mid', 'high')", "ANALYZE TABLE ties, links"
	}
	db.Exec(t, fmt.Sprintf(tiesSQL, enum, cast, numbers(60_000)))
	createIndexes(t, db, "ties (a, id)", "ties (n, id)", "ties (e, id)", "ties (p, a, id)", "ties (a DESC, b, id)", "ties (a, b DESC, id DESC)")
	db.Exec(t, analyze)
}

// A meter is a source on one session, whose work the database counts.
type meter struct {
	connection.Source
	// work is the total so far, and perPage the most that one seek and a page of rows should take.
	work    func() int
	perPage int
	// runs is how often to measure a read. PostgreSQL tries a generic plan on the sixth.
	runs int
}

func newMeter(t *testing.T, db *testdb.DB) meter {
	db.SQL.SetMaxOpenConns(1)
	switch db.Engine {
	case "postgres": // entries of indexes and tables, and the blocks that they are in
		db.Exec(t, `CREATE VIEW work AS SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_blocks_fetched(oid))::bigint AS n
			FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')`)
		s, release, err := open(t, db).Snapshot(t.Context())
		must(t, err)
		t.Cleanup(release)
		total := read{Query: &query{Table: "work", Columns: columns("n")}, Limit: 1}
		return meter{s, func() int { return int(fetch(t, s, total)[0][0].Int()) }, 60, 7}
	case "mysql": // rows, including those that an index would filter out unseen
		db.Exec(t, "SET optimizer_switch = 'index_condition_pushdown=off'")
		return meter{mysql.New(db.SQL), func() int { return handlerReads(t, db.SQL) }, 80, 1}
	}
	s := sqlite.New(db.SQL) // pages, of which the tie fills over 100
	t.Cleanup(func() { must(t, s.Close()) })
	return meter{s, func() int { return pagesRead(t, db.SQL) }, 10, 1}
}

func handlerReads(t *testing.T, db *sql.DB) (total int) {
	rows, err := db.Query("SHOW SESSION STATUS LIKE 'Handler_read%'")
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var name string
		var n int
		must(t, rows.Scan(&name, &n))
		total += n
	}
	must(t, rows.Err())
	return total
}

func pagesRead(t *testing.T, db *sql.DB) (total int) {
	conn, err := db.Conn(t.Context())
	must(t, err)
	defer conn.Close()
	for _, op := range []sqlitedriver.DBStatusOp{sqlitedriver.DBStatusCacheHit, sqlitedriver.DBStatusCacheMiss} {
		must(t, conn.Raw(func(c any) error {
			n, _, err := c.(sqlitedriver.DBStatus).Status(op, false)
			total += n
			return err
		}))
	}
	return total
}

// worst returns the most work that the reads take in any run.
func (m meter) worst(t *testing.T, reads ...read) (most int) {
	t.Helper()
	fetchAll(t, m, reads...) // which describes the table
	for range m.runs {
		before := m.work()
		answers, err := m.Fetch(t.Context(), reads)
		must(t, err)
		if most = max(most, m.work()-before); answers[0].Len == 0 {
			t.Fatal("the read finds no rows")
		}
	}
	return most
}

func ints(all ...int) []value {
	row := make([]value, len(all))
	for i, n := range all {
		row[i] = integer(n)
	}
	return row
}

func TestADeepPageReadsAboutAPage(t *testing.T) {
	tied := ints(5001, 30_000)
	cases := []struct {
		name, order string
		where       []connection.Condition
		after       []value
		// seeks is how many ranges of the index the page may need.
		seeks int
	}{
		{"key", "id", nil, ints(30_000), 1},
		{"first page", "a, id", nil, nil, 1},
		{"tie", "a, id", nil, tied, 2},
		{"just before the tie", "a, id", nil, ints(4995, 4995), 2},
		{"prefix of a bound", "a, id", nil, ints(5001), 1},
		{"value that does not fit", "a, id", nil, values(connection.FloatValue(5001.5), integer(0)), 1},
		{"mixed directions", "a DESC, b, id", nil, ints(5001, 1, 30_001), 3},
		{"enum", "e, id", nil, values(text("mid"), integer(30_000)), 2},
		{"first page, NULLs last", "n, id", nil, nil, 2},
		{"first page, NULLs first", "n NULLS FIRST, id", nil, nil, 2},
		{"among NULLs last", "n, id", nil, values(null, integer(30_000)), 2},
		{"among NULLs first", "n NULLS FIRST, id", nil, values(null, integer(30_000)), 2},
		{"into the NULLs", "n, id", nil, ints(59_995, 59_995), 3},
		{"away from the NULLs", "n NULLS FIRST, id", nil, ints(5, 5), 3},
		{"equality in front", "a, id", where("p", connection.Eq, integer(3)), tied, 2},
		{"equality on the leading key", "a, id", where("a", connection.Eq, integer(5001)), tied, 1},
		{"IN in front", "a, id", where("p", connection.In, ints(0, 2, 4)...), tied, 6},
		{"IN on the leading key", "a, id", where("a", connection.In, ints(7, 5001, 56_000)...), tied, 3},
		{"range and cursor", "a, id", where("a", connection.Gte, integer(2)), tied, 2},
		{"only NULLs", "n, id", where("n", connection.IsNull, connection.BoolValue(true)), values(null, integer(30_000)), 1},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadTies(t, db)
		m := newMeter(t, db)
		check := func(name string, seeks int, reads ...read) {
			t.Run(name, func(t *testing.T) {
				work := m.worst(t, reads...)
				if t.Logf("work: %d", work); work > seeks*m.perPage {
					t.Errorf("the work is %d, and %d seeks should take at most %d", work, seeks, seeks*m.perPage)
				}
			})
		}
		for _, c := range cases {
			q := &query{Table: "ties", Order: orderBy(c.order), Where: c.where}
			check(c.name, c.seeks, read{Query: q, After: bound{Values: c.after}, Limit: 21})
			check(c.name+", backward", c.seeks, read{Query: q.Reversed(), After: bound{Values: c.after, Inclusive: true}, Limit: 21})
		}
		q := &query{Table: "ties", Order: orderBy("a, id")}
		check("both bounds", 2, read{Query: q, After: bound{Values: tied}, Before: bound{Values: ints(5001, 30_005)}, Limit: 21})
		check("count", 1, read{Query: q, Limit: 21, CountOnly: true})

		nested := &query{Table: "ties", Order: orderBy("a, id"), Match: columns("p")}
		linked := &query{Table: "ties", Order: orderBy("id"), Match: columns("owner"), Through: &connection.Link{Table: "links", From: columns("item"), To: columns("id")}}
		lookUp := &query{Table: "ties", Match: columns("id"), Columns: columns("plain")}
		level := func(q *query, after []value, limit int, parents ...int) (reads []read) {
			for _, parent := range parents {
				reads = append(reads, read{Query: q, Equal: ints(parent), After: bound{Values: after}, Limit: limit})
			}
			return reads
		}
		check("nested", 3, level(nested, nil, 21, 0, 1, 2)...)
		check("nested, in the tie", 6, level(nested, tied, 21, 0, 1, 2)...)
		check("nested, backward", 6, level(nested.Reversed(), tied, 21, 0, 1, 2)...)
		check("through a link", 6, level(linked, ints(30_000), 21, 0, 1)...)
		check("look-ups", 2, level(lookUp, nil, 1, 7, 30_000, 59_000)...)

		if work := m.worst(t, read{Query: &query{Table: "ties", Order: orderBy("plain, id")}, Limit: 21}); work < 20*m.perPage {
			t.Errorf("the meter shows only %d for an order with no index", work)
		}
	})
}

func TestAPrefixSeeksInAnyCollation(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		collations := map[string][2]string{"postgres": {`"C"`, `"en-x-icu"`}, "mysql": {"utf8mb4_bin", "utf8mb4_general_ci"}, "sqlite": {"BINARY", "NOCASE"}}[db.Engine]
		db.Exec(t, fmt.Sprintf(`CREATE TABLE words (id integer PRIMARY KEY, a varchar(9) COLLATE %s NOT NULL, b varchar(9) COLLATE %s NOT NULL);
			INSERT INTO words SELECT i, concat('w', i), concat('W', i) FROM %s ORDER BY 1`, collations[0], collations[1], numbers(10_000)))
		if createIndexes(t, db, "words (a, id)", "words (b, id)"); db.Engine == "postgres" {
			db.Exec(t, "CREATE INDEX ON words (b text_pattern_ops); ANALYZE")
		}
		m := newMeter(t, db)
		for column, prefix := range map[string]string{"a": "w777", "b": "W777"} {
			r := read{Query: &query{Table: "words", Order: orderBy(column + ", id"), Where: where(column, connection.Prefix, text(prefix))}, Limit: 21}
			if work := m.worst(t, r); work > m.perPage {
				t.Errorf("a prefix of %s takes %d, and a seek at most %d", column, work, m.perPage)
			}
		}
	})
}

func TestAnIndexForTheFixedConditionsServes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadTies(t, db)
		cases := map[string]string{"p = 0 -- the first": "ties (p, plain, id)"}
		if db.Engine != "mysql" {
			cases["b = 0 AND e IS NOT NULL"] = "ties (plain, id) WHERE b = 0"
		}
		under := func(condition string) *query {
			return &query{Table: "ties", Order: orderBy("plain, id"), SQL: []connection.Clause{{Text: []string{condition}}}}
		}
		s := open(t, db)
		for condition, index := range cases {
			db.Exec(t, "CREATE INDEX fixed_"+condition[:1]+" ON "+index)
			if plan := explain(t, s, under(condition)); !served(plan, under(condition)) || plan.Index != "fixed_"+condition[:1] {
				t.Errorf("%s: %+v", condition, plan)
			}
		}
		if plan := explain(t, s, under("b = 1")); plan.Keys != 0 || plan.Create == "" {
			t.Errorf("under another condition: %+v", plan)
		}
		m := newMeter(t, db)
		for condition := range cases {
			for _, q := range []*query{under(condition), under(condition).Reversed()} {
				if work := m.worst(t, read{Query: q, After: bound{Values: ints(30_000, 30_000)}, Limit: 21}); work > 2*m.perPage {
					t.Errorf("%s: a deep page takes %d", condition, work)
				}
			}
		}
	})
}
