package sqlclause

import (
	"slices"
	"strings"
)

// scope is one SELECT inside a clause. The clause's own has no parent.
type scope struct {
	parent *scope
	// outputs and from are the nodes after SELECT and after FROM.
	outputs, from []*node
	// defined holds the names that WITH gives, in upper case.
	defined []string
}

// query is one SELECT and all of its nodes.
type query struct {
	nodes []*node
	scope *scope
}

// queries returns the members of a subquery, or nil if the nodes are none.
func queries(nodes []*node, parent *scope) []query {
	first := index(nodes, "SELECT")
	if first < 0 {
		return nil
	}
	defined := slices.Clone(parent.defined)
	for _, n := range nodes[:first] {
		defined = append(defined, n.word)
	}
	var all []query
	for _, member := range split(nodes, "UNION", "INTERSECT", "EXCEPT") {
		s := &scope{parent: parent, defined: defined}
		body := split(member[index(member, "SELECT")+1:], "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT")[0]
		s.outputs = body
		if i := index(body, "FROM"); i >= 0 {
			s.outputs, s.from = body[:i], body[i+1:]
		}
		all = append(all, query{member, s})
	}
	return all
}

// table is a table in a FROM clause. It has no name if it is anything else, such as a subquery.
type table struct{ name, alias string }

func (s *scope) tables() []table {
	if len(s.from) == 0 {
		return nil
	}
	var all []table
	for _, nodes := range split(s.from, ",", "JOIN", "STRAIGHT_JOIN") {
		parts := terms(nodes)
		named, t := parts[0].nodes, table{}
		if parts[0].after == "AS" {
			named = slices.Concat(named, parts[1].nodes)
		}
		plain := len(named) > 0 && named[0].kind == name && (len(named) == 1 || named[1].kind == name)
		if plain && !slices.Contains(s.defined, named[0].word) {
			t = table{name: strings.Join(named[0].parts, "."), alias: named[0].parts[len(named[0].parts)-1]}
			if len(named) > 1 && !named[1].is("FORCE", "USE", "IGNORE", "INDEXED", "PARTITION") {
				t.alias = named[1].parts[0]
			}
		}
		all = append(all, t)
	}
	return all
}

// candidates lists the tables that a column may be in, as [Operand.Tables] does. The list stops at a scope
// with a table that has no name, since the column may be that one's.
func (s *scope) candidates(qualifier string) []string {
	if s.parent == nil {
		return []string{""}
	}
	var names []string
	whole := true
	for _, t := range s.tables() {
		switch {
		case t.name == "":
			whole = false
		case qualifier == "":
			names = append(names, t.name)
		case strings.EqualFold(qualifier, t.alias):
			return []string{t.name}
		}
	}
	if !whole {
		return names
	}
	return append(names, s.parent.candidates(qualifier)...)
}

// operand describes an expression, so that a source can find its type.
func (e expression) operand() Operand {
	o := Operand{SQL: spell(e.nodes)}
	for s := e.scope; s.parent != nil; s = s.parent {
		if len(s.from) > 0 {
			o.SQL = "(SELECT " + o.SQL + " FROM " + spell(s.from) + " WHERE (" + o.SQL + ") IS NOT NULL LIMIT 1)"
		}
	}
	if len(e.nodes) == 1 && e.nodes[0].kind == name {
		parts, qualifier := e.nodes[0].parts, ""
		if len(parts) > 1 {
			qualifier = parts[len(parts)-2]
		}
		o.Column, o.Tables = parts[len(parts)-1], e.scope.candidates(qualifier)
	}
	return o
}
