package sqlsource

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

// operator is a test of a column. The plain comparisons are spelled as in SQL.
type operator string

const (
	equal      operator = "="
	unequal    operator = "<>"
	greater    operator = ">"
	atLeast    operator = ">="
	less       operator = "<"
	atMost     operator = "<="
	isNull     operator = "IS NULL"
	notNull    operator = "IS NOT NULL"
	among      operator = "IN"
	startsWith operator = "prefix"
	includes   operator = "substring"
	contains   operator = "contains"
	verbatim   operator = "verbatim" // the column's Test writes all of it
	never      operator = "FALSE"
)

var comparisons = map[connection.Op]operator{
	connection.Eq: equal, connection.Ne: unequal,
	connection.Gt: greater, connection.Gte: atLeast, connection.Lt: less, connection.Lte: atMost,
}

func (op operator) isEquality() bool {
	return op == equal || op == unequal || op == among
}

func (op operator) upward() bool  { return op == greater || op == atLeast }
func (op operator) isRange() bool { return op.upward() || op == less || op == atMost }

// test is a condition on a column, with stored values.
type test struct {
	column *Column
	op     operator
	value  connection.Value
	values []connection.Value // of among
	// fenced keeps the planner from seeking by the test.
	fenced bool
}

// compare returns the test that a column passes if it compares so with a value at a place.
func compare(c *Column, op operator, f Fitted) test {
	t := test{column: c, op: never, value: f.Value}
	switch {
	case f.Place == Exact:
		t.op = op
	case op == unequal:
		t.op = notNull
	case op == equal || f.Place == Nowhere:
	case f.Place == Past && op.upward():
		t.op = greater
	case f.Place == Past:
		t.op = atMost
	case op.upward() == (f.Place == Below):
		t.op = notNull
	}
	return t
}

func appendTests(tests []test, c *Column, cond connection.Condition) []test {
	if cond.Op == connection.Eq || cond.Op == connection.Ne || cond.Op == connection.In {
		c = c.forEquality(cond.Claim)
	}
	switch v := cond.Values[0]; cond.Op {
	case connection.IsNull:
		if v.Bool() {
			return append(tests, test{column: c, op: isNull})
		}
		return append(tests, test{column: c, op: notNull})
	case connection.In:
		return append(tests, oneOf(c, cond.Values))
	case connection.Prefix:
		return appendPrefix(tests, c, v.String())
	case connection.Substring:
		return append(tests, substring(c, v.String()))
	case connection.Contains:
		for _, item := range cond.Values {
			tests = append(tests, test{column: c, op: contains, value: item})
		}
		return tests
	default:
		return append(tests, compare(c, comparisons[cond.Op], c.fit(v)))
	}
}

// oneOf keeps the values that the column can hold, each once.
func oneOf(c *Column, values []connection.Value) test {
	var stored []connection.Value
	for _, v := range values {
		if f := c.fit(v); f.Place == Exact {
			stored = append(stored, f.Value)
		}
	}
	return oneOfStored(c, stored)
}

// oneOfStored may change the order of the values.
func oneOfStored(c *Column, stored []connection.Value) test {
	order := c.Compare
	if order == nil {
		order = connection.Compare
	}
	slices.SortFunc(stored, order)
	stored = slices.CompactFunc(stored, func(a, b connection.Value) bool { return order(a, b) == 0 })
	switch len(stored) {
	case 0:
		return test{column: c, op: never}
	case 1:
		return test{column: c, op: equal, value: stored[0]}
	}
	return test{column: c, op: among, values: stored}
}

func substring(c *Column, text string) test {
	switch {
	case text == "":
		return test{column: c, op: notNull}
	case !utf8.ValidString(text):
		return test{column: c, op: never}
	}
	return test{column: c, op: includes, value: connection.TextValue(text)}
}

// LowerASCII changes the case of no other letters.
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}

func appendPrefix(tests []test, c *Column, prefix string) []test {
	text := connection.TextValue(prefix)
	switch {
	case !utf8.ValidString(prefix):
		return append(tests, test{column: c, op: never})
	case c.Prefix != nil:
		return append(tests, test{column: c, op: startsWith, value: text})
	case c.Fit(text).Place != Exact:
		return append(tests, test{column: c, op: never})
	}
	tests = append(tests, test{column: c, op: atLeast, value: text})
	if end, ok := Successor(prefix); ok {
		tests = append(tests, test{column: c, op: less, value: connection.TextValue(end)})
	}
	return tests
}
