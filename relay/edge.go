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

// EdgeOf returns the edge, with a valid cursor, that a row has in a list. T is the edge's struct, and node is
// a row from [Find] or [Load]. It reads nothing, and does not check that the row passes the list's filters.
func EdgeOf[T any](ctx context.Context, list List, node any) (*T, error) {
	conditions, err := unwrap(list.Conditions)
	if err != nil {
		return nil, adapter.Present(ctx, err)
	}
	var edge *T
	within := adapter.List{Field: list.Field, Parent: reflect.ValueOf(list.Parent), Args: list.Args, Conditions: conditions}
	if err := adapter.EdgeOf(ctx, within, reflect.ValueOf(node), reflect.ValueOf(&edge).Elem()); err != nil {
		return nil, err
	}
	return edge, nil
}
