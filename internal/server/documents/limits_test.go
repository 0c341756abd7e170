package documents

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/server/config"
)

// costly holds documents that take a naive server seconds or gigabytes, and the reason for refusing
// each. Those without a reason are within every limit, and must be cheap to accept.
var costly = []struct{ name, text, refusal string }{
	{"repeated field", "{ order {" + strings.Repeat(" id", 3300) + "} }", "max-repeats"},
	{"repeated parent", "{" + strings.Repeat(" order { id }", 800) + "}", "max-repeats"},
	{"repeats at two levels", "{" + strings.Repeat(" order {"+strings.Repeat(" id", 40)+"}", 190) + "}", "max-repeats"},
	{"repeats just allowed", "{ order {" + strings.Repeat(numbered(30, "a#: id"), 200) + "} }", ""},
	{"nested inline fragments", "{ order " + nested(250, "{ id ... ", "{ id }", "}") + "}", "max-depth"},
	{"nested inline fragments just allowed", "{ order " + nested(60, "{ id id id ... ", "{ id }", "}") + "}", ""},
	{"conflicts", "{" + numbered(190, "a: orders(first: #) { id }") + "}", "differing arguments"},
	{"many conflicts", "{ order {" + strings.Repeat(" a:id a:note", 350) + "} }", "max-repeats"},
	{"doubling fragments", "{ order { ...F0 } }" + numbered(24, "fragment F# on Order { ...F+ ...F+ }") + "fragment F24 on Order { id }", "max-fields"},
	{"doubling aliases", "{ order { ...F0 } }" + numbered(24, "fragment F# on Order { a: order { ...F+ } b: order { ...F+ } }") + "fragment F24 on Order { id }", "max-fields"},
	{"chain of fragments", "{ order { ...F0 } }" + numbered(2400, "fragment F# on Order { ...F+ }") + "fragment F2400 on Order { id }", "too often"},
	{"chain just allowed", "{ order { ...F0 } }" + numbered(390, "fragment F# on Order { ...F+ }") + "fragment F390 on Order { id }", ""},
	{"many fragments", "{ order {" + numbered(1600, "...F#") + "} }" + numbered(1600, "fragment F# on Order { a#: id }"), ""},
	{"cycle", "{ order { ...A } } fragment A on Order { ...B } fragment B on Order { order { ...A } }", "within itself"},
	{"operations sharing a fragment", numbered(1000, "query Q# { order { ...F } }") + "fragment F on Order {" + numbered(3000, "a#: id") + "}", "too often"},
	{"interfaces that compound", "{ node " + nested(25, "{ ... on Order { parent { id } } ... on Refund { parent { id } } parent ", "{ id }", "}") + "}", "too often"},
	{"aliases", "{" + numbered(50_000, "a#: __typename") + "}", "max-tokens"},
	{"unknown fields", "{ order {" + numbered(9000, "totals#") + "} }", "Cannot query field"},
	{"unknown directives", "{ order { id" + strings.Repeat(" @a", 9000) + "} }", "GRAPHQL_VALIDATION_FAILED"},
	{"unused variables", "query(" + numbered(4500, "$v#: Int") + ") { __typename }", "never used"},
	{"many variables", "query(" + numbered(1500, "$v#: Int") + ") { order {" + numbered(1300, "a#: label(size: $v#)") + "} }", "GRAPHQL_VALIDATION_FAILED"},
	{"deep fields", "{ order " + nested(40, "{ order ", "{ id }", "}") + "}", "max-depth"},
	{"deep lists", "{ orders(raw: " + strings.Repeat("[", 500_000), "max-depth"},
	{"deep and wide values", "{ orders(filter: " + nested(30, "{and: [", strings.Repeat("{min: 1}", 999), "]}") + ") { id } }", "too often"},
	{"long list", "{ orders(ids: [" + strings.Repeat("1 ", 1001) + "]) { id } }", "max-list"},
	{"long name", "{ " + strings.Repeat("a", 1_000_000) + " }", "name is longer"},
	{"long wrong value", `{ orders(first: "` + strings.Repeat("a", 500_000) + `") { id } }`, "GRAPHQL_VALIDATION_FAILED"},
	{"long value repeated", "{" + numbered(2000, "a#: order { ...F }") + `} fragment F on Order { label(size: "` + strings.Repeat("a", 500_000) + `") }`, "too often"},
	{"comments", strings.Repeat("#\n", 400_000) + "{ __typename }", "max-tokens"},
	{"introspection in circles", "{ __schema { types " + nested(7, "{ fields { type ", "{ name }", "} }") + "} }", "many times over"},
	{"introspection by aliases", "{" + numbered(1000, "a#: __schema { types { fields { name description } } }") + "}", "many times over"},
}

func TestCostlyDocumentsCostLittle(t *testing.T) {
	const mostBytes = 8 << 20
	for _, c := range costly {
		t.Run(c.name, func(t *testing.T) {
			s := newStore(t, nil)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, errs := s.Get(context.Background(), c.text, "")
			runtime.ReadMemStats(&after)
			expect(t, errs, c.refusal)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > mostBytes {
				t.Errorf("allocated %d bytes", allocated)
			}
			if reply, _ := json.Marshal(errs); len(errs) > s.limits.MaxErrors || len(reply) > 32<<10 {
				t.Errorf("%d errors in %d bytes", len(errs), len(reply))
			}
		})
	}
}

