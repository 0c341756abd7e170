package catalog

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
)

// Directives declares Riffle's directives, for editors and linters. A schema need not include it.
//
//go:embed directives.graphqls
var Directives string

var ours = mustParse(Directives)

// standard are GraphQL's own directives for schemas.
var standard = []string{"deprecated", "specifiedBy", "oneOf"}

// steerGenerator are gqlgen's own directives, which run no code.
var steerGenerator = []string{"goModel", "goField", "goTag", "goExtraField", "goEnum"}

// generated is the source of all that Riffle adds to a schema.
const generated = "riffle.graphqls"

func mustParse(sdl string) *ast.SchemaDocument {
	doc, err := parser.ParseSchema(&ast.Source{Name: generated, Input: sdl})
	if err != nil {
		panic(err)
	}
	return doc
}

func isOurs(d *ast.Directive) bool { return ours.Directives.ForName(d.Name) != nil }

// checkDirectives checks the directives at one place, which belongs to the given type or field. It drops
// what it reports, so that the rest of the schema can still be read.
func (b *builder) checkDirectives(list *ast.DirectiveList, location ast.DirectiveLocation, owner string) {
	seen, written := map[string]bool{}, len(*list)
	*list = slices.DeleteFunc(*list, func(d *ast.Directive) bool {
		def := b.declaration(d.Name)
		switch {
		case def == nil:
			return !b.checkForeign(d, owner)
		case d.Name == "key" && location != ast.LocationObject:
			b.add(d.Position, "Riffle serves @key on object types only; move it to each of them")
		case !slices.Contains(def.Locations, location):
			b.add(d.Position, "@%s does not belong on %s; it goes on %s", d.Name, places[location], places[def.Locations[0]])
		case seen[d.Name] && !def.IsRepeatable:
			b.add(d.Position, "@%s is given twice; keep one", d.Name)
		default:
			seen[d.Name] = true
			return !b.checkArguments(d, def)
		}
		return true
	})
	if len(*list) < written {
		b.dropped[owner] = true
	}
}

var places = map[ast.DirectiveLocation]string{
	ast.LocationSchema:               "the schema",
	ast.LocationScalar:               "a scalar",
	ast.LocationObject:               "an object type",
	ast.LocationFieldDefinition:      "a field",
	ast.LocationArgumentDefinition:   "an argument",
	ast.LocationInterface:            "an interface",
	ast.LocationUnion:                "a union",
	ast.LocationEnum:                 "an enum",
	ast.LocationEnumValue:            "an enum value",
	ast.LocationInputObject:          "an input type",
	ast.LocationInputFieldDefinition: "an input field",
}

func (b *builder) checkForeign(d *ast.Directive, owner string) bool {
	switch {
	case slices.Contains(standard, d.Name):
		return true
	case b.Application:
		if !slices.Contains(steerGenerator, d.Name) {
			b.model.Foreign[owner] = true
		}
		return true
	case isFederation(d):
		if !b.Federation {
			b.add(d.Position, "@%s is a directive of Apollo Federation; serve the schema with --federation, or remove it", d.Name)
		}
		return b.Federation
	}
	known := namesOf(ours.Directives, func(d *ast.DirectiveDefinition) string { return d.Name })
	b.add(d.Position, "Riffle cannot enforce @%s; %s", d.Name, nearest.Or(d.Name, known, "remove it, or serve the schema from a gqlgen application"))
	return false
}

