package sqlclause

import (
	"slices"
	"strings"
)

// The built-in functions of MySQL and SQLite whose arguments have a known type.
var (
	recasing  = strings.Fields("LOWER UPPER LCASE UCASE TRIM LTRIM RTRIM")
	givesText = strings.Fields("CONCAT CONCAT_WS REPLACE REVERSE SUBSTRING_INDEX SUBSTR SUBSTRING MID LEFT RIGHT MD5 SHA1 SHA2 REGEXP_REPLACE REGEXP_SUBSTR")
	// Those that cut text take numbers after it.
	cutsText  = strings.Fields("SUBSTR SUBSTRING MID LEFT RIGHT")
	takesText = slices.Concat(recasing, givesText, strings.Fields(`INSTR LOCATE FIND_IN_SET STRCMP LENGTH CHAR_LENGTH REGEXP_LIKE
		HEX UNHEX UUID_TO_BIN INET_ATON INET6_ATON DATE DATETIME TIME TIMESTAMP STR_TO_DATE STRFTIME JULIANDAY UNIXEPOCH`))
	takesNumbers = strings.Fields("ABS ROUND FLOOR CEIL CEILING MOD FROM_UNIXTIME")
)

var (
	equalities = []string{"=", "==", "<>", "!=", "<=>", "IS", "IS NOT", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}
	// limits holds the limit that the right side of each operator is.
	limits     = map[string]Limit{">": RoundDown, "<=": RoundDown, ">=": RoundUp, "<": RoundUp}
	patterns   = []string{"LIKE", "ILIKE", "REGEXP", "RLIKE", "GLOB", "MATCH", "NOT LIKE", "NOT ILIKE", "NOT REGEXP", "NOT RLIKE", "NOT GLOB", "NOT MATCH"}
	predicates = slices.Concat(equalities, patterns, []string{"<", "<=", ">", ">=", "IN", "NOT IN", "BETWEEN", "NOT BETWEEN", "MEMBER OF", "ISNULL", "NOTNULL"})
	arithmetic = []string{"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "DIV", "MOD"}
	logical    = []string{"AND", "OR", "XOR", "NOT", "WHERE", "HAVING", "ON"}
)

// walk finds the uses of all gaps among some nodes, at any depth.
func walk(nodes []*node, s *scope) {
	members := queries(nodes, s)
	if members == nil {
		members = []query{{nodes, s}}
	}
	for _, member := range members {
		for _, t := range terms(member.nodes) {
			e := expression{t.nodes, member.scope}
			e.distribute()
			e.markTerm(t)
			e.markPredicate()
			e.walkGroups()
		}
	}
}

// markTerm records the use that the separators on each side of a term give it.
func (e expression) markTerm(t term) {
	switch {
	case slices.Contains(logical, t.before) || t.after == "AND" || t.after == "OR" || t.after == "XOR":
		e.mark(Use{Role: Boolean})
	case t.before == "LIMIT" || t.before == "OFFSET":
		e.mark(Use{Role: Number})
	case t.before == "ESCAPE":
		e.mark(Use{Role: Text})
	}
}

func (e expression) walkGroups() {
	for i, n := range e.nodes {
		switch {
		case n.is("CASE"):
			e.with(n.items).markCase()
		case n.is("(") && i > 0:
			e.with(e.nodes[i-1 : i+1]).markArguments()
		case n.kind == gap && i > 0 && e.nodes[i-1].is("INTERVAL"):
			e.with(e.nodes[i : i+1]).mark(Use{Role: Number})
		}
		if n.kind == group {
			walk(n.items, e.scope)
		}
	}
}

// markCase takes what is between CASE and END.
func (e expression) markCase() {
	arms := split(e.nodes, "WHEN")
	for _, arm := range arms[1:] {
		when := e.with(split(arm, "THEN")[0])
		if len(arms[0]) == 0 {
			when.mark(Use{Role: Boolean})
		} else {
			compare(e.with(arms[0]), "=", when)
		}
	}
}

func (e expression) markArguments() {
	if operand, typ, ok := e.cast(); ok {
		operand.mark(Use{Role: Cast, Type: typ})
		return
	}
	function, arguments := e.call()
	for i, nodes := range arguments {
		switch argument := e.with(nodes); {
		case slices.Contains(takesNumbers, function), i > 0 && slices.Contains(cutsText, function):
			argument.mark(Use{Role: Number})
		case slices.Contains(takesText, function):
			argument.mark(Use{Role: Text})
		case function == "AGAINST":
			e.with(split(nodes, "IN", "WITH")[0]).mark(Use{Role: Text})
		case strings.HasPrefix(function, "JSON"):
			argument.mark(Use{Role: Document})
		case i == 0 && (function == "IF" || function == "IIF"):
			argument.mark(Use{Role: Boolean})
		}
	}
}

// sides splits a predicate at its operator. With none, or with several as in "a = b = c", the operator is empty.
func (e expression) sides() (left expression, operator string, right expression) {
	pieces := split(e.nodes, predicates...)
	if len(pieces) != 2 {
		return e, "", e
	}
	return e.with(pieces[0]), e.nodes[len(pieces[0])].word, e.with(pieces[1])
}

// listItems returns the items of what follows IN, unless that is a subquery.
func (e expression) listItems() [][]*node {
	if len(e.nodes) != 1 || !e.nodes[0].is("(") || index(e.nodes[0].items, "SELECT") >= 0 {
		return nil
	}
	return split(e.nodes[0].items, ",")
}

func (e expression) markPredicate() {
	for _, nodes := range split(e.nodes, slices.Concat(predicates, []string{"AND"})...) {
		e.with(nodes).markOperators()
	}
	left, operator, right := e.sides()
	operator = strings.TrimPrefix(operator, "NOT ")
	switch {
	case operator == "":
	case operator == "IN" && right.listItems() != nil:
		for _, nodes := range right.listItems() {
			if e.with(nodes).isGap() {
				nodes[0].gap.InList = true
			}
			compare(left, "=", e.with(nodes))
		}
	case operator == "BETWEEN":
		if ends := split(right.nodes, "AND"); len(ends) == 2 {
			compare(left, ">=", e.with(ends[0]))
			compare(left, "<=", e.with(ends[1]))
		}
	case operator == "ISNULL" || operator == "NOTNULL":
		left.mark(Use{Role: NullTest})
	case operator == "MEMBER OF":
		left.mark(Use{Role: Document})
		right.mark(Use{Role: Document})
	case slices.Contains(patterns, operator):
		left.mark(Use{Role: Text})
		right.mark(Use{Role: Text})
	default:
		compare(left, operator, right)
	}
}

// markOperators takes one side of a predicate.
func (e expression) markOperators() {
	markAll := func(role Role, operators ...string) {
		for _, nodes := range split(e.nodes, operators...) {
			e.with(nodes).mark(Use{Role: role})
		}
	}
	inner, recased := e.recased()
	operand, typ, cast := e.cast()
	switch {
	case index(e.nodes, "||") >= 0:
		markAll(Text, "||")
	case index(e.nodes, arithmetic...) >= 0 && index(e.nodes, "INTERVAL") < 0:
		markAll(Number, arithmetic...)
	case index(e.nodes, "->", "->>") >= 0:
		markAll(Document, "->", "->>")
	case len(e.nodes) == 2 && e.nodes[1].kind == group: // a call, which markArguments takes
	case recased:
		inner.mark(Use{Role: Text})
	case cast:
		operand.mark(Use{Role: Cast, Type: typ})
	}
}

// compare records that each side is compared with the other: field by field, if they are rows.
func compare(left expression, operator string, right expression) {
	mirrored := map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}[operator]
	for _, a := range left.rows() {
		for _, b := range right.rows() {
			if len(a) != len(b) {
				continue
			}
			for i := range a {
				if len(a) > 1 { // to round one field would change which of the others decide
					operator, mirrored = "=", "="
				}
				a[i].markAgainst(b[i], limits[mirrored])
				b[i].markAgainst(a[i], limits[operator])
			}
		}
	}
}

