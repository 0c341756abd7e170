package relay

import (
	"context"
	"reflect"

	"github.com/riffle-graphql/riffle/internal/query/adapter"
)

// List names a connection as a client pages it. A cursor is valid only with the same order and filters.
type List struct {
	// Field is the connection, as Type.field.
	Field string
	// Parent is the row that a nested connection belongs to.
	Parent any
	// Args holds the order and the filters, as they would be in a query's variables.
	Args       map[string]any
	Conditions []Condition
}

func (l List) unwrap() (adapter.List, error) {
	conditions, err := unwrap(l.Conditions)
	return adapter.List{Field: l.Field, Parent: reflect.ValueOf(l.Parent), Args: l.Args, Conditions: conditions}, err
}

// EdgeOf returns the edge, with a valid cursor, that a row has in a list. T is the edge's struct, and node is
// a row from [Find] or [Load]. It reads nothing, and does not check that the row passes the list's filters.
//
// The edge is for this caller alone. To tell subscribers of a row, use [FindEdge].
func EdgeOf[T any](ctx context.Context, list List, node any) (*T, error) {
	within, err := list.unwrap()
	if err != nil {
		return nil, adapter.Present(ctx, err)
	}
	var edge *T
	if err := adapter.EdgeOf(ctx, within, reflect.ValueOf(node), reflect.ValueOf(&edge).Elem()); err != nil {
		return nil, err
	}
	return edge, nil
}
