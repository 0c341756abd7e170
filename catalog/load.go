package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Load reads a schema. Its error is [Problems]. With problems other than syntax it also returns the part
// that it understood, which is good only for [Catalog.Check], so that all mistakes can be shown at once.
func Load(files []File, options Options) (*Catalog, error) {
	b := &builder{
		Options: options,
		doc:     &ast.SchemaDocument{},
		defs:    map[string]*ast.Definition{},
		model:   &model.Schema{Foreign: map[string]bool{}, Steps: map[*model.Field]*ast.Position{}, Counts: map[string]bool{}},
		scalars: map[string]*model.Scalar{},
		served:  map[string]bool{},
		dropped: map[string]bool{},
		targets: map[string]*model.Target{},
		inputs:  map[inputKey]*model.FilterInput{},
	}
	for _, file := range files {
		b.parse(file)
	}
	if len(b.Problems) > 0 {
		return nil, b.Problems
	}
	b.gather()
	b.checkAllDirectives()
	b.complete()
	b.checkRules()
	b.buildTypes()
	b.checkLeftovers()
	b.checkComposition()
	b.addLiveFields()
	c := &Catalog{model: b.model, warnings: b.warnings}
	if len(b.Problems) == 0 {
		b.describe()
		b.publish(c)
	}
	if len(b.Problems) > 0 {
		c.mistakes = b.sorted()
		return c, slices.Clone(c.mistakes)
	}
	return c, nil
}

// builder works on the parsed document rather than a validated schema, because gqlparser's
// validation stops at the first mistake.
type builder struct {
	Options
	Problems
	doc   *ast.SchemaDocument
	defs  map[string]*ast.Definition
	model *model.Schema
	query *ast.Definition
	// implementers lists the object types of each interface and union.
	implementers map[string][]*ast.Definition
	scalars      map[string]*model.Scalar
	targets      map[string]*model.Target
	inputs       map[inputKey]*model.FilterInput
	// afterRelations holds the work that needs every relation to be linked.
	afterRelations []func()
	// counts holds what the fields that share a connection's type ask it to count, by the name of that type.
	counts map[string]*counts
	// linkFields holds each "Edge.field" that is named after a field of some link type that the edge goes through.
	linkFields map[string]bool
	// served holds the types that connections are made of.
	served map[string]bool
	// dropped holds each "Type" and "Type.field" that lost a directive to a mistake, so that the lack is not reported too.
	dropped  map[string]bool
	warnings Problems
}

// gather indexes the definitions, and folds extensions into them.
func (b *builder) gather() {
	b.doc.Directives = slices.DeleteFunc(b.doc.Directives, func(d *ast.DirectiveDefinition) bool {
		if ours.Directives.ForName(d.Name) != nil {
			return true
		}
		if !b.Application && !slices.Contains(standard, d.Name) {
			b.add(d.Position, "Riffle cannot enforce @%s; remove its definition, or serve the schema from a gqlgen application", d.Name)
		}
		return false
	})
	for _, d := range b.doc.DirectiveExtensions {
		b.add(d.Position, "Riffle cannot extend a directive; write all of @%s in its definition", d.Name)
	}
	written := b.doc.Definitions
	b.doc.Definitions = nil
	for _, def := range written {
		if first := b.defs[def.Name]; first != nil {
			b.add(def.Position, "%s is already defined at %s:%d; rename one, or use \"extend\"", def.Name, first.Position.Src.Name, first.Position.Line)
		} else if slices.Contains([]string{"Int", "Float", "String", "Boolean", "ID"}, def.Name) {
			b.add(def.Position, "%s is a scalar of GraphQL's own; rename this type, or remove it", def.Name)
		} else if !isCopyOfOurs(def) {
			b.define(def)
		}
	}
	for _, ext := range b.doc.Extensions {
		b.extend(ext)
	}
	b.doc.Extensions = nil

	b.implementers = map[string][]*ast.Definition{}
	for _, def := range b.doc.Definitions {
		b.dropRepeats(def)
		for _, name := range def.Types {
			if member := b.defs[name]; member != nil {
				b.implementers[def.Name] = append(b.implementers[def.Name], member)
			}
		}
		for _, name := range def.Interfaces {
			if def.Kind == ast.Object {
				b.implementers[name] = append(b.implementers[name], def)
			}
		}
	}
	b.findRoot()
}

