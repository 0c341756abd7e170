package compose

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// A NOT IN is sent as one NE for each value. Past shortList values it is tested in Go instead, and where
// Go cannot, it is refused past longList.
const (
	shortList = 16
	longList  = 500
)

// opposites holds, for an op, the one that passes the other values. Neither passes NULL.
var opposites = map[connection.Op]connection.Op{
	connection.Eq:  connection.Ne,
	connection.In:  connection.Ne,
	connection.Ne:  connection.Eq,
	connection.Gt:  connection.Lte,
	connection.Gte: connection.Lt,
	connection.Lt:  connection.Gte,
	connection.Lte: connection.Gt,
}

// expandNot returns the branches of the rows that fail p.
func (e expander) expandNot(p connection.Predicate) ([]branch, error) {
	switch p := p.(type) {
	case nil:
		return nil, nil
	case connection.And:
		return e.expandOr(negateEach(p))
	case connection.Or:
		return e.expandAnd(negateEach(p))
	case connection.Not:
		return e.expand(p.Operand)
	case connection.Clause:
		return e.expand(negateClause(p))
	case connection.Condition:
		return e.expandNotCondition(p)
	default:
		return nil, cannot("a test of related rows")
	}
}

func negateEach(operands []connection.Predicate) []connection.Predicate {
	negated := make([]connection.Predicate, len(operands))
	for i, operand := range operands {
		negated[i] = connection.Not{Operand: operand}
	}
	return negated
}

// negateClause uses CASE, since SQL's own NOT would drop the rows for which the clause is NULL.
func negateClause(c connection.Clause) connection.Clause {
	c.Text = slices.Clone(c.Text)
	c.Text[0] = "CASE WHEN (" + c.Text[0]
	c.Text[len(c.Text)-1] += "\n) THEN 1 ELSE 0 END = 0" // the line break ends a comment
	return c
}

// expandNotCondition turns NOT (score > 5) into score <= 5 OR score IS NULL.
func (e expander) expandNotCondition(c connection.Condition) ([]branch, error) {
	if c.Op == connection.IsNull {
		return e.expand(predicate.IsNull(c.Column, !c.Values[0].Bool()))
	}
	not := connection.Not{Operand: c}
	opposite, hasOpposite := opposites[c.Op]
	isRange := opposite != connection.Eq && opposite != connection.Ne
	_, converts := c.Values[0].Convert(c.Column.Kind)
	switch {
	case !hasOpposite || c.Claim: // a claim is compared more strictly than NE would
		return e.residual(not, cannot("NOT "+string(c.Op)))
	case isRange && !converts:
		// No row is above or below "abc" in a column of numbers, so every row fails the test.
		return e.expand(predicate.True)
	case isRange && c.Column.Kind == connection.Null && c.Values[0].Kind() == connection.Text:
		// The same may be so here, and nothing says whether it is.
		return e.residual(not, cannot("NOT "+string(c.Op)+" on a column of unknown type"))
	case len(c.Values) > longList, len(c.Values) > shortList && e.canTest(c):
		return e.residual(not, connection.Errorf(connection.QueryTooCostly,
			"the filter rules out more than %d values in a source that has no NOT of its own; narrow it", longList))
	}
	var others branch
	for _, v := range c.Values {
		others.where = append(others.where, predicate.Test(c.Column, opposite, v))
	}
	nulls := branch{where: []connection.Condition{predicate.IsNull(c.Column, true)}}
	return []branch{others, nulls}, nil
}
