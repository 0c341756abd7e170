package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// SDL returns the public schema: completed, and free of Riffle's directives and of hidden fields.
// With federation it is the subgraph's schema, as a gateway composes it.
func (c *Catalog) SDL() string {
	if c.model.Subgraph != "" {
		return c.model.Subgraph
	}
	return printSDL(c.public)
}

// Files returns the public schema in the files that it was written in, and one more for what Riffle added.
func (c *Catalog) Files() []File {
	var names []string
	docs := map[string]*ast.SchemaDocument{}
	in := func(at *ast.Position) *ast.SchemaDocument {
		if docs[at.Src.Name] == nil {
			names = append(names, at.Src.Name)
			docs[at.Src.Name] = &ast.SchemaDocument{}
		}
		return docs[at.Src.Name]
	}
	for _, def := range c.public.Schema {
		in(def.Position).Schema = append(in(def.Position).Schema, def)
	}
	for _, def := range c.public.SchemaExtension {
		in(def.Position).SchemaExtension = append(in(def.Position).SchemaExtension, def)
	}
	for _, def := range c.public.Directives {
		in(def.Position).Directives = append(in(def.Position).Directives, def)
	}
	for _, whole := range c.public.Definitions {
		def, home := *whole, in(whole.Position)
		def.Fields = nil
		home.Definitions = append(home.Definitions, &def)
		for _, field := range whole.Fields {
			part := &def
			if doc := in(field.Position); doc != home && field.Position.Src.Name != generated {
				part = doc.Extensions.ForName(def.Name)
				if part == nil {
					part = &ast.Definition{Kind: def.Kind, Name: def.Name}
					doc.Extensions = append(doc.Extensions, part)
				}
			}
			part.Fields = append(part.Fields, field)
		}
	}
	var files []File
	for _, name := range names {
		if text := printSDL(docs[name]); text != "" {
			files = append(files, File{name, text})
		}
	}
	return files
}

// printSDL leaves a line between definitions, which gqlparser's formatter does not.
func printSDL(doc *ast.SchemaDocument) string {
	parts := []*ast.SchemaDocument{{Schema: doc.Schema, SchemaExtension: doc.SchemaExtension, Directives: doc.Directives}}
	for _, def := range doc.Definitions {
		parts = append(parts, &ast.SchemaDocument{Definitions: ast.DefinitionList{def}})
	}
	for _, def := range doc.Extensions {
		parts = append(parts, &ast.SchemaDocument{Extensions: ast.DefinitionList{def}})
	}
	var out strings.Builder
	for _, part := range parts {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		formatter.NewFormatter(&out, formatter.WithIndent("  ")).FormatSchemaDocument(part)
	}
	return out.String()
}

// publish makes the public schema, and has gqlparser check the rules of GraphQL itself.
func (b *builder) publish(c *Catalog) {
	if b.Federation && !b.Application {
		b.federate()
	}
	c.public = b.publicDocument(func(d *ast.Directive) bool { return isOurs(d) || !b.Application && isFederation(d) })

	// An application's directives may be declared by its gqlgen plugins, and gqlgen checks them.
	whole := b.publicDocument(func(d *ast.Directive) bool { return !slices.Contains(standard, d.Name) })
	prelude, err := parser.ParseSchema(validator.Prelude)
	if err == nil {
		prelude.Merge(whole)
		b.model.Public, err = validator.ValidateSchemaDocument(prelude)
	}
	if err != nil {
		p, _ := problemOf(err)
		b.Problems = append(b.Problems, p)
	}
}

// publicDocument copies the schema without the given directives, the hidden fields, and the types
// that have no others.
func (b *builder) publicDocument(drop func(*ast.Directive) bool) *ast.SchemaDocument {
	keep := func(list ast.DirectiveList) ast.DirectiveList { return slices.DeleteFunc(slices.Clone(list), drop) }
	schemas := func(list ast.SchemaDefinitionList) ast.SchemaDefinitionList {
		list = copyEach(list, func(s *ast.SchemaDefinition) { s.Directives = keep(s.Directives) })
		return slices.DeleteFunc(list, func(s *ast.SchemaDefinition) bool { return len(s.OperationTypes)+len(s.Directives) == 0 })
	}
	doc := &ast.SchemaDocument{Schema: schemas(b.doc.Schema), SchemaExtension: schemas(b.doc.SchemaExtension), Directives: b.doc.Directives}
	doc.Definitions = copyEach(b.doc.Definitions, func(def *ast.Definition) {
		def.Directives = keep(def.Directives)
		def.EnumValues = copyEach(def.EnumValues, func(v *ast.EnumValueDefinition) { v.Directives = keep(v.Directives) })
		def.Fields = copyEach(slices.DeleteFunc(slices.Clone(def.Fields), isHidden), func(f *ast.FieldDefinition) {
			f.Directives = keep(f.Directives)
			f.Arguments = copyEach(f.Arguments, func(a *ast.ArgumentDefinition) { a.Directives = keep(a.Directives) })
		})
	})
	doc.Definitions = slices.DeleteFunc(doc.Definitions, func(def *ast.Definition) bool {
		isEmpty := def.Kind == ast.Object && len(def.Fields) == 0 && (def.Name != b.query.Name || b.Federation)
		return isEmpty || b.pagesOverHiddenType(def)
	})
	return doc
}

// pagesOverHiddenType reports whether def is a connection or an edge of a type that clients cannot see.
// Only a @hidden field returns one, as a step for paths.
func (b *builder) pagesOverHiddenType(def *ast.Definition) bool {
	edge := b.fieldType(def.Name, "edges", def.Name)
	node := b.defs[b.fieldType(edge, "node", "")]
	return b.served[def.Name] && node != nil && isAllHidden(node)
}

func copyEach[S ~[]*T, T any](items S, change func(*T)) S {
	var copies S
	for _, item := range items {
		c := *item
		change(&c)
		copies = append(copies, &c)
	}
	return copies
}
