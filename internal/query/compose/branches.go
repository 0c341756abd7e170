package compose

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

const (
	// maxBranches is the most reads that one read may become.
	maxBranches = 256
	// maxProduct is the most branches that an AND of ORs is multiplied out to, if it can be tested here instead.
	maxProduct = 32
	// maxConditions is the most conditions that a branch sends, if the rest can be tested here.
	// It leaves room for Query.Match within the 100 that remote.Handler takes.
	maxConditions = 64
	// maxListBytes is the most text in one IN. Even with every byte escaped, it fits the 1 MiB that a service takes.
	maxListBytes = 128 << 10
)

// branch is the rows that pass all of some tests.
type branch struct {
	where []connection.Condition
	sql   []connection.Clause
	// residual holds the tests that the source is not sent.
	residual connection.And
}

// and returns the rows that are in both branches.
func (b branch) and(other branch) branch {
	return branch{slices.Concat(b.where, other.where), slices.Concat(b.sql, other.sql), slices.Concat(b.residual, other.residual)}
}

// contradicts reports whether one branch wants a column to be NULL, and the other wants a value in it.
func (b branch) contradicts(other branch) bool {
	wantsNull := func(c connection.Condition) bool { return c.Op == connection.IsNull && c.Values[0].Bool() }
	for _, c := range b.where {
		for _, d := range other.where {
			if c.Column == d.Column && wantsNull(c) != wantsNull(d) {
				return true
			}
		}
	}
	return false
}

// expander rewrites a predicate as the branches of an OR.
type expander struct {
	knowsSubstring bool
	hasCollations  bool
	// seesRows is false for a link table, whose columns a read does not return.
	seesRows bool
}

// canTest reports whether Go gives a predicate the outcome that the source would.
func (e expander) canTest(p connection.Predicate) bool {
	return e.seesRows && predicate.Every(p, func(c connection.Condition) bool {
		switch c.Column.Kind {
		case connection.Null, connection.Text, connection.JSON, connection.List:
			return !e.hasCollations
		default:
			return !e.hasCollations || c.Op != connection.Prefix && c.Op != connection.Substring
		}
	})
}

// residual returns a branch that leaves all of p to Go, or fails with refusal if Go cannot test it.
func (e expander) residual(p connection.Predicate, refusal error) ([]branch, error) {
	if !e.canTest(p) {
		return nil, refusal
	}
	return []branch{{residual: connection.And{p}}}, nil
}

func (e expander) expand(p connection.Predicate) ([]branch, error) {
	switch p := p.(type) {
	case nil:
		return []branch{{}}, nil
	case connection.And:
		return e.expandAnd(p)
	case connection.Or:
		return e.expandOr(p)
	case connection.Not:
		return e.expandNot(p.Operand)
	case connection.Clause:
		return []branch{{sql: []connection.Clause{p}}}, nil
	case connection.Condition:
		return e.expandCondition(p)
	default:
		return nil, cannot("a test of related rows")
	}
}

func (e expander) expandCondition(c connection.Condition) ([]branch, error) {
	if c.Op == connection.Substring && !e.knowsSubstring {
		return e.residual(c, cannot("SUBSTRING"))
	}
	if c.Op != connection.In {
		return []branch{{where: []connection.Condition{c}}}, nil
	}
	var branches []branch
	for _, values := range splitList(c.Values) {
		c.Values = values
		branches = append(branches, branch{where: []connection.Condition{c}})
	}
	return branches, nil
}

// splitList cuts the values of an IN into lists of at most maxListBytes. A larger value is a list by itself.
func splitList(values []connection.Value) [][]connection.Value {
	const punctuation = 3 // two quotes and a comma
	var lists [][]connection.Value
	start, bytes := 0, 0
	for i, v := range values {
		size := len(v.String()) + punctuation
		if i > start && bytes+size > maxListBytes {
			lists = append(lists, values[start:i:i])
			start, bytes = i, 0
		}
		bytes += size
	}
	return append(lists, values[start:])
}

func (e expander) expandOr(or connection.Or) ([]branch, error) {
	var branches []branch
	for _, operand := range or {
		more, err := e.expand(operand)
		if err != nil {
			return nil, err
		}
		branches = append(branches, more...)
		if len(branches) > maxBranches {
			return e.residual(or, tooManyBranches())
		}
	}
	return branches, nil
}

// expandAnd multiplies out: (a OR b) AND c has the branches a AND c, and b AND c.
func (e expander) expandAnd(and connection.And) ([]branch, error) {
	product := []branch{{}}
	for _, operand := range and {
		factor, err := e.expand(operand)
		if err != nil {
			return nil, err
		}
		size := len(product) * len(factor)
		multiplies := len(product) > 1 && len(factor) > 1
		if size > maxBranches || multiplies && size > maxProduct && e.canTest(operand) {
			factor, err = e.residual(operand, tooManyBranches())
			if err != nil {
				return nil, err
			}
		}
		product = multiply(product, factor)
	}
	return product, nil
}

func multiply(left, right []branch) []branch {
	var product []branch
	for _, a := range left {
		for _, b := range right {
			if !a.contradicts(b) {
				product = append(product, a.and(b))
			}
		}
	}
	return product
}

// shorten moves the conditions past maxConditions into the residual, where Go can test them.
func (e expander) shorten(b branch) branch {
	short := branch{sql: b.sql, residual: slices.Clone(b.residual)}
	for _, c := range b.where {
		if len(short.where) >= maxConditions && e.canTest(c) {
			short.residual = append(short.residual, c)
		} else {
			short.where = append(short.where, c)
		}
	}
	return short
}

func cannot(what string) error {
	return connection.Errorf(connection.SourceUnavailable, "it cannot filter by %s; leave that out of the filter", what)
}

func tooManyBranches() error {
	return connection.Errorf(connection.QueryTooCostly,
		"the filter needs more than %d reads of a source that has no OR or NOT of its own; use fewer of those, such as one IN for many EQs", maxBranches)
}
