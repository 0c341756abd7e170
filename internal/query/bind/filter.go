package bind

import (
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// conditionOf returns the test that a @filter makes with a value.
//
// A filter is first a predicate over fields, in which a Column holds a field's name. Cursors are bound to that
// form, so they outlive the renaming of an argument or a column. It then becomes a predicate over the
// columns of each table.
func conditionOf(f *model.Filter, v connection.Value) connection.Condition {
	field := connection.Column{Name: f.Field}
	if (f.Op == connection.In || f.Op == connection.Contains) && v.Kind() == connection.List {
		return predicate.Test(field, f.Op, v.Items()...)
	}
	return predicate.Test(field, f.Op, v)
}

// narrower gathers what a request adds to the query of each part.
type narrower struct {
	*Binder
	target          *model.Target
	narrow          []connection.Narrowing
	filters, viewer []connection.Criterion
}

// each visits the parts that are not ruled out.
func (n *narrower) each(visit func(*model.Type, model.Table, *connection.Narrowing) error) error {
	i := 0
	for m, table := range n.target.Parts() {
		if i == len(n.narrow) {
			n.narrow = append(n.narrow, connection.Narrowing{})
		}
		if !n.narrow[i].Exclude {
			if err := visit(n.target.Members[m].Type, table, &n.narrow[i]); err != nil {
				return err
			}
		}
		i++
	}
	return nil
}

// filter adds a predicate over fields to every part.
func (n *narrower) filter(p connection.Predicate) error {
	n.filters = append(n.filters, predicate.Criteria(p)...)
	return n.each(func(t *model.Type, table model.Table, part *connection.Narrowing) error {
		overColumns, err := predicate.Rewrite(p, func(leaf connection.Predicate) (connection.Predicate, error) {
			if c, ok := leaf.(connection.Condition); ok {
				return n.testField(t, table, c)
			}
			return leaf, nil
		})
		predicate.Narrow(part, overColumns)
		return err
	})
}

// testField puts the test of a field in terms of a table's columns. A type that lacks the field has NULL there.
func (n *narrower) testField(t *model.Type, table model.Table, c connection.Condition) (connection.Predicate, error) {
	// As in SQL, NULL equals nothing.
	given := len(c.Values)
	c.Values = slices.DeleteFunc(slices.Clone(c.Values), connection.Value.IsNull)
	f := t.Field(c.Column.Name)
	switch {
	case len(c.Values) < given && c.Op != connection.In:
		return predicate.False, nil
	case len(c.Values) == 0:
		return predicate.Constant(c.Op == connection.Contains), nil
	case c.Column.Name == model.TypeName:
		return predicate.Constant(c.Holds(connection.TextValue(t.Name))), nil
	case f == nil:
		return predicate.Constant(c.Holds(connection.Value{})), nil
	case f.Role == model.Column || c.Op == connection.IsNull:
		c.Column = f.Column()
		return c, nil
	}
	return n.testID(f, table, c)
}

// testID tests a global ID, or a relation by the ID of its row. An ID of another type or shard equals no row.
func (n *narrower) testID(f *model.Field, table model.Table, c connection.Condition) (connection.Predicate, error) {
	want := f.Owner
	if f.Role == model.Relation {
		want = f.Target.Members[0].Type
	}
	keys := make([][]connection.Value, len(f.Slots)) // for each column, its value in each ID
	for _, v := range c.Values {
		t, row, err := n.Row(v.String())
		if err != nil {
			return nil, err
		}
		if t == want && (row.Shard == "" || row.Shard == table.Shard) {
			for i := range keys {
				keys[i] = append(keys[i], row.Equal[i])
			}
		}
	}
	var tests []connection.Predicate
	for i, values := range keys {
		column := f.Owner.Columns[f.Slots[i]]
		switch {
		case len(values) > 0:
			tests = append(tests, predicate.Test(column, c.Op, values...))
		case c.Op == connection.Ne:
			tests = append(tests, predicate.IsNull(column, false))
		default:
			return predicate.False, nil
		}
	}
	return predicate.All(tests...), nil
}

var ops = []connection.Op{
	connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte,
	connection.IsNull, connection.Prefix, connection.Contains,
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
