package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/base/nearest"
)

// complete adds what the author left out, and checks what they spelled out.
func (b *builder) complete() {
	b.surveyConnections()
	for _, def := range slices.Clone(b.doc.Definitions) {
		for _, field := range def.Fields {
			if u, ok := find(field.Directives, "paginate"); ok && def.Kind == ast.Object {
				b.completeConnection(field, u)
			}
		}
	}
	b.completeInterfaces()
	b.completeNode()
	b.completeScalars()
}

// surveyConnections notes what each type of connection and of edge needs for all the fields that share it.
func (b *builder) surveyConnections() {
	b.counts, b.linkFields = map[string]*counts{}, map[string]bool{}
	for _, def := range b.doc.Definitions {
		for _, field := range def.Fields {
			if u, ok := find(field.Directives, "paginate"); ok && def.Kind == ast.Object {
				b.surveyCounts(field, u)
				b.surveyLink(field)
			}
		}
	}
}

// nodeOf returns X for the names XConnection and XEdge.
func nodeOf(name string) (string, bool) {
	if node, ok := strings.CutSuffix(name, "Connection"); ok {
		return node, true
	}
	return strings.CutSuffix(name, "Edge")
}

// fieldType returns the name of the type that a field of a spelled-out type has, or else a default.
func (b *builder) fieldType(typeName, fieldName, otherwise string) string {
	if def := b.defs[typeName]; def != nil {
		if field := def.Fields.ForName(fieldName); field != nil {
			return field.Type.Name()
		}
	}
	return otherwise
}

// nodeName returns the type that a @paginate field pages over.
func (b *builder) nodeName(field *ast.FieldDefinition, u use) string {
	if u.has("node") {
		return u.text("node")
	}
	name := field.Type.Name()
	node, _ := strings.CutSuffix(name, "Connection")
	return b.fieldType(b.fieldType(name, "edges", ""), "node", b.fieldType(name, "nodes", node))
}

func (b *builder) completeConnection(field *ast.FieldDefinition, u use) {
	name, node, complete := field.Type.Name(), b.nodeName(field, u), u.flag("complete")
	switch {
	case field.Type.Elem != nil || node == name:
		b.add(field.Position, "%s has @paginate, so it returns a connection; make its type %sConnection!", field.Name, node)
		return
	case b.defs[node] == nil && b.isDefined(node):
		b.add(field.Position, "%s pages over the scalar %s; page over a type with @rows", name, node)
		return
	case b.defs[node] == nil:
		known := namesOf(b.doc.Definitions, func(d *ast.Definition) string { return d.Name })
		b.add(field.Position, "%s pages over %s, and there is no such type; %s", name, node, nearest.Or(node, known, "define it"))
		return
	case b.fieldType(name, "nodes", node) != node && b.defs[name].Position.Src.Name == generated:
		b.add(field.Position, "%s already pages over %s; give %s a connection of another name", name, b.fieldType(name, "nodes", ""), field.Name)
		return
	case !complete && b.defs[name] == nil:
		b.add(field.Position, "there is no type %s; spell it out, or remove complete: false", name)
		return
	}
	prefix, _ := strings.CutSuffix(name, "Connection")
	edge, info := b.fieldType(name, "edges", prefix+"Edge"), b.fieldType(name, "pageInfo", "PageInfo")
	wanted := mustParse(fmt.Sprintf(connectionSDL, node, name, edge, info)).Definitions
	b.completeCounts(wanted[0], node, u)
	for i, want := range wanted {
		if complete || i == 0 || b.fieldType(name, []string{1: "edges", 2: "pageInfo"}[i], "") != "" {
			b.merge(want, complete)
		}
	}
	b.completeArguments(field, u)
}

// merge adds a type, or checks the author's own against it and, if asked, adds the fields that it lacks.
func (b *builder) merge(want *ast.Definition, complete bool) {
	b.served[want.Name] = true
	def := b.defs[want.Name]
	switch {
	case def == nil:
		if complete {
			b.define(want)
		}
		return
	case def.Kind != want.Kind || def.Directives.ForName("rows") != nil:
		b.add(def.Position, "Riffle needs the name %s for a connection; rename this type", def.Name)
		return
	}
	for _, field := range def.Fields {
		if model := want.Fields.ForName(field.Name); model != nil {
			b.checkSpelled(field.Position, def.Name+"."+field.Name, field.Type, model.Type)
		} else if !b.Application && !b.linkFields[def.Name+"."+field.Name] {
			known := fieldNames(want)
			b.add(field.Position, "Riffle cannot serve %s.%s; %s", def.Name, field.Name, nearest.Or(field.Name, known, "it serves "+either(known)))
		}
	}
	for _, field := range want.Fields {
		if complete && def.Fields.ForName(field.Name) == nil {
			def.Fields = append(def.Fields, field)
		}
	}
}

func fieldNames(def *ast.Definition) []string {
	return namesOf(def.Fields, func(f *ast.FieldDefinition) string { return f.Name })
}

// checkSpelled lets the author choose what is nullable, and name the scalar that stands for a String.
func (b *builder) checkSpelled(at *ast.Position, what string, got, want *ast.Type) {
	def := b.defs[got.Name()]
	ownScalar := want.Name() == "String" && (got.Name() == "ID" || def != nil && def.Kind == ast.Scalar)
	if depth(got) != depth(want) || got.Name() != want.Name() && !ownScalar {
		b.add(at, "%s is %s; make it %s", what, got, want)
	}
}

