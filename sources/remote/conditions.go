package remote

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// whereDecoder reads the conditions of one read that a Handler is sent.
type whereDecoder struct {
	columns map[string]connection.Column
	// features are those that the request says it uses.
	features features
	nodes    int
}

// decode reads an entry of where, or an operand of one.
func (d *whereDecoder) decode(wire wireCondition, depth int) (connection.Predicate, error) {
	d.nodes++
	if d.nodes > handlerMaxNodes || depth > handlerMaxDepth {
		return nil, fmt.Errorf("its conditions have at most %d parts in all, and nest at most %d deep", handlerMaxNodes, handlerMaxDepth)
	}
	if wire.Op != opAnd && wire.Op != opOr && wire.Op != opNot {
		c, err := d.decodeTest(wire)
		if err != nil {
			return nil, fmt.Errorf("the condition on %.60q %w", wire.Column, err)
		}
		return c, nil
	}
	switch {
	case !slices.Contains(d.features, connection.CanFilter):
		return nil, fmt.Errorf("the op %s needs %q among the request's features", wire.Op, connection.CanFilter)
	case wire.Column != "" || wire.Values != nil || len(wire.Operands) == 0 || wire.Op == opNot && len(wire.Operands) > 1:
		return nil, errors.New("AND and OR take one or more operands, NOT takes one, and none takes a column or values")
	}
	operands := make([]connection.Predicate, len(wire.Operands))
	for i, operand := range wire.Operands {
		var err error
		operands[i], err = d.decode(operand, depth+1)
		if err != nil {
			return nil, err
		}
	}
	switch wire.Op {
	case opAnd:
		return connection.And(operands), nil
	case opOr:
		return connection.Or(operands), nil
	default:
		return connection.Not{Operand: operands[0]}, nil
	}
}

// decodeTest reads the test of one column. Its error continues the words "the condition on COLUMN".
func (d *whereDecoder) decodeTest(wire wireCondition) (connection.Condition, error) {
	column, listed := d.columns[wire.Column]
	c := connection.Condition{Column: column, Op: wire.Op}
	takesMany := c.Op == connection.In || c.Op == connection.Contains
	switch {
	case !listed:
		return c, errors.New("needs that column among the columns")
	case !d.suits(c.Op, column):
		return c, fmt.Errorf("cannot use the op %.20q", c.Op)
	case wire.Operands != nil:
		return c, errors.New("takes no operands")
	case len(wire.Values) == 0 || len(wire.Values) > 1 && !takesMany:
		return c, errors.New("needs one value, or for IN and CONTAINS one or more")
	}
	kind := operandKind(column, c.Op)
	for _, raw := range wire.Values {
		v, ok := decodeValue(raw, kind, connection.Null)
		if !ok || v.IsNull() {
			return c, fmt.Errorf("needs %s", spellings[kind])
		}
		c.Values = append(c.Values, v)
	}
	return c, nil
}

func (d *whereDecoder) suits(op connection.Op, column connection.Column) bool {
	switch op {
	case connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte, connection.Prefix:
		return column.Kind != connection.List
	case connection.Substring:
		return column.Kind != connection.List && slices.Contains(d.features, connection.CanSubstring)
	case connection.Contains:
		return column.Kind == connection.List
	default:
		return op == connection.IsNull
	}
}
