// Riffle is a GraphQL server for lists. Run it with no arguments for a demo, or see riffle --help.
package main

import (
	"context"
	"os"

	"github.com/riffle-graphql/riffle/internal/cli"
)

//go:generate go run ./cmd/riffle-gqlgen

func main() {
	os.Exit(cli.Run(context.Background(), os.Args, os.Stdout, os.Stderr))
}
