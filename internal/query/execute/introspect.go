package execute

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// subgraph is a federation gateway's _Service.
type subgraph struct{ sdl string }

// introspect writes __schema, __type or _service, from the values that gqlgen's generated code would use.
func (w *writer) introspect(f *plan.Field) bool {
	model, operation := w.request.Service.Model, w.request.Operation
	switch {
	case f.Syntax.Name == "_service":
		return w.meta(f, f.Type, subgraph{model.Subgraph})
	case operation.DisableIntrospection:
		return w.fail(f, connection.Errorf(connection.BadUserInput, "introspection is turned off on this server"))
	case f.Syntax.Name == "__schema":
		return w.meta(f, f.Type, introspection.WrapSchema(model.Public))
	}
	name := bind.ArgumentsOf(f.Syntax, operation.Variables)["name"]
	if number, ok := name.(json.Number); ok {
		name = number.String()
	}
	text, _ := name.(string)
	return w.meta(f, f.Type, orNil(introspection.WrapTypeFromDef(model.Public, model.Public.Types[text])))
}

// meta writes a value of introspection, of any type.
func (w *writer) meta(f *plan.Field, t *ast.Type, value any) bool {
	switch v := value.(type) {
	case nil:
		return w.null(f, t)
	case string:
		w.out = scalar.AppendString(w.out, v)
	case *string:
		w.out = scalar.AppendString(w.out, *v)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case []any:
		if v == nil && !t.NonNull {
			return w.null(f, t)
		}
		return w.list(len(v), t.Elem, func(i int) bool { return w.meta(f, t.Elem, v[i]) })
	default:
		return w.object(f.Object, func(_ int, field *plan.Field) bool {
			name := field.Syntax.Name
			deprecated := bind.ArgumentsOf(field.Syntax, w.request.Operation.Variables)["includeDeprecated"] == true
			value := gqlspec.Introspected(v, name, metaField(v, name, deprecated))
			return w.meta(field, field.Type, untyped(value))
		})
	}
	return true
}

func orNil[T any](p *T) any {
	if p == nil {
		return nil
	}
	return p
}

// untyped turns each of introspection's lists into a []any, and leaves other values as they are.
func untyped(value any) any {
	switch list := value.(type) {
	case []string:
		return pointers(list)
	case []introspection.Type:
		return pointers(list)
	case []introspection.Field:
		return pointers(list)
	case []introspection.InputValue:
		return pointers(list)
	case []introspection.EnumValue:
		return pointers(list)
	case []introspection.Directive:
		return pointers(list)
	}
	return value
}

func pointers[T any](items []T) []any {
	if items == nil {
		return nil
	}
	values := make([]any, len(items))
	for i := range items {
		values[i] = &items[i]
	}
	return values
}

func metaField(object any, name string, deprecated bool) any {
	switch name {
	case "description":
		return orNil(object.(interface{ Description() *string }).Description())
	case "isDeprecated":
		return object.(interface{ IsDeprecated() bool }).IsDeprecated()
	case "deprecationReason":
		return orNil(object.(interface{ DeprecationReason() *string }).DeprecationReason())
	case "args":
		return object.(interface {
			VisibleArgs(bool) []introspection.InputValue
		}).VisibleArgs(deprecated)
	}
	switch o := object.(type) {
	case *introspection.Schema:
		return schemaField(o, name)
	case *introspection.Type:
		return typeField(o, name, deprecated)
	case *introspection.Field:
		return map[string]any{"name": o.Name, "type": o.Type}[name]
	case *introspection.InputValue:
		return map[string]any{"name": o.Name, "type": o.Type, "defaultValue": orNil(o.DefaultValue)}[name]
	case *introspection.Directive:
		return map[string]any{"name": o.Name, "locations": o.Locations, "isRepeatable": o.IsRepeatable}[name]
	case *introspection.EnumValue:
		return o.Name
	case subgraph:
		return o.sdl
	}
	return nil
}

func schemaField(s *introspection.Schema, name string) any {
	switch name {
	case "types":
		return s.Types()
	case "directives":
		// Replies are sent whole, so @defer is accepted but not offered.
		return slices.DeleteFunc(s.Directives(), func(d introspection.Directive) bool { return d.Name == "defer" })
	case "queryType":
		return orNil(s.QueryType())
	case "mutationType":
		return orNil(s.MutationType())
	}
	return orNil(s.SubscriptionType())
}

func typeField(t *introspection.Type, name string, deprecated bool) any {
	switch name {
	case "kind":
		return t.Kind()
	case "name":
		return orNil(t.Name())
	case "specifiedByURL":
		return orNil(t.SpecifiedByURL())
	case "fields":
		return t.Fields(deprecated)
	case "interfaces":
		return t.Interfaces()
	case "possibleTypes":
		return t.PossibleTypes()
	case "enumValues":
		return t.EnumValues(deprecated)
	case "inputFields":
		return t.VisibleInputFields(deprecated)
	case "ofType":
		return orNil(t.OfType())
	case "isOneOf":
		return t.IsOneOf()
	}
	return nil
}
