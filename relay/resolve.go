package relay

import (
	"context"
	"reflect"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
)

// Condition narrows a connection. Cursors are bound to it, as they are to a @filter.
type Condition struct {
	predicate connection.Predicate
	err       error
}

// Where tests a field of the rows, hidden or not, as @filter would. The values are the stored ones.
// [Filter] takes plain Go values.
func Where(field string, op connection.Op, values ...connection.Value) Condition {
	return Condition{predicate: connection.Condition{Column: connection.Column{Name: field}, Op: op, Values: values}}
}

// WhereSQL is a condition in the source's own SQL, in which each ? binds one of the values, and ?? is a
// question mark. The text must not come from a client. [FilterSQL] takes plain Go values.
func WhereSQL(sql string, values ...connection.Value) Condition {
	clause := connection.Clause{Values: values}
	for piece := range strings.SplitSeq(strings.ReplaceAll(sql, "??", "\x00"), "?") {
		clause.Text = append(clause.Text, strings.ReplaceAll(piece, "\x00", "?"))
	}
	return Condition{predicate: clause}
}

// Resolve answers the field whose resolver calls it: a connection, a relation, a @find, node or nodes.
// parent is the resolver's obj, or nil at the root.
//
// Return its results as they are, unread. Where it can, Resolve writes the reply straight from the rows and
// returns the zero T. To look at the rows, or to change them, call [Load].
func Resolve[T any](ctx context.Context, parent any, conditions ...Condition) (T, error) {
	return resolve[T](ctx, parent, adapter.Unread, conditions)
}

// Load is [Resolve] for a resolver that reads the result. The rows have all of their columns and cursors.
// The flags and the count cost a read each, so they are set only where the client selected them.
func Load[T any](ctx context.Context, parent any, conditions ...Condition) (T, error) {
	return resolve[T](ctx, parent, adapter.Read, conditions)
}

func resolve[T any](ctx context.Context, parent any, mode adapter.Mode, conditions []Condition) (T, error) {
	var value, zero T
	predicates, err := unwrap(conditions)
	if err != nil {
		return zero, adapter.Present(ctx, err)
	}
	ask := adapter.Ask{Parent: reflect.ValueOf(parent), Conditions: predicates, Mode: mode, Into: reflect.ValueOf(&value).Elem()}
	if err := adapter.Resolve(ctx, ask); err != nil {
		return zero, err
	}
	return value, nil
}

func unwrap(conditions []Condition) (unwrapped []connection.Predicate, _ error) {
	for _, c := range conditions {
		if c.err != nil {
			return nil, c.err
		}
		if c.predicate == nil {
			c.predicate = connection.Condition{} // the zero Condition is refused, where nil would pass every row
		}
		unwrapped = append(unwrapped, c.predicate)
	}
	return unwrapped, nil
}
