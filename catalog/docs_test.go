package catalog_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/riffle-graphql/riffle/catalog"
)

// The pages that describe the schema language.
var referencePages = []string{"schema.md", "filters.md", "access.md", "live.md"}

func readPages(t *testing.T, names ...string) string {
	t.Helper()
	var all strings.Builder
	for _, name := range names {
		text, err := os.ReadFile("../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return all.String()
}

func TestTheReferenceExamples(t *testing.T) {
	for _, name := range referencePages {
		t.Run(name, func(t *testing.T) { checkExamples(t, readPages(t, name)) })
	}
}

// checkExamples loads a page's examples as the files of one schema, and validates its queries against that.
func checkExamples(t *testing.T, page string) {
	var files []catalog.File
	var queries []string
	for _, block := range regexp.MustCompile("(?s)```graphql\n(.*?)```").FindAllStringSubmatch(page, -1) {
		switch text := block[1]; {
		case strings.HasPrefix(text, "query"), strings.HasPrefix(text, "subscription"):
			queries = append(queries, text)
		case strings.HasPrefix(text, "# A schema of its own"):
			if _, err := catalog.Load([]catalog.File{{Name: "own", Text: text}}, catalog.Options{}); err != nil {
				t.Error(err)
			}
		default:
			name, _, _ := strings.Cut(text, "\n")
			files = append(files, catalog.File{Name: name, Text: text})
		}
	}
	loaded, err := catalog.Load(files, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, query := range queries {
		if _, errs := gqlparser.LoadQueryWithRules(loaded.Model().Public, query, nil); errs != nil {
			t.Errorf("%v\nin:\n%s", errs, query)
		}
	}
}

func TestTheReferenceIsComplete(t *testing.T) {
	doc, err := parser.ParseSchema(&ast.Source{Input: catalog.Directives})
	if err != nil {
		t.Fatal(err)
	}
	text := readPages(t, referencePages...)
	for _, d := range doc.Directives {
		_, signature, _ := strings.Cut(text, "| `@"+d.Name)
		if signature == "" {
			t.Errorf("the table of directives lacks @%s", d.Name)
		}
		signature, _, _ = strings.Cut(signature, "`")
		for _, arg := range d.Arguments {
			if !strings.Contains(signature, arg.Name) && !strings.Contains(text, "\n| `"+arg.Name+":") {
				t.Errorf("the page lacks %s of @%s", arg.Name, d.Name)
			}
		}
	}
	for _, def := range doc.Definitions {
		for _, value := range def.EnumValues {
			if !strings.Contains(text, value.Name) {
				t.Errorf("the page lacks %s.%s", def.Name, value.Name)
			}
		}
	}
}
