package bind

import (
	"errors"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// This file binds the uses of a link type's own fields: on edges, and as through.NAME in sorts and filters.

// linkOf returns the link table that leads to a table of the target.
func (n *narrower) linkOf(s scope) scope {
	table, _ := n.target.Through.Beside(s.table)
	return scope{n.target.Through.Type, table}
}

func linked(c connection.Column) connection.Column {
	return connection.Column{Kind: c.Kind, Item: c.Item, Derived: &connection.Linked{Column: c}}
}

// linkColumn returns a field of the link for this request.
func (n *narrower) linkColumn(s scope, d *model.Derived) connection.Column {
	link, slot := n.linkOf(s), d.Field.Slots[0]
	if link.typ.Derived[slot] == nil {
		return d.Column
	}
	return linked(n.column(link, slot))
}

// substituteEdges gives each part those fields of its edges that depend on the caller. They are only shown,
// so cursors are not bound to their claims.
func (n *narrower) substituteEdges(fields []*model.EdgeField) {
	for _, f := range fields {
		n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
			shown := narrower{reader: n.reader, target: n.target}
			if column := shown.linkColumn(s, f.Derived); column != f.Column {
				substituteColumn(part, f.Column, column)
			}
			n.needsKeys = n.needsKeys || shown.needsKeys
		})
	}
}

var errNotOfLink = errors.New("the test is of the row")

// filterLinks applies the conjuncts that test nothing but the link to the link table, whose index can serve
// them. It returns the others.
func (n *narrower) filterLinks(p connection.Predicate) connection.Predicate {
	if n.target.Through == nil {
		return p
	}
	var others []connection.Predicate
	for _, conjunct := range predicate.Conjuncts(p) {
		ofLink, err := predicate.Rewrite(conjunct, func(leaf connection.Predicate) (connection.Predicate, error) {
			if c, ok := leaf.(connection.Condition); ok && isOfLink(c) {
				return withinLink(c), nil
			}
			return nil, errNotOfLink
		})
		if err != nil {
			others = append(others, conjunct)
			continue
		}
		n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
			predicate.NarrowLink(part, n.overColumns(n.linkOf(s), ofLink))
		})
	}
	return predicate.All(others...)
}

func isOfLink(c connection.Condition) bool { return strings.HasPrefix(c.Column.Name, model.LinkPrefix) }

// withinLink turns a test of through.NAME into one of the link type's NAME.
func withinLink(c connection.Condition) connection.Condition {
	c.Column.Name = strings.TrimPrefix(c.Column.Name, model.LinkPrefix)
	return c
}

// testLink puts a test of the link among those of the row, as an OR of the two needs it.
func (n *narrower) testLink(s scope, c connection.Condition) connection.Predicate {
	link := n.linkOf(s)
	p := n.testField(link, withinLink(c))
	if simple, ok := p.(connection.Condition); ok {
		simple.Column = linked(simple.Column)
		return simple
	}
	if predicate.IsTrue(p) || predicate.IsFalse(p) {
		return p
	}
	// A link's copy of the row's key is never NULL, so guarded by the test it shows whether the link passes.
	key := n.column(link, n.target.Through.To[0])
	return predicate.IsNull(linked(guarded(p, key)), false)
}

// guarded returns a column that is NULL in the rows that fail a test.
func guarded(when connection.Predicate, c connection.Column) connection.Column {
	if predicate.IsTrue(when) {
		return c
	}
	return connection.Column{Kind: c.Kind, Item: c.Item, Derived: &connection.Guarded{When: when, Column: c}}
}
