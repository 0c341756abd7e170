package codegen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// implementLive returns the line of a subscription's resolver. It leaves a stub if the connection is served by
// code that it does not know how to call.
func (p *plugin) implementLive(f *model.Field, field *codegen.Field) string {
	owner := p.data.Objects.ByName(f.Live.List.Owner.Name)
	list := owner.Fields[slices.IndexFunc(owner.Fields, func(other *codegen.Field) bool { return other.Name == f.Live.List.Name })]
	imports, function := templates.CurrentImports, "nil"
	switch {
	case list.IsResolver && !list.IsBatch():
		function = p.callOfResolver(list, field)
	case !list.IsVariable() || list.IsBatch():
		return notImplemented(field)
	}
	return fmt.Sprintf("return %s.Live[%s](ctx, %s)", imports.Lookup(module+"/relay"), imports.LookupType(field.TypeReference.GO), function)
}

// callOfResolver returns a function that calls a connection's resolver with the arguments of its subscription.
func (p *plugin) callOfResolver(list, subscription *codegen.Field) string {
	imports, parameter, arguments := templates.CurrentImports, "any", []string{"ctx"}
	if !list.Object.Root {
		parameter = "obj any"
		arguments = append(arguments, "obj.("+imports.LookupType(list.Object.Reference())+")")
	}
	for _, arg := range list.Args {
		switch {
		case subscription.Arguments.ForName(arg.Name) != nil:
			arguments = append(arguments, arg.VarName)
		case arg.TypeReference.IsNilable():
			arguments = append(arguments, "nil")
		default:
			arguments = append(arguments, "*new("+imports.LookupType(arg.TypeReference.GO)+")")
		}
	}
	resolver := templates.UcFirst(list.Object.Name)
	if slices.ContainsFunc(subscription.Object.Fields, func(f *codegen.Field) bool { return f.GoFieldName == resolver }) {
		resolver = p.settings.Resolver.Type + "." + resolver // a subscription of that name hides it
	}
	return fmt.Sprintf("func(%s) (any, error) { return r.%s().%s(%s) }", parameter, resolver, list.GoFieldName, strings.Join(arguments, ", "))
}
