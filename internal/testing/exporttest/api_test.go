package exporttest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// api is the shop as clients see it.
type api struct {
	shop    *shop
	handler http.Handler
}

type object = map[string]any

// down is a source that has failed since start-up.
type down struct{ *sqlite.Source }

func (down) Fetch(context.Context, []connection.Read) ([]connection.Rows, error) {
	return nil, errors.New("down")
}

func (s *shop) sources() map[string]connection.Source {
	return map[string]connection.Source{"shop": testsource.Open(s.t, s.db), "billing": testsource.Open(s.t, s.billing)}
}

func (s *shop) tryServe(schema string, sources map[string]connection.Source) (*api, error) {
	loaded, err := catalog.Load([]catalog.File{{Name: "shop", Text: schema}}, catalog.Options{})
	if err != nil {
		return nil, err
	}
	served, err := relay.NewSchema(s.t.Context(), loaded, relay.Config{
		Sources: sources, CursorKeys: []string{strings.Repeat("k", 32)}, SourceTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	server := handler.New(served)
	server.AddTransport(transport.POST{})
	return &api{s, server}, nil
}

func (s *shop) serve(pointed bool) *api {
	s.t.Helper()
	a, err := s.tryServe(s.schema(pointed), s.sources())
	must(s.t, err)
	return a
}

func (a *api) ask(query string, variables, claims object) string {
	body, err := json.Marshal(object{"query": query, "variables": variables})
	must(a.shop.t, err)
	request := httptest.NewRequestWithContext(relay.WithClaims(a.shop.t.Context(), claims), http.MethodPost, "/", bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	a.handler.ServeHTTP(reply, request)
	return reply.Body.String()
}

// pageQuery selects the fields that an export has by default, in its order.
const pageQuery = `query($first: Int, $last: Int, $after: String, $before: String, $orderBy: ActivitySortInput, $filter: ActivityFilter,
	$seek: String, $skip: Int, $pinned: Boolean, $allowPartial: Boolean) {
	activity(first: $first, last: $last, after: $after, before: $before, orderBy: $orderBy, filter: $filter,
		seek: $seek, skip: $skip, pinned: $pinned, allowPartial: $allowPartial) {
		totalCount pageInfo { hasNextPage hasPreviousPage endCursor }
		edges { cursor node { __typename id serial createdAt score
			... on Order { state note tags detail total } ... on Refund { step: state total } } }
	}
}`

type page struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Edges []struct {
		Cursor string
		Node   json.RawMessage
	}
}

func (a *api) page(variables, claims object) page {
	a.shop.t.Helper()
	var reply struct {
		Data   struct{ Activity page }
		Errors []any
	}
	must(a.shop.t, json.Unmarshal([]byte(a.ask(pageQuery, variables, claims)), &reply))
	if reply.Errors != nil {
		a.shop.t.Fatalf("%v: %v", variables, reply.Errors)
	}
	return reply.Data.Activity
}

// walk returns the JSON of each node, from the page that the variables ask for on.
func (a *api) walk(variables, claims object) (nodes []string) {
	a.shop.t.Helper()
	for {
		p := a.page(variables, claims)
		for _, e := range p.Edges {
			nodes = append(nodes, strings.Replace(string(e.Node), `"step":`, `"state":`, 1))
		}
		if variables["after"] = p.PageInfo.EndCursor; !p.PageInfo.HasNextPage {
			return nodes
		}
	}
}
