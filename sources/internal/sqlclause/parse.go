package sqlclause

import (
	"regexp"
	"slices"
	"strings"
)

type kind int

const (
	symbol kind = iota
	name        // also a keyword
	text
	number
	gap
	group // in parentheses, in brackets, or from CASE to END
)

// node is a token, or a group of nodes.
type node struct {
	kind kind
	// source is the token as it was written, after the space and comments before it.
	source string
	// word is a keyword or a symbol in upper case, with single spaces. A group has its opening one.
	word string
	// parts holds a name without its quotes, split at its dots.
	parts []string
	gap   *Gap
	items []*node
	// closing is the source of the token that ends a group.
	closing string
}

func (n *node) is(words ...string) bool { return slices.Contains(words, n.word) }

// lexer matches the space before a token, and then the token in one of five groups.
type lexer struct{ token, part *regexp.Regexp }

const (
	bareName = `[\pL_][\pL\pN_$]*`
	// An operator of several words is one token, so that its NOT or FROM does not end an expression.
	longOperator = `(?:IS\s+(?:NOT\s+)?DISTINCT\s+FROM|IS\s+NOT|NOT\s+(?:IN|BETWEEN|LIKE|ILIKE|REGEXP|RLIKE|GLOB|MATCH)|MEMBER\s+OF)\b`
)

func newLexer(comment, quotedText, quotedName string) lexer {
	part := quotedName + `|` + bareName
	return lexer{
		token: regexp.MustCompile(`(?is)^(?:\s|/\*.*?\*/|` + comment + `)*(?:` +
			`(` + longOperator + `|<=>|->>|->|<<|>>|[<>!=]=|<>|\|\||&&|::)|` +
			`(` + quotedText + `)|` +
			`((?:` + part + `)(?:\s*\.\s*(?:` + part + `))*)|` +
			`(\d+(?:\.\d*)?(?:e[-+]?\d+)?\b|\.\d+)|(\w+|.)|$)`),
		part: regexp.MustCompile(part),
	}
}

const singleQuoted, doubleQuoted, backQuoted = `'(?:[^']|'')*'`, `"(?:[^"]|"")*"`, "`(?:[^`]|``)*`"

var lexers = map[Syntax]lexer{
	SQLite:     newLexer(`--[^\n]*`, singleQuoted, doubleQuoted+`|`+backQuoted+`|\[[^\]]*\]`),
	PostgreSQL: newLexer(`--[^\n]*`, `E'(?:[^'\\]|''|\\.)*'|\$\$.*?\$\$|`+singleQuoted, doubleQuoted),
	MySQL:      newLexer(`--\s[^\n]*|#[^\n]*`, `'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"`, backQuoted),
}

// next reads the first token of some SQL. If only space is left, the token has no word.
func (l lexer) next(sql string) (n *node, blank bool) {
	m := l.token.FindStringSubmatch(sql)
	n = &node{source: m[0]}
	operator, quoted, dotted, digits := m[1], m[2], m[3], m[4]
	switch {
	case operator != "":
		n.word = strings.ToUpper(strings.Join(strings.Fields(operator), " "))
	case quoted != "":
		n.kind = text
	case dotted != "":
		n.kind, n.word = name, strings.ToUpper(dotted)
		for _, part := range l.part.FindAllString(dotted, -1) {
			n.parts = append(n.parts, unquote(part))
		}
	case digits != "":
		n.kind, n.word = number, digits
	default:
		n.word = m[5]
	}
	return n, n.kind == symbol && n.word == ""
}

func unquote(part string) string {
	if !strings.ContainsAny(part[:1], "\"`[") {
		return part
	}
	mark := part[len(part)-1:]
	return strings.ReplaceAll(part[1:len(part)-1], mark+mark, mark)
}

var closers = map[string]string{"(": ")", "[": "]", "CASE": "END"}

// parse returns nodes whose sources add up to the texts.
func parse(syntax Syntax, texts []string) []*node {
	open := []*node{{}}
	add := func(n *node) {
		inner := open[len(open)-1]
		switch {
		case len(open) > 1 && n.is(closers[inner.word]):
			inner.closing, open = n.source, open[:len(open)-1]
		case closers[n.word] != "":
			n.kind = group
			inner.items = append(inner.items, n)
			open = append(open, n)
		default:
			inner.items = append(inner.items, n)
		}
	}
	for i, sql := range texts {
		space := ""
		for sql != "" {
			n, blank := lexers[syntax].next(sql)
			sql = sql[len(n.source):]
			if blank {
				space = n.source
				break
			}
			if syntax == MySQL && n.is("||", "&&") {
				n.word = map[string]string{"||": "OR", "&&": "AND"}[n.word]
			}
			add(n)
		}
		if i < len(texts)-1 {
			add(&node{kind: gap, source: space, gap: &Gap{Value: i}})
		}
	}
	return open[0].items
}

// clauseOf is the reverse of parse, but for any space or comment at the very end.
func clauseOf(nodes []*node) Clause {
	var clause Clause
	var sql strings.Builder
	var write func([]*node)
	write = func(nodes []*node) {
		for _, n := range nodes {
			sql.WriteString(n.source)
			if n.kind == gap {
				clause.Text = append(clause.Text, sql.String())
				clause.Gaps = append(clause.Gaps, n.gap)
				sql.Reset()
			}
			write(n.items)
			sql.WriteString(n.closing)
		}
	}
	write(nodes)
	clause.Text = append(clause.Text, sql.String())
	return clause
}

// spell returns the SQL of some nodes, with NULL in their gaps.
func spell(nodes []*node) string {
	return strings.TrimSpace(strings.Join(clauseOf(nodes).Text, " NULL "))
}

// term is the nodes between two separators, such as AND or a comma.
type term struct {
	nodes         []*node
	before, after string
}

var separators = []string{
	",", "AND", "OR", "XOR", "NOT", "WHEN", "THEN", "ELSE", "AS", "USING", "ESCAPE",
	"SELECT", "DISTINCT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "BY", "ASC", "DESC", "LIMIT", "OFFSET",
	"JOIN", "STRAIGHT_JOIN", "INNER", "OUTER", "CROSS", "NATURAL", "FULL", "ON", "UNION", "INTERSECT", "EXCEPT",
}

// terms splits nodes at their separators. The AND of a BETWEEN is none.
func terms(nodes []*node) []term {
	var all []term
	start, before, between := 0, "", false
	for i, n := range nodes {
		switch {
		case n.is("BETWEEN", "NOT BETWEEN"):
			between = true
		case n.is("AND") && between:
			between = false
		case n.is(separators...), n.is("LEFT", "RIGHT") && i+1 < len(nodes) && nodes[i+1].is("JOIN", "OUTER"):
			all = append(all, term{nodes[start:i], before, n.word})
			start, before = i+1, n.word
		}
	}
	return append(all, term{nodes[start:], before, ""})
}

// split cuts nodes at each of some words.
func split(nodes []*node, words ...string) [][]*node {
	var pieces [][]*node
	start := 0
	for i, n := range nodes {
		if n.is(words...) {
			pieces = append(pieces, nodes[start:i])
			start = i + 1
		}
	}
	return append(pieces, nodes[start:])
}

func index(nodes []*node, words ...string) int {
	return slices.IndexFunc(nodes, func(n *node) bool { return n.is(words...) })
}
