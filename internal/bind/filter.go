package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
)

// Condition tests a field of every member of a list, or if SQL is set, is that.
type Condition struct {
	Field  string
	Op     connection.Op
	Values []connection.Value
	SQL    *connection.Clause
}

// Criterion returns what a cursor is bound to. It does not name the argument, which may be renamed.
func (c Condition) Criterion() connection.Criterion {
	if c.SQL != nil {
		return connection.Criterion{Name: strings.Join(c.SQL.Text, "\x00"), Values: []connection.Value{connection.ListValue(c.SQL.Values...)}}
	}
	return connection.Criterion{Name: c.Field + " " + string(c.Op), Values: c.Values}
}

func conditionOf(f *model.Filter, v connection.Value) Condition {
	c := Condition{Field: f.Field, Op: f.Op, Values: []connection.Value{v}}
	if (f.Op == connection.In || f.Op == connection.Contains) && v.Kind() == connection.List {
		c.Values = v.Items()
	}
	return c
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

func (n *narrower) filter(c Condition) error {
	n.filters = append(n.filters, c.Criterion())
	// As in SQL, NULL equals nothing.
	values := slices.DeleteFunc(slices.Clone(c.Values), connection.Value.IsNull)
	impossible := len(values) == 0 && c.Op != connection.Contains || len(values) < len(c.Values) && c.Op != connection.In
	return n.each(func(t *model.Type, table model.Table, part *connection.Narrowing) error {
		test := connection.Condition{Op: c.Op, Values: values}
		switch f := t.Field(c.Field); {
		case impossible:
			part.Exclude = true
		case len(values) == 0:
		case c.Field == model.TypeName:
			part.Exclude = !test.Holds(connection.TextValue(t.Name))
		case f == nil:
			part.Exclude = !test.Holds(connection.Value{})
		case f.Role == model.Column || c.Op == connection.IsNull:
			test.Column = f.Column()
			part.Where = append(part.Where, test)
		default:
			return n.filterByID(f, table, test, part)
		}
		return nil
	})
}

// filterByID tests a global ID, or a relation. An ID of another type or shard equals no row.
func (n *narrower) filterByID(f *model.Field, table model.Table, test connection.Condition, part *connection.Narrowing) error {
	want := f.Owner
	if f.Role == model.Relation {
		want = f.Target.Members[0].Type
	}
	columns := make([][]connection.Value, len(f.Slots))
	for _, v := range test.Values {
		t, row, err := n.Row(v.String())
		if err != nil {
			return err
		}
		if t == want && (row.Shard == "" || row.Shard == table.Shard) {
			for i := range columns {
				columns[i] = append(columns[i], row.Equal[i])
			}
		}
	}
	for i, values := range columns {
		c := connection.Condition{Column: f.Owner.Columns[f.Slots[i]], Op: test.Op, Values: values}
		if len(values) == 0 {
			part.Exclude = c.Op != connection.Ne
			c.Op, c.Values = connection.IsNull, []connection.Value{connection.BoolValue(false)}
		}
		part.Where = append(part.Where, c)
	}
	return nil
}

var ops = []connection.Op{
	connection.Eq, connection.Ne, connection.In, connection.Gt, connection.Gte, connection.Lt, connection.Lte,
	connection.IsNull, connection.Prefix, connection.Contains,
}

// own adds an application's condition. A mistake in it is the application's, not the client's.
func (n *narrower) own(c Condition) error {
	if c.SQL != nil {
		if len(c.SQL.Text) != len(c.SQL.Values)+1 {
			return fmt.Errorf("a condition in SQL has %d places for %d values", len(c.SQL.Text)-1, len(c.SQL.Values))
		}
		n.filters = append(n.filters, c.Criterion())
		return n.each(func(_ *model.Type, _ model.Table, part *connection.Narrowing) error {
			part.SQL = append(part.SQL, *c.SQL)
			return nil
		})
	}
	known := c.Field == model.TypeName
	for _, m := range n.target.Members {
		if f := m.Type.Field(c.Field); f != nil {
			byID := f.Role == model.GlobalID || f.Role == model.Relation && f.Target == f.Target.Members[0].Type.ByKey
			if known = f.Role == model.Column || byID && (c.Op == connection.Eq || len(f.Slots) == 1); !known {
				break
			}
		}
	}
	switch {
	case !known:
		return fmt.Errorf("a condition cannot test %q of %s with %s; name a field that reads a column", c.Field, n.target.Name, c.Op)
	case !slices.Contains(ops, c.Op):
		return fmt.Errorf("the condition on %q has the op %q; give one of %v", c.Field, c.Op, ops)
	case c.Op == connection.IsNull && (len(c.Values) != 1 || c.Values[0].Kind() != connection.Bool):
		return fmt.Errorf("the condition IS_NULL on %q takes one Boolean", c.Field)
	case len(c.Values) != 1 && c.Op != connection.In && c.Op != connection.Contains:
		return fmt.Errorf("the condition %s on %q takes one value, and has %d", c.Op, c.Field, len(c.Values))
	}
	return n.filter(c)
}
