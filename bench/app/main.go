//go:build generated

// App serves the benchmark's schema from an ordinary gqlgen application.
// Its generated code is not committed: run go generate ./... here, and build with -tags generated.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/bench/app/graph"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

func main() {
	ctx := context.Background()
	source, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	riffle, err := relay.NewExtension(ctx, graph.Riffle, relay.Application{}, relay.Config{
		Sources: map[string]connection.Source{"main": source}, CursorKeys: []string{os.Getenv("RIFFLE_CURSOR_KEYS")},
	})
	if err != nil {
		log.Fatal(err)
	}
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: &graph.Resolver{}}))
	if os.Getenv("STOCK_POST") == "" {
		server.AddTransport(relay.POST{})
	} else {
		server.AddTransport(transport.POST{})
	}
	server.SetQueryCache(lru.New[*ast.QueryDocument](100))
	server.Use(riffle)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), server))
}
