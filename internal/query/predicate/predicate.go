// Package predicate works on [connection.Predicate], the one form of every test of rows: filters, restrictions,
// and the bounds of pinned walks, exports and read models.
//
// It has one way to walk a tree ([Rewrite]), one to evaluate it ([Holds]), and one to encode it ([Criteria]).
// [Narrow] hands a tree to the engine.
package predicate

import (
	"github.com/riffle-graphql/riffle/connection"
)

// True passes every row, and False none.
var (
	True  connection.Predicate = connection.And(nil)
	False connection.Predicate = connection.Or(nil)
)

// Constant returns [True] or [False].
func Constant(passes bool) connection.Predicate {
	if passes {
		return True
	}
	return False
}

// IsTrue reports whether p is nil or [True].
func IsTrue(p connection.Predicate) bool {
	and, ok := p.(connection.And)
	return p == nil || ok && len(and) == 0
}

// IsFalse reports whether p is [False].
func IsFalse(p connection.Predicate) bool {
	or, ok := p.(connection.Or)
	return ok && len(or) == 0
}

// Test returns a condition on a column.
func Test(column connection.Column, op connection.Op, values ...connection.Value) connection.Condition {
	return connection.Condition{Column: column, Op: op, Values: values}
}

// IsNull returns the condition that a column is NULL, or that it is not.
func IsNull(column connection.Column, null bool) connection.Condition {
	return Test(column, connection.IsNull, connection.BoolValue(null))
}

// All returns the And of its operands in its simplest form: flat, and with no constants inside.
func All(operands ...connection.Predicate) connection.Predicate {
	var all connection.And
	for _, p := range operands {
		if IsFalse(p) {
			return False
		}
		all = append(all, Conjuncts(p)...)
	}
	if len(all) == 1 {
		return all[0]
	}
	return all
}

// Any returns the Or of its operands in its simplest form.
func Any(operands ...connection.Predicate) connection.Predicate {
	var some connection.Or
	for _, p := range operands {
		if IsTrue(p) {
			return True
		}
		some = append(some, disjuncts(p)...)
	}
	if len(some) == 1 {
		return some[0]
	}
	return some
}

// Negate returns the Not of p in its simplest form.
func Negate(p connection.Predicate) connection.Predicate {
	if not, ok := p.(connection.Not); ok {
		return not.Operand
	}
	switch {
	case IsTrue(p):
		return False
	case IsFalse(p):
		return True
	}
	return connection.Not{Operand: p}
}

// Conjuncts returns the operands of an And, and otherwise p alone.
func Conjuncts(p connection.Predicate) []connection.Predicate {
	if and, ok := p.(connection.And); ok || p == nil {
		return and
	}
	return []connection.Predicate{p}
}

// disjuncts returns the operands of an Or, and otherwise p alone.
func disjuncts(p connection.Predicate) []connection.Predicate {
	if or, ok := p.(connection.Or); ok {
		return or
	}
	return []connection.Predicate{p}
}

// Rewrite replaces each leaf of a tree, and simplifies what results. A leaf is a Condition, a Clause or an
// Exists. The Where of an Exists is about another table, so it is for replace to go into.
//
// It stops at the first error.
func Rewrite(p connection.Predicate, replace func(leaf connection.Predicate) (connection.Predicate, error)) (connection.Predicate, error) {
	var operands []connection.Predicate
	var join func(...connection.Predicate) connection.Predicate
	switch p := p.(type) {
	case nil:
		return True, nil
	case connection.And:
		operands, join = p, All
	case connection.Or:
		operands, join = p, Any
	case connection.Not:
		operand, err := Rewrite(p.Operand, replace)
		return Negate(operand), err
	default:
		return replace(p)
	}
	rewritten := make([]connection.Predicate, len(operands))
	for i, operand := range operands {
		var err error
		rewritten[i], err = Rewrite(operand, replace)
		if err != nil {
			return False, err
		}
	}
	return join(rewritten...), nil
}