func (e expression) markAgainst(other expression, limit Limit) {
	switch {
	case len(e.nodes) == 0 || len(other.nodes) == 0:
		return
	case e.isGap() && other.isGap():
		if limit == NoLimit { // any two values are equal or not as text, but text is not in the order of numbers
			e.mark(Use{Role: Literal})
		}
		return
	case other.isGap(): // in "coalesce(owner, ?) = ?", both take the type of the left side
		other = e
	}
	use := other.asOperand()
	use.Limit = limit
	e.mark(use)
}

// distribute rewrites "? IN (a, b)" as "(? = a OR ? = b)", and BETWEEN likewise, since a and b may differ in type.
func (e expression) distribute() {
	left, operator, right := e.sides()
	positive, negated := strings.CutPrefix(operator, "NOT ")
	var operands [][]*node
	var operators []string
	joiner := "OR"
	switch {
	case !left.isGap():
	case positive == "IN":
		operands = right.listItems()
		operators = slices.Repeat([]string{"="}, len(operands))
	case positive == "BETWEEN":
		operands = split(right.nodes, "AND")
		operators = []string{">=", "<="}
		joiner = "AND"
	}
	isGap := func(nodes []*node) bool { return e.with(nodes).isGap() } // which may stand for a list
	if len(operands) < 2 || len(operands) != len(operators) || slices.ContainsFunc(operands, isGap) {
		return
	}
	var items []*node
	for i, operand := range operands {
		if i > 0 {
			items = append(items, token(joiner))
		}
		value := &node{kind: gap, gap: &Gap{Value: left.nodes[0].gap.Value}}
		items = append(items, value, token(operators[i]), parenthesized(slices.Clone(operand)...))
	}
	whole := parenthesized(items...)
	if negated {
		whole = parenthesized(token("NOT"), whole)
	}
	// The term keeps its length, since it is a part of its parent's nodes.
	whole.source = left.nodes[0].source + whole.source
	for i := range e.nodes {
		e.nodes[i] = &node{}
	}
	e.nodes[0] = whole
}

func token(word string) *node { return &node{word: word, source: " " + word + " "} }

func parenthesized(items ...*node) *node {
	return &node{kind: group, word: "(", source: "(", items: items, closing: ")"}
}
