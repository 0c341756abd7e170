// Ent serves the benchmark's tables with ent and entgql on gqlgen, as their documentation sets them up.
// Its generated code is not committed: run go generate ./... here first.
package main

import (
	"context"
	"database/sql"
	"log"
	"net/http"
	"os"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/bench/ent/ent"
	"github.com/riffle-graphql/riffle/bench/ent/graph"
)

//go:generate go run ./entc
//go:generate go tool gqlgen generate

func main() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	server := handler.New(graph.NewExecutableSchema(graph.Config{Resolvers: resolver{ent.NewClient(ent.Driver(entsql.OpenDB(dialect.Postgres, db)))}}))
	server.AddTransport(transport.POST{})
	server.SetQueryCache(lru.New[*ast.QueryDocument](100))
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), server))
}

type resolver struct{ client *ent.Client }

func (r resolver) Query() graph.QueryResolver { return r }

func (r resolver) Node(ctx context.Context, id int) (ent.Noder, error) {
	return r.client.Noder(ctx, id)
}

func (r resolver) Nodes(ctx context.Context, ids []int) ([]ent.Noder, error) {
	return r.client.Noders(ctx, ids)
}

func (r resolver) Customers(ctx context.Context, after *ent.Cursor, first *int, before *ent.Cursor, last *int) (*ent.CustomerConnection, error) {
	return r.client.Customer.Query().Paginate(ctx, after, first, before, last)
}

func (r resolver) Orders(ctx context.Context, after *ent.Cursor, first *int, before *ent.Cursor, last *int, order *ent.OrderOrder) (*ent.OrderConnection, error) {
	return r.client.Order.Query().Paginate(ctx, after, first, before, last, ent.WithOrderOrder(order))
}
