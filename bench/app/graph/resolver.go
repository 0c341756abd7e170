// Package graph is what riffle-gqlgen generates from the benchmark's schema.
package graph

// Resolver needs no state, since Riffle serves every field.
type Resolver struct{}
