package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const countsSDL = `
type T {
  "The commonest values in the filtered list, whatever the cursors. Null if this list has no facets."
  facets: %sFacets
  "The length of the filtered list: exact up to the cap of totalCount, and above it an estimate or null."
  estimatedCount: BigInt
}`

const facetsSDL = `
"The commonest values among the first rows of a list."
type %sFacets {
  "Whether the list may have more rows than were counted."
  capped: Boolean!
}`

const facetSDL = `
type T {
  "The commonest values of %[1]s, commonest first. Null if this list does not count them."
  %[1]s: [%[2]s!]
}
"A value of %[1]s, and how many rows have it."
type %[2]s {
  "The value."
  value: %[3]s
  "How many of the counted rows have it."
  count: Int!
}`

// counts is what some fields ask of the type of connection that they share.
type counts struct {
	facets   []string
	estimate bool
}

func (b *builder) surveyCounts(field *ast.FieldDefinition, u use) {
	name := field.Type.Name()
	if b.counts[name] == nil {
		b.counts[name] = &counts{}
	}
	asked := b.counts[name]
	asked.estimate = asked.estimate || u.flag("estimate")
	for _, facet := range u.texts("facets") {
		if !slices.Contains(asked.facets, facet) {
			asked.facets = append(asked.facets, facet)
		}
	}
}

// completeCounts gives the wanted form of a connection its facets and its estimatedCount, if any field asks for them.
func (b *builder) completeCounts(want *ast.Definition, node string, u use) {
	asked := b.counts[want.Name]
	prefix := strings.TrimSuffix(want.Name, "Connection")
	fields := mustParse(fmt.Sprintf(countsSDL, prefix)).Definitions[0].Fields
	add := func(field *ast.FieldDefinition, askedHere bool) {
		want.Fields = append(want.Fields, field)
		b.model.Counts[want.Name+"."+field.Name] = true
		b.checkNullable(want.Name, field.Name)
		if askedHere && !u.flag("complete") && b.fieldType(want.Name, field.Name, "") == "" {
			b.add(u.Position, "complete: false adds no field, so no client could select %s; spell out %[1]s: %s", field.Name, field.Type)
		}
	}
	if asked.facets != nil {
		add(fields.ForName("facets"), u.has("facets"))
		b.completeFacets(prefix, node, asked.facets, u.flag("complete"))
	}
	if asked.estimate {
		add(fields.ForName("estimatedCount"), u.flag("estimate"))
	}
}

func (b *builder) completeFacets(prefix, node string, names []string, complete bool) {
	facets := mustParse(fmt.Sprintf(facetsSDL, prefix)).Definitions[0]
	var items []*ast.Definition
	for _, name := range names {
		counted := b.fieldOfAny(node, name)
		if counted == nil || name == "capped" || !b.isDefined(counted.Type.Name()) {
			continue // reported with the connection, or with the field
		}
		item := prefix + strings.ToUpper(name[:1]) + name[1:] + "Facet"
		wanted := mustParse(fmt.Sprintf(facetSDL, name, item, counted.Type.Name())).Definitions
		facets.Fields = append(facets.Fields, wanted[0].Fields...)
		items = append(items, wanted[1])
		b.checkNullable(facets.Name, name)
		b.checkNullable(item, "value")
	}
	b.merge(facets, complete)
	for _, item := range items {
		b.merge(item, complete)
	}
}

// fieldOfAny returns a field of a type, or of the first member of a merge that has it, or nil.
func (b *builder) fieldOfAny(node, name string) *ast.FieldDefinition {
	for _, def := range append(slices.Clone(b.implementers[node]), b.defs[node]) {
		if field := def.Fields.ForName(name); field != nil {
			return field
		}
	}
	return nil
}

// checkNullable refuses a ! that an author has spelled on a field which Riffle may have to leave null.
func (b *builder) checkNullable(typeName, name string) {
	def := b.defs[typeName]
	if def == nil {
		return
	}
	if field := def.Fields.ForName(name); field != nil && field.Type.NonNull {
		b.add(field.Position, "%s.%s can be null; remove the last !", typeName, name)
	}
}

// facets returns the fields whose values a connection counts. A member that lacks one counts as NULL there.
func (b *builder) facets(u use, target *model.Target) []*model.Field {
	var facets []*model.Field
	for _, name := range u.texts("facets") {
		var found []*model.Field
		for _, m := range target.Members {
			if f := m.Type.Field(name); f != nil {
				found = append(found, f)
			}
		}
		if found == nil {
			b.column(target.Members[0].Type, name, u.Position) // to report it
			continue
		}
		for _, f := range found {
			b.checkFacet(f, found[0], target, u.Position)
		}
		facets = append(facets, found[0])
	}
	return facets
}

func (b *builder) checkFacet(f, first *model.Field, target *model.Target, at *ast.Position) {
	foreign := b.model.Foreign
	switch {
	case b.column(f.Owner, f.Name, at) == nil:
	case f.Name == "capped":
		b.add(at, "facets have a field capped of their own; read the column of %s in a field of another name, and count that", f.Path())
	case f.Hidden:
		b.add(at, "a facet would reveal %s, which is @hidden; show it, or remove it from facets", f.Path())
	case f.Definition.Directives.ForName("inaccessible") != nil:
		b.add(at, "a facet would reveal %s, which is @inaccessible; remove it from facets", f.Path())
	case f.Scalar.Depth > 0 || f.Scalar.Format == model.JSON:
		b.add(at, "a facet counts single values, and %s is %s; remove it from facets", f.Path(), f.Definition.Type)
	case f.Definition.Type.Name() != first.Definition.Type.Name():
		b.add(at, "%s is %s and %s is %s, so they cannot be counted together; give them one type", first.Path(), first.Definition.Type, f.Path(), f.Definition.Type)
	case foreign[f.Path()] || foreign[f.Owner.Name] || foreign[target.Name]:
		b.add(at, "a directive of the application guards %s, and a facet would go around it; use @restrict there, or remove it from facets", f.Path())
	}
}
