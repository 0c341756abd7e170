package sqltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func analyze(t *testing.T, db *testdb.DB, tables string) {
	if db.Engine == "mysql" {
		db.Exec(t, "ANALYZE TABLE "+tables)
	} else {
		db.Exec(t, "ANALYZE")
	}
}

// cost is [meter.worst] for reads that may find nothing. It also returns the rows of the first.
func (m meter) cost(t *testing.T, reads ...read) (work int, rows [][]value) {
	t.Helper()
	fetchAll(t, m, reads...)
	for range m.runs {
		before := m.work()
		rows = fetchAll(t, m, reads...)[0]
		work = max(work, m.work()-before)
	}
	return work, rows
}

// Of 20,000 messages, room 1 has the oldest half, room 2 a quarter, and rooms 3 to 52 a hundred each.
// Account 1 is in rooms 1 to 30, and wrote the first 200 messages.
func loadChat(t *testing.T, db *testdb.DB) {
	db.Exec(t, fmt.Sprintf(`CREATE TABLE rooms (id integer PRIMARY KEY); INSERT INTO rooms SELECT i FROM %s;
		CREATE TABLE members (account_id integer NOT NULL, room_id integer NOT NULL, PRIMARY KEY (account_id, room_id));
		INSERT INTO members SELECT 1, id FROM rooms WHERE id <= 30;
		INSERT INTO members SELECT 10 + i, 1 + i %% 52 FROM %s;
		CREATE TABLE messages (id integer PRIMARY KEY, room_id integer NOT NULL, account_id integer NOT NULL, body varchar(60) NOT NULL);
		INSERT INTO messages SELECT i, CASE WHEN i <= 10000 THEN 1 WHEN i %% 2 = 0 THEN 2 ELSE 3 + (i %% 100 - 1) / 2 END,
			CASE WHEN i <= 200 THEN 1 ELSE 2 + i %% 90 END, 'A message that is long enough to fill some pages.' FROM %s ORDER BY 1`,
		numbers(52), numbers(3000), numbers(20_000)))
	createIndexes(t, db, "members (room_id, account_id)", "messages (room_id, id)", "messages (account_id, id)")
	analyze(t, db, "rooms, members, messages")
}

func TestARuleDoesNotUndoTheSeek(t *testing.T) {
	rules := map[string]func(account int) connection.Predicate{
		"a path": func(account int) connection.Predicate {
			is := connection.Condition{Column: column("account_id"), Op: connection.Eq, Values: ints(account), Claim: true}
			return exists("rooms", "room_id", "id", exists("members", "id", "room_id", is))
		},
	}
	for _, sql := range []string{
		"room_id IN (SELECT room_id FROM members WHERE account_id = :x)",
		"EXISTS (SELECT 1 FROM members m WHERE m.room_id = messages.room_id AND m.account_id = :x)",
		"body <> '' AND (room_id IN (SELECT room_id FROM members WHERE account_id = :x) OR :x = 0)",
	} {
		rules[sql] = func(account int) connection.Predicate { return rule(t, sql, fmt.Sprint(account)) }
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadChat(t, db)
		m := newMeter(t, db)
		for name, allows := range rules {
			for _, c := range []struct{ account, room, rows int }{{1, 1, 21}, {1, 2, 21}, {1, 30, 21}, {1, 31, 0}, {3, 1, 0}} {
				nested := &query{Table: "messages", Order: orderBy("id DESC"), Columns: columns("body"), Match: columns("room_id"), Filter: allows(c.account)}
				filtered := *nested
				filtered.Match, filtered.Where = nil, where("room_id", connection.Eq, integer(c.room))
				// A member's rows may each cost a look-up in members, and a stranger's page only the gate.
				most := 2 * m.perPage
				if c.rows > 0 {
					most *= 4
				}
				for way, reads := range map[string][]read{
					"filtered": {{Query: &filtered, Limit: 21}},
					"deep":     {{Query: &filtered, After: bound{Values: ints(15_000)}, Limit: 21}},
					"nested":   {{Query: nested, Equal: ints(c.room), Limit: 21}, {Query: nested, Equal: ints(40), Limit: 21}},
				} {
					work, rows := m.cost(t, reads...)
					if len(rows) != c.rows || work > most*len(reads) {
						t.Errorf("%s, %+v, under %s: %d rows for work of %d, which should be at most %d", way, c, name, len(rows), work, most*len(reads))
					}
				}
			}
		}

		own := &query{Table: "messages", Order: orderBy("id DESC"), SQL: []connection.Clause{rule(t, "body <> '' AND account_id = :x", "1")}}
		if work, rows := m.cost(t, read{Query: own, Limit: 21}); len(rows) != 21 || work > 3*m.perPage {
			t.Errorf("one's own messages: %d rows for work of %d", len(rows), work)
		}
	})
}

