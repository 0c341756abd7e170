package relay_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func post(ctx context.Context, server *handler.Server, query string) string {
	server.AddTransport(transport.GRAPHQL{})
	request, w := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(query)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/graphql")
	server.ServeHTTP(w, request)
	return w.Body.String()
}

func ExampleNewSchema() {
	ctx := context.Background()
	schema, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: `
		type Query { books: BookConnection! @paginate }
		type Book @rows(source: "main", table: "books") @restrict(field: "owner", claim: "sub") {
			title: String!
			owner: String! @hidden
		}`}}, catalog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	number, text := connection.IntValue, connection.TextValue
	books, err := memory.New(memory.Table{
		Name: "books", PrimaryKey: []string{"id"},
		Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "title", Kind: connection.Text}, {Name: "owner", Kind: connection.Text}},
		Rows:    [][]connection.Value{{number(1), text("Emma"), text("ann")}, {number(2), text("Ulysses"), text("bo")}, {number(3), text("Beloved"), text("ann")}},
	})
	if err != nil {
		log.Fatal(err)
	}
	executable, err := relay.NewSchema(ctx, schema, relay.Config{
		Sources: map[string]connection.Source{"main": books}, CursorKeys: []string{"a secret of thirty-two characters or more"},
	})
	if err != nil {
		log.Fatal(err)
	}

	ann := relay.WithClaims(ctx, map[string]any{"sub": "ann"})
	fmt.Println(post(ann, handler.New(executable), `{ books(last: 1) { nodes { title } totalCount } }`))
	// Output: {"data":{"books":{"nodes":[{"title":"Beloved"}],"totalCount":2}}}
}

// exampleSources holds the rows of the application in these examples.
func exampleSources() map[string]connection.Source {
	sources := map[string]connection.Source{}
	for name, tables := range testapp.Tables(false) {
		source, err := memory.New(tables...)
		if err != nil {
			log.Fatal(err)
		}
		sources[name] = source
	}
	return sources
}

// Package graph is what riffle-gqlgen has generated for an application.
func ExampleNewExtension() {
	ctx := context.Background()
	riffle, err := relay.NewExtension(ctx, graph.Riffle, relay.Application{}, relay.Config{
		Sources: exampleSources(), CursorKeys: []string{"a secret of thirty-two characters or more"}, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		log.Fatal(err)
	}

	// The resolver of a field with @paginate, which adds a condition of its own.
	resolver := func(ctx context.Context) (*graph.NoteConnection, error) {
		return relay.Resolve[*graph.NoteConnection](ctx, nil, relay.Where("private", connection.Eq, connection.BoolValue(false)))
	}
	server := handler.New(testapp.NewSchema(&testapp.Resolver{Edited: resolver}))
	server.Use(riffle)

	fmt.Println(post(ctx, server, `{ notes: edited(first: 2) { nodes { body } } }`))
	// Output: {"data":{"notes":{"nodes":[{"body":"note 1"},{"body":"note 3"}]}}}
}
