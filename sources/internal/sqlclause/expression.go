package sqlclause

import "slices"

// expression is some nodes, and the scope of the names in them.
type expression struct {
	nodes []*node
	scope *scope
}

func (e expression) with(nodes []*node) expression { return expression{nodes, e.scope} }

func (e expression) isGap() bool { return len(e.nodes) == 1 && e.nodes[0].kind == gap }

// call returns the name and the arguments of a function, if the expression is one call.
func (e expression) call() (function string, arguments [][]*node) {
	if len(e.nodes) != 2 || e.nodes[0].kind != name || !e.nodes[1].is("(") {
		return "", nil
	}
	return e.nodes[0].word, split(e.nodes[1].items, ",")
}

// cast returns the two halves of CAST(x AS type), CONVERT(x, type) or x::type, if the expression is one of those.
func (e expression) cast() (operand expression, typ string, ok bool) {
	var halves [][]*node
	switch function, arguments := e.call(); {
	case function == "CAST":
		halves = split(arguments[0], "AS")
	case function == "CONVERT" && len(arguments) == 1: // USING a character set
		return e.with(split(arguments[0], "USING")[0]), "CHAR", true
	case function == "CONVERT":
		halves = arguments
	case index(e.nodes, "::") == 1:
		halves = split(e.nodes, "::")
	}
	if len(halves) != 2 {
		return e, "", false
	}
	return e.with(halves[0]), spell(halves[1]), true
}

// rows looks inside parentheses. It returns one row for "(a, b)" or for "a", and one for each SELECT of a subquery.
func (e expression) rows() [][]expression {
	if function, _ := e.call(); function == "ANY" || function == "ALL" || function == "SOME" || function == "ROW" {
		e.nodes = e.nodes[1:]
	}
	if len(e.nodes) != 1 || !e.nodes[0].is("(") {
		return [][]expression{{e}}
	}
	members := queries(e.nodes[0].items, e.scope)
	if members == nil {
		items := split(e.nodes[0].items, ",")
		if len(items) == 1 {
			return e.with(items[0]).rows()
		}
		return [][]expression{rowOf(items, e.scope)}
	}
	var rows [][]expression
	for _, member := range members {
		rows = append(rows, rowOf(split(member.scope.outputs, ","), member.scope))
	}
	return rows
}

func rowOf(items [][]*node, s *scope) []expression {
	var row []expression
	for _, nodes := range items {
		if len(nodes) > 0 && nodes[0].is("DISTINCT") {
			nodes = nodes[1:]
		}
		row = append(row, expression{split(nodes, "AS")[0], s})
	}
	return row
}

// branches returns the expressions of which the value is one, as in coalesce(a, b). It is nil for any other.
func (e expression) branches() []expression {
	var pieces [][]*node
	switch function, arguments := e.call(); {
	case slices.Contains([]string{"COALESCE", "IFNULL", "GREATEST", "LEAST"}, function):
		pieces = arguments
	case function == "NULLIF":
		pieces = arguments[:1]
	case function == "IF" || function == "IIF":
		pieces = arguments[1:]
	case len(e.nodes) == 1 && e.nodes[0].is("CASE"):
		for _, t := range terms(e.nodes[0].items) {
			if (t.before == "THEN" || t.before == "ELSE") && (t.after == "WHEN" || t.after == "ELSE" || t.after == "") {
				pieces = append(pieces, t.nodes)
			}
		}
	case len(e.nodes) == 1 && e.nodes[0].is("("):
		var all []expression
		for _, row := range e.rows() {
			if len(row) == 1 {
				all = append(all, row[0])
			}
		}
		return all
	}
	var all []expression
	for _, nodes := range pieces {
		all = append(all, e.with(nodes))
	}
	return all
}

// recased returns what is inside lower(x), x COLLATE c and the like, which give much the same text.
func (e expression) recased() (expression, bool) {
	switch function, arguments := e.call(); {
	case slices.Contains(recasing, function):
		return e.with(arguments[0]), true
	case len(e.nodes) == 3 && e.nodes[1].is("COLLATE"):
		return e.with(e.nodes[:1]), true
	case len(e.nodes) == 2 && e.nodes[0].is("BINARY"):
		return e.with(e.nodes[1:]), true
	}
	return e, false
}

// mark records a use of the gaps whose value is the expression's.
func (e expression) mark(use Use) {
	if e.isGap() {
		e.nodes[0].gap.Uses = append(e.nodes[0].gap.Uses, use)
		return
	}
	for _, branch := range e.branches() {
		branch.mark(use)
	}
	e.markLater(use)
}

func (e expression) markLater(use Use) {
	inner, ok := e.recased()
	if !ok {
		inner, _, ok = e.cast()
	}
	switch {
	case !ok:
	case inner.isGap():
		inner.nodes[0].gap.Later = append(inner.nodes[0].gap.Later, use)
	default:
		inner.markLater(use)
	}
}

// asOperand returns the use of a value that is compared with the expression.
func (e expression) asOperand() Use {
	function, arguments := e.call()
	if _, typ, ok := e.cast(); ok {
		return Use{Role: Cast, Type: typ}
	}
	switch last := e.nodes[len(e.nodes)-1]; {
	case slices.Contains(recasing, function) || slices.Contains(givesText, function):
		return Use{Role: Text}
	case function == "COUNT" || function == "SUM" || function == "AVG":
		return Use{Role: Number}
	case (function == "MIN" || function == "MAX") && len(arguments[0]) > 0:
		return e.with(arguments[0]).asOperand()
	case len(e.nodes) == 2 && e.nodes[0].is("-") && last.kind == number:
		return Use{Role: Number}
	case len(e.nodes) > 1:
	case last.is("0", "1"):
		return Use{Role: Flag}
	case last.kind == number:
		return Use{Role: Number}
	case last.kind == text:
		return Use{Role: Literal}
	case last.is("TRUE", "FALSE", "UNKNOWN"):
		return Use{Role: Boolean}
	case last.is("NULL"):
		return Use{Role: NullTest}
	}
	return Use{Role: Compared, Operand: e.operand()}
}
