// Package gqlspec corrects gqlgen and gqlparser where they depart from the GraphQL specification
// (September 2025 edition).
package gqlspec

import (
	"slices"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2/ast"
)

// draftLocation is in gqlparser's prelude, but not in the specification. graphql-core 3.2 refuses a schema that has it.
const draftLocation = "DIRECTIVE_DEFINITION"

// kindsWith lists, for fields of __Type, the kinds of type for which they are not null.
var kindsWith = map[string][]ast.DefinitionKind{
	"fields":        {ast.Object, ast.Interface},
	"interfaces":    {ast.Object, ast.Interface},
	"possibleTypes": {ast.Interface, ast.Union},
	"enumValues":    {ast.Enum},
	"inputFields":   {ast.InputObject},
	"isOneOf":       {ast.InputObject},
}

// Introspected corrects the value that gqlgen gives for a field of an object of introspection.
// For example, the fields of a scalar are null, where gqlgen gives an empty list.
func Introspected(object any, field string, value any) any {
	if t, ok := object.(*introspection.Type); ok {
		return ofType(t, field, value)
	}
	if locations, ok := value.([]string); ok && field == "locations" {
		return without(locations, func(location string) bool { return location == draftLocation })
	}
	return value
}

func ofType(t *introspection.Type, field string, value any) any {
	kinds, limited := kindsWith[field]
	if limited && !slices.Contains(kinds, ast.DefinitionKind(t.Kind())) {
		return nil
	}
	if types, ok := value.([]introspection.Type); ok && field == "possibleTypes" {
		// gqlparser also lists the interfaces that implement an interface.
		return without(types, func(possible introspection.Type) bool { return possible.Kind() != string(ast.Object) })
	}
	if values, ok := value.([]introspection.EnumValue); ok && *t.Name() == "__DirectiveLocation" {
		return without(values, func(v introspection.EnumValue) bool { return v.Name == draftLocation })
	}
	return value
}

func without[T any](items []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), unwanted)
}
