package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// federationDirectives are those that Riffle serves, or that only the gateway acts on.
var federationDirectives = []string{"key", "shareable", "external", "override", "inaccessible", "tag"}

// isFederation takes in an author's own @link, which the subgraph's replaces.
func isFederation(d *ast.Directive) bool {
	return slices.Contains(federationDirectives, d.Name) || d.Name == "link"
}

const federationSDL = `
"The key of an entity, from a federation gateway."
scalar _Any
"What a federation gateway needs to know of this subgraph."
type _Service {
  "The subgraph's schema."
  sdl: String!
}
type Query {
  "Describes this subgraph to a federation gateway."
  _service: _Service!
  "Fetches entities for a federation gateway."
  _entities("The entities' types and keys." representations: [_Any!]!): [_Entity]!
}`

// addEntityKeys reads a type's @key directives. A Node without one is an entity by its global ID.
func (b *builder) addEntityKeys(t *model.Type) {
	def := b.defs[t.Name]
	if !b.Federation || b.Application {
		return
	}
	if t.Node && def.Directives.ForName("key") == nil {
		def.Directives = append(def.Directives, mustParse(`type T @key(fields: "id")`).Definitions[0].Directives...)
	}
	for _, d := range def.Directives.ForNames("key") {
		u := use{d}
		if strings.Contains(u.text("fields"), "{") {
			b.add(d.Position, "@key needs fields: the names of one or more of the type's own columns, between spaces")
			continue
		}
		names := keyFields(u)
		slots, ok := b.slots(t, names, d.Position)
		if !ok {
			continue
		}
		var key model.EntityKey
		for _, name := range names {
			// Federation 1 marks the key of an extension @external. Riffle prints a whole type, where that
			// would tell the gateway that it cannot give the key.
			field := t.Field(name).Definition
			field.Directives = slices.DeleteFunc(field.Directives, func(d *ast.Directive) bool { return d.Name == "external" })
			key.Fields = append(key.Fields, t.Field(name))
			if t.Field(name).Hidden {
				b.add(d.Position, "the gateway must see %s, which is @hidden; use @inaccessible to keep it from clients", t.Field(name).Path())
			}
		}
		if t.Labelled() && slices.Equal(slots, t.Key) && key.Fields[0].Role != model.GlobalID {
			b.add(d.Position, "the key of %s can be on each of its labelled shards; use @key(fields: \"id\")", t.Name)
		}
		key.Target = b.share(&model.Target{Name: t.Name, Members: []model.Member{{Type: t, Match: slots}}})
		t.EntityKeys = append(t.EntityKeys, key)
	}
	if len(t.Tables) == 0 && t != b.model.Query {
		b.checkStub(t)
	}
}

func keyFields(key use) []string {
	return strings.Fields(strings.ReplaceAll(key.text("fields"), ",", " "))
}

// checkStub checks another subgraph's entity, of which Riffle knows only what the gateway sends.
func (b *builder) checkStub(t *model.Type) {
	for _, f := range t.Fields {
		lacks := func(key model.EntityKey) bool { return !slices.Contains(key.Fields, f) }
		if f.Role == model.Column && slices.ContainsFunc(t.EntityKeys, lacks) {
			b.add(f.Definition.Position, "%s has no @rows, so Riffle knows only its @key; remove %s, or put it in every @key", t.Name, f.Name)
		}
	}
}

// linkStub links a relation to another subgraph's entity. It reads nothing: the row has the entity's key.
func (b *builder) linkStub(f *model.Field, u use, stub *model.Type) {
	key := stub.EntityKeys[0].Target.Members[0].Match
	target := &model.Target{Name: stub.Name, Members: []model.Member{{Type: stub, Match: key}}}
	if !b.relate(f, u, target) {
		return
	}
	if !slices.Equal(slices.Sorted(slices.Values(target.Members[0].Match)), slices.Sorted(slices.Values(key))) {
		b.add(u.Position, "%s has no @rows, so a relation to it must give its whole @key; remove to, and list the key's values in from", stub.Name)
		return
	}
	f.Target = b.share(target)
}

// federate prints the subgraph's schema, and then adds the fields that a gateway calls.
func (b *builder) federate() {
	for _, def := range b.doc.Definitions {
		if b.served[def.Name] && def.Kind == ast.Object && def.Directives.ForName("shareable") == nil {
			def.Directives = append(def.Directives, &ast.Directive{Name: "shareable"})
		}
	}
	b.inheritInaccessible()
	b.model.Subgraph = `extend schema @link(url: "https://specs.apollo.dev/federation/v` + b.federationVersion() + `", import: ["@` +
		strings.Join(federationDirectives, `", "@`) + "\"])\n\n" + b.oneOfDeclaration() +
		printSDL(b.publicDocument(func(d *ast.Directive) bool { return isOurs(d) || d.Name == "link" }))

	var entities []string
	for _, t := range b.model.Types {
		if len(t.EntityKeys) > 0 {
			entities = append(entities, t.Name)
		}
	}
	added := mustParse(federationSDL).Definitions
	b.define(added[1])
	fields := added[2].Fields
	if len(entities) > 0 {
		b.define(added[0])
		b.define(mustParse(`"A type that a federation gateway can fetch." union _Entity = ` + strings.Join(entities, " | ")).Definitions[0])
	} else {
		fields = fields[:1]
	}
	for i, field := range fields {
		b.query.Fields = append(b.query.Fields, field)
		b.model.Query.Add(&model.Field{Name: field.Name, Definition: field, Role: []model.Role{model.Service, model.Entities}[i]})
	}
}
