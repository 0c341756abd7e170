package plan

import (
	"encoding/binary"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// Selection is a field of a reply. Fragments may select it many times, and their sub-selections are merged.
type Selection struct {
	// Syntax is the first place in the document that selects it.
	Syntax *ast.Field
	Set    ast.SelectionSet

	// hasDirective is true if the query puts a directive on it that an application runs.
	hasDirective bool
}

// ID tells the selections of a document apart, by their positions in its text.
func (s Selection) ID() string { return s.idAfter("") }

func (s Selection) idAfter(prefix string) string {
	id := []byte(prefix)
	if s.Syntax != nil {
		id = binary.AppendUvarint(id, uint64(s.Syntax.Position.Start))
	}
	for _, selection := range s.Set {
		id = binary.AppendUvarint(id, uint64(selection.GetPosition().Start))
	}
	return string(id)
}

// Covers reports whether s selects all that another does. gqlgen sometimes runs a field in two halves, and
// each half is then covered by the selection that was planned.
func (s Selection) Covers(other Selection) bool {
	if s.Syntax.Alias != other.Syntax.Alias {
		return false
	}
	// Only its place tells snippet(q: "a") under nodes from snippet(q: "b") under edges.
	if len(other.Set) == 0 {
		return s.Syntax.Position.Start == other.Syntax.Position.Start
	}
	for _, wanted := range other.Set {
		samePlace := func(have ast.Selection) bool { return have.GetPosition().Start == wanted.GetPosition().Start }
		if !slices.ContainsFunc(s.Set, samePlace) {
			return false
		}
	}
	return true
}

// HasDirective reports whether a field of a query has a directive that an application runs.
func HasDirective(f *ast.Field) bool {
	return slices.ContainsFunc(f.Directives, func(d *ast.Directive) bool { return conditionOf(d) == nil })
}

// conditionOf returns the argument of a @skip or an @include, and nil for another directive.
func conditionOf(d *ast.Directive) *ast.Value {
	if d.Name != "skip" && d.Name != "include" {
		return nil
	}
	if arg := d.Arguments.ForName("if"); arg != nil {
		return arg.Value
	}
	return nil
}

// contentsOf returns the directives of a selection, and what is written between its braces.
func contentsOf(selection ast.Selection) (ast.DirectiveList, ast.SelectionSet) {
	switch s := selection.(type) {
	case *ast.Field:
		return s.Directives, s.SelectionSet
	case *ast.InlineFragment:
		return s.Directives, s.SelectionSet
	case *ast.FragmentSpread:
		return s.Directives, nil
	}
	return nil, nil
}

// collector is CollectFields of the GraphQL specification. gqlgen's own splits a field that the fragments of
// two interfaces both select, and only the first half is then written.
type collector struct {
	operation *graphql.OperationContext
	schema    *ast.Schema
	object    *ast.Definition

	fields  []Selection
	byAlias map[string]int
	spread  map[string]bool // the fragments that it has been through
	visited int
}

func (c *collector) collect(set ast.SelectionSet) {
	for _, selection := range set {
		c.visited++
		directives, inner := contentsOf(selection)
		if slices.ContainsFunc(directives, c.excludes) {
			continue
		}
		switch s := selection.(type) {
		case *ast.Field:
			c.add(s)
		case *ast.InlineFragment:
			if c.applies(s.TypeCondition) {
				c.collect(inner)
			}
		case *ast.FragmentSpread:
			fragment := c.operation.Doc.Fragments.ForName(s.Name)
			if !c.spread[s.Name] && c.applies(fragment.TypeCondition) {
				c.spread[s.Name] = true
				c.collect(fragment.SelectionSet)
			}
		}
	}
}

func (c *collector) add(field *ast.Field) {
	i, seen := c.byAlias[field.Alias]
	if !seen {
		i = len(c.fields)
		c.byAlias[field.Alias] = i
		c.fields = append(c.fields, Selection{Syntax: field})
	}
	merged := &c.fields[i]
	merged.Set = append(merged.Set, field.SelectionSet...)
	merged.hasDirective = merged.hasDirective || HasDirective(field)
}

func (c *collector) excludes(d *ast.Directive) bool {
	condition := conditionOf(d)
	if condition == nil {
		return false
	}
	holds := condition.Raw == "true"
	if condition.Kind == ast.Variable {
		holds = c.operation.Variables[condition.Raw] == true
	}
	return holds == (d.Name == "skip")
}

func (c *collector) applies(typeName string) bool {
	if typeName == "" || typeName == c.object.Name {
		return true
	}
	return slices.ContainsFunc(c.schema.GetImplements(c.object), func(def *ast.Definition) bool { return def.Name == typeName })
}