func BenchmarkCostly(b *testing.B) {
	for _, c := range costly {
		b.Run(c.name, func(b *testing.B) {
			s := newStore(b, uncached)
			b.ReportAllocs()
			for b.Loop() {
				if _, errs := s.Get(context.Background(), c.text, ""); (errs == nil) != (c.refusal == "") {
					b.Fatal(errs)
				}
			}
		})
	}
}

// relayQuery is a screen as Relay's compiler prints it: 240 components nested eight deep, each with
// its own fragment and id, over small fragments that they all share.
func relayQuery() string {
	text := "query Screen($size: Int, $full: Boolean!) { order {" + numbered(30, "...Part#_0") + "id } }" +
		"fragment Badge on Order { id label(size: $size) parent { __typename id } } fragment Price on Order { id total }"
	for part := range strings.FieldsSeq(numbered(30, "Part#")) {
		text += numbered(8, "fragment "+part+"_# on Order { id note ...Badge ...Price @include(if: $full) "+
			"parent { __typename ... on Refund { total id } ... on Node { __isNode: __typename id } } order { ..."+part+"_+ id } }")
		text += "fragment " + part + "_8 on Order { id }"
	}
	return text
}

func TestRealDocumentsPass(t *testing.T) {
	_, errs := newStore(t, nil).Get(context.Background(), relayQuery(), "")
	expect(t, errs, "")

	wide := "type Query {" + numbered(500, "t#(first: Int, after: String, last: Int, before: String, filter: F#): T#") + "} interface Node { id: ID! }" +
		numbered(500, "input F# { a: Int b: Int } enum S# { A B C } type T# implements Node { id: ID! "+
			"a: Int b: Int c: Int d: Int e: Int f: Int g: Int h(first: Int, after: String, sort: S#): T# }")
	for _, sdl := range []string{"type Query { a: Int }", sdl, wide} {
		s, err := NewStore(gqlparser.MustLoadSchema(&ast.Source{Input: sdl}), config.Default())
		if err != nil {
			t.Fatal(err)
		}
		_, errs := s.Get(context.Background(), introspection.Query, "")
		expect(t, errs, "")
	}
}

func TestEachLimitHoldsAtItsSetting(t *testing.T) {
	for name, c := range map[string]struct {
		limit func(*config.Limits) *int
		text  string
		size  int
	}{
		"max-tokens":  {func(l *config.Limits) *int { return &l.MaxTokens }, "{ order { id } }", 6},
		"max-depth":   {func(l *config.Limits) *int { return &l.MaxDepth }, "{ order { ...F } } fragment F on Order { order { id } }", 3},
		"max-fields":  {func(l *config.Limits) *int { return &l.MaxFields }, "{ a: order { ...F } b: order { ...F } } fragment F on Order { id note }", 8},
		"max-repeats": {func(l *config.Limits) *int { return &l.MaxRepeats }, "{ order { id } order { id ... { id } } }", 3},
		"max-list":    {func(l *config.Limits) *int { return &l.MaxList }, "{ orders(ids: [1, 2, 3]) { id } }", 3},
	} {
		t.Run(name, func(t *testing.T) {
			for size, refusal := range map[int]string{c.size: "", c.size - 1: name} {
				_, errs := newStore(t, func(settings *config.Config) { *c.limit(&settings.Limits) = size }).Get(context.Background(), c.text, "")
				expect(t, errs, refusal)
			}
		})
	}
}

func TestVariablesHaveTheLimitsOfLiterals(t *testing.T) {
	s := newStore(t, func(c *config.Config) { c.Limits.MaxList = 2 })
	for text, refusal := range map[string]string{
		`{"a": [1, 2], "b": {"c": [[1], []]}}`:         "",
		`{"a": {"b": [[1, 2, 3]]}}`:                    "variable $a has more than 2 items",
		`{"a": ` + nested(70, `{"b":`, "1", "}") + "}": "max-depth",
	} {
		var variables map[string]any
		if err := json.Unmarshal([]byte(text), &variables); err != nil {
			t.Fatal(err)
		}
		var errs gqlerror.List
		if err := s.CheckVariables(variables); err != nil {
			errs = append(errs, err)
		}
		expect(t, errs, refusal)
	}
}

func TestCacheStaysWithinItsBytes(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const capacity = 4 << 20
	s, before := newStore(t, func(c *config.Config) { c.Limits.QueryCache = capacity }), heap()
	// A token that is a whole field takes the most memory.
	fields := strings.Repeat(" id total note __typename", 100)
	for name := range strings.FieldsSeq(numbered(200, "Q#")) {
		text := "query " + name + " { order {" + fields + "} }"
		_, errs := s.Get(context.Background(), text, hashOf(text))
		expect(t, errs, "")
	}
	if held := heap() - before; held > capacity || held < capacity/8 {
		t.Errorf("a full cache of %d bytes holds %d", capacity, held)
	}
	runtime.KeepAlive(s)
}
