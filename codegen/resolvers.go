package codegen

import (
	"fmt"
	"regexp"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

var stub = regexp.MustCompile(`^\s*(panic\(fmt\.Errorf\("not implemented.*)?\s*$`)

// Implement writes the one line of a resolver that Riffle serves, and leaves alone what someone has written.
func (p *plugin) Implement(body string, field *codegen.Field) string {
	f := p.field(field.Object.Name, field.Name)
	switch {
	case !stub.MatchString(body):
		return body
	case f == nil || f.Role == model.Computed || f.Role == model.Column || f.Role == model.GlobalID || field.IsBatch():
		return notImplemented(field)
	case f.Role == model.Subscribe:
		return p.implementLive(f, field)
	}
	parent, imports := "obj", templates.CurrentImports
	if field.Object.Root {
		parent = "nil"
	}
	return fmt.Sprintf("return %s.Resolve[%s](ctx, %s)", imports.Lookup(module+"/relay"), imports.LookupType(field.TypeReference.GO), parent)
}

func notImplemented(field *codegen.Field) string {
	return fmt.Sprintf(`panic(fmt.Errorf("not implemented: %s - %s"))`, field.GoFieldName, field.Name)
}
