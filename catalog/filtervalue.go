package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// filterValue checks a filter against each member that has its field, and returns the scalar of its value.
func (b *builder) filterValue(filter *model.Filter, in input, target *model.Target) *model.Scalar {
	if filter.Field == model.TypeName {
		return b.typeNameValue(filter, in, target)
	}
	var value *model.Scalar
	found := false
	for _, m := range target.Members {
		f := m.Type.Field(filter.Field)
		if f == nil {
			continue
		}
		found = true
		switch {
		case f.Role == model.GlobalID || f.Role == model.Relation:
			value = b.idValue(filter, in, f)
			filter.ByID = true
		case b.column(m.Type, f.Name, in.at) != nil:
			value = b.columnValue(filter, in, f)
		default:
			value = nil
		}
		if value == nil {
			return nil
		}
	}
	if !found {
		b.column(target.Members[0].Type, filter.Field, in.at)
	}
	return value
}

func (b *builder) columnValue(filter *model.Filter, in input, f *model.Field) *model.Scalar {
	lists := f.Scalar.Depth
	switch filter.Op {
	case connection.IsNull:
		return b.fixedValue(filter, in, model.Boolean, "Boolean")
	case connection.In:
		lists++
	case connection.Prefix, connection.Substring:
		if f.Scalar.Format != model.String && f.Scalar.Format != model.ID || lists > 0 {
			b.add(in.at, "%s tests text, and %s is %s; use another op", filter.Op, f.Path(), f.Definition.Type)
			return nil
		}
	case connection.Contains:
		if lists == 0 {
			b.add(in.at, "CONTAINS tests a list, and %s is %s; use EQ, IN or PREFIX", f.Path(), f.Definition.Type)
			return nil
		}
		lists = min(depth(in.typ), 1)
	default:
	}
	return b.valueFor(in.name, in.typ, in.at, f, lists)
}

// valueFor returns the scalar of an input that is compared with a field, within so many lists.
func (b *builder) valueFor(name string, t *ast.Type, at *ast.Position, f *model.Field, lists int) *model.Scalar {
	s := b.scalar(t)
	if !b.isDefined(t.Name()) {
		return nil
	}
	fit := s != nil && s.Depth == lists
	if fit && (s.Format == model.Enum && f.Scalar.Format != model.String || f.Scalar.Format == model.Enum) {
		fit = s.Format == f.Scalar.Format && s.Kind == f.Scalar.Kind
	} else if fit {
		fit = s.Kind.ComparesWith(f.Scalar.Kind) || s.Format == model.ID || s.Format == model.Opaque || f.Scalar.Format == model.Opaque
	}
	if !fit {
		b.add(at, "%s is %s, and is compared with %s; make it %s", name, t, f.Path(), inLists(f.Scalar.Name, lists))
		return nil
	}
	return s
}

func inLists(name string, lists int) string {
	return strings.Repeat("[", lists) + name + strings.Repeat("!]", lists)
}

// fixedValue returns the scalar of a filter whose type does not depend on its field.
func (b *builder) fixedValue(filter *model.Filter, in input, format model.Format, name string) *model.Scalar {
	lists := 0
	if filter.Op == connection.In {
		lists = 1
	}
	if s := b.scalar(in.typ); s != nil && s.Format == format && s.Depth == lists {
		return s
	}
	b.add(in.at, "%s is %s; for %s on %s make it %s", in.name, in.typ, filter.Op, filter.Field, inLists(name, lists))
	return nil
}

// idValue checks a filter that takes global IDs.
func (b *builder) idValue(filter *model.Filter, in input, f *model.Field) *model.Scalar {
	if f.Role == model.Relation {
		if f.Target == nil {
			return nil
		}
		if far := f.Target.Members[0].Type; f.Target != far.ByKey || !far.Node && filter.Op != connection.IsNull {
			b.add(in.at, "a filter on %s takes global IDs, so the relation must lead to the key of one type that implements Node; filter on its from field", f.Path())
			return nil
		}
	}
	switch op := filter.Op; {
	case op == connection.IsNull && len(f.Slots) == 1:
		return b.fixedValue(filter, in, model.Boolean, "Boolean")
	case op == connection.Eq || (op == connection.In || op == connection.Ne) && len(f.Slots) == 1:
		return b.fixedValue(filter, in, model.ID, "ID")
	}
	b.add(in.at, "%s cannot test %s; use EQ, or with a key of one column NE, IN or IS_NULL", filter.Op, f.Path())
	return nil
}

// typeNameValue maps an enum's values to members by name, whatever their case and underscores.
func (b *builder) typeNameValue(filter *model.Filter, in input, target *model.Target) *model.Scalar {
	if filter.Op != connection.Eq && filter.Op != connection.Ne && filter.Op != connection.In {
		b.add(in.at, "%s cannot test %s; use EQ, NE or IN", filter.Op, model.TypeName)
		return nil
	}
	if s := b.scalar(in.typ); s == nil || s.Format != model.Enum {
		return b.fixedValue(filter, in, model.String, "String")
	}
	s := b.fixedValue(filter, in, model.Enum, in.typ.Name())
	if s == nil {
		return nil
	}
	types := []string{target.Name}
	if members := b.implementers[target.Name]; members != nil {
		types = namesOf(members, func(d *ast.Definition) string { return d.Name })
	}
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	mapped := *s
	mapped.Stored = map[string]connection.Value{}
	for name, stored := range s.Stored {
		if i := slices.IndexFunc(types, func(t string) bool { return plain(t) == plain(stored.String()) }); i >= 0 {
			mapped.Stored[name] = connection.TextValue(types[i])
		} else {
			b.add(in.at, "%s.%s names no member of %s; give it @stored(as: …) with %s", s.Name, name, target.Name, either(types))
		}
	}
	return &mapped
}
