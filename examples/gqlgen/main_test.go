package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/vektah/gqlparser/v2/formatter"

	"github.com/riffle-graphql/riffle/examples/gqlgen/graph"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func golden(t *testing.T, name, got string) {
	t.Helper()
	want, err := os.ReadFile("testdata/" + name)
	must(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type app struct {
	api  *handler.Server
	http http.Handler
}

func start(t *testing.T) app {
	db := testdb.Postgres(t)
	tables, err := os.ReadFile("tables.sql")
	must(t, err)
	db.Exec(t, string(tables))
	pool, err := pgxpool.New(t.Context(), db.URL)
	must(t, err)
	t.Cleanup(pool.Close)
	api, err := newAPI(t.Context(), pool, "a key for tests, of 32 characters or more")
	must(t, err)
	return app{api, signIn(pool, api)}
}

type reply struct {
	Data struct {
		Tickets struct {
			Edges    []struct{ Node json.RawMessage }
			PageInfo struct {
				HasNextPage bool
				EndCursor   *string
			}
		}
		OpenTicket struct {
			Cursor string
			Node   json.RawMessage
		}
	}
	Errors []struct {
		Message    string
		Extensions struct{ Code string }
	}
}

func (a app) ask(t *testing.T, token, query string, after *string) (r reply) {
	t.Helper()
	body, err := json.Marshal(map[string]any{"query": query, "variables": map[string]any{"after": after}})
	must(t, err)
	request, w := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	a.http.ServeHTTP(w, request)
	must(t, json.Unmarshal(w.Body.Bytes(), &r))
	return r
}

func tickets(args, fields string) string {
	return fmt.Sprintf(`query ($after: Cursor) { tickets(after: $after, %s) { edges { node { %s } } pageInfo { hasNextPage endCursor } } }`, args, fields)
}

// The files in testdata were recorded while the connection was written by hand.
func TestThePublishedSchemaIsUnchanged(t *testing.T) {
	var sdl strings.Builder
	formatter.NewFormatter(&sdl, formatter.WithIndent("  ")).FormatSchema(graph.NewExecutableSchema(graph.Config{}).Schema())
	golden(t, "published.graphqls", sdl.String())
}

func TestWalksAreUnchanged(t *testing.T) {
	a := start(t)
	var log strings.Builder
	for _, c := range []struct{ token, args, fields string }{
		{"agent", ``, "id"},
		{"sales", `first: 3`, "id subject state openedAt reference"},
		{"agent", `first: 4, sortBy: {by: SUBJECT, way: DESCENDING}, search: "L"`, "id subject"},
		{"agent", `first: 2, sortBy: {by: OPENED}, state: CLOSED`, "state openedAt"},
		{"agent", `search: "%"`, "id"},
		{"manager", `search: "late", state: CLOSED`, "email"},
		{"agent", `search: "late", state: CLOSED`, "email"},
		{"nobody", ``, "id"},
	} {
		fmt.Fprintf(&log, "%s: tickets(%s) { %s }\n", c.token, c.args, c.fields)
		for after, more := (*string)(nil), true; more; {
			r := a.ask(t, c.token, tickets(c.args, c.fields), after)
			log.WriteString("  page")
			for _, edge := range r.Data.Tickets.Edges {
				fmt.Fprintf(&log, " %s", edge.Node)
			}
			for _, e := range r.Errors {
				fmt.Fprintf(&log, " (%s)", e.Message)
			}
			log.WriteString("\n")
			after, more = r.Data.Tickets.PageInfo.EndCursor, r.Data.Tickets.PageInfo.HasNextPage
		}
	}
	golden(t, "walks.txt", log.String())
}

func TestTheEdgeOfANewTicketPages(t *testing.T) {
	a := start(t)
	const open = `mutation { openTicket(subject: "Help", email: "a@example.com") { cursor node { reference state } } }`
	first, second := a.ask(t, "agent", open, nil).Data.OpenTicket, a.ask(t, "agent", open, nil).Data.OpenTicket
	r := a.ask(t, "agent", tickets("", "reference state"), &first.Cursor)
	if page := r.Data.Tickets; len(page.Edges) != 1 || !bytes.Equal(page.Edges[0].Node, second.Node) || *page.PageInfo.EndCursor != second.Cursor {
		t.Errorf("after %s comes %+v, want %s", first.Node, r, second.Node)
	}
}

func TestACursorIsBoundToItsSearchAndTeam(t *testing.T) {
	a := start(t)
	cursor := a.ask(t, "agent", tickets(`search: "late"`, "id"), nil).Data.Tickets.PageInfo.EndCursor
	for token, args := range map[string]string{"agent": `search: "wrong"`, "sales": `search: "late"`} {
		if r := a.ask(t, token, tickets(args, "id"), cursor); len(r.Errors) != 1 || r.Errors[0].Extensions.Code != "CURSOR_MISMATCH" {
			t.Errorf("%s with %s gets %+v", token, args, r)
		}
	}
}

func TestPlainSelectionsTakeTheDirectPath(t *testing.T) {
	a := start(t)
	// The generated code collects the fields of each object that it writes, and keeps them in a FieldSet.
	var direct bool
	a.api.AroundRootFields(func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
		written := next(ctx)
		_, generated := written.(*graphql.FieldSet)
		direct = !generated
		return written
	})
	for fields, want := range map[string]bool{"id subject state openedAt": true, "reference": false, "email": false} {
		if r := a.ask(t, "manager", tickets("", fields), nil); len(r.Data.Tickets.Edges) != 10 || direct != want {
			t.Errorf("%s: direct is %t, with %+v", fields, direct, r)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	must(t, err)
	return string(out)
}

func TestItCompilesOneDriverAndUsesExportedAPI(t *testing.T) {
	packages := goList(t, "-deps", ".")
	if other := regexp.MustCompile(`.*(sqlite|mysql|modernc|sources/remote|prometheus|opentelemetry).*`).FindAllString(packages, -1); other != nil || !strings.Contains(packages, "jackc/pgx") {
		t.Errorf("it compiles %v", other)
	}
	if imports := goList(t, "-f", `{{join .Imports "\n"}}`, "./..."); strings.Contains(imports, "/internal/") {
		t.Errorf("it imports:\n%s", imports)
	}
}
