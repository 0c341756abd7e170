package catalog

import (
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// linkList links a plain list of related rows. It is read as the first page of a connection, in key order.
func (b *builder) linkList(f *model.Field) {
	def := f.Definition
	u, _ := find(def.Directives, "relation")
	if depth(def.Type) > 1 || u.has("via") {
		b.add(def.Position, "%s cannot be a plain list; make its type %sConnection!, and add @paginate", f.Path(), def.Type.Name())
		return
	}
	b.refuseArguments(u, f, "typeFrom")
	size := u.number("max")
	if size < 1 {
		b.add(u.Position, "max is 0, so any row would be an error; make it at least 1")
	}
	target := b.target(def.Type.Name(), def.Position)
	if target == nil || !b.relate(f, u, target) {
		return
	}
	f.Target = target
	f.AsPage = &model.Field{
		Name: f.Name, Owner: f.Owner, Role: model.Paginate, Slots: f.Slots, Target: target,
		// With no arguments, so that an application's own "first" or "after" is not taken for paging.
		Definition: &ast.FieldDefinition{Name: def.Name, Type: def.Type, Position: def.Position},
		Connection: &model.Connection{
			Sorts:  []*model.Sort{{Position: u.Position}},
			Limits: connection.Limits{DefaultSize: size, MaxSize: size},
			Input:  &model.FilterInput{Target: target},
		},
	}
}
