package sqlsource

import (
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// Batching is how a dialect serves reads that differ only in Equal.
type Batching int

// The ways to batch.
const (
	OneByOne Batching = iota // one statement each, where there is no round trip to save
	Lateral                  // unnest and LATERAL
	Union                    // UNION ALL of limited subqueries
)

// Dialect holds the differences in SQL between engines, and between what their planners do well.
type Dialect struct {
	// Quote spells a name.
	Quote func(name string) string
	// FoldsCase is true if the case of a column's name does not matter.
	FoldsCase bool
	// Syntax says how to read an author's SQL.
	Syntax sqlclause.Syntax
	// Literal, if set, spells a value that must not be a parameter. It returns nothing for the others.
	Literal func(connection.Value) string
	// Numbered is true if parameters are $1, $2, and false if they are question marks.
	Numbered bool
	// InfersParameters is true if the server gives each parameter a type by its use, and can say which.
	InfersParameters bool
	// Coerces is true if the server compares text with a number by the digits that the text starts with.
	Coerces bool
	// TextAsBytes is true if the driver gives text and bytes in the same form.
	TextAsBytes bool
	// PadsLists is true if statements are prepared and kept, so that IN lists should come in few lengths.
	PadsLists bool
	Batching  Batching
	// Anchors is true if the planner takes no hints, and is held to an index as [page.anchor] says.
	Anchors bool
	// HashesExists is true if the planner may read all of an EXISTS at once, unless [Dialect.forOneRow] stops it.
	HashesExists bool
	// SortsByNull is true if ORDER BY a column that the WHERE has as NULL costs a sort.
	SortsByNull bool
	// DistinctOn is true if SELECT takes DISTINCT ON. Otherwise UNION must be able to compare every type.
	DistinctOn bool
	// GatesInLimit is true if a subquery in WHERE is tested at each row, even one that is the same for all.
	GatesInLimit bool
	// RowValues is true if (a, b) > (x, y) seeks. Ors is true if a > x OR (a = x AND b > y) does.
	RowValues, Ors bool
	// NullsLow is true if every index holds NULL as its smallest value.
	NullsLow bool
	// NullsClause is true if ORDER BY takes NULLS FIRST and NULLS LAST.
	NullsClause bool
	// Arm makes a limited SELECT into a member of a UNION ALL.
	Arm Template
	// Eager, if set, hides from the planner that rows are in order, so that it finds all before it gives the first.
	Eager Template
	// Join joins a link to its table, in that order where the engine can be told.
	Join string
	// InCollationOf, if set, returns what makes text comparable with a column.
	InCollationOf func(column, text *Column) Template
	// AsText spells a value of another type, to join it with text. It is empty if the engine joins them rightly.
	AsText Template
	// Substring tests that a column holds some text, in either case of ASCII letters.
	Substring func(w *Writer, c *Column, text string)
	// ContainsJSON tests that a JSON array holds the one item of another.
	ContainsJSON func(w *Writer, column string, array connection.Value)
	// Dynamic, in an engine whose columns may hold anything, gives a column the type of one kind of stored value.
	Dynamic func(c *Column, stored connection.Kind)

	clauses, expressions cache[string, sqlclause.Clause]
	splits               cache[string, [][]string]
}

// Template is SQL in which each {} stands for an operand. The empty one is the operand alone.
type Template string

// Of fills the template.
func (t Template) Of(operand string) string {
	if t == "" {
		return operand
	}
	return strings.ReplaceAll(string(t), "{}", operand)
}

// Parenthesize wraps an author's SQL, so that neither its operators nor a comment at its end reach further.
func Parenthesize(sql string) string { return "(" + sql + closing(sql) }

func closing(sql string) string {
	if strings.Contains(sql, "--") || strings.Contains(sql, "#") {
		return "\n)"
	}
	return ")"
}

// QuoteWith returns a function that surrounds text with a mark, and doubles the marks inside.
func QuoteWith(mark string) func(string) string {
	return func(s string) string { return mark + strings.ReplaceAll(s, mark, mark+mark) + mark }
}

// natural returns a direction with the engine's default place for NULLs.
func (d *Dialect) natural(descending bool) connection.Direction {
	return connection.Direction{Descending: descending, NullsFirst: descending != d.NullsLow}
}
