package predicate

import (
	"fmt"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Criteria returns the canonical encoding of a predicate, which cursors and checkpoints are bound to. It is
// part of their formats.
//
// Each operand of the top And is one criterion: "status IN" with its values, say. A branch is a criterion
// whose values are the digests of its operands. So the order and the repetition of operands do not matter,
// at any depth.
func Criteria(p connection.Predicate) []connection.Criterion {
	var criteria []connection.Criterion
	for _, conjunct := range Conjuncts(p) {
		criteria = append(criteria, criterionOf(conjunct))
	}
	return criteria
}

func criterionOf(p connection.Predicate) connection.Criterion {
	switch p := p.(type) {
	case connection.Condition:
		return connection.Criterion{Name: p.Column.String() + " " + string(p.Op), Values: p.Values}
	case connection.Clause:
		return connection.Criterion{Name: strings.Join(p.Text, "\x00"), Values: []connection.Value{connection.ListValue(p.Values...)}}
	case connection.And:
		return branch("AND", p...)
	case connection.Or:
		return branch("OR", p...)
	case connection.Not:
		return branch("NOT", p.Operand)
	case connection.Exists:
		return branch(fmt.Sprintf("EXISTS %q %q %q", p.Table, p.From, p.To), p.Where)
	default:
		return branch("AND")
	}
}

func branch(name string, operands ...connection.Predicate) connection.Criterion {
	c := connection.Criterion{Name: name}
	for _, operand := range operands {
		c.Values = append(c.Values, criterionOf(operand).Digest())
	}
	return c
}
