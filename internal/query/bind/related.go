package bind

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const (
	// maxSubqueries bounds the tests of related tables for one table of a list. Each step of a path makes one for
	// each table that it can lead to, so 8 steps through a type with 8 shards would make 16 million.
	maxSubqueries = 2000
	// subquerySize is about what one of them takes, with its rules.
	subquerySize = 4 * conditionSize
)

// affordsSubquery counts one, and fails the field if that is too many.
func (n *narrower) affordsSubquery() bool {
	n.subqueries++
	if n.subqueries > maxSubqueries {
		n.fail(connection.Errorf(connection.QueryTooCostly,
			"the filter's paths lead into more than %d tables, counting each shard at each step; go through fewer relations", maxSubqueries))
		return false
	}
	err := n.Account.Charge(subquerySize)
	n.fail(err)
	return err == nil
}

// related returns the test that a row has a related row which passes a predicate over fields. Rows that the
// relation would not show to this caller do not count.
func (n *narrower) related(near scope, relation *model.Field, where connection.Predicate) connection.Predicate {
	var found []connection.Predicate
	for i, table := range relation.Target.Parts() {
		if !near.table.Reaches(table) {
			continue
		}
		if !n.affordsSubquery() {
			return predicate.False
		}
		m := relation.Target.Members[i]
		far := scope{m.Type, table}
		passes := n.overColumns(far, where)
		if predicate.IsFalse(passes) {
			continue // so that a type which is ruled out needs no claim
		}
		passes = predicate.All(passes, n.rulesOf(relation, far))

		through := relation.Target.Through
		if through == nil {
			found = append(found, predicate.All(n.hasTypeOf(near, relation, m.Type), n.exists(near, relation.From(), far, m.Match, passes)))
			continue
		}
		linkTable, _ := through.Beside(table)
		link := scope{through.Type, linkTable}
		linked := predicate.All(n.visible(link), n.exists(link, through.To, far, m.Type.Key, passes))
		found = append(found, n.exists(near, relation.Slots, link, through.Match, linked))
	}
	return predicate.Any(found...)
}

// rulesOf returns what a row must pass to be among a relation's.
func (n *narrower) rulesOf(relation *model.Field, far scope) connection.Predicate {
	return predicate.All(n.visible(far), n.whereOf(relation))
}

// visible returns what a row of a table must pass to exist for this caller.
func (n *narrower) visible(s scope) connection.Predicate {
	n.useSession(s.table.Source)
	rules := []connection.Predicate{n.restriction(s)}
	for _, clause := range s.table.Clauses() {
		n.usedRule = true
		rules = append(rules, clause)
	}
	return predicate.All(rules...)
}

// exists returns the test that a row's slots equal those of a row of another table which passes where. If the
// row's source cannot look into that table, the test is left for [Narrowed.Resolve].
func (n *narrower) exists(near scope, from []int, far scope, to []int, where connection.Predicate) connection.Predicate {
	if predicate.IsFalse(where) {
		return predicate.False
	}
	test := connection.Exists{Table: far.table.Name, From: n.columns(near, from), To: n.columns(far, to), Where: where}
	if near.table.Source == far.table.Source && connection.Can(n.Sources[far.table.Source], connection.CanFilter, connection.CanExists) {
		return test
	}
	n.needsKeys = true
	hasCollations := connection.Can(n.Sources[near.table.Source], connection.CanSQL)
	// Package compose cannot negate an exact test in SQL. Rules are exact all the same, since a refusal beats a leak.
	canNegate := connection.Can(n.Sources[near.table.Source], connection.CanExists)
	return keysFirst{Exists: test, far: far, exact: hasCollations && (canNegate || n.inRule)}
}

// derive returns a derived column for this request.
func (n *narrower) derive(s scope, d *model.Derived) connection.Column {
	column := d.Column
	switch {
	case d.OfLink:
		return n.linkColumn(s, d)
	case d.SQL == nil:
		return n.relatedColumn(s, d.Steps, d.Field)
	case !d.SQL.IsFixed():
		clause, used := n.bindSQL(d.SQL, n.args, nil)
		n.used.add(used)
		column.Derived = new(connection.Expression(clause))
	}
	return column
}

// relatedColumn returns a field of the row at the end of a path. Each step leads to one table of the same source.
func (n *narrower) relatedColumn(near scope, steps []*model.Field, field *model.Field) connection.Column {
	if len(steps) == 0 {
		return n.column(near, field.Slots[0])
	}
	relation, m := steps[0], steps[0].Target.Members[0]
	far := scope{typ: m.Type}
	for _, table := range m.Type.Tables {
		if near.table.Reaches(table) {
			far.table = table
		}
	}
	column := n.relatedColumn(far, steps[1:], field)
	related := connection.Column{Kind: column.Kind, Item: column.Item, Derived: &connection.Related{
		Row:    connection.Exists{Table: far.table.Name, From: n.columns(near, relation.From()), To: n.columns(far, m.Match), Where: n.visible(far)},
		Key:    n.columns(far, m.Type.Key),
		Column: column,
	}}
	return guarded(n.hasTypeOf(near, relation, m.Type), related)
}
