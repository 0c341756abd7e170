// Package desk is a second gqlgen application for the tests of package relay: a help desk with filter trees,
// restricted fields, facets and every kind of relation. It stands apart from package testapp because a part of its
// schema needs an SQL source.
package desk

import (
	"context"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/testing/testapp/desk/graph"
	"github.com/riffle-graphql/riffle/relay"
)

//go:generate go run ../../../../cmd/riffle-gqlgen

// Resolver holds the resolvers.
type Resolver struct {
	// Conditions narrow Query.picked and Query.roster.
	Conditions []relay.Condition
	// Mine is what @mine puts in place of a value.
	Mine string
}

// NewSchema returns the generated schema, with the application's directive.
func NewSchema(resolver *Resolver) graphql.ExecutableSchema {
	return graph.NewExecutableSchema(graph.Config{Resolvers: resolver, Directives: graph.DirectiveRoot{
		Mine: func(context.Context, any, graphql.Resolver) (any, error) { return new(resolver.Mine), nil },
	}})
}
