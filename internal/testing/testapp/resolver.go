// Package testapp is a gqlgen application for the tests of package relay. It has every scalar, and every way
// in which an application can stand between a client and the rows.
package testapp

import (
	"context"

	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
)

//go:generate go run ../../../cmd/riffle-gqlgen

// Resolver holds the resolvers.
type Resolver struct {
	// Edited resolves Query.edited.
	Edited func(ctx context.Context) (*graph.NoteConnection, error)
}