func depth(t *ast.Type) int {
	if t.Elem == nil {
		return 0
	}
	return 1 + depth(t.Elem)
}

// pagingArguments returns the arguments that a @paginate gives its field, but for the order.
func pagingArguments(u use) ast.ArgumentDefinitionList {
	sdl := fmt.Sprintf(`
		"How many rows to take from the start, at most %[1]d." first: Int
		"Takes rows after this cursor. For the next page, give first, and the endCursor of this page here." after: String
		"How many rows to take from the end, at most %[1]d." last: Int
		"Takes rows before this cursor. For the previous page, give last in place of first, and the startCursor of this page here." before: String`, u.number("maxSize"))
	if u.flag("partial") {
		sdl += ` "Serves the other sources when some fail. Their rows arrive late, once." allowPartial: Boolean = false`
	}
	if u.has("pin") {
		sdl += ` "Leaves out the rows that were added after the first page, so that the walk ends." pinned: Boolean = false`
	}
	if u.flag("seek") {
		sdl += ` "Starts at the first row at or past this value of the leading sort key. A cursor overrides it." seek: String`
	}
	if u.flag("around") {
		sdl += ` "Puts the row with this ID in the middle of the page. A cursor overrides it." around: ID`
	}
	if n := u.number("maxSkip"); n > 0 {
		sdl += fmt.Sprintf(` "How many rows to pass over first, at most %d." skip: Int`, n)
	}
	return mustParse("type T { f(" + sdl + "): T }").Definitions[0].Fields[0].Arguments
}

func (b *builder) completeArguments(field *ast.FieldDefinition, u use) {
	complete := u.flag("complete")
	for _, want := range pagingArguments(u) {
		if arg := field.Arguments.ForName(want.Name); arg != nil {
			b.checkSpelled(arg.Position, "the argument "+arg.Name, arg.Type, want.Type)
		} else if complete {
			field.Arguments = append(field.Arguments, want)
		} else if !slices.Contains([]string{"first", "after", "last", "before"}, want.Name) {
			b.add(u.Position, "complete: false adds no argument, so no client could give %s; spell out %[1]s: %s", want.Name, want.Type)
		}
	}
	sort, orderArg := b.defs[u.text("sort")], field.Arguments.ForName(u.text("orderArg"))
	if sort == nil || sort.Kind != ast.Enum || !complete || orderArg != nil && orderArg.Type.Name() != sort.Name+"Input" {
		return
	}
	order := mustParse(fmt.Sprintf(orderSDL, sort.Name)).Definitions
	if b.defs[order[0].Name] == nil {
		b.define(order[0])
		if own := b.defs[order[1].Name]; own == nil {
			b.define(order[1])
		} else if !isDirection(own) {
			b.add(own.Position, "Riffle needs the name %s for an enum of ASC and DESC; rename this type", own.Name)
			order[0].Fields = order[0].Fields[:1]
		}
	}
	if orderArg == nil {
		field.Arguments = append(field.Arguments, &ast.ArgumentDefinition{
			Description: orderDescription,
			Name:        u.text("orderArg"),
			Type:        ast.NamedType(order[0].Name, field.Position),
			Position:    field.Position,
		})
	}
}

// completeInterfaces gives an interface's connection the arguments that all of its implementations have.
func (b *builder) completeInterfaces() {
	for _, def := range b.doc.Definitions {
		for _, field := range def.Fields {
			var own []*ast.FieldDefinition
			for _, member := range b.implementers[def.Name] {
				if f := member.Fields.ForName(field.Name); f != nil && b.isCompleted(f) {
					own = append(own, f)
				}
			}
			if len(own) == 0 || len(own) < len(b.implementers[def.Name]) {
				continue
			}
			for _, arg := range own[0].Arguments {
				differs := func(f *ast.FieldDefinition) bool {
					other := f.Arguments.ForName(arg.Name)
					return other == nil || other.Type.String() != arg.Type.String()
				}
				if field.Arguments.ForName(arg.Name) == nil && !slices.ContainsFunc(own, differs) {
					shared := *arg
					shared.Directives = nil
					field.Arguments = append(field.Arguments, &shared)
				}
			}
		}
	}
}

func (b *builder) isCompleted(field *ast.FieldDefinition) bool {
	u, ok := find(field.Directives, "paginate")
	return ok && u.flag("complete")
}

// completeNode leaves an application that has its own Node as it is.
func (b *builder) completeNode() {
	if len(b.implementers["Node"]) == 0 || b.Application && b.defs["Node"] != nil {
		return
	}
	want := mustParse(nodeSDL).Definitions
	if b.defs["Node"] == nil {
		b.define(want[0])
	}
	for _, field := range want[1].Fields {
		if b.query.Fields.ForName(field.Name) == nil {
			b.query.Fields = append(b.query.Fields, field)
		}
	}
}

func (b *builder) completeScalars() {
	need := func(t *ast.Type) {
		if description, ok := scalarDescriptions[t.Name()]; ok && b.defs[t.Name()] == nil {
			b.define(mustParse(fmt.Sprintf("%q scalar %s", description, t.Name())).Definitions[0])
		}
	}
	for _, def := range b.doc.Definitions {
		for _, field := range def.Fields {
			if !isHidden(field) {
				need(field.Type)
				for _, arg := range field.Arguments {
					need(arg.Type)
				}
			}
		}
	}
}

func isHidden(field *ast.FieldDefinition) bool { return field.Directives.ForName("hidden") != nil }
