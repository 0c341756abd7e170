package bind

import (
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

var ops = []connection.Op{
	connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte,
	connection.IsNull, connection.Prefix, connection.Contains, connection.Substring,
}

// checkOwn checks an application's condition. A mistake in it is the application's, not the client's.
func (n *narrower) checkOwn(leaf connection.Predicate) (connection.Predicate, error) {
	switch c := leaf.(type) {
	case connection.Clause:
		if len(c.Text) != len(c.Values)+1 {
			return nil, fmt.Errorf("a condition in SQL has %d places for %d values", len(c.Text)-1, len(c.Values))
		}
	case connection.Condition:
		field := c.Column.Name
		switch {
		case !n.canTest(field, c.Op):
			return nil, fmt.Errorf("a condition cannot test %q of %s with %s; name a field that reads a column", field, n.target.Name, c.Op)
		case !slices.Contains(ops, c.Op):
			return nil, fmt.Errorf("the condition on %q has the op %q; give one of %v", field, c.Op, ops)
		case c.Op == connection.IsNull && (len(c.Values) != 1 || c.Values[0].Kind() != connection.Bool):
			return nil, fmt.Errorf("the condition IS_NULL on %q takes one Boolean", field)
		case len(c.Values) != 1 && c.Op != connection.In && c.Op != connection.Contains:
			return nil, fmt.Errorf("the condition %s on %q takes one value, and has %d", c.Op, field, len(c.Values))
		}
	}
	return leaf, nil
}

// canTest reports whether some member has a field, and all that have it can test it with an op.
func (n *narrower) canTest(field string, op connection.Op) bool {
	found := field == model.TypeName
	for _, m := range n.target.Members {
		f := m.Type.Field(field)
		if f == nil {
			continue
		}
		byID := f.Role == model.GlobalID || f.Role == model.Relation && f.Target == f.Target.Members[0].Type.ByKey
		testable := f.Role == model.Column || byID && (op == connection.Eq || len(f.Slots) == 1)
		if !testable {
			return false
		}
		found = true
	}
	return found
}
