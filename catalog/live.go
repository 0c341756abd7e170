package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const updateSDL = `
"What has become of a page since the last event."
type %[1]s {
  "The page as the query gives it now."
  page: %[2]s!
  "The IDs of the page's rows, in order."
  order: [ID!]!
  "The rows that are on this page, and were not on the last."
  added: [%[3]s!]!
  "The rows that were on the last page too, with other sort values or selected values."
  changed: [%[3]s!]!
  "The rows of the last page that were deleted, moved, or no longer match. Those pushed off its end are not."
  removed: [ID!]!
  "Whether to start afresh: added is then the whole page."
  reset: Boolean!
}`

// notLive are the paging arguments that a subscription goes without. They say where a page stood at one moment.
var notLive = []string{"around", "skip", "pinned"}

// addLiveFields gives each connection with live: true its subscription. It comes after all other checks, which
// are for what the author wrote.
func (b *builder) addLiveFields() {
	for _, t := range b.model.Types {
		for _, f := range t.Fields {
			u, _ := find(f.Definition.Directives, "paginate")
			if f.Role == model.Paginate && f.Target != nil && u.flag("live") && b.canBeLive(f, u) {
				b.addLiveField(f, u)
			}
		}
	}
}

func hasGlobalID(t *model.Type) bool {
	return t.Field("id") != nil && t.Field("id").Role == model.GlobalID
}

func (b *builder) canBeLive(f *model.Field, u use) bool {
	problems := len(b.Problems)
	for _, m := range f.Target.Members {
		if !hasGlobalID(m.Type) {
			b.add(u.Position, "a live list names its rows by their global IDs, and %s has none; make it implement Node", m.Type.Name)
		}
	}
	if f.Owner != b.model.Query && !hasGlobalID(f.Owner) {
		b.add(u.Position, "a subscription to %s names its parent by a global ID; make %s a type with @rows that implements Node", f.Path(), f.Owner.Name)
	}
	if f.Hidden {
		b.add(u.Position, "%s is @hidden, so no client could subscribe to it; remove live, or @hidden", f.Path())
	}
	if b.fieldType(f.Definition.Type.Name(), "edges", "") == "" {
		b.add(u.Position, "a live list sends edges, and %s has none; add the field edges", f.Definition.Type.Name())
	}
	return len(b.Problems) == problems
}

func (b *builder) addLiveField(f *model.Field, u use) {
	update, ok := b.updateType(f, u)
	if !ok {
		return
	}
	def := &ast.FieldDefinition{
		Description: "Keeps a page of " + f.Path() + " current.",
		Name:        f.Name,
		Type:        ast.NonNullNamedType(update.Name, update.Position),
		Directives:  carriedOver(f.Definition.Directives),
		Position:    update.Position,
	}
	paging := pagingArguments(u)
	for _, arg := range f.Definition.Arguments {
		if paging.ForName(arg.Name) == nil || !slices.Contains(notLive, arg.Name) {
			def.Arguments = append(def.Arguments, arg)
		}
	}
	live := &model.Live{List: f}
	if f.Owner != b.model.Query {
		live.Parent = strings.ToLower(f.Owner.Name[:1]) + f.Owner.Name[1:]
		if def.Arguments.ForName(live.Parent) != nil {
			b.add(u.Position, "a subscription to %s needs the argument %s for its parent; rename the field's own", f.Path(), live.Parent)
			return
		}
		def.Name = live.Parent + strings.ToUpper(f.Name[:1]) + f.Name[1:]
		def.Description += " It is null while there is no such " + f.Owner.Name + "."
		def.Type.NonNull = false
		def.Arguments = slices.Insert(def.Arguments, 0, &ast.ArgumentDefinition{
			Description: "The parent's global ID.", Name: live.Parent, Type: ast.NonNullNamedType("ID", def.Position), Position: def.Position,
		})
	}
	root := b.subscriptionRoot(f.Definition.Position)
	if root.Fields.ForName(def.Name) != nil {
		b.add(u.Position, "%s would be kept current by %s.%s, which is taken; rename one of them", f.Path(), root.Name, def.Name)
		return
	}
	root.Fields = append(root.Fields, def)
	b.model.Subscription.Add(&model.Field{Name: def.Name, Definition: def, Role: model.Subscribe, Live: live})
}

// carriedOver returns the directives of a connection, or of its type, that apply to its subscription too.
func carriedOver(list ast.DirectiveList) ast.DirectiveList {
	return slices.DeleteFunc(slices.Clone(list), func(d *ast.Directive) bool {
		onlyOfQuery := isFederation(d) && d.Name != "inaccessible" && d.Name != "tag"
		return isOurs(d) || onlyOfQuery || slices.Contains(steerGenerator, d.Name)
	})
}

// updateType returns the type of a connection's events, which fields with the same type of connection share.
func (b *builder) updateType(f *model.Field, u use) (*ast.Definition, bool) {
	page := b.defs[f.Definition.Type.Name()]
	name := strings.TrimSuffix(page.Name, "Connection") + "Update"
	if def := b.defs[name]; def != nil {
		isOurOwn := def.Position.Src.Name == generated && b.fieldType(name, "page", "") == page.Name
		if !isOurOwn {
			b.add(u.Position, "Riffle needs the name %s for the events of %s; rename that type, or the connection's", name, f.Path())
		}
		return def, isOurOwn
	}
	def := b.define(mustParse(fmt.Sprintf(updateSDL, name, page.Name, b.fieldType(page.Name, "edges", ""))).Definitions[0])
	def.Directives = carriedOver(page.Directives)
	b.served[name] = true
	return def, true
}

// subscriptionRoot returns the type of subscriptions, which it adds if the schema has none.
func (b *builder) subscriptionRoot(at *ast.Position) *ast.Definition {
	if t := b.model.Subscription; t != nil {
		return b.defs[t.Name]
	}
	name := b.subscriptionName()
	if b.defs[name] == nil {
		b.define(&ast.Definition{Kind: ast.Object, Description: "The root of subscriptions.", Name: name, Position: at})
	}
	if b.model.Type(name) == nil {
		b.model.Add(&model.Type{Name: name, Position: at})
	}
	b.model.Subscription = b.model.Type(name)
	return b.defs[name]
}

// subscriptionName names the root, and declares it if the schema declares its roots.
func (b *builder) subscriptionName() string {
	name := "Subscription"
	for _, schema := range slices.Concat(b.doc.Schema, b.doc.SchemaExtension) {
		for _, op := range schema.OperationTypes {
			if op.Operation == ast.Subscription {
				return op.Type
			}
		}
	}
	if len(b.doc.Schema) == 0 {
		return name
	}
	for b.defs[name] != nil { // as in a schema for billing
		name += "Root"
	}
	schema := b.doc.Schema[0]
	schema.OperationTypes = append(schema.OperationTypes, &ast.OperationTypeDefinition{Operation: ast.Subscription, Type: name, Position: schema.Position})
	return name
}
