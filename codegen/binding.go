package codegen

import (
	"errors"
	"fmt"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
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
	p.data = data
	var mistakes []error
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
			switch f := p.field(name, field.Name); {
			case f == nil || field.IsResolver:
			case f.Reads() != nil && (len(field.ImplDirectives()) > 0 || directedArguments(data, field) != nil):
				mistakes = append(mistakes, mistake(f, "the directives of %s need a resolver to run around; set resolver: true for it in gqlgen.yml", f.Path()))
			case declaredComputed(f) && field.IsVariable():
				mistakes = append(mistakes, mistake(f, "nothing computes %s; give its struct a method, or set resolver: true for it in gqlgen.yml", f.Path()))
			}
			if !field.IsReserved() {
				fields = append(fields, fmt.Sprintf("%q: {%s}", name+"."+field.Name, p.describe(data, field)))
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
func (p *plugin) describe(data *codegen.Data, field *codegen.Field) string {
	var parts []string
	plain := field.IsVariable() && !field.IsResolver
	if plain {
		parts = append(parts, fmt.Sprintf("Name: %q", field.GoFieldName))
	}
	if !plain || field.HasHaser || !p.writtenAlike(field) {
		parts = append(parts, "Code: true")
	}
	var directives []string
	for _, d := range field.ImplDirectives() {
		directives = append(directives, d.Name)
	}
	if directives != nil {
		parts = append(parts, fmt.Sprintf("Directives: %#v", directives))
	}
	if names := directedArguments(data, field); names != nil {
		parts = append(parts, fmt.Sprintf("Arguments: %#v", names))
	}
	return strings.Join(parts, ", ")
}

// directedArguments names the arguments on which, or inside which, the application's directives or resolvers run.
func directedArguments(data *codegen.Data, field *codegen.Field) (names []string) {
	for _, arg := range field.Args {
		if len(arg.ImplDirectives()) > 0 || directedInput(data, arg.Type.Name(), map[string]bool{}) {
			names = append(names, arg.Name)
		}
	}
	return names
}

func directedInput(data *codegen.Data, name string, seen map[string]bool) bool {
	input := data.Inputs.ByName(name)
	if input == nil || seen[name] {
		return false
	}
	seen[name] = true
	return slices.ContainsFunc(input.Directives, func(d *codegen.Directive) bool { return !d.SkipRuntime }) ||
		slices.ContainsFunc(input.Fields, func(f *codegen.Field) bool {
			return f.IsResolver || len(f.ImplDirectives()) > 0 || directedInput(data, f.Type.Name(), seen)
		})
}

// builtIn matches those of gqlgen's marshalers that write each of GraphQL's own scalars as Riffle does.
var builtIn = map[string]*regexp.Regexp{
	"ID": regexp.MustCompile(`^Marshal(\w*ID|String)$`), "Int": regexp.MustCompile(`^Marshal(Int|Uint)\d*$`),
	"Float": regexp.MustCompile(`^MarshalFloat`), "String": regexp.MustCompile(`^MarshalString$`), "Boolean": regexp.MustCompile(`^MarshalBoolean$`),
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
		// gqlgen lets an ID be bound to its Int, which writes a number.
		return from == gqlgen && builtIn[ref.Definition.Name].MatchString(ref.Marshaler.Name())
	case f == nil: // a cursor, with a scalar of the application's
		return from == gqlgen && builtIn["String"].MatchString(ref.Marshaler.Name())
	}
	// @scalar(like:) is the application's word for it.
	return f.Scalar != nil && f.Scalar.Format != model.Opaque && !slices.Contains(ourScalars, ref.Definition.Name)
}

func literal(text string) string {
	if strconv.CanBackquote(strings.ReplaceAll(strings.ReplaceAll(text, "\n", ""), "`", "")) {
		return "`" + strings.ReplaceAll(text, "`", "` + \"`\" + `") + "`"
	}
	return strconv.Quote(text)
}
