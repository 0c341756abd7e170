package relay_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func TestPOSTAnswersAsGqlgenDoes(t *testing.T) {
	loaded, err := catalog.Load([]catalog.File{{Name: "s", Text: `
		type Query { items: ItemConnection! @paginate }
		type Item @rows(source: "main", table: "items") { id: Int! }`}}, catalog.Options{})
	check(t, err)
	items, err := memory.New(memory.Table{
		Name: "items", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}},
		Rows: [][]connection.Value{{connection.IntValue(7)}},
	})
	check(t, err)
	schema, err := relay.NewSchema(t.Context(), loaded, quiet(relay.Config{Sources: map[string]connection.Source{"main": items}}))
	check(t, err)
	send := func(by graphql.Transport, body string) *httptest.ResponseRecorder {
		server := handler.New(schema)
		server.AddTransport(by)
		server.AroundResponses(func(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
			if strings.Contains(body, "Traced") {
				graphql.RegisterExtension(ctx, "trace", 1)
			}
			return next(ctx)
		})
		request, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		server.ServeHTTP(w, request)
		return w
	}
	for body, shortcut := range map[string]bool{
		`{"query": "{ items { nodes { id } } }"}`:              true,
		`{"query": "query Traced { items { nodes { id } } }"}`: false,
		`{"query": "{ items(first: -1) { nodes { id } } }"}`:   false,
		`{"query": "{ nothing }"}`:                             false,
		`{"query"`:                                             false,
	} {
		got, want := send(relay.POST{}, body), send(transport.POST{}, body)
		equal(t, got.Body.String(), want.Body.String())
		equal(t, got.Code, want.Code)
		equal(t, got.Header().Get("Content-Type"), want.Header().Get("Content-Type"))
		equal(t, got.Header().Get("Content-Length") != "", shortcut)
	}
}
