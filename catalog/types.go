package catalog

import (
	"regexp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// buildTypes goes in passes, since relations refer to the columns of other types, and filters to relations.
func (b *builder) buildTypes() {
	for _, def := range b.doc.Definitions {
		if def.Kind == ast.Object && !b.served[def.Name] && b.isModelled(def) {
			b.addType(def)
		}
	}
	b.model.Query = b.model.Type(b.query.Name)
	for _, t := range b.model.Types {
		b.addRestriction(t)
		b.restrictColumns(t)
		b.addEntityKeys(t)
	}
	b.checkRestrictions()
	for _, role := range []model.Role{model.Computed, model.Expression, model.Relation, model.Find, model.List, model.Paginate} {
		for _, t := range b.model.Types {
			for _, f := range t.Fields {
				if f.Role == role {
					b.link(f)
				}
			}
		}
	}
	for _, work := range b.afterRelations {
		work()
	}
}

func (b *builder) isModelled(def *ast.Definition) bool {
	annotated := slices.ContainsFunc(def.Directives, isOurs) || b.Application && slices.ContainsFunc(def.Fields,
		func(f *ast.FieldDefinition) bool { return slices.ContainsFunc(f.Directives, isOurs) })
	return annotated || def == b.query || b.Federation && def.Directives.ForName("key") != nil
}

func (b *builder) link(f *model.Field) {
	switch f.Role {
	case model.Relation:
		b.linkRelation(f)
		if u, ok := find(f.Definition.Directives, "restrict"); ok && len(f.Owner.Tables) > 0 {
			b.restrictField(f, u)
		}
	case model.Expression:
		b.linkExpression(f)
	case model.List:
		b.linkList(f)
	case model.Find:
		b.linkFind(f)
	case model.Paginate:
		b.linkConnection(f)
	default:
		if u, ok := find(f.Definition.Directives, "computed"); ok {
			f.Slots, _ = b.slots(f.Owner, u.texts("from"), u.Position)
		}
	}
}

func (b *builder) addType(def *ast.Definition) {
	t := &model.Type{Name: def.Name, Position: def.Position}
	b.model.Add(t)
	key := b.addTables(t, def)
	t.Node = len(t.Tables) > 0 && slices.Contains(def.Interfaces, "Node")
	for _, field := range def.Fields {
		b.addField(t, field)
	}
	for _, name := range key {
		// The key shares the slot of a field that reads it, and so gets that field's kind.
		slot := slices.IndexFunc(t.Columns, func(c connection.Column) bool { return c.Name == name && c.Path == "" })
		if slot < 0 {
			slot = t.Slot(connection.Column{Name: name})
		}
		t.Key = append(t.Key, slot)
	}
	if id := t.Field("id"); id != nil && id.Role == model.GlobalID {
		id.Slots = t.Key
	}
	if len(t.Tables) > 0 {
		t.ByKey = b.share(&model.Target{Name: t.Name, Members: []model.Member{{Type: t, Match: t.Key}}})
	}
}

var shardLabel = regexp.MustCompile(`^[\w.-]+$`)

// addTables returns the names of the key's columns.
func (b *builder) addTables(t *model.Type, def *ast.Definition) (key []string) {
	for i, d := range def.Directives.ForNames("rows") {
		u := use{d}
		table := model.Table{Source: u.text("source"), Name: u.text("table"), Shard: u.text("shard"), Where: u.text("where"), Position: d.Position}
		same := func(other model.Table) bool {
			return other.Source == table.Source && other.Name == table.Name && other.Shard == table.Shard
		}
		switch {
		case def == b.query:
			b.add(d.Position, "%s is the root, and has no rows; put @rows on a type of its own", def.Name)
			continue
		case i == 0:
			key = u.texts("keyColumns")
		case u.has("keyColumns") && !slices.Equal(key, u.texts("keyColumns")):
			b.add(d.Position, "the shards of %s have different keyColumns; give them on the first @rows, for all", t.Name)
		case t.Labelled() != (table.Shard != ""):
			b.add(d.Position, "only some shards of %s have a label; give shard to all of them, or to none", t.Name)
		case slices.ContainsFunc(t.Tables, same):
			b.add(d.Position, "%s names the table %q of %q twice; keep one", t.Name, table.Name, table.Source)
		}
		if table.Shard != "" && !shardLabel.MatchString(table.Shard) {
			b.add(d.Position, "the shard label %q goes into global IDs; use only ASCII letters, digits, and _ . -", table.Shard)
		}
		t.Tables = append(t.Tables, table)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(key)))) < len(key) {
		b.add(t.Tables[0].Position, "the key of %s has a column twice; keep one", t.Name)
	}
	return key
}

