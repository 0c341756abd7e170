package catalog_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
	"golang.org/x/text/encoding/unicode"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func load(t *testing.T, c testCase) *catalog.Catalog {
	t.Helper()
	loaded, err := catalog.Load(c.schema(), c.options())
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestSoundSchemas(t *testing.T) {
	for _, c := range readCases(t, "sound") {
		t.Run(c.name(), func(t *testing.T) {
			loaded := load(t, c)
			if c.has("descriptions") {
				c.expect(t, "public", loaded.SDL())
			} else {
				c.expect(t, "public", withoutDescriptions(t, loaded.SDL()))
			}
			c.expect(t, "model", outline(loaded.Model()))
		})
	}
}

func withoutDescriptions(t *testing.T, sdl string) string {
	t.Helper()
	doc, err := parser.ParseSchema(&ast.Source{Input: sdl})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	formatter.NewFormatter(&out, formatter.WithIndent("  "), formatter.WithoutDescription()).FormatSchemaDocument(doc)
	return out.String()
}

// outline shows what each field reads, and the full order of each connection.
func outline(s *model.Schema) string {
	roles := []string{"computed", "column", "global ID", "relation", "connection", "find", "node", "nodes", "entities", "service", "list", "expression", "subscription"}
	var out strings.Builder
	for _, t := range s.Types {
		if r := t.Restrict; r != nil {
			fmt.Fprintf(&out, "%s: restricted by %q %q\n", t.Name, r.Claims, r.SQL)
		}
		for _, f := range t.Fields {
			fmt.Fprintf(&out, "%s: %s %v\n", f.Path(), roles[f.Role], t.ColumnsAt(f.Slots))
			if f.Target == nil {
				continue
			}
			for _, m := range f.Target.Members {
				if len(m.Type.Tables) == 0 {
					continue // another subgraph's entity
				}
				q, _ := f.Target.Lookup(m, m.Type.Tables[0])
				fmt.Fprintf(&out, "  to %s %v\n", m.Type.Name, q.Match)
			}
			if c, m := f.Connection, f.Target.Members[0]; c != nil {
				fmt.Fprintf(&out, "  limits %+v\n", c.Limits)
				for _, sort := range c.Sorts {
					q, _ := f.Query(m, m.Type.Tables[0], sort, c.Descending)
					fmt.Fprintf(&out, "  order %q %s\n", sort.Name, spell(q.Order))
				}
				for _, filter := range c.Filters {
					fmt.Fprintf(&out, "  filter %s %s %s\n", filter.Field, filter.Op, filter.Name)
				}
			}
		}
	}
	return out.String()
}

func spell(order []connection.Key) string {
	var keys []string
	for _, k := range order {
		keys = append(keys, k.Column.String()+map[bool]string{true: " DESC"}[k.Descending]+map[bool]string{true: " NULLS FIRST"}[k.NullsFirst])
	}
	return strings.Join(keys, ", ")
}

func TestMistakes(t *testing.T) {
	for _, c := range readCases(t, "mistakes") {
		t.Run(c.name(), func(t *testing.T) {
			_, err := catalog.Load(c.schema(), c.options())
			problems, ok := errors.AsType[catalog.Problems](err)
			if !ok {
				t.Fatalf("got %v, want problems", err)
			}
			c.expect(t, "errors", problems.Error()+"\n")
			for _, p := range problems {
				if _, written := c.file(p.File); p.File != "" && !written {
					t.Errorf("%s: the place is not in the author's files", p)
				}
			}
		})
	}
}

func TestAllThatIsAddedHasADescription(t *testing.T) {
	added := 0
	check := func(t *testing.T, name, description string, at *ast.Position) {
		if at != nil && at.Src.Name == "riffle.graphqls" {
			if added++; description == "" {
				t.Errorf("%s has no description", name)
			}
		}
	}
	for _, c := range readCases(t, "sound") {
		for _, def := range load(t, c).Model().Public.Types {
			check(t, def.Name, def.Description, def.Position)
			for _, v := range def.EnumValues {
				check(t, def.Name+"."+v.Name, v.Description, v.Position)
			}
			for _, f := range def.Fields {
				check(t, def.Name+"."+f.Name, f.Description, f.Position)
				for _, a := range f.Arguments {
					check(t, def.Name+"."+f.Name+"."+a.Name, a.Description, a.Position)
				}
			}
		}
	}
	if added == 0 {
		t.Error("found nothing that Riffle added")
	}
}

func TestFilesHoldThePublicSchema(t *testing.T) {
	for _, c := range readCases(t, "sound") {
		if c.has("federation") {
			continue
		}
		loaded := load(t, c)
		var sources []*ast.Source
		for _, f := range loaded.Files() {
			sources = append(sources, &ast.Source{Name: f.Name, Input: f.Text})
		}
		if diff := cmp.Diff(sortedLines(t, &ast.Source{Input: loaded.SDL()}), sortedLines(t, sources...)); diff != "" {
			t.Errorf("%s (-SDL +Files):\n%s", c.name(), diff)
		}
	}
}

func sortedLines(t *testing.T, sources ...*ast.Source) []string {
	t.Helper()
	schema, err := gqlparser.LoadSchema(sources...)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	formatter.NewFormatter(&out).FormatSchema(schema)
	return slices.Sorted(strings.Lines(out.String()))
}

// Each form of a file gives the same schema, or the same mistakes on the same lines.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	forms := map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"byte order mark":  func(s string) string { return "\ufeff" + s },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	}
	result := func(files []catalog.File, options catalog.Options) string {
		loaded, err := catalog.Load(files, options)
		if err != nil {
			return err.Error()
		}
		return loaded.SDL()
	}
	for _, c := range slices.Concat(readCases(t, "sound"), readCases(t, "mistakes")) {
		want := result(c.schema(), c.options())
		for name, form := range forms {
			files := c.schema()
			for i := range files {
				files[i].Text = form(files[i].Text)
			}
			if diff := cmp.Diff(want, result(files, c.options())); diff != "" {
				t.Errorf("%s with %s:\n%s", c.name(), name, diff)
			}
		}
	}
}

func TestAnotherEncodingIsRefused(t *testing.T) {
	_, err := catalog.Load([]catalog.File{{Name: "a.graphqls", Text: "# one\n# caf\xe9\n"}}, catalog.Options{})
	if want := "a.graphqls:2: this line is not UTF-8 text; save the file as UTF-8"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestASchemaMayIncludeTheDirectives(t *testing.T) {
	for _, c := range readCases(t, "sound") {
		with, err := catalog.Load(append(c.schema(), catalog.File{Name: "directives.graphqls", Text: catalog.Directives}), c.options())
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(load(t, c).SDL(), with.SDL()); diff != "" {
			t.Errorf("%s:\n%s", c.name(), diff)
		}
	}
}

func TestSources(t *testing.T) {
	loaded, err := catalog.Load([]catalog.File{{Name: "a.graphqls", Text: `
		type Query { items: ItemConnection! @paginate }
		type Item @rows(source: "us", table: "a") @rows(source: "eu", table: "a") @rows(source: "us", table: "b") { name: String }`}}, catalog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := loaded.Sources(); !slices.Equal(got, []string{"eu", "us"}) {
		t.Errorf("got %q", got)
	}
}
