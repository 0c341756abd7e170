package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
)

func TestEntities(t *testing.T) {
	s, config := setup{}.start(t)
	s.Executor = serve(t, append([]catalog.File{{Name: "keys.graphqls", Text: `
		extend type Author @key(fields: "id") @key(fields: "handle")
		type Account @key(fields: "number") {
			number: BigInt!
			posts: PostConnection! @paginate(defaultSize: 1) @relation(from: "number", to: "authorId")
		}`}}, testapp.Standalone...), catalog.Options{Federation: true}, config)

	s.ask(t, `query ($r: [_Any!]!) { _entities(representations: $r) {
		... on Author { handle } ... on Photo { width } ... on Account { number posts { nodes { title } } }
	} }`, fmt.Sprintf(`{"r": [
		{"__typename": "Account", "number": "2"}, {"__typename": "Author", "id": %q}, {"__typename": "Author", "handle": "a3"},
		{"__typename": "Account", "number": 3}, {"__typename": "Photo", "id": %q}, {"__typename": "Author", "id": %[2]q},
		{"__typename": "Author", "handle": "nobody"}, {"__typename": "Author"}, {"__typename": "Query"}, {"__typename": "Account", "number": "x"}, 7
	]}`, id("Author", 2), id("Photo@us", 2))).is(t, `{"_entities": [
		{"number": "2", "posts": {"nodes": [{"title": "post 02"}]}}, {"handle": "a2"}, {"handle": "a3"},
		{"number": "3", "posts": {"nodes": [{"title": "post 03"}]}}, {"width": 202}, null, null, null, null, null, null
	]}`, "_entities[10] BAD_USER_INPUT", "_entities[7] BAD_USER_INPUT", "_entities[8] BAD_USER_INPUT", "_entities[9] BAD_USER_INPUT")
	equal(t, len(s.main.take()), 3) // one for each of Author's keys, and one for all the accounts' posts

	if sdl := s.ask(t, `{ _service { sdl } }`).at(t, "_service.sdl"); !strings.Contains(sdl, "type PageInfo @shareable") || strings.Contains(sdl, "@rows") {
		t.Errorf("the subgraph is %s", sdl)
	}
}
