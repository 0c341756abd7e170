package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
)

// withLargeNames gives a request 4 MB, and each of 60 authors a name of 100 kB.
func withLargeNames(t tester) setup {
	var authors [][]any
	for i := 1; i <= 60; i++ {
		authors = append(authors, []any{i, fmt.Sprint("a", i), strings.Repeat("n", 100_000)})
	}
	tables := testapp.Tables(false)
	for i, table := range tables["main"] {
		if table.Name == "authors" {
			tables["main"][i] = testapp.Table("authors", "id:int handle:text name:text?", 1, authors...)
		}
	}
	sources := map[string]connection.Source{"main": newSpy(t, tables["main"]...), "far": newSpy(t, tables["far"]...)}
	return setup{config: relay.Config{Sources: sources, MaxMemory: 20_000_000}}
}

func underAliases(count int, field string) string {
	var all strings.Builder
	for i := range count {
		fmt.Fprintf(&all, "a%d: %s ", i, field)
	}
	return all.String()
}

func TestARequestKeepsToItsShareOfMemory(t *testing.T) {
	withLargeNames(t).each(t, ways, func(t *testing.T, s *server) {
		for _, query := range []string{
			"{ authors(first: 60) { nodes { name } } }",
			"{ authors(first: 1) { edges { node { " + underAliases(100, "name") + "} } } }",
			`{ author(handle: "a1") { ` + underAliases(100, "name") + "} }",
			"{ posts(first: 60) { nodes { editor { name } } } }",
		} {
			r := s.ask(t, query)
			if len(r.Errors) == 0 || len(r.Data) > 4_000_000 {
				t.Fatalf("%.60s gave %d bytes, and %v", query, len(r.Data), r.Errors)
			}
			if first := r.Errors[0]; codeOf(first) != "QUERY_TOO_COSTLY" || !strings.Contains(first.Message, "max-memory") {
				t.Errorf("%.60s gave %v", query, first)
			}
		}
		// These would fill the pool, if any request kept its memory.
		for range 10 {
			if r := s.ask(t, "{ authors(first: 10) { nodes { name } } }"); r.Errors != nil || len(r.Data) < 1_000_000 {
				t.Fatalf("a page that fits gave %d bytes, and %v", len(r.Data), r.Errors)
			}
		}
	})
}

// A copy for each alias would pass the request's share.
func TestAVariableIsHeldOnce(t *testing.T) {
	withLargeNames(t).each(t, ways, func(t *testing.T, s *server) {
		variables := `{"text": "` + strings.Repeat("x", 20_000) + `"}`
		for field, want := range map[string]string{
			"author(handle: $text) { handle }":                        "null",
			"samples(first: 1, filter: {prefix: $text}) { pageSize }": `{"pageSize":1}`,
		} {
			r := s.ask(t, "query($text: String!) { "+underAliases(300, field)+"}", variables)
			if r.Errors != nil || strings.Count(string(r.Data), want) != 300 {
				t.Errorf("%s gave %.100s, and %.200v", field, r.Data, r.Errors)
			}
		}
	})
}
