// This is a help desk's API: an ordinary gqlgen application on PostgreSQL, whose connection Riffle serves.
package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/examples/gqlgen/graph"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

//go:generate go tool riffle-gqlgen

func main() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	api, err := newAPI(ctx, pool, os.Getenv("CURSOR_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Addr: "127.0.0.1:8080", Handler: signIn(pool, api), ReadHeaderTimeout: 10 * time.Second}
	log.Print("listening on http://", server.Addr)
	log.Fatal(server.ListenAndServe())
}

func newAPI(ctx context.Context, pool *pgxpool.Pool, cursorKey string) (*handler.Server, error) {
	riffle, err := relay.NewExtension(ctx, graph.Riffle, relay.Application{Gates: []string{"auth"}}, relay.Config{
		Sources:    map[string]connection.Source{"main": postgres.New(pool)},
		CursorKeys: []string{cursorKey},
	})
	if err != nil {
		return nil, err
	}
	api := handler.New(graph.NewExecutableSchema(graph.Config{
		Resolvers: &graph.Resolver{Pool: pool}, Directives: graph.DirectiveRoot{Auth: graph.Auth},
	}))
	api.AddTransport(transport.POST{})
	api.SetQueryCache(lru.New[*ast.QueryDocument](1000))
	api.Use(extension.Introspection{})
	api.Use(riffle)
	return api, nil
}

// signIn finds the caller by their bearer token. With none, they have no team and no role.
func signIn(pool *pgxpool.Pool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var caller graph.Caller
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		err := pool.QueryRow(r.Context(), "SELECT team, roles FROM sessions WHERE token = $1", token).Scan(&caller.Team, &caller.Roles)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			log.Print(err)
			http.Error(w, "cannot sign in; try again later", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r.WithContext(graph.WithCaller(r.Context(), caller)))
	})
}
