package codegen

import (
	"errors"
	"fmt"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/model"
)

const bindingTemplate = `{{ reserveImport "reflect" }}
{{ reserveImport "` + module + `/catalog" }}
{{ reserveImport "` + module + `/relay" }}

// Riffle ties the annotated schema to the Go types. Give it to relay.NewExtension.
var Riffle = relay.Binding{
	Types: map[string]reflect.Type{
	{{- range .Types }}
		{{ quote .Name }}: reflect.TypeFor[{{ ref .Type }}](),
	{{- end }}
	},
	Fields: map[string]relay.BoundField{
	{{- range .Fields }}
		{{ . }},
	{{- end }}
	},
	Schema: []catalog.File{
	{{- range .Files }}
		{Name: {{ quote .Name }}, Text: {{ literal .Text }}},
	{{- end }}
	},
}
`

// GenerateCode writes the binding, from what gqlgen has decided for each field.
func (p *plugin) GenerateCode(data *codegen.Data) error {
	var mistakes []error
	for _, path := range p.inspected {
		mistakes = append(mistakes, fmt.Errorf("the resolver of %s reads what relay.Resolve returns, which may be empty; call relay.Load", path))
	}
	var objects []*codegen.Object
	var fields []string
	for _, name := range p.served() {
		object := data.Objects.ByName(name)
		if object == nil {
			continue
		}
		if !object.Root {
			objects = append(objects, object)
			if _, isStruct := object.Type.Underlying().(*types.Struct); !isStruct {
				mistakes = append(mistakes, fmt.Errorf("%s is bound to %s, and Riffle fills only structs; bind it to one", name, object.Type))
			}
		}
		for _, field := range object.Fields {
			if f := p.field(name, field.Name); f != nil && f.Target != nil && !field.IsResolver && len(field.ImplDirectives()) > 0 {
				mistakes = append(mistakes, mistake(f, "the directives of %s need a resolver to run around; set resolver: true for it in gqlgen.yml", f.Path()))
			}
			if !field.IsReserved() {
				fields = append(fields, fmt.Sprintf("%q: {%s}", name+"."+field.Name, p.describe(field)))
			}
		}
	}
	if len(mistakes) > 0 {
		return errors.Join(mistakes...)
	}
	return templates.Render(templates.Options{
		PackageName: data.Config.Exec.Package, Filename: filepath.Join(data.Config.Exec.Dir(), bindingFile),
		Template: bindingTemplate, GeneratedHeader: true, Packages: data.Config.Packages, PruneOptions: data.Config.GetPruneOptions(),
		Funcs: template.FuncMap{"literal": literal},
		Data:  map[string]any{"Types": objects, "Fields": fields, "Files": p.files},
	})
}

// describe returns the fields of a relay.BoundField.
func (p *plugin) describe(field *codegen.Field) string {
	var parts []string
	plain := field.IsVariable() && !field.IsResolver
	if plain {
		parts = append(parts, fmt.Sprintf("Name: %q", field.GoFieldName))
	}
	if !plain || field.HasHaser || !p.writtenAlike(field) {
		parts = append(parts, "Code: true")
	}
	guarded := func(arg *codegen.FieldArgument) bool { return len(arg.ImplDirectives()) > 0 }
	if len(field.ImplDirectives()) > 0 || slices.ContainsFunc(field.Args, guarded) || p.hasDirectedInput(field) {
		parts = append(parts, "Directives: true")
	}
	return strings.Join(parts, ", ")
}

// hasDirectedInput reports whether a directive of the application's runs on any input below the arguments.
func (p *plugin) hasDirectedInput(field *codegen.Field) bool {
	seen := map[string]bool{}
	var directed func(name string) bool
	directed = func(name string) bool {
		def := p.model.Public.Types[name]
		if seen[name] || def == nil || def.Kind != ast.InputObject {
			return false
		}
		seen[name] = true
		return p.model.Foreign[name] || slices.ContainsFunc(def.Fields, func(f *ast.FieldDefinition) bool {
			return p.model.Foreign[name+"."+f.Name] || directed(f.Type.Name())
		})
	}
	return slices.ContainsFunc(field.Arguments, func(arg *ast.ArgumentDefinition) bool { return directed(arg.Type.Name()) })
}

// writtenAlike reports whether gqlgen's marshaler for a field gives what Riffle's own writer would.
func (p *plugin) writtenAlike(field *codegen.Field) bool {
	ref, f := field.TypeReference, p.field(field.Object.Name, field.Name)
	if !ref.Definition.IsLeafType() {
		return true
	}
	from := ""
	if ref.Marshaler != nil {
		from = ref.Marshaler.Pkg().Path()
	}
	switch {
	case from == module+"/scalars", ref.Definition.Kind == ast.Enum:
		return true
	case ref.Definition.BuiltIn:
		return from == "github.com/99designs/gqlgen/graphql"
	}
	// @scalar(like:) is the application's word for it.
	return f != nil && f.Role == model.Column && f.Scalar.Format != model.Opaque && !slices.Contains(ourScalars, ref.Definition.Name)
}

func literal(text string) string {
	if strconv.CanBackquote(strings.ReplaceAll(strings.ReplaceAll(text, "\n", ""), "`", "")) {
		return "`" + strings.ReplaceAll(text, "`", "` + \"`\" + `") + "`"
	}
	return strconv.Quote(text)
}