// roles are the directives that say how a field gets its value. @relation may join @paginate.
var roles = map[string]model.Role{
	"paginate": model.Paginate, "relation": model.Relation, "find": model.Find, "column": model.Column, "computed": model.Computed,
}

func (b *builder) addField(t *model.Type, def *ast.FieldDefinition) {
	f := &model.Field{Name: def.Name, Definition: def, Hidden: isHidden(def)}
	t.Add(f)
	var given []string
	for _, d := range def.Directives {
		if _, ok := roles[d.Name]; ok && (d.Name != "relation" || def.Directives.ForName("paginate") == nil) {
			given = append(given, d.Name)
		}
	}
	switch {
	case len(given) > 1:
		b.add(def.Position, "%s has both @%s and @%s; keep one", f.Path(), given[0], given[1])
	case t.Node && f.Name == "id" && !slices.Contains(given, "computed"):
		f.Role = model.GlobalID
		if len(given) > 0 {
			b.add(def.Position, "%s is the global ID, which comes from keyColumns; move @%s to a field of another name", f.Path(), given[0])
		}
	case len(given) == 1 && given[0] == "relation" && def.Type.Elem != nil:
		f.Role = model.List
	case len(given) == 1:
		f.Role = roles[given[0]]
	default:
		f.Role = b.impliedRole(f)
	}
	switch f.Role {
	case model.Column:
		b.addColumn(f)
	case model.Computed:
		if len(given) == 1 && !b.Application {
			b.add(def.Position, "%s is computed in Go; serve the schema from a gqlgen application, or use @column(sql: \"…\")", f.Path())
		}
	default:
	}
	b.checkOwnArguments(f)
}

func (b *builder) impliedRole(f *model.Field) model.Role {
	def, root := f.Definition, f.Owner.Name == b.query.Name
	switch named := b.defs[def.Type.Name()]; {
	case root && def.Type.Name() == "Node" && def.Type.Elem == nil && def.Arguments.ForName("id") != nil:
		return model.Node
	case root && def.Type.Name() == "Node" && depth(def.Type) == 1 && def.Arguments.ForName("ids") != nil:
		return model.Nodes
	case b.Application && (root || len(f.Owner.Tables) == 0 || len(def.Arguments) > 0 || forcesResolver(def)):
	case !root && b.scalar(def.Type) != nil:
		return model.Column
	case b.Application:
	case !b.isDefined(def.Type.Name()) || b.dropped[f.Path()] || named != nil && named.Kind == ast.InputObject: // reported elsewhere
	case root:
		b.add(def.Position, "nothing says how to serve %s; add @paginate or @find", f.Path())
	default:
		b.add(def.Position, "nothing says how to serve %s; add @relation(from: \"…\")", f.Path())
	}
	return model.Computed
}

func forcesResolver(def *ast.FieldDefinition) bool {
	u, _ := find(def.Directives, "goField")
	return u.has("forceResolver") && u.flag("forceResolver")
}

// checkOwnArguments reports the arguments that nothing reads. Connections and finds check their own.
func (b *builder) checkOwnArguments(f *model.Field) {
	for _, arg := range f.Definition.Arguments {
		switch {
		case f.Role == model.Paginate || b.dropped[f.Path()]:
		case arg.Directives.ForName("filter") != nil:
			b.add(arg.Position, "@filter narrows a connection, and %s is not one; add @paginate, or remove it", f.Path())
		case b.Application || f.Role == model.Find || f.Role == model.Computed:
		case f.Role == model.Expression && slices.Contains(argumentsRead(f.Derived.SQL), arg.Name):
		case f.Role == model.Node && arg.Name == "id":
			b.checkSpelled(arg.Position, "the argument id", arg.Type, ast.NonNullNamedType("ID", nil))
		case f.Role == model.Nodes && arg.Name == "ids":
			b.checkSpelled(arg.Position, "the argument ids", arg.Type, ast.NonNullListType(ast.NonNullNamedType("ID", nil), nil))
		default:
			b.add(arg.Position, "nothing reads the argument %s of %s; remove it", arg.Name, f.Path())
		}
	}
}
