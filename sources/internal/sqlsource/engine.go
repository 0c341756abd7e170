// Package sqlsource is what the SQL sources share: it turns reads into statements that seek, fits values
// to their columns, chooses indexes, and caches descriptions. It imports no driver.
//
// A database supplies an [Engine], which describes tables and runs statements, a [Dialect], and a [Type]
// for each column. A read then passes through five steps:
//
//	query.go    resolves its columns and fits its conditions
//	filter.go   turns its other predicates into SQL, with a scope (scope.go) for each related table
//	path.go     chooses the index
//	arms.go     splits "after this row" into ranges of that index
//	select.go   writes one limited SELECT for each range, and merges them
//
// Three files keep harder reads to the cost of a page: or.go for an OR, heads.go for a long IN, and rule.go for
// a rule with a subquery.
//
// A description is never trusted for an answer: each Fetch ends by checking the [Version] of each table that it read.
package sqlsource

import (
	"context"
	"errors"
	"iter"
	"time"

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
	// Versions returns the statements that tell whether a table has changed. It may have since t was described.
	Versions(ctx context.Context, t *Table) (Versions, error)
	// Expression describes an author's expression, which is in parentheses already.
	Expression(ctx context.Context, t *Table, sql string) (*Column, error)
	// Path describes a place inside a column of JSON. It reads as text any kind that the engine has no type for.
	Path(ctx context.Context, t *Table, base *Column, steps []string, kind connection.Kind) (*Column, error)
	// Probe asks the planner for an index that gives a table's rows in an order with no sort. It may find none.
	// where is empty, or a whole WHERE clause that every read with the index will have.
	Probe(ctx context.Context, t *Table, where, orderBy string) (*Index, error)
}

// Proxy is an [Engine] that may stand in front of several servers, as Vitess does.
type Proxy interface {
	// SpansShards reports whether it is known to. Riffle then writes no subquery over rows that may be on another shard.
	SpansShards() bool
}

// Batcher is an [Engine] that may send the statements of a Run as one text, and so in one session.
type Batcher interface {
	// Batches reports whether it is known to.
	Batches() bool
	// RoundTrip returns how long the server takes to answer a statement that reads nothing.
	RoundTrip() time.Duration
}

// ErrStale marks a failure that a change to a table may have caused. Fetch then describes it anew, and tries again.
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
	// Signal, if set, is a cheaper statement. While its one row stays the same on a connection, so do the
	// rows of this one, and the engine may give those again without asking the server.
	Signal string
	// MostRows is how many rows it can examine, whatever its values and its tables' sizes. It is 0 if that is not known.
	MostRows int
	// Reusable is true if the statement is plain, and so long that it pays to keep it prepared where others are not.
	Reusable bool
	// UsesVariable is true if it reads the session's variable, as an earlier statement that has SetsVariable left it.
	// An engine must fail unless it sends both as one text.
	SetsVariable, UsesVariable bool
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

// Discard is the Row of a statement whose rows do not matter.
func Discard([]connection.Value) error { return nil }
