// Package sqlclause reads an author's SQL condition far enough to say how each of its values is used.
// In "author_id = ? OR ? = 'admin'", the first is compared with a column, and the second with text.
//
// It is no validator: SQL that it does not understand passes through unchanged, and a value there has no uses.
package sqlclause

// Syntax is an engine's way of writing quotes, comments and operators.
type Syntax int

// The syntaxes.
const (
	SQLite Syntax = iota
	PostgreSQL
	MySQL
)

// Clause is a condition with Gaps[i] between Text[i] and Text[i+1].
type Clause struct {
	Text []string
	Gaps []*Gap
	Outline
	// Expression is true if it gives a value of any type, and not a condition.
	Expression bool
}

// Gap is the place of a value.
type Gap struct {
	// Value is its index among the values of the original text. Several gaps may have the same.
	Value int
	// InList is true if the gap is a whole item of an IN list, where a list may stand for its items.
	InList bool
	// Uses is empty if the gap's type is unknown.
	Uses []Use
	// Later holds what the value meets after a CAST or a change of case, as in "author_id = lower(?)".
	Later []Use
}

// Use says what a value must be.
type Use struct {
	Role Role
	// Limit says whether the value is one end of a range.
	Limit Limit
	// Type is set for the role Cast, and Operand for Compared.
	Type    string
	Operand Operand
}

// Role is a way to use a value.
type Role int

// The roles.
const (
	NullTest Role = iota // ? IS NULL
	Document             // json_each(?)
	Boolean              // ? OR published
	Number               // ? > 3
	Flag                 // ? = 1, which may be meant as a number or as true
	Text                 // lower(?)
	Literal              // ? = 'admin', where no column lends a collation
	Cast                 // CAST(? AS DATE)
	Compared             // author_id = ?
)

// Limit says which way a value can be rounded to its operand's precision without changing the result.
// Among integers, "n > 1.5" is "n > 1", and "n >= 1.5" is "n >= 2".
type Limit int

// The limits.
const (
	NoLimit Limit = iota
	RoundDown
	RoundUp
)

// Operand is what a value is compared with.
type Operand struct {
	// Column is its name if it is a plain column. Tables lists those that it may be in, nearest scope first.
	// The empty name stands for the table that the clause is about.
	Column string
	Tables []string
	// SQL is an expression over the clause's table that has the operand's type.
	SQL string
}

// Read reads a condition that has a value between each two texts.
func Read(syntax Syntax, text []string) Clause { return read(syntax, text, false) }

// ReadExpression is [Read] for SQL that gives a value of any type.
func ReadExpression(syntax Syntax, text []string) Clause { return read(syntax, text, true) }

func read(syntax Syntax, text []string, isExpression bool) Clause {
	nodes := parse(syntax, text)
	whole := outline(syntax, nodes)
	top := &scope{}
	if !isExpression {
		expression{nodes, top}.mark(Use{Role: Boolean})
	}
	walk(nodes, top)
	if syntax == MySQL {
		dropTextCasts(nodes)
	}
	clause := clauseOf(nodes)
	clause.Outline, clause.Expression = whole, isExpression
	return clause
}

// dropTextCasts turns "CAST(? AS CHAR)" into "(?)", where the value is to be bound as text. The cast would give
// it the session's collation, which MySQL refuses to compare with a column in another.
func dropTextCasts(nodes []*node) {
	for i, n := range nodes {
		dropTextCasts(n.items)
		if i == 0 || !nodes[i-1].is("CAST") {
			continue
		}
		if len(n.items) == 3 && n.items[0].kind == gap && n.items[1].is("AS") && n.items[2].is("CHAR") {
			nodes[i-1].source, n.items = " ", n.items[:1]
		}
	}
}
