package relay

import (
	"context"
	"reflect"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
)

// Find returns the row with a key, or nil if there is none that the caller may see. T is the struct of a
// type with @rows. The row has all of its columns, and a resolver may return it.
// [FindByKey] takes plain Go values.
//
// Calls that concurrent resolvers make within half a millisecond are read together.
func Find[T any](ctx context.Context, key ...connection.Value) (*T, error) {
	var row *T
	if err := adapter.Find(ctx, key, reflect.ValueOf(&row).Elem()); err != nil {
		return nil, err
	}
	return row, nil
}

// FindByID is [Find] by a global ID. The ID of another type finds nothing.
func FindByID[T any](ctx context.Context, id string) (*T, error) {
	var row *T
	if err := adapter.FindByID(ctx, id, reflect.ValueOf(&row).Elem()); err != nil {
		return nil, err
	}
	return row, nil
}
