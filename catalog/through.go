package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// This file reads the uses of a link type's own fields: on edges, and as through.NAME in sorts and filters.

func (b *builder) surveyLink(field *ast.FieldDefinition) {
	relation, _ := find(field.Directives, "relation")
	link := b.defs[relation.text("through")]
	if link == nil {
		return
	}
	for _, own := range link.Fields {
		b.linkFields[b.edgeName(field)+"."+own.Name] = true
	}
}

// checkLinkTables reports whether each table of the far type has one link table, which holds only the links of
// parents that may lead to it.
func (b *builder) checkLinkTables(f *model.Field, link, far *model.Type, at *ast.Position) bool {
	if f.Owner.Labelled() && link.Labelled() && !far.Labelled() {
		b.add(at, "%s would mix the links of rows that have the same key on different shards, since %s has no labels; label its shards to match those of %s",
			f.Path(), far.Name, link.Name)
		return false
	}
	for _, table := range far.Tables {
		beside := slices.DeleteFunc(slices.Clone(link.Tables), func(t model.Table) bool { return t.Source != table.Source || !t.Reaches(table) })
		switch {
		case len(beside) == 0:
			b.add(at, "%s has no table in the source %q, where %s is; a link table must be beside the rows that it leads to",
				link.Name, table.Source, far.Name)
			return false
		case len(beside) > 1:
			b.add(at, "%s has %d tables beside the table %q of %s, and through can join only one; label the shards of both to match, or make the links one view",
				link.Name, len(beside), table.Name, far.Name)
			return false
		}
	}
	return true
}

// checkLinkSides refuses a link whose ends differ from one caller to the next.
func (b *builder) checkLinkSides(through *model.Through, at *ast.Position) bool {
	link := through.Type
	for _, slot := range slices.Concat(through.Match, through.To) {
		if link.Derived[link.RawSlot(slot)] != nil {
			b.add(at, "a side of %s is SQL that takes claims, which through cannot join by; name fields that take none, and put the claims in a @restrict", link.Name)
			return false
		}
	}
	return true
}

// edgeName returns the type of a connection's edges.
func (b *builder) edgeName(field *ast.FieldDefinition) string {
	name := field.Type.Name()
	return b.fieldType(name, "edges", strings.TrimSuffix(name, "Connection")+"Edge")
}

// edgeFields returns the fields of a connection's edge that show its link. In an application, one that Riffle
// cannot serve is left to the application, which may have had it all along.
func (b *builder) edgeFields(f *model.Field, target *model.Target) []*model.EdgeField {
	edge := b.defs[b.edgeName(f.Definition)]
	if edge == nil {
		return nil
	}
	problems := &b.Problems
	if b.Application {
		problems = &Problems{}
	}
	var fields []*model.EdgeField
	for _, def := range edge.Fields {
		path := edge.Name + "." + def.Name
		if !b.linkFields[path] || def.Name == "node" || def.Name == "cursor" || isHidden(def) {
			continue
		}
		var own *model.Field
		if target.Through != nil {
			own = target.Through.Type.Field(def.Name)
		}
		switch {
		case own == nil && def.Type.NonNull:
			problems.add(def.Position, "%s is null in %s, which has no link with that field; remove the !, or give that connection a type of its own", path, f.Path())
		case own == nil:
		case own.Role != model.Column || len(def.Arguments) > 0:
			problems.add(def.Position, "an edge shows columns of its link, with no arguments, and %s is not one; remove it, or page over %s itself", path, own.Owner.Name)
		case def.Type.Name() != own.Definition.Type.Name() || depth(def.Type) != own.Scalar.Depth:
			problems.add(def.Position, "%s is %s, and %s is %s; make them agree", path, def.Type, own.Path(), own.Definition.Type)
		case def.Type.NonNull && own.Owner.RawSlot(own.Slots[0]) != own.Slots[0]:
			b.add(def.Position, "%s is null for callers who may not see %s; remove the !", path, own.Path())
		case b.model.Foreign[own.Path()] || b.model.Foreign[own.Owner.Name]:
			b.warnings.add(def.Position, "Riffle does not fill in %s, since a directive of the application guards %s; use @restrict there, or resolve it yourself", path, own.Path())
		default:
			fields = append(fields, &model.EdgeField{Edge: edge.Name, Type: def.Type, Derived: linkColumn(own)})
		}
	}
	return fields
}

// linkColumn returns a field of a link type as a column of the rows that the link leads to.
func linkColumn(f *model.Field) *model.Derived {
	own := f.Column()
	column := connection.Column{Kind: own.Kind, Item: own.Item, Derived: &connection.Linked{Column: own}}
	return &model.Derived{Column: column, Field: f, OfLink: true}
}

// linkFieldName returns NAME for the path through.NAME of a many-to-many. A type's own field "through" wins.
func linkFieldName(target *model.Target, path string) (string, bool) {
	if target.Through == nil || target.Members[0].Type.Field("through") != nil {
		return "", false
	}
	return strings.CutPrefix(path, model.LinkPrefix)
}

// sortByLink completes a key that names a field of the link type, and reports whether that is sound.
func (b *builder) sortByLink(key *model.SortKey, name string, target *model.Target, at *ast.Position) bool {
	f := b.column(target.Through.Type, name, at)
	if f == nil {
		return false
	}
	key.Scalar = f.Scalar
	key.Derived = map[*model.Type]*model.Derived{target.Members[0].Type: linkColumn(f)}
	return true
}

// testOfLink returns a filter that tests a field of the link type, or nil after reporting a mistake.
func (b *builder) testOfLink(op connection.Op, name string, in input, target *model.Target) *model.Filter {
	link := target.Through.Type
	filter := b.test(op, []string{name}, in, &model.Target{Name: link.Name, Members: []model.Member{{Type: link}}})
	if filter != nil {
		filter.OfLink = true
	}
	return filter
}
