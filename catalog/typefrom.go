package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// linkTypeFrom completes a relation whose owner says which member of the target the row is.
func (b *builder) linkTypeFrom(f *model.Field, u use, target *model.Target) {
	from := b.column(f.Owner, u.text("typeFrom"), u.Position)
	if from == nil {
		return
	}
	if s := from.Scalar; s.Depth > 0 || s.Format != model.String && s.Format != model.Enum {
		b.add(u.Position, "typeFrom names a type, and %s is %s; make it a String or an enum", from.Path(), from.Definition.Type)
		return
	}
	target.TypeFrom = map[*model.Type][]connection.Value{}
	for _, m := range target.Members {
		values := valuesNaming(m.Type.Name, from.Scalar)
		if values == nil {
			b.warnings.add(u.Position, "%s never has a %s, since no value of %s is named after it; add one", f.Path(), m.Type.Name, from.Scalar.Name)
		}
		target.TypeFrom[m.Type] = values
	}
	f.Slots = slices.Concat(f.Slots, from.Slots)
	f.Target = target
}

// valuesNaming returns the stored values that stand for a type. Text is the type's name exactly. A value of an
// enum goes by its stored text, or by its own name if a number is stored, whatever the case and underscores.
func valuesNaming(typeName string, s *model.Scalar) (values []connection.Value) {
	if s.Format != model.Enum {
		return []connection.Value{connection.TextValue(typeName)}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Stored)) {
		stored, spelled := s.Stored[name], name
		if stored.Kind() == connection.Text {
			spelled = stored.String()
		}
		if strings.EqualFold(strings.ReplaceAll(spelled, "_", ""), strings.ReplaceAll(typeName, "_", "")) {
			values = append(values, stored)
		}
	}
	return values
}
