package catalog

import (
	"maps"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// checkRules applies the rules of GraphQL that schemas break most. gqlparser checks the rest later, but it
// sees no hidden field, gives no remedy and stops at the first mistake.
func (b *builder) checkRules() {
	for _, def := range b.doc.Definitions {
		for _, name := range slices.Concat(def.Interfaces, def.Types) {
			b.checkDefined(name, def.Position)
		}
		for _, name := range def.Interfaces {
			b.checkImplements(def, b.defs[name])
		}
		if def.Kind != ast.Scalar && def != b.query && len(def.Fields)+len(def.EnumValues)+len(def.Types) == 0 {
			b.add(def.Position, "%s is empty; fill it in, or remove it", def.Name)
		}
		for _, field := range def.Fields {
			if field.Position.Src.Name != generated {
				b.checkField(def, field)
			}
		}
	}
}

func (b *builder) checkDefined(name string, at *ast.Position) {
	if b.isDefined(name) {
		return
	}
	known := slices.Concat(slices.Collect(maps.Keys(b.defs)), slices.Collect(maps.Keys(model.BuiltIns)))
	slices.Sort(known)
	remedy := "define it"
	if node, ok := nodeOf(name); ok && b.defs[node] != nil {
		known, remedy = nil, "put @paginate on a field that returns "+node+"Connection, and Riffle adds it"
	}
	b.add(at, "there is no type %s; %s", name, nearest.Or(name, known, remedy))
}

func (b *builder) isDefined(name string) bool {
	_, builtIn := model.BuiltIns[name]
	return builtIn || b.defs[name] != nil
}

func (b *builder) checkField(def *ast.Definition, field *ast.FieldDefinition) {
	if def.Kind == ast.InputObject {
		b.checkInput(field.Name, field.Type, field.DefaultValue, field.Position)
		return
	}
	if u, ok := find(field.Directives, "paginate"); !ok {
		b.checkDefined(field.Type.Name(), field.Position)
	} else if node := b.defs[b.nodeName(field, u)]; node != nil && isAllHidden(node) && !isHidden(field) {
		b.add(field.Position, "every field of %s is @hidden, so clients cannot see it; show one of them, or hide %s.%s", node.Name, def.Name, field.Name)
	}
	switch named := b.defs[field.Type.Name()]; {
	case named == nil:
	case named.Kind == ast.InputObject:
		b.add(field.Position, "%s is an input type, which only arguments can have; give %s.%s another type", named.Name, def.Name, field.Name)
	case !isHidden(field) && isAllHidden(named):
		b.add(field.Position, "every field of %s is @hidden, so clients cannot see it; show one of them, or hide %s.%s", named.Name, def.Name, field.Name)
	}
	for _, arg := range field.Arguments {
		b.checkInput(arg.Name, arg.Type, arg.DefaultValue, arg.Position)
	}
}

func isAllHidden(def *ast.Definition) bool {
	return len(def.Fields) > 0 && !slices.ContainsFunc(def.Fields, func(f *ast.FieldDefinition) bool { return !isHidden(f) })
}

func (b *builder) checkInput(name string, t *ast.Type, defaultValue *ast.Value, at *ast.Position) {
	b.checkDefined(t.Name(), at)
	if def := b.defs[t.Name()]; def != nil && !def.IsInputType() {
		b.add(at, "%s cannot be given as an argument; make %s a scalar, an enum or an input type", def.Name, name)
	} else if defaultValue != nil && !b.isValue(defaultValue, t) {
		b.add(at, "the default of %s is %s, which is no %s; change it", name, defaultValue, t)
	}
}

// isValue reports whether a literal has a type. Any literal may be a custom scalar's.
func (b *builder) isValue(v *ast.Value, t *ast.Type) bool {
	def, text := b.defs[t.NamedType], v.Kind == ast.StringValue || v.Kind == ast.BlockValue
	switch {
	case v.Kind == ast.NullValue:
		return !t.NonNull
	case t.Elem != nil && v.Kind == ast.ListValue:
		return !slices.ContainsFunc(v.Children, func(c *ast.ChildValue) bool { return !b.isValue(c.Value, t.Elem) })
	case t.Elem != nil:
		return b.isValue(v, t.Elem)
	case def != nil && def.Kind == ast.Enum:
		return v.Kind == ast.EnumValue && def.EnumValues.ForName(v.Raw) != nil
	case def != nil && def.Kind == ast.InputObject:
		return v.Kind == ast.ObjectValue && !slices.ContainsFunc(v.Children, func(c *ast.ChildValue) bool {
			field := def.Fields.ForName(c.Name)
			return field == nil || !b.isValue(c.Value, field.Type)
		})
	}
	switch model.BuiltIns[t.NamedType].Format {
	case model.Int:
		_, err := strconv.ParseInt(v.Raw, 10, 32)
		return v.Kind == ast.IntValue && err == nil
	case model.Float:
		return v.Kind == ast.IntValue || v.Kind == ast.FloatValue
	case model.String:
		return text
	case model.Boolean:
		return v.Kind == ast.BooleanValue
	case model.ID:
		return text || v.Kind == ast.IntValue
	default:
		return true
	}
}

func (b *builder) checkImplements(def, iface *ast.Definition) {
	if iface == nil {
		return
	}
	if iface.Kind != ast.Interface {
		b.add(def.Position, "%s is not an interface; remove it from what %s implements", iface.Name, def.Name)
		return
	}
	for _, want := range iface.Fields {
		switch field := def.Fields.ForName(want.Name); {
		case field == nil:
			b.add(def.Position, "%s implements %s, and lacks its field; add %s: %s", def.Name, iface.Name, want.Name, want.Type)
		case isHidden(field) && !isHidden(want):
			b.add(field.Position, "%s.%s is @hidden, and %s shows it; remove @hidden, or the field of %[3]s", def.Name, field.Name, iface.Name)
		case b.isDefined(field.Type.Name()) && b.isDefined(want.Type.Name()) && !b.isSubtype(field.Type, want.Type):
			b.add(field.Position, "%s.%s is %s, and in %s it is %s; make them agree", def.Name, field.Name, field.Type, iface.Name, want.Type)
		}
	}
}

func (b *builder) isSubtype(t, of *ast.Type) bool {
	switch def := b.defs[t.NamedType]; {
	case of.NonNull && !t.NonNull || (t.Elem == nil) != (of.Elem == nil):
		return false
	case t.Elem != nil:
		return b.isSubtype(t.Elem, of.Elem)
	default:
		return t.NamedType == of.NamedType || def != nil && (slices.Contains(def.Interfaces, of.NamedType) || slices.Contains(b.implementers[of.NamedType], def))
	}
}

// dropRepeats reports the fields, arguments and enum values that are written twice, and keeps the first.
func (b *builder) dropRepeats(def *ast.Definition) {
	fields := b.repeats(def.Name)
	def.EnumValues = slices.DeleteFunc(def.EnumValues, func(v *ast.EnumValueDefinition) bool { return fields(v.Name, v.Position) })
	def.Fields = slices.DeleteFunc(def.Fields, func(f *ast.FieldDefinition) bool {
		arguments := b.repeats(def.Name + "." + f.Name)
		f.Arguments = slices.DeleteFunc(f.Arguments, func(a *ast.ArgumentDefinition) bool { return arguments(a.Name, a.Position) })
		return fields(f.Name, f.Position)
	})
}

func (b *builder) repeats(owner string) func(string, *ast.Position) bool {
	seen := map[string]*ast.Position{}
	return func(name string, at *ast.Position) bool {
		first := seen[name]
		if first == nil {
			seen[name] = at
		} else {
			b.add(at, "%s already has %s, at %s:%d; rename one", owner, name, first.Src.Name, first.Line)
		}
		return first != nil
	}
}
