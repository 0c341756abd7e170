package sqltest

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
)

// api serves a schema over one source, named main, as a client sees it.
type api struct {
	http.Handler
	// warnings are those of check, one a line.
	warnings string
}

const noWarnings = ""

func serve(t *testing.T, s connection.Source, sdl string) api {
	t.Helper()
	schema, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: sdl}}, catalog.Options{})
	must(t, err)
	sources := map[string]connection.Source{"main": s}
	executable, err := relay.NewSchema(t.Context(), schema, relay.Config{
		Sources: sources, CursorKeys: []string{"a secret of thirty-two characters or more"}, Logger: slog.New(slog.DiscardHandler),
		SourceTimeout: 5 * time.Minute, // a busy machine fails no test
	})
	must(t, err)
	server := handler.New(executable)
	server.AddTransport(transport.POST{})
	return api{server, fmt.Sprint(schema.Check(t.Context(), sources, catalog.CheckOptions{}).Warnings)}
}

// post decodes the data of a reply, and returns the messages of its errors.
func (a api) post(t *testing.T, query string, variables map[string]json.RawMessage, data any) (failure string) {
	t.Helper()
	body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
	must(t, err)
	request, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(string(body))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	a.ServeHTTP(w, request)
	reply := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: data}
	must(t, json.Unmarshal(w.Body.Bytes(), &reply))
	for _, e := range reply.Errors {
		failure += e.Message + "\n"
	}
	return failure
}

// data returns the JSON of a reply that has no errors.
func (a api) data(t *testing.T, query string) string {
	t.Helper()
	var data json.RawMessage
	if failure := a.post(t, query, nil, &data); failure != "" {
		t.Fatalf("%s: %s", query, failure)
	}
	return string(data)
}

// item is a row of itemsSDL, and itemPage a page of them.
type (
	item struct {
		N int
		V json.RawMessage
	}
	itemPage struct {
		Nodes    []item
		PageInfo struct {
			HasNextPage, HasPreviousPage bool
			StartCursor, EndCursor       string
		}
	}
)

func (p itemPage) numbers() []int {
	var all []int
	for _, node := range p.Nodes {
		all = append(all, node.N)
	}
	return all
}

// itemsSDL serves a table's columns id and v, the second as a scalar, which a directive may follow.
func itemsSDL(table, scalar string) string {
	name, _, _ := strings.Cut(scalar, " ")
	var filters string
	for _, op := range []string{"EQ", "NE", "GT", "GTE", "LT", "LTE"} {
		filters += fmt.Sprintf(`%s: %s @filter(field: "v", op: %s) `, strings.ToLower(op), name, op)
	}
	return fmt.Sprintf(`type Query { items(%s in: [%s!] @filter(field: "v", op: IN)): ItemConnection! @paginate(sort: "S") }
		enum S { V @sort(by: "v", scan: true) }
		type Item @rows(source: "main", table: %q) { n: Int! @column(name: "id")  v: %s }`, filters, name, table, scalar)
}

// walk returns the rows of itemsSDL in order, read three at a time from the start or from the end.
func (a api) walk(t *testing.T, backward bool) (numbers []int, failure string) {
	t.Helper()
	arguments := map[bool]string{false: "first: 3, after: $c", true: "last: 3, before: $c"}[backward]
	query := "query($c: String) { items(" + arguments + ") { nodes { n } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }"
	cursor := json.RawMessage("null")
	for range 1000 {
		var data struct{ Items itemPage }
		if failure := a.post(t, query, map[string]json.RawMessage{"c": cursor}, &data); failure != "" {
			return numbers, failure
		}
		info := data.Items.PageInfo
		more, next := info.HasNextPage, info.EndCursor
		if backward {
			numbers, more, next = slices.Concat(data.Items.numbers(), numbers), info.HasPreviousPage, info.StartCursor
		} else {
			numbers = append(numbers, data.Items.numbers()...)
		}
		if !more {
			return numbers, ""
		}
		cursor = json.RawMessage(`"` + next + `"`)
	}
	return numbers, "the walk does not end"
}

// filter returns the rows of itemsSDL that pass some arguments, in order.
func (a api) filter(t *testing.T, arguments string) (numbers []int, failure string) {
	t.Helper()
	var data struct{ Items itemPage }
	failure = a.post(t, "{ items(first: 100, "+arguments+") { nodes { n } } }", nil, &data)
	return data.Items.numbers(), failure
}

func (a api) wantRows(t *testing.T, arguments string, want ...int) {
	t.Helper()
	got, failure := a.filter(t, arguments)
	same(t, arguments+": the error", failure, "")
	same(t, arguments, got, want)
}

func (a api) wantWalks(t *testing.T, want ...int) {
	t.Helper()
	for _, backward := range []bool{false, true} {
		got, failure := a.walk(t, backward)
		same(t, "the error of the walk", failure, "")
		same(t, fmt.Sprint("the walk, backward: ", backward), got, want)
	}
}
