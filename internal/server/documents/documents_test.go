package documents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator/rules"
	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

func TestMistakesAreNamed(t *testing.T) {
	s := newStore(t, nil)
	for text, want := range map[string]string{
		"\ufeff# saved on Windows\r\n{ order { id } }\r\n":                                          "",
		`{ a: orders(filter: {min: 1, max: 2}) { id } a: orders(filter: {max: 2, min: 1}) { id } }`: "",
		`{ node { ... on Order { a: note } ... on Refund { a: label } } }`:                          "",
		`{ node { ... on Order { a: note } ... on Refund { a: total } } }`:                          "conflicting types",
		`{ node { ... on Order { a: note } a: label } }`:                                            "different fields",
		`{ a: orders(ids: [1, 2]) { id } a: orders(ids: [2, 1]) { id } }`:                           "differing arguments",
		"{ order { id }":          "GRAPHQL_PARSE_FAILED",
		`{ node(id: "a) { id } }`: "GRAPHQL_PARSE_FAILED",
		"\ufeff# café\r\n{ node(id: \"é\")\u00a0{ id } }": "U+00A0 cannot stand outside a string",
		"{ node(id: “a”) { id } }":                        "U+201C '“' cannot stand outside a string",
		"{ node(id: \"é) { id } }":                        "Unterminated string",
		"# nothing":                                       "no operation",
		"fragment F on Order { id }":                      "no operation",
		"{ order { totl } }":                              `Did you mean "total"`,
		"{ order { ...F } }":                              `Unknown fragment "F"`,
		"mutation { order { id } }":                       "GRAPHQL_VALIDATION_FAILED",
	} {
		t.Run(text, func(t *testing.T) {
			_, errs := s.Get(context.Background(), text, "")
			expect(t, errs, want)
		})
	}
}

func TestWithoutIntrospectionNothingDescribesTheSchema(t *testing.T) {
	s := newStore(t, func(c *config.Config) { c.HTTP.Introspection = false })
	for text, want := range map[string]string{
		"{ __typename }": "",
		"{ ...F } fragment F on Query { a: __schema { types { name } } }": "turned off",
		`{ __type(name: "Order") { name } }`:                              "turned off",
		"{ order { totl } }":                                              "totl",
		"{ node { total } }":                                              "total",
		"{ orders(frst: 1) { id } }":                                      "frst",
		"{ orders(filter: {mn: 1}) { id } }":                              "mn",
		"{ node { ... on Ordr { id } } }":                                 "Ordr",
	} {
		_, errs := s.Get(context.Background(), text, "")
		expect(t, errs, want)
		if strings.Contains(errs.Error(), "Did you mean") {
			t.Errorf("%s gave a suggestion: %v", text, errs)
		}
	}
}

func TestDeferIsDropped(t *testing.T) {
	doc, errs := newStore(t, nil).Get(context.Background(), "{ order { ... @defer @skip(if: false) { id } } }", "")
	expect(t, errs, "")
	left := doc.AST.Operations[0].SelectionSet[0].(*ast.Field).SelectionSet[0].(*ast.InlineFragment).Directives
	if len(left) != 1 || left[0].Name != "skip" {
		t.Errorf("%d directives are left, want only @skip", len(left))
	}
}

