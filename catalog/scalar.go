package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// shows reports whether a scalar can show values of a kind.
func shows(s *model.Scalar, kind connection.Kind) bool {
	if s.Format == model.Opaque || s.Kind == kind {
		return true
	}
	for _, f := range model.BuiltIns {
		if f.Format == s.Format {
			return slices.Contains(f.Shows, kind)
		}
	}
	return false
}

// scalar returns the scalar, enum or list of them that a type is, or nil.
func (b *builder) scalar(t *ast.Type) *model.Scalar {
	item, known := b.scalars[t.Name()]
	if !known {
		item = b.newScalar(t.Name())
		b.scalars[t.Name()] = item
	}
	if item == nil || t.Elem == nil {
		return item
	}
	list := *item
	list.Depth = depth(t)
	return &list
}

func (b *builder) newScalar(name string) *model.Scalar {
	def, like := b.defs[name], name
	switch {
	case def == nil:
	case def.Kind == ast.Enum:
		return b.enum(def)
	case def.Kind != ast.Scalar:
		return nil
	case def.Directives.ForName("scalar") != nil:
		like = use{def.Directives.ForName("scalar")}.text("like")
	}
	f, known := model.BuiltIns[like]
	switch {
	case known:
	case def == nil:
		return nil
	case like != name || !b.Application:
		b.add(def.Position, "Riffle does not know the scalar %s; give %s @scalar(like: \"…\") with one of %s",
			like, name, either(slices.Sorted(maps.Keys(model.BuiltIns))))
	}
	return &model.Scalar{Name: name, Format: f.Format, Kind: f.Kind}
}

func (b *builder) enum(def *ast.Definition) *model.Scalar {
	s := &model.Scalar{Name: def.Name, Format: model.Enum, Stored: map[string]connection.Value{}, Names: map[string]string{}}
	for _, value := range def.EnumValues {
		stored := connection.TextValue(strings.ToLower(value.Name))
		if u, ok := find(value.Directives, "stored"); ok {
			stored = connection.TextValue(u.text("as"))
			if u.value("as").Kind == ast.IntValue {
				stored, _ = stored.Convert(connection.Int)
			}
		}
		if other, taken := s.Names[stored.String()]; taken {
			b.add(value.Position, "%s and %s are both stored as %q; give one its own @stored(as: …)", other, value.Name, stored)
		}
		if s.Kind != connection.Null && s.Kind != stored.Kind() {
			b.add(value.Position, "%s stores both text and numbers; give every value a @stored(as: …) of one kind", def.Name)
		}
		s.Kind = stored.Kind()
		s.Stored[value.Name] = stored
		s.Names[stored.String()] = value.Name
	}
	return s
}
