// Package codegen runs gqlgen on a schema that has Riffle's directives. The command riffle-gqlgen is all that
// most applications need; call [Generate] to add plugins of your own.
package codegen

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const (
	module      = "github.com/riffle-graphql/riffle"
	gqlgen      = "github.com/99designs/gqlgen/graphql"
	bindingFile = "riffle_gen.go"
)

// goTypes holds the Go types of the scalars, as package scalars and gqlgen bind them.
var goTypes = map[model.Format]string{
	model.Int: "int", model.Float: "float64", model.Boolean: "bool", model.BigInt: "int64",
	model.DateTime: "time.Time", model.Date: "time.Time", model.JSON: "encoding/json.RawMessage",
}

var ourScalars = []string{"BigInt", "Decimal", "DateTime", "Date", "UUID", "JSON"}

// Generate is gqlgen's api.Generate on the public schema. Beside the generated code it writes the
// relay.Binding, as the variable Riffle, and it fills in the resolvers that Riffle serves.
func Generate(settings *config.Config, options ...api.Option) error {
	p := &plugin{settings: settings}
	for _, source := range settings.Sources {
		p.files = append(p.files, catalog.File{Name: source.Name, Text: strings.ReplaceAll(source.Input, "\r\n", "\n")})
	}
	c, err := catalog.Load(p.files, catalog.Options{Application: true})
	if err != nil {
		return err
	}
	if err := settings.Exec.Check(); err != nil {
		return fmt.Errorf("exec in gqlgen.yml: %w", err)
	}
	if err := checkResolvers(settings.Resolver); err != nil {
		return err
	}
	p.model, settings.Sources = c.Model(), nil
	for _, file := range c.Files() {
		name, err := outside(settings.Exec, file.Name)
		if err != nil {
			return err
		}
		settings.Sources = append(settings.Sources, &ast.Source{Name: name, Input: file.Text})
	}
	// It names the models, which may be about to change.
	if err := os.Remove(filepath.Join(settings.Exec.Dir(), bindingFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return api.Generate(settings, append(options, api.PrependPlugin(p))...)
}

// outside names a schema file as if it were not under the generated package. gqlgen would otherwise embed
// the file as it is on disk, annotated, in place of the public text.
func outside(exec config.ExecConfig, name string) (string, error) {
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.Rel(here, filepath.Join(filepath.Dir(exec.Dir()), filepath.Base(name)))
}

type plugin struct {
	settings *config.Config
	files    []catalog.File
	model    *model.Schema
	// data is what gqlgen has decided. It is set before resolvers are written.
	data *codegen.Data
}

func (*plugin) Name() string { return "riffle" }

// MutateConfig runs when gqlgen has bound the application's own structs, and before it generates the rest.
func (p *plugin) MutateConfig(settings *config.Config) error {
	for _, t := range p.model.Types {
		entry := settings.Models[t.Name]
		for _, f := range t.Fields {
			switch {
			case f.Hidden && f.Role == model.Column:
				addHidden(&entry, f)
			case f.Hidden || t == p.model.Query:
			case f.Reads() != nil && p.directed(f):
				forceResolver(&entry, f.Name)
			case declaredComputed(f) && !settings.Models.UserDefined(t.Name): // a struct of the application's may have a method
				forceResolver(&entry, f.Name)
			}
		}
		if len(entry.Fields)+len(entry.ExtraFields) > 0 {
			settings.Models[t.Name] = entry
		}
	}
	return nil
}

// MutateSchema binds the scalars that neither gqlgen.yml nor @goModel has. It runs before models are generated.
func (p *plugin) MutateSchema(schema *ast.Schema) error {
	for _, name := range ourScalars {
		if def := schema.Types[name]; def != nil && def.Kind == ast.Scalar && !p.settings.Models.UserDefined(name) {
			p.settings.Models.Add(name, module+"/scalars."+name)
		}
	}
	return nil
}

// directed reports whether an application's directives run around a field or on its arguments. Only a
// resolver lets them see its value, and passes on what they make of the arguments.
func (p *plugin) directed(f *model.Field) bool {
	seen := map[string]bool{}
	var inside func(t *ast.Type) bool
	inside = func(t *ast.Type) bool {
		def := p.model.Public.Types[t.Name()]
		if def.Kind != ast.InputObject || seen[def.Name] {
			return false
		}
		seen[def.Name] = true
		return p.model.Foreign[def.Name] || slices.ContainsFunc(def.Fields, func(f *ast.FieldDefinition) bool {
			return p.model.Foreign[def.Name+"."+f.Name] || inside(f.Type)
		})
	}
	return p.model.Foreign[f.Path()] || p.model.Foreign[f.Definition.Type.Name()] ||
		slices.ContainsFunc(f.Definition.Arguments, func(arg *ast.ArgumentDefinition) bool { return inside(arg.Type) })
}

func declaredComputed(f *model.Field) bool {
	return f.Role == model.Computed && f.Definition.Directives.ForName("computed") != nil
}

func forceResolver(entry *config.TypeMapEntry, name string) {
	if entry.Fields == nil {
		entry.Fields = map[string]config.TypeMapField{}
	}
	field := entry.Fields[name]
	field.Resolver = true
	entry.Fields[name] = field
}

// addHidden gives a generated model a field that resolvers can read.
func addHidden(entry *config.TypeMapEntry, f *model.Field) {
	name, typ := templates.ToGo(f.Name), goTypes[f.Scalar.Format]
	if typ == "" {
		typ = "string"
	}
	if f.Scalar.Depth == 0 && !f.Definition.Type.NonNull && f.Scalar.Format != model.JSON {
		typ = "*" + typ
	}
	if entry.ExtraFields == nil {
		entry.ExtraFields = map[string]config.ModelExtraField{}
	}
	if _, given := entry.ExtraFields[name]; !given {
		entry.ExtraFields[name] = config.ModelExtraField{
			Type: strings.Repeat("[]", f.Scalar.Depth) + typ, OverrideTags: `json:"-"`, Description: name + " is hidden from clients.",
		}
	}
}

// served returns the names of the object types that Riffle reads or fills.
func (p *plugin) served() []string {
	var names []string
	for _, t := range p.model.Types {
		names = append(names, t.Name)
		for _, f := range t.Fields {
			if page := p.model.Public.Types[f.Definition.Type.Name()]; f.Role == model.Paginate {
				names = append(names, page.Name)
				for _, field := range page.Fields {
					if field.Name == "edges" || field.Name == "pageInfo" {
						names = append(names, field.Type.Name())
					}
					if field.Name == "facets" {
						names = append(names, p.facetTypes(f, field.Type.Name())...)
					}
				}
			}
		}
	}
	for _, f := range p.model.LiveFields() {
		names = append(names, f.Definition.Type.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// facetTypes returns the types that a connection's facets are made of, of which the first is given.
func (p *plugin) facetTypes(f *model.Field, facets string) (names []string) {
	for _, facet := range f.Connection.Facets {
		names = append(names, facets)
		if field := p.model.Public.Types[facets].Fields.ForName(facet.Name); field != nil {
			names = append(names, field.Type.Name())
		}
	}
	return names
}

func (p *plugin) field(typeName, name string) *model.Field {
	if t := p.model.Type(typeName); t != nil {
		return t.Field(name)
	}
	return nil
}

func mistake(f *model.Field, format string, args ...any) error {
	at := f.Definition.Position
	return catalog.Problems{{File: at.Src.Name, Line: at.Line, Message: fmt.Sprintf(format, args...)}}
}
