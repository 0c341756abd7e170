package codegen_test

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/codegen/config"

	"github.com/riffle-graphql/riffle/codegen"
)

const settings = `
schema: [graph/*.graphqls]
exec: {filename: graph/generated.go, package: graph}
model: {filename: graph/models_gen.go, package: graph}
resolver: {layout: follow-schema, dir: graph, package: graph}
autobind: [example.com/app/own]
skip_mod_tidy: true
skip_validation: true
`

const schema = `
directive @auth on FIELD_DEFINITION
directive @mine on INPUT_FIELD_DEFINITION
scalar Cursor
type Query {
  "Every ` + "`book`" + `."
  books: BookConnection! @paginate
  shelves: ShelfConnection! @paginate
}
type Book @rows(source: "main", table: "books") {
  title: String!
  shelfId: BigInt @hidden
  shelf: Shelf @relation(from: "shelfId") @auth
  open: Shelf @relation(from: "shelfId")
  copies(filter: BookFilter): BookConnection! @paginate @relation(from: "title", to: "title")
  loud: String! @computed(from: "title")
}
type Shelf @rows(source: "main", table: "shelves") { name: String!  label: String! @computed(from: "name") }
input BookFilter { title: String @filter @mine }
`

const shelf = `package own

type Shelf struct{ Name string }

func (s *Shelf) Label() string { return s.Name }
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}

// enterApplication makes a module with Riffle's own dependencies, and changes to its folder.
func enterApplication(t *testing.T) {
	const riffle = "github.com/riffle-graphql/riffle"
	root, err := filepath.Abs("..")
	must(t, err)
	log.SetOutput(io.Discard)
	t.Chdir(t.TempDir())
	write(t, "go.mod", strings.Replace(read(t, root+"/go.mod"), "module "+riffle, "module example.com/app", 1)+
		"\nrequire "+riffle+" v0.0.0\nreplace "+riffle+" => \""+root+"\"\n")
	write(t, "go.sum", read(t, root+"/go.sum"))
	write(t, "gqlgen.yml", settings)
	write(t, "graph/schema.graphqls", strings.ReplaceAll(schema, "\n", "\r\n"))
	write(t, "own/own.go", shelf)
}

func generate(t *testing.T) error {
	t.Helper()
	loaded, err := config.LoadConfig("gqlgen.yml")
	must(t, err)
	return codegen.Generate(loaded)
}

func TestGenerate(t *testing.T) {
	enterApplication(t)
	must(t, generate(t))
	const resolvers, line = "graph/schema.resolvers.go", "return relay.Resolve[*ShelfConnection](ctx, nil)"
	for name, wants := range map[string][]string{
		resolvers:             {line, "return relay.Resolve[*own.Shelf](ctx, obj)", "return relay.Resolve[*BookConnection](ctx, obj)", "not implemented: Loud"},
		"graph/models_gen.go": {"ShelfID *int64 `json:\"-\"`"},
		"graph/riffle_gen.go": {
			`"Book.open": {Name: "Open"}`, `"Book.shelf": {Code: true, Directives: []string{"auth"}}`,
			`"Book.copies": {Code: true, Arguments: []string{"filter"}}`, `"Shelf.label": {Code: true}`,
		},
	} {
		text := strings.Join(strings.Fields(read(t, name)), " ")
		for _, want := range wants {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %s", name, want)
			}
		}
	}
	if code := read(t, "graph/generated.go"); strings.Contains(code, "@rows") || strings.Contains(code, "shelfId") || strings.Contains(code, "go:embed") {
		t.Error("the generated code holds the annotated schema")
	}

	edited := strings.Replace(read(t, resolvers), line, "page, err := relay.Load[*ShelfConnection](ctx, nil)\n\treturn page, err", 1)
	binding := read(t, "graph/riffle_gen.go")
	write(t, resolvers, edited)
	must(t, generate(t))
	if read(t, resolvers) != edited || read(t, "graph/riffle_gen.go") != binding {
		t.Errorf("a second run changed the binding or the resolvers:\n%s", read(t, resolvers))
	}
}

func TestMistakes(t *testing.T) {
	resolver := func(body string) string {
		return "package graph\nimport r \"github.com/riffle-graphql/riffle/relay\"\nfunc f() (*T, error) { " + body + " }"
	}
	for name, c := range map[string]struct{ file, text, want string }{
		"assigned":     {"graph/f.go", resolver("page, err := r.Resolve[*T](ctx, nil); return page, err"), "f.go:3: what relay.Resolve returns may be empty"},
		"passed on":    {"graph/f.go", resolver("return check(r.Resolve[*T](ctx, nil))"), "call relay.Load"},
		"schema":       {"graph/more.graphqls", "\nextend type Query { more: ThingConnection @paginate }", "more.graphqls:2"},
		"not computed": {"own/own.go", "package own\ntype Shelf struct{ Name, Label string }", "nothing computes Shelf.label"},
	} {
		t.Run(name, func(t *testing.T) {
			enterApplication(t)
			write(t, c.file, c.text)
			if err := generate(t); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}

// gqlgen compiles what it has generated here.
func TestASubgraphKeepsItsOwnEntityResolvers(t *testing.T) {
	enterApplication(t)
	write(t, "gqlgen.yml", strings.Replace(settings, "skip_validation: true", "federation: {filename: graph/federation.go, package: graph, version: 2}", 1))
	write(t, "graph/more.graphqls", `
		extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])
		extend type Book @key(fields: "title")`)
	must(t, generate(t))
	if resolvers := read(t, "graph/entity.resolvers.go"); !strings.Contains(resolvers, "not implemented: FindBookByTitle") {
		t.Errorf("the entity resolvers are:\n%s", resolvers)
	}
}
