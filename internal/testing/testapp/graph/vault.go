// Package graph holds what riffle-gqlgen generates for the test application.
package graph

// Vault is a model written by hand. gqlgen writes its ID as a number.
type Vault struct {
	ID   int64
	Code string
}
