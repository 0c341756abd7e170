package sqltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func explain(t *testing.T, s source, q *query) connection.Plan {
	t.Helper()
	plan, err := s.Explain(t.Context(), q)
	must(t, err)
	return plan
}

func served(plan connection.Plan, q *query) bool {
	return plan.Front && plan.Keys == len(q.Order) && plan.Create == "" && plan.Index != ""
}

const itemsSQL = `CREATE TABLE %s (id integer PRIMARY KEY, a integer NOT NULL, b integer NOT NULL, n integer, p integer, name varchar(50), doc json)`

func TestTheIndexThatExplainAsksForServesTheQuery(t *testing.T) {
	by := func(c connection.Column) []connection.Key {
		return append([]connection.Key{{Column: c}}, orderBy("id")...)
	}
	cases := map[string]query{
		"plain":        {Order: orderBy("a, id")},
		"descending":   {Order: orderBy("a DESC, id DESC")},
		"mixed":        {Order: orderBy("a DESC, b, id")},
		"nulls_first":  {Order: orderBy("n NULLS FIRST, id")},
		"nulls_last":   {Order: orderBy("n, id")},
		"later_nulls":  {Order: orderBy("a, n NULLS FIRST, id")},
		"nested":       {Order: orderBy("a DESC, id DESC"), Match: columns("p")},
		"nested_mixed": {Order: orderBy("a DESC, id"), Match: columns("p")},
		"filtered":     {Order: orderBy("a, id"), Match: columns("p"), Where: where("b", connection.In, ints(1, 2)...)},
		"look_up":      {Match: columns("name"), Columns: columns("id")},
		"expression":   {Order: by(connection.Column{SQL: "lower(name)"})},
		"path":         {Order: by(connection.Column{Name: "doc", Path: "parts.0.size", Kind: connection.Int})},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		s := open(t, db)
		for name, q := range cases {
			t.Run(name, func(t *testing.T) {
				q.Table = "t_" + name
				db.Exec(t, fmt.Sprintf(itemsSQL, q.Table))
				plan := explain(t, s, &q)
				if (name == "expression" || name == "path") && db.Engine == "mysql" && isMariaDB(t, db) {
					same(t, "advice", plan.Create == "" && strings.Contains(plan.Note, "generated column"), true)
					return
				}
				if served(plan, &q) || plan.Create == "" {
					t.Fatalf("with no index: %+v", plan)
				}
				db.Exec(t, plan.Create)
				for _, q := range []*query{&q, q.Reversed()} {
					if after := explain(t, s, q); !served(after, q) {
						t.Errorf("after %s: %+v", plan.Create, after)
					}
				}
				fetch(t, s, read{Query: &q, Equal: ints(1)[:len(q.Match)], After: bound{Values: ints(1, 1, 1)[:len(q.Order)]}, Limit: 1})
			})
		}
	})
}

func TestExplainSaysHowFarAnIndexGoes(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, fmt.Sprintf(itemsSQL, "items")+"; CREATE VIEW shown AS SELECT id, a, b, n, p, name FROM items")
		createIndexes(t, db, "items (a, b, id)", "items (p, n, id)")
		switch db.Engine { // none of these serves the order of name
		case "postgres":
			db.Exec(t, `CREATE INDEX ON items (name, id) WHERE a > 0; CREATE INDEX ON items USING hash (name);
				CREATE INDEX ON items (name text_pattern_ops, id); CREATE INDEX ON items (name COLLATE "en-x-icu", id)`)
		case "mysql":
			db.Exec(t, "CREATE INDEX cut ON items (name(5), id); CREATE FULLTEXT INDEX words ON items (name)")
		default:
			db.Exec(t, "CREATE INDEX part ON items (name, id) WHERE a > 0; CREATE INDEX folded ON items (name COLLATE NOCASE, id)")
		}
		s := open(t, db)
		for _, c := range []struct {
			q     query
			index string
			front bool
			keys  int
		}{
			{query{Table: "items", Order: orderBy("a, b, id")}, "i0", true, 3},
			{query{Table: "items", Order: orderBy("a, name, id")}, "i0", true, 1},
			{query{Table: "items", Order: orderBy("a, b DESC, id")}, "i0", true, 1},
			{query{Table: "items", Order: orderBy("b, id"), Match: columns("a")}, "i0", true, 2},
			{query{Table: "items", Order: orderBy("a, b, id"), Where: where("name", connection.Eq, text(""))}, "i0", false, 3},
			{query{Table: "items", Order: orderBy("n NULLS FIRST, id"), Match: columns("p")}, "i1", true, 2},
			{query{Table: "items", Order: orderBy("name, id")}, "", true, 0},
			{query{Table: "shown", Order: orderBy("n, id"), Match: columns("p")}, "i1", true, 2},
			{query{Table: "shown", Order: orderBy("b, id"), Match: columns("a")}, "i0", true, 2},
			{query{Table: "shown", Order: orderBy("name, id")}, "", true, 0},
		} {
			plan := explain(t, s, &c.q)
			if plan.Index != c.index || plan.Front != c.front || plan.Keys != c.keys || served(plan, &c.q) == (plan.Create+plan.Note != "") {
				t.Errorf("%s by %v: %+v, want %q, %t, %d", c.q.Table, c.q.Order, plan, c.index, c.front, c.keys)
			}
		}
		if plan := explain(t, s, &query{Table: "items", Order: orderBy("a, n, id")}); db.Engine != "postgres" && !strings.Contains(plan.Note, "NULLS FIRST") {
			t.Errorf("no advice on a later key's NULLs: %+v", plan)
		}
	})
}

func TestExplainRefusesWrongSQL(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, fmt.Sprintf(itemsSQL, "items"))
		s := open(t, db)
		for want, q := range map[string]query{
			"absent": {SQL: []connection.Clause{{Text: []string{"absent = ", ""}, Values: values(null)}}},
			"syntax": {SQL: []connection.Clause{{Text: []string{"a = = 1"}}}},
			"titel":  {Columns: []connection.Column{{SQL: "lower(titel)"}}},
			"max(a)": {Columns: []connection.Column{{SQL: "max(a)"}}},
			"JSON":   {Columns: []connection.Column{{Name: "a", Path: "x"}}},
		} {
			q.Table, q.Order = "items", orderBy("id")
			if _, err := s.Explain(t.Context(), &q); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		}
	})
}

func TestPostgresPartitionsNeedAnIndexEach(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	db.Exec(t, `CREATE TABLE events (id integer PRIMARY KEY, a integer NOT NULL) PARTITION BY HASH (id);
		CREATE TABLE even PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE odd PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		CREATE INDEX ON even (a, id);
		INSERT INTO events SELECT i, -i FROM generate_series(1, 9) i`)
	s, q := open(t, db), &query{Table: "events", Order: orderBy("a, id")}
	same(t, "with one", explain(t, s, q), connection.Plan{Front: true, Create: `CREATE INDEX "events_a_id_idx" ON events ("a", "id");`})
	db.Exec(t, "CREATE INDEX ON odd (a, id)")
	same(t, "with both", served(explain(t, s, q), q), true)
	same(t, "rows", lastColumn(fetch(t, s, read{Query: q, After: bound{Values: ints(-7, 7)}, Limit: 3})), "6 5 4")
}
