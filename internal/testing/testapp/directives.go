package testapp

import (
	"context"
	"errors"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
)

type callerKey struct{}

// As returns the context of a caller, whose name is also their role.
func As(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// NewSchema returns the generated schema, with the application's directives.
func NewSchema(resolver *Resolver) graphql.ExecutableSchema {
	return graph.NewExecutableSchema(graph.Config{Resolvers: resolver, Directives: graph.DirectiveRoot{
		Auth: func(ctx context.Context, _ any, next graphql.Resolver, role string) (any, error) {
			if ctx.Value(callerKey{}) != role {
				return nil, errors.New("forbidden")
			}
			return next(ctx)
		},
		Mine: func(ctx context.Context, _ any, next graphql.Resolver) (any, error) {
			if caller, ok := ctx.Value(callerKey{}).(string); ok {
				return &caller, nil
			}
			return next(ctx)
		},
		UnlessPrivate: func(ctx context.Context, obj any, next graphql.Resolver) (any, error) {
			if obj.(*graph.Note).Private {
				return nil, nil
			}
			return next(ctx)
		},
		Upper: func(ctx context.Context, _ any, next graphql.Resolver) (any, error) {
			value, err := next(ctx)
			if text, ok := value.(string); ok {
				return strings.ToUpper(text), err
			}
			return value, err
		},
	}})
}