// checkArguments reports whether the directive can still be used.
func (b *builder) checkArguments(d *ast.Directive, def *ast.DirectiveDefinition) bool {
	known := namesOf(def.Arguments, func(a *ast.ArgumentDefinition) string { return a.Name })
	seen := map[string]bool{}
	d.Arguments = slices.DeleteFunc(d.Arguments, func(arg *ast.Argument) bool {
		want, repeated := def.Arguments.ForName(arg.Name), seen[arg.Name]
		seen[arg.Name] = true
		switch {
		case want == nil:
			b.add(arg.Position, "@%s has no argument %q; %s", d.Name, arg.Name, nearest.Or(arg.Name, known, "it takes "+either(known)))
		case repeated:
			b.add(arg.Position, "@%s has %s twice; keep one", d.Name, arg.Name)
		case arg.Value.Kind == ast.NullValue && !want.Type.NonNull:
		case !fits(arg.Value, want.Type):
			b.add(arg.Position, "%s of @%s is %s; give %s", arg.Name, d.Name, arg.Value, describe(want.Type))
		default:
			b.checkSpaces(d, arg)
			return false
		}
		return true
	})
	usable := true
	for _, want := range def.Arguments {
		if want.Type.NonNull && d.Arguments.ForName(want.Name) == nil {
			usable = false
			if !seen[want.Name] {
				b.add(d.Position, "@%s needs %s; give %s", d.Name, want.Name, describe(want.Type))
			}
		}
	}
	return usable
}

func fits(v *ast.Value, t *ast.Type) bool {
	if t.Elem != nil && v.Kind == ast.ListValue {
		return len(v.Children) > 0 && !slices.ContainsFunc(v.Children, func(c *ast.ChildValue) bool { return !fits(c.Value, t.Elem) })
	}
	text := v.Kind == ast.StringValue || v.Kind == ast.BlockValue
	switch t.Name() {
	case "String":
		return text && strings.TrimSpace(v.Raw) != ""
	case "Boolean":
		return v.Kind == ast.BooleanValue
	case "Int":
		_, err := strconv.ParseUint(v.Raw, 10, 31)
		return v.Kind == ast.IntValue && err == nil
	case "StoredValue":
		_, err := strconv.ParseInt(v.Raw, 10, 64)
		return text || v.Kind == ast.IntValue && err == nil
	}
	return v.Kind == ast.EnumValue && ours.Definitions.ForName(t.Name()).EnumValues.ForName(v.Raw) != nil
}

func describe(t *ast.Type) string {
	switch {
	case t.Elem != nil:
		return "a name in double quotes, or a list of them"
	case t.Name() == "String":
		return "some text in double quotes"
	case t.Name() == "Boolean":
		return "true or false"
	case t.Name() == "Int":
		return "a whole number from 0 to 2147483647"
	case t.Name() == "StoredValue":
		return "text in double quotes, or a whole number"
	}
	return either(enumNames(ours.Definitions.ForName(t.Name()))) + ", without quotes"
}

func enumNames(def *ast.Definition) []string {
	return namesOf(def.EnumValues, func(v *ast.EnumValueDefinition) string { return v.Name })
}

func either(names []string) string {
	switch last := len(names) - 1; last {
	case -1:
		return "none"
	case 0:
		return names[0]
	default:
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
}

// use reads the arguments of a checked directive, with their defaults. Its Directive is nil if it is absent.
type use struct{ *ast.Directive }

func find(list ast.DirectiveList, name string) (use, bool) {
	d := list.ForName(name)
	return use{d}, d != nil
}

func (u use) has(name string) bool { return u.Directive != nil && u.Arguments.ForName(name) != nil }

func (u use) value(name string) *ast.Value {
	switch {
	case u.has(name):
		return u.Arguments.ForName(name).Value
	case u.Directive == nil:
		return nil
	}
	return ours.Directives.ForName(u.Name).Arguments.ForName(name).DefaultValue
}

func (u use) text(name string) string {
	if v := u.value(name); v != nil {
		return v.Raw
	}
	return ""
}

func (u use) texts(name string) []string {
	switch v := u.value(name); {
	case v == nil:
		return nil
	case v.Kind == ast.ListValue:
		return namesOf(v.Children, func(c *ast.ChildValue) string { return c.Value.Raw })
	default:
		return []string{v.Raw}
	}
}

func (u use) flag(name string) bool { return u.text(name) == "true" }

func (u use) number(name string) int {
	n, _ := strconv.Atoi(u.text(name)) // checked by fits
	return n
}
