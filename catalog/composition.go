package catalog

import (
	"regexp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// This file refuses the uses of Federation's directives that no gateway would compose.

// gatewayDirectives declares the federationDirectives, as Federation 2.7 has them.
var gatewayDirectives = mustParse(`
directive @key(fields: String!, resolvable: Boolean) repeatable on OBJECT
directive @shareable repeatable on OBJECT | FIELD_DEFINITION
directive @external(reason: String) on FIELD_DEFINITION | OBJECT
directive @override(from: String!, label: String) on FIELD_DEFINITION
directive @inaccessible on FIELD_DEFINITION | OBJECT | INTERFACE | UNION | ARGUMENT_DEFINITION | SCALAR
  | ENUM | ENUM_VALUE | INPUT_OBJECT | INPUT_FIELD_DEFINITION
directive @tag(name: String!) repeatable on FIELD_DEFINITION | OBJECT | INTERFACE | UNION | ARGUMENT_DEFINITION | SCALAR
  | ENUM | ENUM_VALUE | INPUT_OBJECT | INPUT_FIELD_DEFINITION | SCHEMA
`)

// declaration returns that of a directive whose place and arguments Riffle checks, or nil.
func (b *builder) declaration(name string) *ast.DirectiveDefinition {
	if def := gatewayDirectives.Directives.ForName(name); def != nil && b.Federation && !b.Application {
		return def
	}
	return ours.Directives.ForName(name)
}

// overrideLabel matches a share of the traffic, such as percent(12.5), or the name of a flag that the router knows.
var overrideLabel = regexp.MustCompile(`^(percent\((100|\d\d?(\.\d{1,8})?)\)|[A-Za-z][\w:./-]*)$`)

// federationVersion is the oldest that has all that the schema uses, so that older gateways still compose the rest.
func (b *builder) federationVersion() string {
	for _, def := range b.doc.Definitions {
		for _, field := range def.Fields {
			if u, _ := find(field.Directives, "override"); u.has("label") {
				return "2.7"
			}
		}
	}
	if b.model.Subscription != nil {
		return "2.4"
	}
	return "2.3"
}

// checkComposition comes after addEntityKeys, which takes @external off the fields of keys.
func (b *builder) checkComposition() {
	if !b.Federation || b.Application {
		return
	}
	for _, def := range b.doc.Definitions {
		def.Directives = withOneShareable(def.Directives)
		for _, field := range def.Fields {
			field.Directives = withOneShareable(field.Directives)
			if !isHidden(field) {
				b.checkComposable(def, field)
			}
		}
	}
}

// withOneShareable drops repeats. A type and its extension may each be @shareable, but they are printed as one.
func withOneShareable(list ast.DirectiveList) ast.DirectiveList {
	first := list.ForName("shareable")
	return slices.DeleteFunc(list, func(d *ast.Directive) bool { return d.Name == "shareable" && d != first })
}

func (b *builder) checkComposable(def *ast.Definition, field *ast.FieldDefinition) {
	path := def.Name + "." + field.Name
	if def.Kind == ast.Interface {
		for _, d := range field.Directives {
			if d.Name == "shareable" || d.Name == "external" || d.Name == "override" {
				b.add(d.Position, "a gateway refuses @%s on %s, a field of an interface; move it to the types that implement it", d.Name, path)
			}
		}
		return
	}
	override, overrides := find(field.Directives, "override")
	if override.has("label") && !overrideLabel.MatchString(override.text("label")) {
		b.add(override.Position, `a gateway refuses the label %q; give "percent(N)" with N from 0 to 100, or a name that starts with a letter`, override.text("label"))
	}
	if field.Directives.ForName("external") == nil && def.Directives.ForName("external") == nil {
		return
	}
	if overrides {
		b.add(override.Position, "%s is @external, so it cannot have @override; remove one", path)
	} else if !b.inKey(def, field) && !b.inInterface(def, field) {
		b.add(field.Position, "%s is @external, and no @key or interface uses it, which a gateway refuses; remove @external, or the field", path)
	}
}

func (b *builder) inKey(def *ast.Definition, field *ast.FieldDefinition) bool {
	return slices.ContainsFunc(def.Directives.ForNames("key"), func(d *ast.Directive) bool {
		return slices.Contains(keyFields(use{d}), field.Name)
	})
}

func (b *builder) inInterface(def *ast.Definition, field *ast.FieldDefinition) bool {
	return slices.ContainsFunc(def.Interfaces, func(name string) bool {
		return b.defs[name] != nil && b.defs[name].Fields.ForName(field.Name) != nil
	})
}

// oneOfDeclaration declares @oneOf for a subgraph that uses it, since Apollo's composition does not have it built in.
func (b *builder) oneOfDeclaration() string {
	used := slices.ContainsFunc(b.doc.Definitions, func(def *ast.Definition) bool { return def.Directives.ForName("oneOf") != nil })
	if !used || b.doc.Directives.ForName("oneOf") != nil {
		return ""
	}
	return "directive @oneOf on INPUT_OBJECT\n\n"
}

// inheritInaccessible marks the types that Riffle made for an @inaccessible one, such as its connection and edge.
// A gateway refuses a type that clients can see and that leads to one they cannot.
func (b *builder) inheritInaccessible() {
	inaccessible := func(def *ast.Definition) bool { return def != nil && def.Directives.ForName("inaccessible") != nil }
	leadsThere := func(field *ast.FieldDefinition) bool { return inaccessible(b.defs[field.Type.Name()]) }
	for _, def := range b.doc.Definitions {
		if def != b.query && def.Position.Src.Name == generated && !inaccessible(def) && slices.ContainsFunc(def.Fields, leadsThere) {
			def.Directives = append(def.Directives, &ast.Directive{Name: "inaccessible"})
		}
	}
}
