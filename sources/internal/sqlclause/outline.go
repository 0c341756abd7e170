package sqlclause

import (
	"slices"
	"strings"
)

// Outline is what a condition means for the plan of a statement.
type Outline struct {
	// Equated is the column of a condition that is just "column = ?" or "column IN (?)".
	Equated Name
	// Joined is the column of a condition that is just "column IN (SELECT …)".
	Joined Name
	// Cast is the type of an expression that is just "CAST(… AS type)".
	Cast string
	// Subquery is true if the condition has one, and FullText if it has MySQL's MATCH … AGAINST.
	Subquery, FullText bool
	// Names holds every word that may be a column.
	Names []Name
	// Unclear is true if the condition may read a row in a way that Names does not show.
	Unclear bool
}

// Name is a word that may be a column, as in "members.room_id". Tables is as in [Operand].
type Name struct {
	Qualifier, Column string
	Tables            []string
}

var (
	systemColumns = strings.Fields("CTID XMIN XMAX CMIN CMAX TABLEOID ROWID OID _ROWID _ROWID_")
	// valueWords are no columns unless they are quoted, even if a table has a column of that name.
	valueWords = strings.Fields(`NULL TRUE FALSE USER SESSION_USER SYSTEM_USER CURRENT_USER CURRENT_ROLE CURRENT_SCHEMA CURRENT_CATALOG
		CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP`)
)

func outline(syntax Syntax, nodes []*node) Outline {
	var o Outline
	top := &scope{}
	o.gather(syntax, nodes, top)
	if len(nodes) == 2 && nodes[0].is("CAST") {
		o.Cast = spell(nodes[1].items[index(nodes[1].items, "AS")+1:])
	}
	if len(nodes) != 3 {
		return o
	}
	left, operator, right := nodes[0], nodes[1], nodes[2]
	if left.kind == gap && operator.is("=") {
		left, right = right, left
	}
	if left.kind != name || left.is(valueWords...) {
		return o
	}
	isList := operator.is("IN") && right.is("(")
	switch {
	case operator.is("=") && right.kind == gap, isList && len(right.items) == 1 && right.items[0].kind == gap:
		o.Equated = nameOf(syntax, left, top)
	case isList && index(right.items, "SELECT") >= 0:
		o.Joined = nameOf(syntax, left, top)
	}
	return o
}

func (o *Outline) gather(syntax Syntax, nodes []*node, s *scope) {
	members := queries(nodes, s)
	if members == nil {
		members = []query{{nodes, s}}
	}
	for _, member := range members {
		if member.scope != s {
			o.Subquery = true
			o.Unclear = o.Unclear || slices.ContainsFunc(member.scope.tables(), func(t table) bool { return t.name == "" })
		}
		for _, n := range member.nodes {
			switch {
			case n.kind == group:
				o.gather(syntax, n.items, member.scope)
			case n.kind == text && strings.HasSuffix(n.source, `"`): // a column, under MySQL's ANSI_QUOTES
				o.Unclear = true
			case n.is("AGAINST") && syntax == MySQL:
				o.FullText = true
			case n.kind == name:
				found := nameOf(syntax, n, member.scope)
				o.Names = append(o.Names, found)
				o.Unclear = o.Unclear || slices.Contains(systemColumns, strings.ToUpper(found.Column))
			}
		}
	}
}

func nameOf(syntax Syntax, n *node, s *scope) Name {
	last := len(n.parts) - 1
	found := Name{Column: n.parts[last]}
	if syntax == PostgreSQL && !strings.HasSuffix(n.word, `"`) {
		found.Column = strings.ToLower(found.Column)
	}
	if last > 0 {
		found.Qualifier = n.parts[last-1]
	}
	found.Tables = s.candidates(found.Qualifier)
	return found
}

// Split cuts "a = ? AND b IN (SELECT …)" into the conditions that must all hold, if that leaves one with an
// [Outline.Equated] or a subquery. Each is a list of texts, as the whole is. Otherwise it returns the whole alone.
func Split(syntax Syntax, text []string) [][]string {
	whole := [][]string{text}
	// With these, where a string or a comment ends depends on more than the lexer knows.
	if joined := strings.Join(text, " "); strings.ContainsAny(joined, `\$`) || strings.Contains(joined, "/*") {
		return whole
	}
	nodes := parse(syntax, text)
	var parts [][]string
	start, end, useful := 0, 0, false
	for _, t := range terms(nodes) {
		end += len(t.nodes)
		switch t.after {
		case "NOT":
		case "AND", "":
			o := outline(syntax, nodes[start:end])
			useful = useful || o.Subquery || o.Equated.Column != ""
			parts = append(parts, clauseOf(nodes[start:end]).Text)
			start = end + 1
		default:
			return whole
		}
		end++
	}
	if !useful || len(parts) == 1 {
		return whole
	}
	return parts
}
