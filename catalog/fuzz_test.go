package catalog_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func TestMain(m *testing.M) {
	testkit.Seed(1000)
	m.Run()
}

func allCases(t testing.TB) []testCase {
	return slices.Concat(readCases(t, "sound"), readCases(t, "check"), readCases(t, "mistakes"))
}

func (c testCase) joined() string {
	var text string
	for _, file := range c.schema() {
		text += file.Text
	}
	return text
}

func FuzzLoad(f *testing.F) {
	for _, c := range allCases(f) {
		f.Add(c.joined(), c.has("application"), c.has("federation"))
	}
	sources := someSources(f)
	f.Fuzz(func(t *testing.T, text string, application, federation bool) {
		loadAnything(t, text, catalog.Options{Application: application, Federation: federation}, sources)
	})
}

// parts are pieces of a schema that can stand in for each other: directives, types, definitions, kinds and names.
var parts = []*regexp.Regexp{
	regexp.MustCompile(`@\w+(\([^()]*\))?`),
	regexp.MustCompile(`: \[?[A-Z]\w*!?\]?!?`),
	regexp.MustCompile(`(?m)^(extend )?(type|enum|input|interface) [^{]*\{[^{}]*\}`),
	regexp.MustCompile(`\b(type|input|interface)\b`),
	regexp.MustCompile(`\b[A-Z][a-z]\w*`),
	regexp.MustCompile(`\b[a-z]\w*:`),
	regexp.MustCompile(`"\w+"`),
}

// Changed bytes seldom parse, so this reaches further than the fuzzer does in the same time.
func TestSchemasWithPartsSwapped(t *testing.T) {
	cases, sources := allCases(t), someSources(t)
	var corpus string
	for _, c := range cases {
		corpus += c.joined()
	}
	var spares [][]string
	for _, part := range parts {
		spares = append(spares, part.FindAllString(corpus, -1))
	}
	rapid.Check(t, func(t *rapid.T) {
		c := cases[rapid.IntRange(0, len(cases)-1).Draw(t, "case")]
		text, options := c.joined(), c.options()
		for range rapid.IntRange(1, 4).Draw(t, "changes") {
			kind := rapid.IntRange(0, len(parts)-1).Draw(t, "kind")
			if places := parts[kind].FindAllStringIndex(text, -1); places != nil {
				at := rapid.SampledFrom(places).Draw(t, "place")
				spare := rapid.OneOf(rapid.SampledFrom(parts[kind].FindAllString(text, -1)), rapid.SampledFrom(spares[kind])).Draw(t, "spare")
				choices := []string{spare}
				if kind == 0 || kind == 2 {
					choices = append(choices, "", text[at[0]:at[1]]+" "+spare)
				}
				text = text[:at[0]] + rapid.SampledFrom(choices).Draw(t, "change") + text[at[1]:]
			}
		}
		if rapid.Bool().Draw(t, "elsewhere") {
			options = catalog.Options{Application: rapid.Bool().Draw(t, "application"), Federation: rapid.Bool().Draw(t, "federation")}
		}
		loadAnything(t, text, options, sources)
	})
}

func someSources(t testing.TB) map[string]connection.Source {
	var tables []memory.Table
	for name := range strings.FieldsSeq("orders customers items tags links users teams memberships notes todos a b") {
		tables = append(tables, memory.Table{Name: name, PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{
			{Name: "id", Kind: connection.Int}, {Name: "customer_id", Kind: connection.Int}, {Name: "name", Kind: connection.Text},
			{Name: "created_at", Kind: connection.Time, Nullable: true},
		}})
	}
	source, err := memory.New(tables...)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]connection.Source{"main": source, "shop": source, "other": source, "billing": service{source}, "api": service{source}}
}

// gqlparser prints these raw in a description, and then refuses to read them.
var controlEscape = regexp.MustCompile(`\\[ubf]`)

// loadAnything also checks whatever part of a schema Load understood, as the command line does.
func loadAnything(t interface {
	Context() context.Context
	Fatalf(string, ...any)
}, text string, options catalog.Options, sources map[string]connection.Source) {
	loaded, err := catalog.Load([]catalog.File{{Name: "any.graphqls", Text: text}}, options)
	if loaded != nil {
		loaded.Check(t.Context(), sources, catalog.CheckOptions{Thorough: true})
	}
	if problems, ok := errors.AsType[catalog.Problems](err); ok {
		if !slices.ContainsFunc(problems, func(p catalog.Problem) bool { return p.File != "riffle.graphqls" }) {
			t.Fatalf("no problem points into the author's file: %v\nin:\n%s", err, text)
		}
		return
	}
	loaded.Files()
	if _, err := parser.ParseSchema(&ast.Source{Input: loaded.SDL()}); err != nil && !controlEscape.MatchString(text) {
		t.Fatalf("the public schema does not parse: %v\nin:\n%s", err, text)
	}
	for _, typ := range loaded.Model().Types {
		for _, f := range typ.Fields {
			leads := f.Role == model.Relation || f.Role == model.Paginate || f.Role == model.Find
			if leads && f.Target == nil || f.Role == model.Computed && !options.Application {
				t.Fatalf("nothing serves %s, and there is no error in:\n%s", f.Path(), text)
			}
		}
	}
}
