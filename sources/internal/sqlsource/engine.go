// Package sqlsource is what the SQL sources share: it turns reads into statements that seek, fits values
// to their columns, chooses indexes, and caches descriptions. It imports no driver.
//
// A database supplies an [Engine], which describes tables and runs statements, a [Dialect], and a [Type]
// for each column. A read then passes through four steps:
//
//	query.go    resolves its columns and fits its conditions
//	path.go     chooses the index
//	arms.go     splits "after this row" into ranges of that index
//	select.go   writes one limited SELECT for each range, and merges them
package sqlsource

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Runner runs statements.
type Runner interface {
	// Run passes each row of each statement to its Row, in order.
	Run(ctx context.Context, statements []Statement) error
}

// Engine is one kind of database, on one pool or transaction.
type Engine interface {
	Runner
	// Describe returns the table with a name, or none. The empty name asks for all tables.
	Describe(ctx context.Context, name string) ([]*Table, error)
	// Expression describes an author's expression, which is in parentheses already.
	Expression(ctx context.Context, t *Table, sql string) (*Column, error)
	// Path describes a place inside a column of JSON. It reads as text any kind that the engine has no type for.
	Path(ctx context.Context, t *Table, base *Column, steps []string, kind connection.Kind) (*Column, error)
	// Probe asks the planner for an index that gives a table's rows in an order with no sort. It may find none.
	Probe(ctx context.Context, t *Table, orderBy string) (*Index, error)
}

// ErrStale marks a failure that a change to a table may have caused. Fetch then describes it anew, and tries once more.
var ErrStale = errors.New("the statement does not match the database")

// Stale returns an error that reads as err, and is also [ErrStale].
func Stale(err error) error { return stale{err} }

type stale struct{ error }

func (s stale) Unwrap() []error { return []error{s.error, ErrStale} }

// Statement is one SELECT.
type Statement struct {
	SQL string
	// Args are stored values.
	Args []connection.Value
	// Binary marks the columns of the result that hold bytes, for drivers that give text in the same form.
	Binary []bool
	// Row receives the values as they are stored, and must not keep the slice.
	Row func([]connection.Value) error
}

// All returns every row of a statement.
func All(ctx context.Context, r Runner, sql string, args ...string) ([][]connection.Value, error) {
	var rows [][]connection.Value
	err := r.Run(ctx, []Statement{Gather(&rows, sql, args...)})
	return rows, err
}

// Strings returns texts as the arguments of a statement.
func Strings(args []string) []connection.Value {
	values := make([]connection.Value, len(args))
	for i, arg := range args {
		values[i] = connection.TextValue(arg)
	}
	return values
}

// Gather returns a statement that appends its rows to a slice.
func Gather(rows *[][]connection.Value, sql string, args ...string) Statement {
	return Statement{SQL: sql, Args: Strings(args), Row: func(row []connection.Value) error {
		*rows = append(*rows, append([]connection.Value(nil), row...))
		return nil
	}}
}

// Runs yields each run of rows that agree in their first column.
func Runs(rows [][]connection.Value) iter.Seq[[][]connection.Value] {
	return func(yield func([][]connection.Value) bool) {
		for start, i := 0, 1; i <= len(rows); i++ {
			if i == len(rows) || rows[i][0] != rows[start][0] {
				if !yield(rows[start:i]) {
					return
				}
				start = i
			}
		}
	}
}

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
	// Claim, if set, gives the stored form of a value in a clause.
	Claim func(connection.Value) connection.Value
	// Numbered is true if parameters are $1, $2, and false if they are question marks.
	Numbered bool
	Batching Batching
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
	// ContainsJSON tests that a JSON array holds the one item of another.
	ContainsJSON func(w *Writer, column string, array connection.Value)
	// Dynamic, in an engine whose columns may hold anything, gives a column the type of one kind of stored value.
	Dynamic func(c *Column, stored connection.Kind)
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

// Type says how to compare and read the values of a column. A stored value is one in the form that the
// engine binds and returns, such as text for a time in SQLite.
type Type struct {
	// Stored is the kind of the column where no other is asked for. It is Null if only the rows can tell.
	Stored connection.Kind
	// Fit finds the place among stored values of a value that compares with the column's kind.
	Fit func(connection.Value) Fitted
	// Compare orders stored values as the engine does. It is nil if only the engine knows.
	Compare func(a, b connection.Value) int
	// Lift, if set, reads a stored value other than NULL. A key must be one that Fit gives back exactly.
	Lift func(v connection.Value, key bool) (connection.Value, bool)
	// Expected tells a client what Lift wants.
	Expected string
	// Keyed is true if stored values are equal just when they are ==.
	Keyed bool

	// Param surrounds a parameter, and ArrayParam one that holds a list of values.
	Param, ArrayParam Template
	// Carry surrounds the column on its way to a sort outside its table, and Output on its way to the driver.
	Carry, Output Template
	// Test, if set, writes a comparison in place of the plain operator.
	Test func(w *Writer, column, op string, v connection.Value)
	// Prefix writes a test for a prefix. It is nil if a range of bytes does that.
	Prefix func(w *Writer, column, prefix string)
	// Contains writes a test that a list holds an item.
	Contains func(w *Writer, column string, item connection.Value)
	// NoIndex says what to do instead, if no index can hold the column.
	NoIndex string
}

// Column is a column, expression or path, ready for use in SQL.
type Column struct {
	Info connection.ColumnInfo
	Type
	SQL string
	// Computed is true if SQL is more than a name, so that only the planner knows its indexes.
	Computed bool
	// Collate names the collation, for the dialect's own use.
	Collate string

	// unlearned is true if the type depends on values, and the column had none.
	unlearned bool
}

// fit places any value but NULL among the column's stored values.
func (c *Column) fit(v connection.Value) Fitted {
	converted, ok := v.Convert(c.Info.Kind)
	if !ok {
		return Fitted{Place: Nowhere}
	}
	return c.Fit(converted)
}

// Index is an index as the planner can use it.
type Index struct {
	Name string
	Keys []IndexKey
	// Unique is the number of leading keys in which no two rows agree, or 0.
	Unique int
	// Hint follows the table's name to make the planner use the index.
	Hint string
}

// mixed reports whether the first keys of an index do not all run one way.
func mixed(keys []IndexKey) bool {
	return slices.ContainsFunc(keys, func(k IndexKey) bool { return k.Descending != keys[0].Descending })
}

// IndexKey is one part of an index. SQL is as in [Column].
type IndexKey struct {
	SQL string
	connection.Direction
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

// Texts copies bytes into strings that share blocks of memory.
type Texts struct{ block strings.Builder }

// Copy returns b as a string.
func (t *Texts) Copy(b []byte) string {
	if t.block.Cap()-t.block.Len() < len(b) {
		size := max(len(b), min(2*t.block.Cap(), 32<<10), 1<<10)
		t.block = strings.Builder{}
		t.block.Grow(size)
	}
	start := t.block.Len()
	t.block.Write(b)
	return t.block.String()[start:]
}

// Discard is the Row of a statement whose rows do not matter.
func Discard([]connection.Value) error { return nil }
