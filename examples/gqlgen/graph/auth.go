package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/examples/gqlgen/graph/model"
	"github.com/riffle-graphql/riffle/relay"
)

// Caller is someone who has signed in.
type Caller struct {
	Team  string
	Roles []model.Role
}

type callerKey struct{}

// WithCaller returns the context of a caller's request.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	ctx = relay.WithClaims(ctx, map[string]any{"team": caller.Team})
	return context.WithValue(ctx, callerKey{}, caller)
}

func callerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Auth is the directive @auth.
func Auth(ctx context.Context, _ any, next graphql.Resolver, role model.Role) (any, error) {
	if !slices.Contains(callerOf(ctx).Roles, role) {
		return nil, fmt.Errorf("this needs the role %s", role)
	}
	return next(ctx)
}
