package predicate

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Compile returns [Holds] for many rows, each of which is a slice of values. place gives the index of a column
// in a row. Every leaf of p must be a Condition.
func Compile(p connection.Predicate, place func(connection.Column) int) func(row []connection.Value) bool {
	switch p := p.(type) {
	case connection.And:
		return compileUntil(false, p, place)
	case connection.Or:
		return compileUntil(true, p, place)
	case connection.Not:
		operand := Compile(p.Operand, place)
		return func(row []connection.Value) bool { return !operand(row) }
	case connection.Condition:
		at, holds := place(p.Column), compileCondition(p)
		return func(row []connection.Value) bool { return holds(row[at]) }
	case nil:
		return func([]connection.Value) bool { return true }
	default:
		panic("predicate.Compile takes only conditions")
	}
}

// compileUntil tests operands until one has the outcome that decides: false for an And, and true for an Or.
func compileUntil(decisive bool, operands []connection.Predicate, place func(connection.Column) int) func([]connection.Value) bool {
	tests := make([]func([]connection.Value) bool, len(operands))
	for i, operand := range operands {
		tests[i] = Compile(operand, place)
	}
	return func(row []connection.Value) bool {
		for _, test := range tests {
			if test(row) == decisive {
				return decisive
			}
		}
		return !decisive
	}
}

// compileCondition sorts the values of an IN, so that 10,000 keys cost each row a binary search.
func compileCondition(c connection.Condition) func(connection.Value) bool {
	if c.Op != connection.In {
		return c.Holds
	}
	var sorted []connection.Value
	for _, v := range c.Values {
		if converted, ok := v.Convert(c.Column.Kind); ok {
			sorted = append(sorted, converted)
		}
	}
	slices.SortFunc(sorted, connection.Compare)
	return func(v connection.Value) bool {
		if v.IsNull() {
			return false
		}
		if v.Kind() != c.Column.Kind {
			return c.Holds(v) // the values were converted for another kind
		}
		_, found := slices.BinarySearchFunc(sorted, v, connection.Compare)
		return found
	}
}

// Every reports whether all the leaves of a tree are Conditions that pass a check.
func Every(p connection.Predicate, check func(connection.Condition) bool) bool {
	var operands []connection.Predicate
	switch p := p.(type) {
	case nil:
	case connection.And:
		operands = p
	case connection.Or:
		operands = p
	case connection.Not:
		return Every(p.Operand, check)
	case connection.Condition:
		return check(p)
	default:
		return false
	}
	return !slices.ContainsFunc(operands, func(operand connection.Predicate) bool { return !Every(operand, check) })
}
