package relay_test

import (
	"testing"

	"github.com/99designs/gqlgen/graphql"
)

func TestLinkVariables(t *testing.T) {
	type links = map[string]map[string]string
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		ask := func(query string, variables map[string]any) (reply, links) {
			r := s.run(t.Context(), &graphql.RawParams{Query: query, Variables: variables, Extensions: map[string]any{"riffle.links": true}})
			found, _ := r.Extensions["riffle.links"].(links)
			return reply{r, decode(t, r.Data)}, found
		}
		const both = `query ($n: Int, $a: String, $m: Int, $b: String) { posts(first: $n, after: $a, last: $m, before: $b) { edges { cursor } } }`
		r, got := ask(both, map[string]any{"n": 1})
		first := r.at(t, "posts.edges.cursor")
		equal(t, got, links{"first": {"n": "#1"}, "next": {"n": "#1", "a": first}})

		r, got = ask(both, map[string]any{"n": 1, "a": first})
		second := r.at(t, "posts.edges.cursor")
		equal(t, got, links{"first": {"n": "#1", "a": ""}, "next": {"n": "#1", "a": second}, "prev": {"n": "", "a": "", "m": "#1", "b": second}})

		// A size that is written out rules out the way back.
		_, got = ask(`query ($a: String, $b: String) { posts(first: 1, after: $a, before: $b) { pageSize } }`, map[string]any{"a": first})
		equal(t, got, links{"first": {"a": ""}, "next": {"a": second}})

		for _, query := range []string{
			`{ posts { pageSize } }`,
			`query ($a: String) { posts(after: $a) { pageSize } authors { pageSize } }`,
			`query ($a: String) { posts(after: $a, first: -1) { pageSize } }`,
			`query ($a: String) { author(handle: "a1") { posts(after: $a) { pageSize } } }`,
		} {
			if _, got := ask(query, nil); got != nil {
				t.Errorf("%s has the links %v", query, got)
			}
		}
	})
}
