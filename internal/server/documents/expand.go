package documents

import (
	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// group holds the fields that share a response name in one object of the reply.
type group []*ast.Field

// below returns the selection sets that merge under the group's name.
func (g group) below() []ast.SelectionSet {
	var sets []ast.SelectionSet
	for _, field := range g {
		if len(field.SelectionSet) > 0 {
			sets = append(sets, field.SelectionSet)
		}
	}
	return sets
}

// collect groups the fields of some selection sets as execution does, but for every type at once.
func (c *checker) collect(sets []ast.SelectionSet) []group {
	if len(sets) == 0 {
		return nil
	}
	var groups []group
	index, spread := map[string]int{}, map[string]bool{}
	var visit func(ast.SelectionSet)
	visit = func(set ast.SelectionSet) {
		c.steps += len(set)
		for _, selection := range set {
			switch s := selection.(type) {
			case *ast.Field:
				i, ok := index[s.Alias]
				if !ok {
					i = len(groups)
					index[s.Alias] = len(groups)
					groups = append(groups, nil)
				}
				groups[i] = append(groups[i], s)
			case *ast.InlineFragment:
				visit(s.SelectionSet)
			case *ast.FragmentSpread:
				if fragment := c.fragments[s.Name]; fragment != nil && !spread[s.Name] {
					spread[s.Name] = true
					visit(fragment.SelectionSet)
				}
			}
		}
	}
	for _, set := range sets {
		visit(set)
	}
	return groups
}

// expand walks the shape of the reply, whose size measure has bounded.
func (c *checker) expand(sets []ast.SelectionSet) *gqlerror.Error {
	for _, g := range c.collect(sets) {
		if len(g) > c.limits.MaxRepeats {
			return at(tooCostly("%q is selected more than %d times on one object (max-repeats); once is enough",
				g[0].Alias, c.limits.MaxRepeats), g[0].Position)
		}
		for _, field := range g {
			if err := c.checkIntrospection(field); err != nil {
				return at(err, field.Position)
			}
		}
		if err := c.expand(g.below()); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkIntrospection(field *ast.Field) *gqlerror.Error {
	if field.Name != "__schema" && field.Name != "__type" {
		return nil
	}
	if c.introspection == nil {
		return Errorf(errcode.ValidationFailed, "introspection is turned off on this server")
	}
	c.price += c.priceOf([]ast.SelectionSet{field.SelectionSet}, 1, field.Name == "__schema")
	if c.price > c.introspection.budget {
		return tooCostly("the introspection query asks for the schema many times over; ask for each type once, as the standard query does")
	}
	return nil
}
