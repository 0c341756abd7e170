// Package golden keeps the statements that an SQL source writes in a file, so that a change to them is
// reviewed as a diff. Rewrite the files with: go test ./sources/postgres ./sources/mysql ./sources/sqlite -update
package golden

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
	"github.com/riffle-graphql/riffle/sources/memory"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type (
	value = connection.Value
	query = connection.Query
	read  = connection.Read
)

var (
	id, owner, status = connection.Column{Name: "id"}, connection.Column{Name: "owner"}, connection.Column{Name: "status"}
	made, sent        = connection.Column{Name: "made"}, connection.Column{Name: "sent"}

	down      = connection.Direction{Descending: true, NullsFirst: true}
	noon      = connection.TimeValue(time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC))
	one, two  = connection.IntValue(1), connection.IntValue(2)
	open, due = connection.TextValue("open"), connection.TextValue("due")
)

// recorder writes down the statements that it runs.
type recorder struct {
	sqlsource.Engine
	log strings.Builder
	// checks holds the statements of the tables' versions, which end every Fetch and are left out.
	checks []string
}

func (r *recorder) Versions(ctx context.Context, t *sqlsource.Table) (sqlsource.Versions, error) {
	versions, err := r.Engine.Versions(ctx, t)
	if err == nil {
		r.checks = append(r.checks, versions.Columns.SQL)
	}
	return versions, err
}

var breaks = strings.NewReplacer(" FROM ", "\n  FROM ", " UNION ALL ", "\n  UNION ALL ", " WHERE ", "\n  WHERE ", " ORDER BY ", "\n  ORDER BY ")

func (r *recorder) Run(ctx context.Context, statements []sqlsource.Statement) error {
	for _, st := range statements {
		if slices.Contains(r.checks, st.SQL) {
			continue
		}
		fmt.Fprintf(&r.log, "%s;\n", breaks.Replace(st.SQL))
		if len(st.Args) > 0 {
			fmt.Fprintf(&r.log, "-- with %s\n", connection.ListValue(st.Args...))
		}
	}
	return r.Engine.Run(ctx, statements)
}

// Check runs a set of reads on an empty database, and compares their statements with testdata/statements.sql.
func Check(t *testing.T, db *testdb.DB, d *sqlsource.Dialect, e sqlsource.Engine) {
	t.Helper()
	load(t, db)
	r := &recorder{Engine: e}
	source := sqlsource.New(d, r)
	var got strings.Builder
	for _, c := range cases() {
		for range 2 { // the first may also learn about columns
			r.log.Reset()
			if _, err := source.Fetch(t.Context(), c.reads); err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
		}
		fmt.Fprintf(&got, "-- %s\n%s\n", c.name, &r.log)
	}
	const file = "testdata/statements.sql"
	if *update {
		if err := os.WriteFile(file, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("%s differs; if that is meant, run the test with -update (-want +got):\n%s", file, diff)
	}
}

func load(t *testing.T, db *testdb.DB) {
	t.Helper()
	testrows.Load(t, db, memory.Table{
		Name: "orders", PrimaryKey: []string{"id"}, Rows: [][]value{{one, one, open, noon, noon}},
		Columns: []connection.ColumnInfo{
			{Name: "id", Kind: connection.Int}, {Name: "owner", Kind: connection.Int}, {Name: "status", Kind: connection.Text},
			{Name: "made", Kind: connection.Time}, {Name: "sent", Kind: connection.Time, Nullable: true},
		},
	})
	db.Exec(t, `CREATE INDEX by_made ON orders (made, id); CREATE INDEX by_sent ON orders (sent, id);
		CREATE INDEX by_owner ON orders (owner, made, id); CREATE INDEX by_status ON orders (status, made DESC, id DESC);
		CREATE TABLE stars (owner bigint, item bigint, PRIMARY KEY (owner, item))`)
}

type example struct {
	name  string
	reads []read
}

func cases() []example {
	newest := query{Table: "orders", Order: []connection.Key{{Column: made, Direction: down}, {Column: id, Direction: down}}, Columns: []connection.Column{status}}
	with := func(change func(*query)) *query { q := newest; change(&q); return &q }
	filtered := func(c connection.Column, op connection.Op, values ...value) *query {
		return with(func(q *query) { q.Where = []connection.Condition{{Column: c, Op: op, Values: values}} })
	}
	page := func(q *query, after ...value) []read {
		return []read{{Query: q, After: connection.Bound{Values: after}, Limit: 21}}
	}
	level := func(q *query, limit int) []read {
		return []read{{Query: q, Equal: []value{one}, Limit: limit}, {Query: q, Equal: []value{two}, Limit: limit}}
	}
	bySent := with(func(q *query) { q.Order = []connection.Key{{Column: sent}, {Column: id}} })
	return []example{
		{"The first page", page(&newest)},
		{"A later page", page(&newest, noon, two)},
		{"After a time that is finer than the column", page(&newest, connection.TimeValue(noon.Time().Add(1)), two)},
		{"Between two rows", []read{{Query: &newest, After: connection.Bound{Values: []value{noon, two}}, Before: connection.Bound{Values: []value{noon, one}}, Limit: 21}}},
		{"Mixed directions", page(with(func(q *query) { q.Order = append([]connection.Key{{Column: status}}, q.Order...) }), open, noon, two)},
		{"A nullable key, after a value", page(bySent, noon, two)},
		{"A nullable key, after a NULL", page(bySent, value{}, two)},
		{"IN in front of an index", page(filtered(status, connection.In, open, due))},
		{"A range that the cursor has passed", page(filtered(made, connection.Lte, noon), noon, two)},
		{"A prefix", page(filtered(status, connection.Prefix, connection.TextValue("10%")))},
		{"A clause", page(with(func(q *query) {
			q.SQL = []connection.Clause{{Text: []string{"owner = ", " OR owner = 0"}, Values: []value{one}}}
		}))},
		{"A count", []read{{Query: &newest, Limit: 1001, CountOnly: true}}},
		{"A level of nested pages", level(with(func(q *query) { q.Match = []connection.Column{owner} }), 6)},
		{"A level of look-ups", level(with(func(q *query) { q.Order, q.Match = nil, []connection.Column{id} }), 1)},
		{"Through a link", level(with(func(q *query) {
			q.Order, q.Match = q.Order[1:], []connection.Column{owner}
			q.Through = &connection.Link{Table: "stars", From: []connection.Column{{Name: "item"}}, To: []connection.Column{id}}
		}), 6)},
	}
}
