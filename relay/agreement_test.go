package relay_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func TestMain(m *testing.M) {
	testkit.Seed(200)
	os.Exit(m.Run())
}

// fewerChecks divides the number of rapid's checks for the rest of a test.
func fewerChecks(t *testing.T, by int) {
	checks := flag.Lookup("rapid.checks").Value
	n := checks.(flag.Getter).Get().(int)
	check(t, checks.Set(fmt.Sprint(n/by+1)))
	t.Cleanup(func() { check(t, checks.Set(fmt.Sprint(n))) })
}

// sameNumber lets a Float be spelled in two ways. Whole numbers must be spelled alike.
var sameNumber = cmp.Comparer(func(a, b json.Number) bool {
	x, _ := a.Float64()
	y, _ := b.Float64()
	return a == b || strings.ContainsAny(string(a+b), ".e") && x == y
})

// agree fails unless all of the servers give the answer that the last, gqlgen's generated executor, does.
func agree(t tester, servers []*server, query string, variables ...string) reply {
	t.Helper()
	errorsOf := func(r reply) (all []string) {
		for _, e := range r.Errors {
			all = append(all, fmt.Sprint(e.Path, " ", e.Message, " ", e.Extensions))
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	want := servers[len(servers)-1].ask(t, query, variables...)
	if want.Data == nil {
		t.Fatalf("%v in %s", want.Errors, query)
	}
	for i, s := range servers[:len(servers)-1] {
		got := s.ask(t, query, variables...)
		if diff := cmp.Diff(want.data, got.data, sameNumber) + cmp.Diff(errorsOf(want), errorsOf(got)); diff != "" {
			t.Fatalf("%s\n%s\n(-generated +%s):\n%s", query, variables, ways[i].name, diff)
		}
	}
	return want
}

func (s setup) all(t tester) (servers []*server) {
	for _, w := range ways {
		servers = append(servers, w.start(s, t))
	}
	return servers
}

func TestAllWaysAgreeOnRandomQueries(t *testing.T) {
	servers := setup{flawed: true, config: relay.Config{MaxCost: 1 << 30}}.all(t)
	c, err := catalog.Load(testapp.Standalone, catalog.Options{})
	check(t, err)
	cursor := servers[0].ask(t, `{ feed(first: 9) { pageInfo { endCursor } } }`).at(t, "feed.pageInfo.endCursor")
	sample := strings.Fields(servers[0].ask(t, `{ samples { nodes { id } } }`).at(t, "samples.nodes.id"))
	ids := slices.Concat(sample, []string{id("Post", 17), id("Post", 19), id("Post", 2), id("Photo@us", 3), id("Author", 1), id("Author", 99), id("Gone", 1), "?"})
	var nodes []string
	for _, id := range ids {
		nodes = append(nodes, fmt.Sprintf("id: %q", id))
	}
	list, _ := json.Marshal(ids)
	deprecated := []string{"", "includeDeprecated: true"}
	q := queries{c.Model().Public, map[string][]string{
		"Query.feed": {"first: 6", "last: 4", "first: 0", fmt.Sprintf("first: 5, after: %q", cursor), fmt.Sprintf("last: 5, before: %q", cursor),
			"first: 3, kinds: [PHOTO], skip: 2", `first: 4, seek: "2024-05-02"`, `after: "torn"`},
		"Query.posts":       {"", "last: 3, orderBy: {field: SCORE}", "first: 4, filter: {orphan: true}", "first: 101", "ownId: []"},
		"Query.authors":     {"", "first: 1000"},
		"Query.samples":     {"", "first: 4", "last: 1", "filter: {flags: {}}"},
		"Query.media":       {"first: 5", "last: 3"},
		"Query.author":      {`handle: "a1"`, `handle: "a6"`, `handle: "nobody"`},
		"Query.post":        nodes[len(sample):],
		"Query.node":        nodes,
		"Query.nodes":       {"ids: " + string(list), "ids: []"},
		"Query.__type":      {`name: "Author"`, `name: "Post"`, `name: "SampleFilter"`, `name: "Status"`, `name: "Media"`, `name: "Nothing"`},
		"Author.feed":       {"", "last: 2", "first: 2, orderBy: {field: CREATED_AT, direction: ASC}"},
		"Author.posts":      {"", "status: LIVE, first: 3", "first: -1"},
		"__Type.fields":     deprecated,
		"__Type.enumValues": deprecated,
	}}
	var failed, sound int
	rapid.Check(t, func(t *rapid.T) {
		query, switches := q.draw(t)
		// The second run finds plans in the cache, perhaps for other switches.
		for range 2 {
			if r := agree(t, servers, query, drawSwitches(t, switches)); len(r.Errors) > 0 {
				failed++
			} else if len(r.Data) > 200 {
				sound++
			}
		}
	})
	if failed < 20 || sound < 20 {
		t.Errorf("only %d replies had errors, and %d had none and some length", failed, sound)
	}
}

const everyScalar = "code small big ratio price text flag at day token extra city level tags counts"

func TestEveryScalar(t *testing.T) {
	servers := setup{flawed: true}.all(t)
	query := "{ samples { nodes { " + everyScalar + " } } }"
	agree(t, servers, query)
	const nulls = `"at": null, "day": null, "token": null, "city": null, "level": null, "tags": null, "counts": null`
	const internal = " INTERNAL_SERVER_ERROR"
	servers[0].ask(t, query).is(t, `{"samples": {"nodes": [
		{"code": "a", "small": 1, "big": "9223372036854775807", "ratio": 0.5, "price": "12345678901234567890.10", "text": "50% \"off\"\n<é😀\u2028",
		 "flag": true, "at": "2024-05-01T12:00:00.123456789Z", "day": "2024-02-29", "token": "0b1e5a52-6f0c-4d0e-9c57-0123456789ab",
		 "extra": {"city": "Oslo", "n": 9007199254740993}, "city": "Oslo", "level": "LOW", "tags": ["x", "y"], "counts": [1, null]},
		{"code": "b:%3A", "small": 2, "big": "9223372036854775806", "ratio": 1e+21, "price": "12345678901234567890.11", "text": "500",
		 "flag": true, "at": "2024-05-01T12:00:00Z", "day": "2024-03-01", "token": "ffffffff-6f0c-4d0e-9c57-0123456789ab",
		 "extra": [1, "two", null], "city": null, "level": "HIGH", "tags": ["x"], "counts": []},
		{"code": "c", "small": -2147483648, "big": "-9223372036854775808", "ratio": -1e-07, "price": "-0.001", "text": "",
		 "flag": false, "at": "1969-12-31T23:59:59.5Z", "day": "1969-12-31", "token": null,
		 "extra": null, "city": null, "level": null, "tags": [], "counts": null},
		{"code": "d", "small": 0, "big": null, "ratio": null, "price": null, "text": null, "flag": null, "extra": null, `+nulls+`},
		{"code": "e", "small": null, "big": "0", "ratio": null, "price": "NaN", "text": "bad \ufffd", "flag": true, "extra": "text", `+nulls+`},
		{"code": "f", "small": null, "big": "0", "ratio": 0, "price": "0", "text": null, "flag": true, "extra": 0, `+nulls+`}
	]}}`, "samples.nodes[4].counts"+internal, "samples.nodes[4].level"+internal, "samples.nodes[4].ratio"+internal,
		"samples.nodes[4].small"+internal, "samples.nodes[4].tags"+internal)
}

func TestNullRisesToTheNearestNullableField(t *testing.T) {
	servers := setup{flawed: true}.all(t)
	agree(t, servers, `{ samples { nodes { sure } } }`).is(t, `null`, "samples.nodes[4].sure INTERNAL_SERVER_ERROR", "samples.nodes[5].sure INTERNAL_SERVER_ERROR")
	agree(t, servers, fmt.Sprintf(`{ nodes(ids: [%q, %q]) { ... on Post { editor { handle } } } posts { nodes { status } } }`, id("Post", 19), id("Post", 1)))
	servers[0].ask(t, `{ posts { nodes { editor { id } } } author(handle: "a1") { handle } }`).
		is(t, `{"posts": null, "author": {"handle": "a1"}}`, "posts.nodes[18].editor INTERNAL_SERVER_ERROR")
}

func TestAFieldIsNotComputedFromAValueThatIsMissing(t *testing.T) {
	tables := testapp.Tables(false)
	posts := &tables["main"][slices.IndexFunc(tables["main"], func(table memory.Table) bool { return table.Name == "posts" })]
	posts.Columns[2].Nullable, posts.Rows[0][2] = true, connection.Value{}
	sources := map[string]connection.Source{"main": newSpy(t, tables["main"]...), "far": newSpy(t, tables["far"]...)}
	setup{config: relay.Config{Sources: sources}}.each(t, ways, func(t *testing.T, s *server) {
		s.ask(t, `{ posts(first: 2) { nodes { headline } } }`).is(t, `{"posts": null}`, "posts.nodes[0].headline INTERNAL_SERVER_ERROR")
	})
}

// The rows under edges and under nodes are one level, and the wider selection must not stand in for the other.
func TestAFragmentUnderTwoSelectionsOfOneLevel(t *testing.T) {
	agree(t, setup{}.all(t), `{ posts(first: 2) { nodes { headline ...F author { id } } edges { node { headline ...F } } } }
		fragment F on Post { author { handle } }`)
}

// gqlgen's generated code would leave out name.
func TestAFieldThatTwoInterfacesSelectIsMerged(t *testing.T) {
	setup{}.each(t, ways[:2], func(t *testing.T, s *server) {
		r := s.ask(t, `{ posts(first: 1) { nodes { ... on Item { author { handle } } ... on Owned { author { name } } } } }`)
		equal(t, string(r.Data), `{"posts":{"nodes":[{"author":{"handle":"a1","name":"Author 1"}}]}}`)
	})
}

var onlyInTheApplication = map[string][]string{
	"types": {
		"Mutation", "Note", "NoteConnection", "NoteEdge", "NoteFilter", "Pick", "Team", "Vault", "VaultConnection", "VaultEdge",
	},
	"directives": {"auth", "defer", "mine", "unlessPrivate", "upper"},
}

func TestWholeIntrospectionAgrees(t *testing.T) {
	servers := setup{}.all(t)
	byName := func(s *server, list string) map[string]any {
		named := map[string]any{}
		for _, item := range s.ask(t, introspection.Query).data.(map[string]any)["__schema"].(map[string]any)[list].([]any) {
			named[item.(map[string]any)["name"].(string)] = item
		}
		return named
	}
	for _, list := range []string{"types", "directives"} {
		standalone, generated := byName(servers[0], list), byName(servers[2], list)
		for _, name := range onlyInTheApplication[list] {
			if generated[name] == nil {
				t.Errorf("the application lacks %s", name)
			}
			delete(generated, name)
		}
		equal(t, slices.Sorted(maps.Keys(standalone)), slices.Sorted(maps.Keys(generated)))
		for name, got := range standalone {
			if name != "Query" && name != "Node" { // the application adds to these
				equal(t, got, generated[name])
			}
		}
	}
	equal(t, servers[0].ask(t, `{ __schema { queryType { name } mutationType { name } } }`).data,
		decode(t, []byte(`{"__schema": {"queryType": {"name": "Query"}, "mutationType": null}}`)))
}
