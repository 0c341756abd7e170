package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// checkLeftovers reports the directives and types that nothing serves: nothing is silently ignored.
func (b *builder) checkLeftovers() {
	used, writers := b.usedByConnections(), b.writerRoots()
	for _, def := range b.doc.Definitions {
		switch t := b.model.Type(def.Name); {
		case writers[def.Name] && t != nil && len(t.Tables) > 0:
			b.add(def.Position, "GraphQL takes %s for a root, which has no rows; rename it, or say schema { query: %s }", def.Name, b.query.Name)
		case writers[def.Name] && !b.Application:
			b.add(def.Position, "Riffle only reads, so it cannot serve %s; remove it, or serve the schema from a gqlgen application", def.Name)
		case def.Kind == ast.Object && t == nil && !b.served[def.Name] && !b.Application && !b.dropped[def.Name]:
			b.add(def.Position, `nothing says where %s comes from; add @rows(source: "…", table: "…"), or serve it from a gqlgen application`, def.Name)
		case def.Kind == ast.Interface || def.Kind == ast.Object && b.served[def.Name] && def.Directives.ForName("rows") == nil:
			b.checkUnused(def)
		case def.Kind == ast.Scalar && def.Directives.ForName("scalar") != nil:
			b.scalar(ast.NamedType(def.Name, nil))
		case def.Kind == ast.Enum:
			b.checkUnusedSorts(def, used[def.Name])
		case def.Kind == ast.InputObject && !used[def.Name] && slices.ContainsFunc(def.Fields, isFilter):
			b.add(def.Position, "no connection takes %s, so its filters have no effect; make it an argument of a @paginate field, or remove it", def.Name)
		}
	}
}

// writerRoots returns the names of the types of mutations and subscriptions.
func (b *builder) writerRoots() map[string]bool {
	roots := map[string]bool{"Mutation": len(b.doc.Schema) == 0, "Subscription": len(b.doc.Schema) == 0}
	for _, schema := range slices.Concat(b.doc.Schema, b.doc.SchemaExtension) {
		for _, op := range schema.OperationTypes {
			roots[op.Type] = roots[op.Type] || op.Operation != ast.Query
		}
	}
	return roots
}

// usedByConnections returns the names of the sort enums and the inputs that connections have. It goes by
// what is written, so that a connection with another mistake still counts.
func (b *builder) usedByConnections() map[string]bool {
	used := map[string]bool{}
	for _, def := range b.doc.Definitions {
		for _, field := range def.Fields {
			if u, ok := find(field.Directives, "paginate"); ok {
				used[u.text("sort")] = true
				for _, arg := range field.Arguments {
					b.reachInputs(arg.Type, used)
				}
			}
		}
	}
	return used
}

// reachInputs adds the input types at and below a type to a set.
func (b *builder) reachInputs(t *ast.Type, reached map[string]bool) {
	if def := b.defs[t.Name()]; def != nil && def.Kind == ast.InputObject && !reached[def.Name] {
		reached[def.Name] = true
		for _, field := range def.Fields {
			b.reachInputs(field.Type, reached)
		}
	}
}

func (b *builder) checkUnusedSorts(def *ast.Definition, used bool) {
	for _, value := range def.EnumValues {
		switch {
		case value.Directives.ForName("sort") == nil:
		case !used:
			b.add(def.Position, "no connection sorts by %s; name it in @paginate(sort: %[1]q), or remove it", def.Name)
		case value.Directives.ForName("stored") != nil:
			b.add(value.Position, "%s.%s is an order, and is not stored; remove @stored", def.Name, value.Name)
		}
	}
}

func (b *builder) checkUnused(def *ast.Definition) {
	check := func(list ast.DirectiveList, place string) {
		for _, d := range list {
			if isOurs(d) && d.Name != "hidden" {
				b.add(d.Position, "@%s has no effect on %s; move it to the types that have @rows", d.Name, place)
			}
		}
	}
	check(def.Directives, def.Name)
	for _, field := range def.Fields {
		check(field.Directives, def.Name+"."+field.Name)
		for _, arg := range field.Arguments {
			check(arg.Directives, def.Name+"."+field.Name)
		}
	}
}