func TestCachedDocumentAllocatesNothing(t *testing.T) {
	s, text := newStore(t, nil), "{ order { id } }"
	hash := hashOf(text)
	first, _ := s.Get(context.Background(), text, hash)
	allocations := testing.AllocsPerRun(10, func() {
		byText, _ := s.Get(context.Background(), text, "")
		byID, _ := s.Get(context.Background(), "", hash)
		if byText != first || byID != first {
			t.Error("the document was prepared again")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOnlyAValidTextIsKeptUnderItsOwnHash(t *testing.T) {
	s, good, bad := newStore(t, nil), "{ order { id } }", "{ nothing }"
	for _, step := range []struct{ text, id, want string }{
		{"{ __typename }", hashOf(good), "not the SHA-256"},
		{"", hashOf(good), string(NotFound)},
		{bad, hashOf(bad), "Cannot query"},
		{"", hashOf(bad), string(NotFound)},
		{good, hashOf(good), ""},
		{"", "sha256:" + strings.ToUpper(hashOf(good)), ""},
	} {
		_, errs := s.Get(context.Background(), step.text, step.id)
		expect(t, errs, step.want)
	}
}

func allowing(t *testing.T, files map[string]string) (*Store, error) {
	c := config.Default()
	c.HTTP.Operations = []string{t.TempDir()}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(c.HTTP.Operations[0], name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return NewStore(schema, c)
}

func TestAllowList(t *testing.T) {
	s, err := allowing(t, map[string]string{
		"relay.json":  "\ufeff" + `{"r1": "{ order { id } }"}`,
		"apollo.json": `{"format": "apollo-persisted-query-manifest", "version": 1, "operations": [{"id": "a1", "body": "{ order { note } }"}]}`,
		"one.graphql": "# Notes\r\n{\r\n  orders(note: \"a b\") { id, total }\r\n}\r\n",
		"README.md":   "Not an operation.",
	})
	if err != nil {
		t.Fatal(err)
	}
	const other = "{ order { total } }"
	for _, c := range []struct{ text, id, want string }{
		{"", "r1", ""},
		{"", "a1", ""},
		{"", hashOf("{ order { id } }"), ""},
		{`{orders(note:"a b"){id total}}`, "", ""},
		{`{orders(note:"ab"){id total}}`, "", "allow-list"},
		{other, "", "allow-list"},
		{other, "r1", "allow-list"},
		{other, hashOf(other), "allow-list"},
		{"", hashOf(other), string(NotFound)},
		{"{ __schema { types { name } } }", "", "allow-list"},
	} {
		_, errs := s.Get(context.Background(), c.text, c.id)
		expect(t, errs, c.want)
	}
}

func TestMistakenAllowListStopsStartUp(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"is empty":                        {},
		"a.graphql: line 2: Cannot query": {"a.graphql": "{\n  nothing\n}"},
		"a.json x: line 1":                {"a.json": `{"x": "{"}`},
		"a.json is neither":               {"a.json": `["{ __typename }"]`},
		"a different operation":           {"a.json": `{"x": "{ __typename }"}`, "b.json": `{"x": "{ order { id } }"}`},
	} {
		if _, err := allowing(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// selections draws a selection set whose only possible mistake is a conflict. The fields that share
// an alias have one shape, since gqlparser misses some conflicts of shape.
func selections(t *rapid.T, on string, depth int) string {
	leaves := []string{"id", "a: label", "a: label", "a: label(size: 1)"}
	branches := []string{"p: parent", "... on Node", "... on " + on}
	if on == "Node" {
		branches = append(branches, "... on Order", "... on Refund", "... on Order", "... on Refund")
	} else {
		leaves = append(leaves, "a: note")
	}
	text := "{"
	for range rapid.IntRange(1, 3).Draw(t, "selections") {
		if depth == 0 || rapid.IntRange(0, 3).Draw(t, "kind") == 3 {
			text += " " + rapid.SampledFrom(leaves).Draw(t, "leaf")
			continue
		}
		branch := rapid.SampledFrom(branches).Draw(t, "branch")
		inner, isFragment := strings.CutPrefix(branch, "... on ")
		if !isFragment {
			inner = "Node"
		}
		text += " " + branch + selections(t, inner, depth-1)
	}
	return text + "}"
}

func TestMergingAgreesWithGqlparser(t *testing.T) {
	s := newStore(t, uncached)
	rapid.Check(t, func(t *rapid.T) {
		for range 3 {
			text := fmt.Sprintf("{ node %s node { ...F } } fragment F on Node %s", selections(t, "Node", 3), selections(t, "Node", 2))
			_, want := gqlparser.LoadQueryWithRules(schema, text, rules.NewDefaultRules())
			if _, got := s.Get(context.Background(), text, ""); (got == nil) != (want == nil) {
				t.Fatalf("%s\ngot %v\nwant %v", text, got, want)
			}
		}
	})
}

// FuzzDocument checks that any text is either refused with a code, or is a valid document.
func FuzzDocument(f *testing.F) {
	f.Add(`query Q($a: Int = 1, $f: Filter) { orders(first: $a, filter: {and: [{min: 1}]}, raw: {a: [$f]}) { ...F @defer } } fragment F on Node { id }`)
	f.Add(`{ node(id: """a""") { ... on Order { a: note parent { id } } ... on Refund { a: label(size: 1) } __typename } }`)
	f.Add(`{ __schema { types { fields { args { name } } } } __type(name: "Order") { name } } # comment`)
	s, others := newStore(f, uncached), rules.NewDefaultRules()
	others.RemoveRule(rules.OverlappingFieldsCanBeMergedRule.Name)
	f.Fuzz(func(t *testing.T, text string) {
		doc, errs := s.Get(context.Background(), text, "")
		if (doc == nil) == (errs == nil) {
			t.Fatalf("got %v and %v", doc, errs)
		}
		for _, err := range errs {
			if err.Extensions["code"] == nil {
				t.Errorf("%v has no code", err)
			}
		}
		if doc != nil {
			if _, errs := gqlparser.LoadQueryWithRules(schema, text, others); errs != nil {
				t.Errorf("accepted a document that gqlparser refuses: %v", errs)
			}
		}
	})
}
