package bind

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// scope is the table whose rows a predicate tests.
type scope struct {
	typ   *model.Type
	table model.Table
}

// narrower gathers what a request adds to the query of each table of a target.
type narrower struct {
	*reader
	target *model.Target
	parts  []connection.Narrowing
	// used holds what decides which rows match, or their order. Cursors are bound to it.
	used usage
	// shown holds the claims that only change what fields show.
	shown     []connection.Criterion
	needsKeys bool
	// inRule is true while a @restrict is bound. A rule is the author's, so it sees all rows and all fields.
	inRule bool
	// usedRule is true once a @restrict, or a where along a path, has had a say in which rows match.
	usedRule bool
	// subqueries counts the tests of related tables for the table that is being bound.
	subqueries int
}

func (n *narrower) narrowed() Narrowed {
	return Narrowed{parts: n.parts, sources: n.Sources, needsKeys: n.needsKeys}
}

// each visits the parts that are not ruled out.
func (n *narrower) each(visit func(model.Member, scope, *connection.Narrowing)) {
	i := 0
	for member, table := range n.target.Parts() {
		if i == len(n.parts) {
			n.parts = append(n.parts, connection.Narrowing{})
		}
		if m := n.target.Members[member]; !n.parts[i].Exclude {
			n.subqueries = 0
			visit(m, scope{m.Type, table}, &n.parts[i])
		}
		i++
	}
}

// filter adds a predicate over fields to every part.
func (n *narrower) filter(p connection.Predicate) {
	if predicate.IsTrue(p) {
		return
	}
	n.used.arguments = append(n.used.arguments, predicate.Criteria(p)...)
	p = n.filterLinks(p)
	n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
		predicate.Narrow(part, n.overColumns(s, p))
	})
}

// where adds a connection's own condition, if it binds anything. One that does not is in the shared query.
func (n *narrower) where(sql *model.SQL) {
	if sql == nil || sql.IsFixed() {
		return
	}
	clause, used := n.bindSQL(sql, n.args, nil)
	n.used.add(used)
	n.each(func(_ model.Member, _ scope, part *connection.Narrowing) { predicate.Narrow(part, clause) })
}

// overColumns puts a predicate over fields in terms of a table's columns.
func (n *narrower) overColumns(s scope, p connection.Predicate) connection.Predicate {
	translated, _ := predicate.Rewrite(p, func(leaf connection.Predicate) (connection.Predicate, error) {
		switch leaf := leaf.(type) {
		case connection.Condition:
			return n.testField(s, leaf), nil
		case connection.Exists:
			relation := s.typ.Field(leaf.Table)
			if relation == nil { // only other members of the merge have it
				return predicate.False, nil
			}
			return n.related(s, relation, leaf.Where), nil
		}
		return leaf, nil
	})
	return translated
}

// column returns a column for this request, as something that decides which rows match or their order.
func (n *narrower) column(s scope, slot int) connection.Column {
	return guarded(n.guard(s, slot))
}

func (n *narrower) columns(s scope, slots []int) []connection.Column {
	columns := make([]connection.Column, len(slots))
	for i, slot := range slots {
		columns[i] = n.column(s, slot)
	}
	return columns
}

// substitute gives each part its derived columns for this request: those of its type, and those of the order.
func (n *narrower) substitute(order []model.SortKey) {
	derives := slices.ContainsFunc(n.target.Members, func(m model.Member) bool { return len(m.Type.Derived) > 0 }) ||
		slices.ContainsFunc(order, func(k model.SortKey) bool { return k.Derived != nil })
	if !derives {
		return
	}
	n.each(func(m model.Member, s scope, part *connection.Narrowing) {
		part.Substitute = map[connection.Column]connection.Column{}
		// Cursors are not bound to the claims of a column that is only shown.
		shown := narrower{reader: n.reader}
		for slot := range s.typ.Derived {
			part.Substitute[s.typ.Columns[slot]] = shown.column(s, slot)
		}
		n.shown = append(n.shown, shown.used.claims...)
		n.needsKeys = n.needsKeys || shown.needsKeys

		for _, key := range order {
			if derived := key.Derived[s.typ]; derived != nil {
				part.Substitute[derived.Column] = n.derive(s, derived)
			} else if slot := s.typ.Field(key.Field).Slots[0]; s.typ.Derived[slot] != nil {
				part.Substitute[s.typ.Columns[slot]] = n.column(s, slot)
			}
		}
		// A NULL matches nothing, so only rows that show a restricted column can match by it.
		for _, slot := range m.Match {
			visible, raw := n.guard(s, slot)
			part.Substitute[s.typ.Columns[slot]] = raw
			predicate.Narrow(part, visible)
		}
	})
}

// testField puts the test of a field in terms of a table's columns. A type that lacks the field has NULL there.
func (n *narrower) testField(s scope, c connection.Condition) connection.Predicate {
	if isOfLink(c) {
		return n.testLink(s, c)
	}
	// As in SQL, NULL equals nothing.
	if slices.ContainsFunc(c.Values, connection.Value.IsNull) {
		if c.Op != connection.In {
			return predicate.False
		}
		c.Values = slices.DeleteFunc(slices.Clone(c.Values), connection.Value.IsNull)
	}
	f := s.typ.Field(c.Column.Name)
	switch {
	case len(c.Values) == 0:
		return predicate.Constant(c.Op == connection.Contains)
	case c.Column.Name == model.TypeName:
		return predicate.Constant(c.Holds(connection.TextValue(s.typ.Name)))
	case f == nil:
		return predicate.Constant(c.Holds(connection.Value{}))
	case f.Role == model.Column || c.Op == connection.IsNull:
		return n.testSlot(s, f.Slots[0], c)
	case n.trial:
		return n.testSlots(s, f.Slots, c)
	}
	return n.testID(s, f, c)
}

// testSlot makes a test of a slot. That of a restricted one is made on the column behind it, which has the index.
func (n *narrower) testSlot(s scope, slot int, c connection.Condition) connection.Predicate {
	visible, raw := n.guard(s, slot)
	c.Column = raw
	if c.Holds(connection.Value{}) {
		return predicate.Any(predicate.Negate(visible), c)
	}
	return predicate.All(visible, c)
}

// testID tests a global ID, or a relation by the ID of its row. An ID of another type or shard equals no row.
func (n *narrower) testID(s scope, f *model.Field, c connection.Condition) connection.Predicate {
	want := f.Owner
	if f.Role == model.Relation {
		want = f.Target.Members[0].Type
	}
	keys := make([][]connection.Value, len(f.Slots)) // for each column, its value in each ID
	bytes := 0
	for _, v := range c.Values {
		t, row, err := n.Row(v.String())
		if err != nil {
			n.fail(err)
		}
		if t == want && (row.Shard == "" || row.Shard == s.table.Shard) {
			for i := range keys {
				keys[i] = append(keys[i], row.Equal[i])
			}
			bytes += len(keys) * v.Size()
		}
	}
	// Unlike other values, keys are not shared between aliases.
	n.fail(n.Account.Charge(bytes))
	var tests []connection.Predicate
	for i, values := range keys {
		switch {
		case len(values) > 0:
			tests = append(tests, n.testSlot(s, f.Slots[i], predicate.Test(c.Column, c.Op, values...)))
		case c.Op == connection.Ne:
			tests = append(tests, n.testSlot(s, f.Slots[i], predicate.IsNull(c.Column, false)))
		default:
			return predicate.False
		}
	}
	return predicate.All(tests...)
}