// A gate tests one row for all, so it must be used only where all rows of the page agree.
func TestARuleThatReadsMoreThanTheRoomIsTestedOnEachRow(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, `CREATE TABLE members (member integer, room integer); INSERT INTO members VALUES (7, 1);
			CREATE TABLE messages (id integer PRIMARY KEY, room integer NOT NULL, author integer NOT NULL);
			INSERT INTO messages VALUES (1, 1, 5), (2, 1, 7), (3, 1, 5), (4, 2, 7)`)
		createIndexes(t, db, "messages (room, id)")
		rules := []string{
			"room IN (SELECT room FROM members WHERE member = author AND member = :x)",
			"room IN (SELECT m.room FROM members m WHERE m.member = messages.author AND m.member = :x)",
			"(room, author) IN (SELECT room, member FROM members WHERE member = :x)",
			"room IN (SELECT room FROM (SELECT room, member FROM members) m WHERE member = author AND member = CAST(:x AS DECIMAL(9)))",
		}
		switch db.Engine {
		case "postgres":
			rules = append(rules, "room IN (SELECT room FROM members WHERE member = :x AND member::text = to_jsonb(messages) ->> 'author')")
		case "sqlite":
			rules = append(rules, "room IN (SELECT room FROM members WHERE member = :x AND messages.rowid = 2)")
		}
		s := open(t, db)
		for _, sql := range rules {
			q := &query{Table: "messages", Order: orderBy("id"), Where: where("room", connection.In, ints(1, 2)...), SQL: []connection.Clause{rule(t, sql, "7")}}
			same(t, sql, stepwise(t, s, q), "2")
		}
	})
}

func TestExplainJudgesTheColumnThatSQLFixes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, fmt.Sprintf(itemsSQL, "items"))
		s := open(t, db)
		q := &query{Table: "items", Order: orderBy("id"), SQL: []connection.Clause{rule(t, "a = :x", "null")}}
		_, create, found := strings.Cut(explain(t, s, q).Warning, "remedy: ")
		if !found {
			t.Fatalf("no warning without an index: %+v", explain(t, s, q))
		}
		db.Exec(t, create)
		if plan := explain(t, s, q); !served(plan, q) || plan.Warning != "" || !strings.Contains(create, plan.Index) {
			t.Errorf("after %s: %+v", create, plan)
		}
	})
}

func TestAnOrOfIndexedTestsIsAMergeOfSeeks(t *testing.T) {
	is := func(name string, op connection.Op, n ...int) connection.Predicate {
		return condition(column(name), op, ints(n...)...)
	}
	cases := []struct {
		sql   string
		or    connection.Or
		seeks int
	}{
		{"room_id = 7 OR account_id = 1", connection.Or{is("room_id", connection.Eq, 7), is("account_id", connection.Eq, 1)}, 2},
		// All rows of the second operand pass the first.
		{"room_id = 1 OR account_id = 1", connection.Or{is("room_id", connection.Eq, 1), is("account_id", connection.Eq, 1)}, 2},
		{"room_id IN (7, 8) OR id < 90 OR id = 19000", connection.Or{is("room_id", connection.In, 7, 8), is("id", connection.Lt, 90), is("id", connection.Eq, 19_000)}, 4},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		loadChat(t, db)
		s := open(t, db)
		m := newMeter(t, db)
		for _, c := range cases {
			q := &query{Table: "messages", Order: orderBy("id DESC"), Filter: c.or}
			for _, after := range []int{30_000, 15_000, 10_300, 150} {
				plain := *q
				plain.Filter, plain.SQL = nil, []connection.Clause{{Text: []string{c.sql}}}
				r := read{Query: q, After: bound{Values: ints(after)}, Limit: 21}
				work, rows := m.cost(t, r)
				if work > c.seeks*m.perPage {
					t.Errorf("%s after %d: work of %d for %d seeks", c.sql, after, work, c.seeks)
				}
				r.Query = &plain
				same(t, c.sql, rows, fetch(t, s, r))
			}
		}
		q := &query{Table: "messages", Order: orderBy("id DESC"), Filter: cases[1].or}
		same(t, "indexes", explain(t, s, q).Index, "i1, i2")
		counts, err := s.Fetch(t.Context(), []read{{Query: q, After: bound{Values: ints(301)}, Limit: 1000, CountOnly: true}})
		must(t, err)
		same(t, "count", counts[0].Len, 300)
	})
}
