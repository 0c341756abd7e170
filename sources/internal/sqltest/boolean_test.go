package sqltest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var yes, no = connection.BoolValue(true), connection.BoolValue(false)

// flagQuery reads the columns a and b as Booleans.
func flagQuery(table, order string, conditions ...connection.Condition) *query {
	q := &query{Table: table, Order: orderBy(order), Where: slices.Clone(conditions)}
	asBoolean := func(c *connection.Column) {
		if c.Name == "a" || c.Name == "b" {
			c.Kind = connection.Bool
		}
	}
	for i := range q.Order {
		asBoolean(&q.Order[i].Column)
	}
	for i := range q.Where {
		asBoolean(&q.Where[i].Column)
	}
	return q
}

func flagType(db *testdb.DB) string {
	return map[string]string{"mysql": "tinyint(1)", "postgres": "smallint", "sqlite": "BOOLEAN"}[db.Engine]
}

// flagRow holds a row as it is served: 0 for false, 1 for true, and 2 for NULL, which sorts last.
type flagRow map[string]int

func TestEveryNumberButZeroFiltersAndSortsAsTrue(t *testing.T) {
	stored := map[string]int{"2": 1, "0": 0, "1": 1, "-1": 1, "NULL": 2}
	var rows []flagRow
	var inserts []string
	for _, a := range []string{"2", "0", "1", "NULL", "-1", "1"} {
		for _, b := range []string{"1", "-1", "0", "2"} {
			id := (len(rows)*7)%24 + 1
			rows = append(rows, flagRow{"id": id, "a": stored[a], "b": stored[b], "p": id % 2})
			inserts = append(inserts, fmt.Sprintf("(%d, %s, %s, %d)", id, a, b, id%2))
		}
	}
	filters := []struct {
		where []connection.Condition
		keeps func(flagRow) bool
	}{
		{nil, func(flagRow) bool { return true }},
		{where("a", connection.Eq, yes), func(r flagRow) bool { return r["a"] == 1 }},
		{where("a", connection.Eq, no), func(r flagRow) bool { return r["a"] == 0 }},
		{where("a", connection.Ne, yes), func(r flagRow) bool { return r["a"] == 0 }},
		{where("a", connection.Gt, no), func(r flagRow) bool { return r["a"] == 1 }},
		{where("a", connection.In, yes, no), func(r flagRow) bool { return r["a"] != 2 }},
		{slices.Concat(where("b", connection.Eq, yes), claimed("a", yes)), func(r flagRow) bool { return r["a"] == 1 && r["b"] == 1 }},
	}
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		s := open(t, db)
		for i, index := range []string{"", "a, id", "a, b, id", "p, a, id"} {
			table := fmt.Sprint("flags", i)
			db.Exec(t, fmt.Sprintf("CREATE TABLE %s (id integer PRIMARY KEY, a %s, b %[2]s NOT NULL, p integer NOT NULL); INSERT INTO %[1]s VALUES %[3]s",
				table, flagType(db), strings.Join(inserts, ", ")))
			if index != "" {
				db.Exec(t, fmt.Sprintf("CREATE INDEX by_%s ON %[1]s (%s)", table, index))
			}
			for _, f := range filters {
				for _, order := range []string{"id", "a, id", "b, id"} {
					lead, _, _ := strings.Cut(order, ",")
					sorted := slices.SortedFunc(slices.Values(rows), func(x, y flagRow) int { return cmp.Or(x[lead]-y[lead], x["id"]-y["id"]) })
					var want []int64
					for _, r := range sorted {
						if f.keeps(r) && r["p"] == 1 {
							want = append(want, int64(r["id"]))
						}
					}
					q := flagQuery(table, order, f.where...)
					q.Match = columns("p")
					what := fmt.Sprintf("index (%s), order %s, where %v", index, order, f.where)
					same(t, what, walkOfParent(t, s, q), want)
					slices.Reverse(want)
					same(t, what+", backward", walkOfParent(t, s, q.Reversed()), want)
				}
			}
		}
	})
}

// walkOfParent returns the last keys of parent 1. Its first page is read in a level with another parent's.
func walkOfParent(t *testing.T, s connection.Source, q *query) (ids []int64) {
	t.Helper()
	const size = 5
	page := fetchAll(t, s, read{Query: q, Equal: ints(1), Limit: size}, read{Query: q, Equal: ints(0), Limit: size})[0]
	for len(ids) < 99 {
		for _, row := range page {
			ids = append(ids, row[len(row)-1].Int())
		}
		if len(page) < size {
			break
		}
		page = fetch(t, s, read{Query: q, Equal: ints(1), After: bound{Values: page[size-1]}, Limit: size})
	}
	return ids
}

func TestAnOddBooleanDeepInAnIndexFailsTheWalk(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE flags (id integer PRIMARY KEY, p integer NOT NULL, a "+flagType(db)+" NOT NULL); INSERT INTO flags VALUES (1, 1, 2), (2, 1, 1)")
		createIndexes(t, db, "flags (p, a, id)")
		_, err := open(t, db).Fetch(t.Context(), []read{{Query: flagQuery("flags", "p, a, id"), Limit: 9}})
		if err == nil || !strings.Contains(err.Error(), "is not 0 or 1") {
			t.Errorf("got %v", err)
		}
	})
}

func TestBooleansOfZeroAndOneSeek(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, fmt.Sprintf(`CREATE TABLE flags (id integer PRIMARY KEY, a %s NOT NULL, b %[1]s NOT NULL, p integer NOT NULL);
			INSERT INTO flags SELECT i, CASE WHEN i > 10000 THEN 1 ELSE 0 END, i %% 2, i %% 3 FROM %s ORDER BY 1`, flagType(db), numbers(30_000)))
		createIndexes(t, db, "flags (a, id)", "flags (a, b, id)", "flags (p, a, id)")
		db.Exec(t, map[string]string{"postgres": "ANALYZE", "sqlite": "ANALYZE", "mysql": "ANALYZE TABLE flags"}[db.Engine])
		m := newMeter(t, db)
		isTrue := func(column string) connection.Condition { return where(column, connection.Eq, yes)[0] }
		for name, r := range map[string]read{
			"a filter":        {Query: flagQuery("flags", "id", isTrue("a")), After: bound{Values: ints(20_000)}},
			"two filters":     {Query: flagQuery("flags", "id", isTrue("a"), isTrue("b")), After: bound{Values: ints(20_000)}},
			"no index for it": {Query: flagQuery("flags", "id", isTrue("b")), After: bound{Values: ints(20_000)}},
			"a first page":    {Query: flagQuery("flags", "a DESC, id DESC")},
			"among the false": {Query: flagQuery("flags", "a, id"), After: bound{Values: values(no, integer(5000))}},
			"among the true":  {Query: flagQuery("flags", "a, id"), After: bound{Values: values(yes, integer(20_000))}},
			"a second key":    {Query: flagQuery("flags", "p, a, id"), After: bound{Values: values(integer(1), yes, integer(20_000))}},
		} {
			r.Limit = 21
			if work := m.worst(t, r); work > 3*m.perPage {
				t.Errorf("%s takes %d, and three seeks at most %d", name, work, 3*m.perPage)
			}
		}
	})
}
