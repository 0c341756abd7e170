// Package chat is a gqlgen application with live lists and subscriptions of its own, and the tests of those.
package chat

import (
	"context"
	"errors"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/testing/testapp/chat/graph"
	"github.com/riffle-graphql/riffle/relay"
)

//go:generate go run ../../../../cmd/riffle-gqlgen

// Resolver holds the resolvers.
type Resolver struct {
	// Published carries the IDs of new messages, to one subscriber.
	Published chan string
}

// NewSchema returns the generated schema. Its directive takes the caller from the header User.
func NewSchema(resolver *Resolver) graphql.ExecutableSchema {
	return graph.NewExecutableSchema(graph.Config{Resolvers: resolver, Directives: graph.DirectiveRoot{
		SignedIn: func(ctx context.Context, _ any, next graphql.Resolver) (any, error) {
			user := graphql.GetOperationContext(ctx).Headers.Get("User")
			if user == "" {
				return nil, errors.New("sign in first")
			}
			return next(relay.WithClaims(ctx, map[string]any{"sub": user, "unused": true}))
		},
	}})
}

// forward sends what find gives for each published ID, unless that is nothing.
func forward[T any](ctx context.Context, ids <-chan string, find func(id string) (*T, error)) <-chan *T {
	found := make(chan *T)
	go func() {
		defer close(found)
		for id := range ids {
			value, err := find(id)
			if err != nil {
				return
			}
			if value == nil {
				continue
			}
			select {
			case found <- value:
			case <-ctx.Done():
				return
			}
		}
	}()
	return found
}