// isCopyOfOurs reports whether a definition was pasted from [Directives], as authors do for their editors. An
// older copy of FilterOp ends sooner.
func isCopyOfOurs(def *ast.Definition) bool {
	own := ours.Definitions.ForName(def.Name)
	if own == nil || own.Kind != def.Kind {
		return false
	}
	all := enumNames(own)
	oldest := all[:slices.Index(all, "CONTAINS")+1]
	return slices.Equal(enumNames(def), all) || len(oldest) > 0 && slices.Equal(enumNames(def), oldest)
}

func (b *builder) define(def *ast.Definition) *ast.Definition {
	b.defs[def.Name] = def
	b.doc.Definitions = append(b.doc.Definitions, def)
	return def
}

func (b *builder) extend(ext *ast.Definition) {
	switch def := b.defs[ext.Name]; {
	case def == nil:
		b.define(ext)
	case def.Kind != ext.Kind:
		b.add(ext.Position, "%s is extended as another kind of type than it is defined; make the two agree", ext.Name)
	default:
		def.Directives = append(def.Directives, ext.Directives...)
		def.Interfaces = append(def.Interfaces, ext.Interfaces...)
		def.Fields = append(def.Fields, ext.Fields...)
		def.Types = append(def.Types, ext.Types...)
		def.TypePositions = append(def.TypePositions, ext.TypePositions...)
		def.EnumValues = append(def.EnumValues, ext.EnumValues...)
	}
}

func (b *builder) findRoot() {
	name := "Query"
	for _, schema := range slices.Concat(b.doc.Schema, b.doc.SchemaExtension) {
		b.checkDirectives(&schema.Directives, ast.LocationSchema, "")
		for _, op := range schema.OperationTypes {
			if op.Operation == ast.Query {
				name = op.Type
			}
		}
	}
	b.query = b.defs[name]
	if b.query == nil {
		if !b.Federation {
			b.add(nil, "the schema has no type %s; add one, such as: type %s { orders: OrderConnection! @paginate }", name, name)
		}
		b.query = b.define(mustParse(`"The root of queries." type ` + name).Definitions[0])
	} else if b.query.Kind != ast.Object {
		b.add(b.query.Position, "%s is the root; make it an object type, as in: type %[1]s { … }", name)
	}
}

var locations = map[ast.DefinitionKind]ast.DirectiveLocation{
	ast.Scalar: ast.LocationScalar, ast.Object: ast.LocationObject, ast.Interface: ast.LocationInterface,
	ast.Union: ast.LocationUnion, ast.Enum: ast.LocationEnum, ast.InputObject: ast.LocationInputObject,
}

func (b *builder) checkAllDirectives() {
	for _, def := range b.doc.Definitions {
		b.checkDirectives(&def.Directives, locations[def.Kind], def.Name)
		for _, value := range def.EnumValues {
			b.checkDirectives(&value.Directives, ast.LocationEnumValue, def.Name)
		}
		for _, field := range def.Fields {
			if def.Kind == ast.InputObject {
				b.checkDirectives(&field.Directives, ast.LocationInputFieldDefinition, def.Name)
				continue
			}
			b.checkDirectives(&field.Directives, ast.LocationFieldDefinition, def.Name+"."+field.Name)
			for _, arg := range field.Arguments {
				b.checkDirectives(&arg.Directives, ast.LocationArgumentDefinition, def.Name+"."+field.Name)
			}
		}
	}
}
