package bind

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// around returns the row that the argument names, or nil if it is not given. An ID that no row can have names a
// row of no type, so that the engine refuses it as it does any other that is not in the list.
func (r *reader) around() *connection.Anchor {
	id := r.value(idScalar, "around")
	if id.IsNull() {
		return nil
	}
	t, row, err := r.Row(id.String())
	if err != nil {
		r.refuse([]string{"around"}, err.Error())
	}
	if t == nil {
		return &connection.Anchor{}
	}
	anchor := &connection.Anchor{Type: t.Name, Shard: row.Shard}
	for i, column := range t.ColumnsAt(t.Key) {
		anchor.Key = append(anchor.Key, predicate.Test(column, connection.Eq, row.Equal[i]))
	}
	return anchor
}

// hidesRows reports whether anything but the client's own values has narrowed a connection, on its own tables
// or along a path. A planner's estimate rests on all the rows of those tables.
func (n *narrower) hidesRows() bool {
	if n.usedRule || len(n.used.claims) > 0 || n.field.Connection.Where != nil {
		return true
	}
	for _, table := range n.target.Parts() {
		if table.Where != "" || n.target.Through != nil && n.linkOf(scope{table: table}).table.Where != "" {
			return true
		}
	}
	return false
}

// Expression returns what a look-up of a row adds to the query of each table, to read a field whose SQL takes
// arguments. A caller who may not see the field finds no row.
func (b *Binder) Expression(f *model.Field, args Arguments) (Narrowed, error) {
	n := narrower{reader: &reader{Binder: b, field: f, args: args}, target: f.Reads()}
	n.restrict()
	n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
		substituteColumn(part, f.Derived.Column, n.derive(s, f.Derived))
		if rule := f.Derived.Rule; rule != nil && !n.Unrestricted {
			predicate.Narrow(part, n.rule(s, rule))
		}
	})
	return n.narrowed(), n.err
}

func substituteColumn(part *connection.Narrowing, placeholder, column connection.Column) {
	if part.Substitute == nil {
		part.Substitute = map[connection.Column]connection.Column{}
	}
	part.Substitute[placeholder] = column
}

// hasTypeOf returns the test that a row's typeFrom names a type. It passes every row if the relation has none.
func (n *narrower) hasTypeOf(near scope, relation *model.Field, t *model.Type) connection.Predicate {
	if relation.Target.TypeFrom == nil {
		return predicate.True
	}
	values := relation.Target.TypeFrom[t]
	if values == nil {
		return predicate.False
	}
	// As with a claim, a collation must not make "post" equal "Post": the field itself would be null there.
	test := connection.Condition{Op: connection.In, Values: values, Claim: true}
	return n.testSlot(near, relation.Slots[len(relation.Slots)-1], test)
}
