// Package graph is what riffle-gqlgen generates from the benchmark's schema.
package graph

//go:generate go run -C .. ../../cmd/riffle-gqlgen

// Resolver needs no state, since Riffle serves every field.
type Resolver struct{}
