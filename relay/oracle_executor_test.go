package relay_test

// The oracle answers queries in the plainest way, from the GraphQL specification and the docs. It shares no
// code with Riffle: this file, oracle_paging_test.go and oracle_schema_test.go must import none of it.

import (
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// record is a row or an object by its fields' names, or the arguments of a field.
// An object's field holds a value, or a resolverFunc that is called when the field is selected.
type record = map[string]any

type resolverFunc = func(args record) any

var oracleSupertypes = map[any][]string{
	"Author": {"Node"}, "Sample": {"Node"}, "Post": {"Node", "Item", "Owned", "Media"}, "Photo": {"Node", "Item", "Owned", "Media"},
	"Ticket": {"Node", "Work"}, "Agent": {"Node", "Work"}, "Alert": {"Node"},
}

type naiveExecutor struct {
	fragments ast.FragmentDefinitionList
	variables record
}

// executeNaively returns the data of a valid query in which no field fails.
func executeNaively(t tester, root record, query string, variables record) any {
	doc, err := parser.ParseQuery(&ast.Source{Input: query})
	check(t, err)
	return naiveExecutor{doc.Fragments, variables}.complete(root, doc.Operations[0].SelectionSet)
}

func (e naiveExecutor) complete(value any, set ast.SelectionSet) any {
	if items, isList := value.([]any); isList {
		completed := []any{}
		for _, item := range items {
			completed = append(completed, e.complete(item, set))
		}
		return completed
	}
	object, isObject := value.(record)
	if !isObject || len(set) == 0 {
		return value
	}
	byAlias := map[string][]*ast.Field{}
	e.collect(object, set, byAlias)
	completed := record{}
	for alias, fields := range byAlias {
		var below ast.SelectionSet
		for _, f := range fields {
			below = append(below, f.SelectionSet...)
		}
		completed[alias] = e.complete(e.resolve(object, fields[0]), below)
	}
	return completed
}

func (e naiveExecutor) resolve(object record, f *ast.Field) any {
	value, known := object[f.Name]
	if !known {
		panic("the oracle has no field " + f.Name + "; add it to oracle_schema_test.go")
	}
	resolver, computed := value.(resolverFunc)
	if !computed {
		return value
	}
	args := record{}
	for _, arg := range f.Arguments {
		args[arg.Name] = e.input(arg.Value)
	}
	return resolver(args)
}

func (e naiveExecutor) collect(object record, set ast.SelectionSet, byAlias map[string][]*ast.Field) {
	applies := func(on string) bool {
		return on == object["__typename"] || slices.Contains(oracleSupertypes[object["__typename"]], on)
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if e.included(s.Directives) {
				byAlias[s.Alias] = append(byAlias[s.Alias], s)
			}
		case *ast.InlineFragment:
			if e.included(s.Directives) && applies(s.TypeCondition) {
				e.collect(object, s.SelectionSet, byAlias)
			}
		case *ast.FragmentSpread:
			fragment := e.fragments.ForName(s.Name)
			if e.included(s.Directives) && applies(fragment.TypeCondition) {
				e.collect(object, fragment.SelectionSet, byAlias)
			}
		}
	}
}

func (e naiveExecutor) included(directives ast.DirectiveList) bool {
	for _, d := range directives {
		condition := e.input(d.Arguments.ForName("if").Value) == true
		if d.Name == "skip" && condition || d.Name == "include" && !condition {
			return false
		}
	}
	return true
}

// input gives every number as a float64, which holds the oracle's small numbers exactly.
func (e naiveExecutor) input(v *ast.Value) any {
	switch v.Kind {
	case ast.Variable:
		return e.variables[v.Raw]
	case ast.NullValue:
		return nil
	case ast.BooleanValue:
		return v.Raw == "true"
	case ast.IntValue, ast.FloatValue:
		number, _ := strconv.ParseFloat(v.Raw, 64) // the parser has checked it
		return number
	case ast.ListValue:
		items := []any{}
		for _, child := range v.Children {
			items = append(items, e.input(child.Value))
		}
		return items
	case ast.ObjectValue:
		fields := record{}
		for _, child := range v.Children {
			fields[child.Name] = e.input(child.Value)
		}
		return fields
	}
	return v.Raw
}
