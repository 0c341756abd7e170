package compose

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// record is a row in plain Go. A nil pointer is NULL.
type record struct {
	id    int
	score *int
	name  *string
}

var (
	numberOps = []connection.Op{connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte, connection.IsNull}
	textOps   = append(slices.Clone(numberOps), connection.Prefix, connection.Substring)
	words     = []string{"", "a", "A", "ab", "bA", "b", "c%"}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// passes is the reference for one test. It shares no code with the engine.
func passes[T cmp.Ordered](stored *T, op connection.Op, given []T) bool {
	if stored == nil {
		return false
	}
	switch op {
	case connection.Ne:
		return *stored != given[0]
	case connection.Gt:
		return *stored > given[0]
	case connection.Gte:
		return *stored >= given[0]
	case connection.Lt:
		return *stored < given[0]
	case connection.Lte:
		return *stored <= given[0]
	default:
		return slices.Contains(given, *stored)
	}
}

// randomTest returns a condition, and the same in plain Go.
func randomTest(random *rand.Rand) (connection.Predicate, func(record) bool) {
	wantNull := random.IntN(2) == 0
	if random.IntN(2) == 0 {
		op, word := pick(random, textOps), pick(random, words)
		test := predicate.Test(name, op, connection.TextValue(word))
		switch op {
		case connection.IsNull:
			return predicate.IsNull(name, wantNull), func(r record) bool { return (r.name == nil) == wantNull }
		case connection.Prefix:
			return test, func(r record) bool { return r.name != nil && strings.HasPrefix(*r.name, word) }
		case connection.Substring:
			return test, func(r record) bool {
				return r.name != nil && strings.Contains(strings.ToUpper(*r.name), strings.ToUpper(word))
			}
		default:
			return test, func(r record) bool { return passes(r.name, op, []string{word}) }
		}
	}
	op := pick(random, numberOps)
	if op == connection.IsNull {
		return predicate.IsNull(score, wantNull), func(r record) bool { return (r.score == nil) == wantNull }
	}
	count := 1
	if op == connection.In {
		count = pick(random, []int{1, 3, shortList, shortList + 1})
	}
	test, given := predicate.Test(score, op), make([]int, count)
	for i := range given {
		given[i] = random.IntN(20)
		test.Values = append(test.Values, integer(given[i]))
	}
	return test, func(r record) bool { return passes(r.score, op, given) }
}

func randomTree(random *rand.Rand, depth int) (connection.Predicate, func(record) bool) {
	shape := random.IntN(7)
	if depth == 0 || shape == 0 {
		return randomTest(random)
	}
	if shape <= 2 {
		operand, holds := randomTree(random, depth-1)
		return not(operand), func(r record) bool { return !holds(r) }
	}
	operands := make([]connection.Predicate, pick(random, []int{0, 2, 2, 2, 3, 3, 4, 5}))
	tests := make([]func(record) bool, len(operands))
	for i := range operands {
		operands[i], tests[i] = randomTree(random, depth-1)
	}
	passed := func(r record) (n int) {
		for _, holds := range tests {
			if holds(r) {
				n++
			}
		}
		return n
	}
	if shape <= 4 {
		return connection.And(operands), func(r record) bool { return passed(r) == len(tests) }
	}
	return connection.Or(operands), func(r record) bool { return passed(r) > 0 }
}

func randomTable(random *rand.Rand, n int) ([]record, memory.Table) {
	table := memory.Table{Name: "t", PrimaryKey: []string{"id"}}
	for _, c := range []connection.Column{id, score, name} {
		table.Columns = append(table.Columns, connection.ColumnInfo{Name: c.Name, Kind: c.Kind, Nullable: c != id})
	}
	records := make([]record, n)
	for i := range records {
		records[i].id = i
		row := []connection.Value{integer(i), {}, {}}
		if random.IntN(4) > 0 {
			records[i].score = new(random.IntN(20))
			row[1] = integer(*records[i].score)
		}
		if random.IntN(4) > 0 {
			records[i].name = new(pick(random, words))
			row[2] = connection.TextValue(*records[i].name)
		}
		table.Rows = append(table.Rows, row)
	}
	return records, table
}

func TestRandomFiltersGiveTheRowsThatPlainGoDoes(t *testing.T) {
	random := testkit.Rand(t, 1)
	for round := range 300 {
		size := 40
		if round%50 == 0 {
			size = 600 // more than a branch gives in one step
		}
		records, table := randomTable(random, size)
		filter, holds := randomTree(random, 3)

		// The order is by score, highest first and NULL last, and then by ID.
		rank := func(r record) int { return r.id - size**cmp.Or(r.score, new(-1)) }
		keys := func(r record) []connection.Value { return []connection.Value{table.Rows[r.id][1], integer(r.id)} }
		slices.SortFunc(records, func(a, b record) int { return rank(a) - rank(b) })
		from, to := random.IntN(size/4), size-1-random.IntN(size/4)
		order := []connection.Key{{Column: score, Direction: connection.Direction{Descending: true}}, {Column: id}}
		read := connection.Read{
			Query:  &connection.Query{Table: "t", Order: order, Filter: filter},
			After:  connection.Bound{Values: keys(records[from])},
			Before: connection.Bound{Values: keys(records[to]), Inclusive: true},
			Limit:  1 + random.IntN(pick(random, []int{size / 8, size})),
		}
		var want []connection.Value
		for _, r := range records[from+1 : to+1] {
			if holds(r) && len(want) < 2*read.Limit {
				want = append(want, keys(r)...)
			}
		}
		count := read
		count.CountOnly = true
		sought := pick(random, records)
		lookUp := connection.Read{
			Query: &connection.Query{Table: "t", Match: []connection.Column{id}, Columns: []connection.Column{id}, Filter: filter},
			Equal: []connection.Value{integer(sought.id)}, Limit: 1,
		}

		got, err := Wrap(plainSource(t, table)).Fetch(t.Context(), []connection.Read{read, count, lookUp})
		switch {
		case err != nil:
			t.Fatalf("%v: %v", filter, err)
		case !slices.Equal(got[0].Cells, want) || got[0].Len != len(want)/2:
			t.Fatalf("%v:\n got %v\nwant %v", filter, got[0].Cells, want)
		case got[1].Len != len(want)/2:
			t.Fatalf("%v: counted %d, want %d", filter, got[1].Len, len(want)/2)
		case (got[2].Len == 1) != holds(sought) || len(got[2].Cells) != got[2].Len:
			t.Fatalf("%v: the look-up of row %d gave %v", filter, sought.id, got[2])
		}
	}
}
