package relay

import (
	"context"
	"fmt"
	"reflect"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
)

// Find returns the row with a key, or nil if there is none that the caller may see. T is the struct of a
// type with @rows. The row has all of its columns, and a resolver may return it.
func Find[T any](ctx context.Context, key ...connection.Value) (*T, error) {
	return find[T](ctx, func(_ *binding, t *model.Type) (connection.Parent, error) {
		if len(key) != len(t.Key) || t.Labelled() {
			return connection.Parent{}, fmt.Errorf("%d values do not name a row of %s; give its whole key, or with labelled shards use FindByID", len(key), t.Name)
		}
		return connection.Parent{Equal: key}, nil
	})
}

// FindByID is [Find] by a global ID. The ID of another type finds nothing.
func FindByID[T any](ctx context.Context, id string) (*T, error) {
	return find[T](ctx, func(g *binding, t *model.Type) (connection.Parent, error) {
		of, row, err := g.binder.Row(id)
		if of != t {
			row.Equal = make([]connection.Value, len(t.Key))
		}
		return row, err
	})
}

func find[T any](ctx context.Context, identify func(*binding, *model.Type) (connection.Parent, error)) (row *T, _ error) {
	r, err := responseOf(ctx)
	if err != nil {
		return nil, err
	}
	types := r.typeOf[reflect.TypeFor[T]()]
	if len(types) != 1 {
		return nil, r.present(ctx, fmt.Errorf("%s is the struct of %d types with @rows, and must be that of one", reflect.TypeFor[T](), len(types)))
	}
	g := r.newBinding(ctx)
	parent, err := identify(g, types[0])
	if err == nil {
		err = g.spend(1)
	}
	if err == nil {
		found := r.load(ctx, g.bind(r.byKey[types[0]], additions{}), []connection.Parent{parent}, false)
		err = (&filler{response: r, strict: true}).result(&found[0], reflect.ValueOf(&row).Elem())
	}
	if err != nil {
		return nil, r.present(ctx, err)
	}
	return row, nil
}
