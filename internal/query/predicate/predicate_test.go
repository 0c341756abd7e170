package predicate_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// bits is a row of three columns a, b and c, each NULL or a number.
type bits map[string]connection.Value

func (r bits) Value(c connection.Column) (connection.Value, error) { return r[c.Name], nil }
func (r bits) Table(string) ([]predicate.Row, error)               { return nil, nil }

func equals(column string, n int64) connection.Condition {
	return predicate.Test(connection.Column{Name: column}, connection.Eq, connection.IntValue(n))
}

// randomTree returns a tree, and the same test as a Go function.
func randomTree(random *rand.Rand, depth int) (connection.Predicate, func(bits) bool) {
	choice := random.IntN(4)
	if depth == 0 || choice == 0 {
		column, n := string(rune('a'+random.IntN(3))), random.Int64N(2)
		return equals(column, n), func(r bits) bool { return r[column] == connection.IntValue(n) }
	}
	if choice == 1 {
		operand, test := randomTree(random, depth-1)
		return connection.Not{Operand: operand}, func(r bits) bool { return !test(r) }
	}
	var operands []connection.Predicate
	var tests []func(bits) bool
	for range random.IntN(4) {
		operand, test := randomTree(random, depth-1)
		operands, tests = append(operands, operand), append(tests, test)
	}
	some := func(r bits, outcome bool) bool {
		return slices.ContainsFunc(tests, func(test func(bits) bool) bool { return test(r) == outcome })
	}
	if choice == 2 {
		return connection.And(operands), func(r bits) bool { return !some(r, false) }
	}
	return connection.Or(operands), func(r bits) bool { return some(r, true) }
}

func TestATreeKeepsItsMeaningOnItsWayToASource(t *testing.T) {
	random := testkit.Rand(t, 1)
	values := []connection.Value{{}, connection.IntValue(0), connection.IntValue(1)}
	for range 2000 {
		tree, want := randomTree(random, 4)
		simple, _ := predicate.Rewrite(tree, func(leaf connection.Predicate) (connection.Predicate, error) { return leaf, nil })
		var narrowing connection.Narrowing
		predicate.Narrow(&narrowing, simple)
		row := bits{"a": values[random.IntN(3)], "b": values[random.IntN(3)], "c": values[random.IntN(3)]}
		for _, p := range []connection.Predicate{tree, simple, predicate.OfNarrowing(&narrowing)} {
			if got, err := predicate.Holds(p, row); err != nil || got != want(row) {
				t.Fatalf("%#v, as %#v, on %v: got %t, %v", tree, p, row, got, err)
			}
		}
	}
}

func TestPlainConditionsNeedNoCapability(t *testing.T) {
	var n connection.Narrowing
	predicate.Narrow(&n, predicate.All(equals("a", 1), connection.Clause{Text: []string{"b"}}, predicate.Any(equals("c", 1), predicate.False)))
	if len(n.Where) != 2 || len(n.SQL) != 1 || n.Filter != nil {
		t.Errorf("got %+v", n)
	}
}

// The digest is part of the formats of cursors and checkpoints.
func TestTheEncodingIsCanonical(t *testing.T) {
	a, b, c := equals("a", 1), equals("b", 1), equals("c", 1)
	digest := func(p connection.Predicate) string { return predicate.Criteria(p)[0].Digest().String() }
	const want = "h+ufxTIhCqP20h8U3u3O7HNbePQ8RqCH+D0B4ZvqH1I="
	for _, p := range []connection.Predicate{
		connection.Or{a, connection.And{b, connection.Not{Operand: c}}},
		connection.Or{connection.And{connection.Not{Operand: c}, b, b}, a},
	} {
		if got := digest(p); got != want {
			t.Errorf("%v has the digest %s", p, got)
		}
	}
	for _, p := range []connection.Predicate{
		connection.Or{a, connection.And{b, c}},
		connection.Or{a, connection.Or{b, connection.Not{Operand: c}}},
		connection.Or{b, connection.And{a, connection.Not{Operand: c}}},
		connection.Or{equals("a", 0), connection.And{b, connection.Not{Operand: c}}},
	} {
		if digest(p) == want {
			t.Errorf("%v has the digest of another predicate", p)
		}
	}
}
