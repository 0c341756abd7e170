package bind

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Via is the paths of a @relation(via), for one caller.
//
// The path "following.posts" is followed in two stages. Its hops read the keys of the accounts that each
// parent follows. Then the list itself is read, as the posts whose author is one of those keys.
type Via struct {
	paths   []viaPath
	parts   int
	sources map[string]connection.Source
}

type viaPath struct {
	// start says which of the parent's values the path starts from.
	start []int
	hops  []hop
	// ends has an entry for each table of the list that the path leads to.
	ends []pathEnd
}

// hop reads the rows that match some keys, for the keys that they lead to.
type hop struct {
	typ    *model.Type
	tables []hopTable
}

type hopTable struct {
	table model.Table
	// shard labels the keys that it takes and gives. For a link table it is that of the rows beside it, since the
	// same keys mean other rows on other shards.
	shard string
	// query has Match, the order of the type's key, and as its Columns the next keys.
	query *connection.Query
	rules connection.Predicate
}

type pathEnd struct {
	part    int
	table   model.Table
	columns []connection.Column
	// rules are the last step's own. The list has those of the table and the type already.
	rules connection.Predicate
}

// via binds the paths of a field, or returns nil if it has none.
func (n *narrower) via(f *model.Field) *Via {
	if f.Target.Via == nil {
		return nil
	}
	v := &Via{sources: n.Sources}
	for range f.Target.Parts() {
		v.parts++
	}
	for _, steps := range f.Target.Via {
		var path viaPath
		for _, slot := range steps[0].Slots {
			path.start = append(path.start, slices.Index(f.Slots, slot))
		}
		for i, step := range steps {
			if through := step.Target.Through; through != nil {
				path.hops = append(path.hops, n.hop(through.Type, linkTables(step.Target), through.Match, through.To, n.visible))
			}
			if i == len(steps)-1 {
				path.ends = n.endsOf(step, f.Target)
			} else if !n.leadsOnByKey(step, steps[i+1]) {
				m := step.Target.Members[0]
				rules := func(s scope) connection.Predicate { return n.rulesOf(step, s) }
				path.hops = append(path.hops, n.hop(m.Type, ownTables(m.Type), matchOf(step, m), steps[i+1].Slots, rules))
			}
		}
		v.paths = append(v.paths, path)
	}
	return v
}

func ownTables(t *model.Type) (tables []hopTable) {
	for _, table := range t.Tables {
		tables = append(tables, hopTable{table: table, shard: table.Shard})
	}
	return tables
}

// linkTables returns those that lead to the rows of a many-to-many.
func linkTables(target *model.Target) (links []hopTable) {
	for _, table := range target.Parts() {
		beside, _ := target.Through.Beside(table)
		link := hopTable{table: beside, shard: table.Shard}
		if !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	return links
}

// matchOf returns the slots by which a step's rows are found, after its link table if it has one.
func matchOf(step *model.Field, m model.Member) []int {
	if step.Target.Through != nil {
		return m.Type.Key
	}
	return m.Match
}

// leadsOnByKey reports whether the rows of a many-to-many step need not be read. That is so if no rule, policy or view
// can hide one, and the next step wants only their keys, which the link table has given.
func (n *narrower) leadsOnByKey(step, next *model.Field) bool {
	t := step.Target.Members[0].Type
	hasWhere := slices.ContainsFunc(t.Tables, func(table model.Table) bool { return table.Where != "" || n.Identity.ReadsAs(table.Source) })
	hasRules := t.Restrict != nil || hasWhere || t.HasView.Load() || step.Connection != nil && step.Connection.Where != nil
	return step.Target.Through != nil && !hasRules && !t.Labelled() && slices.Equal(next.Slots, t.Key)
}

func (n *narrower) hop(t *model.Type, tables []hopTable, match, next []int, rules func(scope) connection.Predicate) hop {
	for i := range tables {
		n.subqueries = 0
		s := scope{t, tables[i].table}
		q := &connection.Query{Table: s.table.Name, Match: n.columns(s, match), Columns: n.columns(s, next)}
		for _, c := range t.ColumnsAt(t.Key) {
			q.Order = append(q.Order, connection.Key{Column: c})
		}
		tables[i].query, tables[i].rules = q, rules(s)
	}
	return hop{typ: t, tables: tables}
}

func (n *narrower) endsOf(last *model.Field, list *model.Target) (ends []pathEnd) {
	rules := n.whereOf(last)
	part := 0
	for i, table := range list.Parts() {
		t := list.Members[i].Type
		reached := slices.IndexFunc(last.Target.Members, func(m model.Member) bool { return m.Type == t })
		if reached >= 0 && (len(n.parts) == 0 || !n.parts[part].Exclude) {
			columns := n.columns(scope{t, table}, matchOf(last, last.Target.Members[reached]))
			ends = append(ends, pathEnd{part: part, table: table, columns: columns, rules: rules})
		}
		part++
	}
	return ends
}

// whereOf returns a relation's own condition. Its arguments have their defaults.
func (n *narrower) whereOf(relation *model.Field) connection.Predicate {
	if relation.Connection == nil || relation.Connection.Where == nil {
		return predicate.True
	}
	n.usedRule = true
	where, used := n.bindSQL(relation.Connection.Where, nil, nil)
	n.used.claims = append(n.used.claims, used.claims...)
	return where
}
