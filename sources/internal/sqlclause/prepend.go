package sqlclause

import "slices"

// From is a table in a FROM clause.
type From struct {
	// Name is its name without quotes, after that of its schema if it has one.
	Name []string
	// Reference is the SQL by which conditions name it: its alias, or else its name.
	Reference string
}

// Prepend gives each SELECT of a statement a first condition for each table that it reads. With the condition
// "seen(t)", "SELECT a FROM t WHERE a > 1" becomes "SELECT a FROM t WHERE seen(t) AND a > 1".
// A table whose condition is empty is left alone. The conditions must always hold, since an OR may follow.
func Prepend(syntax Syntax, statement string, condition func(From) string) string {
	return clauseOf(prepend(parse(syntax, []string{statement}), condition)).Text[0]
}

var (
	endsFrom   = []string{"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}
	notAnAlias = slices.Concat(endsFrom, separators, []string{"LEFT", "RIGHT", "INDEXED"})
)

func prepend(nodes []*node, condition func(From) string) []*node {
	var out []*node
	inFrom, conditions := false, ""
	add := func(sql string) { out = append(out, &node{source: sql}) }
	for i, n := range nodes {
		n.items = prepend(n.items, condition)
		switch {
		case n.is("FROM"):
			inFrom = true
		case inFrom && n.is(endsFrom...):
			if conditions != "" && n.is("WHERE") {
				n.source += conditions
			} else if conditions != "" {
				add(" WHERE" + conditions + " 1")
			}
			inFrom, conditions = false, ""
		case inFrom && n.kind == name && nodes[i-1].is("FROM", "JOIN", ","):
			if sql := condition(tableAt(nodes[i:])); sql != "" {
				conditions += " " + sql + " AND"
			}
		}
		out = append(out, n)
	}
	if conditions != "" {
		add(" WHERE" + conditions + " 1")
	}
	return out
}

// tableAt reads the table that some nodes start with.
func tableAt(nodes []*node) From {
	from := From{Name: nodes[0].parts, Reference: spell(nodes[:1])}
	rest := nodes[1:]
	if len(rest) > 1 && rest[0].is("AS") {
		from.Reference = spell(rest[1:2])
	} else if len(rest) > 0 && rest[0].kind == name && !rest[0].is(notAnAlias...) {
		from.Reference = spell(rest[:1])
	}
	return from
}
