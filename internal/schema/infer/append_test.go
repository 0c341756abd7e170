package infer_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/schema/infer"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

// promises lists what clients depend on: each public name with its type, what each filter tests, and the keys of
// each order. The default order's keys are what its cursors are bound to.
func promises(c *catalog.Catalog) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, def := range c.Model().Public.Types {
		for _, f := range def.Fields {
			add("%s.%s: %s", def.Name, f.Name, f.Type)
			for _, arg := range f.Arguments {
				add("%s.%s(%s: %s)", def.Name, f.Name, arg.Name, arg.Type)
			}
		}
		for _, value := range def.EnumValues {
			add("%s.%s", def.Name, value.Name)
		}
	}
	spell := func(sort *model.Sort) (keys []string) {
		for _, key := range sort.Keys {
			keys = append(keys, fmt.Sprint(key.Field, key.Direction))
		}
		return keys
	}
	for _, t := range c.Model().Types {
		for _, f := range t.Fields {
			if f.Connection == nil {
				continue
			}
			add("%s is by default %s", f.Path(), spell(f.Connection.Sorts[0]))
			for _, sort := range f.Connection.Sorts {
				if sort.Name != "" {
					add("%s by %s is %s", f.Path(), sort.Name, spell(sort))
				}
			}
			for _, group := range f.Connection.Input.Filters {
				for _, filter := range group.Input.Filters {
					add("%s filter %s is %d %s %s %s", f.Path(), filter.Name, filter.Kind, filter.Steps, filter.Field, filter.Op)
				}
			}
		}
	}
	return lines
}

// lostFrom returns the promises of one schema that a later one does not keep.
func lostFrom(earlier, later *catalog.Catalog) []string {
	kept := map[string]bool{}
	for _, line := range promises(later) {
		kept[line] = true
	}
	return slices.DeleteFunc(promises(earlier), func(line string) bool { return kept[line] })
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// testdata/released holds what an earlier release inferred. It is never updated.
func TestInferenceOnlyAppends(t *testing.T) {
	for name, script := range map[string]string{"shop": "shop.sql", "nasty": "nasty.sqlite.sql"} {
		released, err := catalog.Load([]catalog.File{{Name: name, Text: contentOf(t, "testdata/released/"+name+".sqlite.graphqls")}}, catalog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		databases := map[string]testsource.Database{"main": create(t, "sqlite", contentOf(t, "testdata/"+script))}
		for _, options := range []infer.Options{{}, {Unindexed: true}} {
			_, loaded := inferAndCheck(t, databases, options)
			if lost := lostFrom(released, loaded); len(lost) > 0 {
				t.Errorf("%s with %+v has lost:\n%s", name, options, strings.Join(lost, "\n"))
			}
		}
	}
}

func TestUnindexed(t *testing.T) {
	db := create(t, "sqlite", `
		CREATE TABLE gates (id integer PRIMARY KEY, "and" integer, "or" text, "not" boolean, picture blob, password text);
		CREATE INDEX gates_or ON gates ("or");
		CREATE TABLE wires (id integer PRIMARY KEY, gate_id integer REFERENCES gates, laid_on date NOT NULL);
		CREATE VIEW long_wires AS SELECT id, laid_on FROM wires`)
	sdl, _ := inferAndCheck(t, map[string]testsource.Database{"main": db}, infer.Options{Unindexed: true})
	expect(t, "testdata/unindexed.graphqls", sdl)
}
