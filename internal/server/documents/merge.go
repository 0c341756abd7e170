package documents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// merge is the specification's rule of field selection merging, for a document that is otherwise valid.
//
// gqlparser follows the specification's wording and compares every pair of fields, again in each
// enclosing fragment: seconds for a few kilobytes. But both of the rule's conditions are
// equivalences, so it is enough to compare each field of a group with the first.
func (c *checker) merge() *gqlerror.Error {
	c.steps = 0
	for _, op := range c.doc.Operations {
		root := []ast.SelectionSet{op.SelectionSet}
		if err := c.sameFields(root); err != nil {
			return err
		}
		if err := c.sameShapes(root); err != nil {
			return err
		}
	}
	return nil
}

// sameShapes requires one shape of each response name, whichever type the object turns out to have.
func (c *checker) sameShapes(sets []ast.SelectionSet) *gqlerror.Error {
	for _, g := range c.collect(sets) {
		for _, field := range g[1:] {
			if a, b := g[0].Definition.Type, field.Definition.Type; !c.sameShape(a, b) {
				return conflict(g[0], field, fmt.Sprintf("they return conflicting types %q and %q", a, b))
			}
		}
		if err := c.sameShapes(g.below()); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) sameShape(a, b *ast.Type) bool {
	switch {
	case a.NonNull != b.NonNull || (a.Elem == nil) != (b.Elem == nil):
		return false
	case a.Elem != nil:
		return c.sameShape(a.Elem, b.Elem)
	}
	return a.NamedType == b.NamedType || (c.schema.Types[a.NamedType].IsCompositeType() && c.schema.Types[b.NamedType].IsCompositeType())
}

// sameFields requires one field and one set of arguments of those that can apply to the same object.
func (c *checker) sameFields(sets []ast.SelectionSet) *gqlerror.Error {
	for _, whole := range c.collect(sets) {
		for _, g := range whole.byObjectType() {
			// A field on an interface is checked again for each object type, which can compound.
			c.steps += len(g)
			if c.steps > c.maxWork() {
				return tooTangled()
			}
			for _, field := range g[1:] {
				if field.Name != g[0].Name {
					return conflict(g[0], field, fmt.Sprintf("%q and %q are different fields", g[0].Name, field.Name))
				}
				if !c.sameArguments(g[0].Arguments, field.Arguments) {
					return conflict(g[0], field, "they have differing arguments")
				}
			}
			if err := c.sameFields(g.below()); err != nil {
				return err
			}
		}
	}
	return nil
}

// byObjectType splits a group by the object type that its fields are selected on. Those selected on
// an interface or a union belong to every part.
func (g group) byObjectType() []group {
	var shared group
	var parts []group
	for _, field := range g {
		if field.ObjectDefinition.Kind != ast.Object {
			shared = append(shared, field)
			continue
		}
		i := slices.IndexFunc(parts, func(part group) bool { return part[0].ObjectDefinition == field.ObjectDefinition })
		if i < 0 {
			i = len(parts)
			parts = append(parts, nil)
		}
		parts[i] = append(parts[i], field)
	}
	if len(parts) == 0 {
		return []group{g}
	}
	for i := range parts {
		parts[i] = append(parts[i], shared...)
	}
	return parts
}

func (c *checker) sameArguments(a, b ast.ArgumentList) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(argument *ast.Argument) bool {
		other := b.ForName(argument.Name)
		return other == nil || !c.sameValue(argument.Value, other.Value)
	})
}

func (c *checker) sameValue(a, b *ast.Value) bool {
	c.steps += 1 + len(a.Raw)/bytesPerWork
	return a.Kind == b.Kind && a.Raw == b.Raw && slices.EqualFunc(ordered(a), ordered(b), func(x, y *ast.ChildValue) bool {
		return x.Name == y.Name && c.sameValue(x.Value, y.Value)
	})
}

// ordered returns a list's items as they are, and an object's fields by name.
func ordered(value *ast.Value) ast.ChildValueList {
	if value.Kind != ast.ObjectValue {
		return value.Children
	}
	return slices.SortedFunc(slices.Values(value.Children), func(a, b *ast.ChildValue) int { return strings.Compare(a.Name, b.Name) })
}

func conflict(a, b *ast.Field, reason string) *gqlerror.Error {
	return at(Errorf(errcode.ValidationFailed, "Fields %q conflict because %s. Give them different aliases to get both.", a.Alias, reason),
		a.Position, b.Position)
}
