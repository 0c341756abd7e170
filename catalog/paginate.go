package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// linkConnection sets the field's Target only if all of the connection is sound.
func (b *builder) linkConnection(f *model.Field) {
	def := f.Definition
	u, _ := find(def.Directives, "paginate")
	if !b.served[def.Type.Name()] || b.defs[b.nodeName(def, u)] == nil {
		return
	}
	target := b.target(b.nodeName(def, u), def.Position)
	if target == nil {
		return
	}
	ok := true
	if relation, nested := find(def.Directives, "relation"); nested {
		b.refuseArguments(relation, f, "typeFrom", "max")
		ok = b.relate(f, relation, target)
	} else if len(f.Owner.Tables) > 0 && !b.dropped[f.Path()] {
		b.add(def.Position, "%s would be the same list under every row; add @relation(to: \"…\"), or move it to %s", f.Path(), b.query.Name)
	}
	c := &model.Connection{
		Descending: u.text("direction") == "DESC",
		Limits:     b.limits(def, u),
		Partial:    u.flag("partial"),
		Seek:       u.flag("seek"),
		Pin:        u.text("pin"),
		Around:     b.checkAround(u, target),
		Estimate:   u.flag("estimate"),
		Facets:     b.facets(u, target),
		EdgeFields: b.edgeFields(f, target),
	}
	arguments := argumentInputs(f)
	if u.has("where") {
		c.Where = b.parseSQL(u.text("where"), arguments, u.Position)
	}
	c.Sorts = b.sorts(u, target, arguments)
	b.orderArgument(def, u, c)
	ok = b.checkPin(u, target) && ok && len(c.Sorts) > 0
	b.checkSeek(u, c, target)
	paging := pagingArguments(u)
	var others []input
	for _, arg := range arguments {
		if paging.ForName(arg.name) == nil && (c.SortPath == nil || arg.name != c.SortPath[0]) {
			others = append(others, arg)
		} else if arg.directives.ForName("filter") != nil {
			b.add(arg.at, "%s is a paging argument; give the filter another name", arg.name)
		}
	}
	b.afterRelations = append(b.afterRelations, func() { b.addFilters(c, target, others) })
	if ok {
		f.Target, f.Connection = target, c
		b.linkReadModel(f, u)
	}
}

func (b *builder) limits(def *ast.FieldDefinition, u use) connection.Limits {
	l := connection.Limits{
		DefaultSize: u.number("defaultSize"),
		MaxSize:     u.number("maxSize"),
		Clamp:       u.text("oversize") == "CLAMP",
		CountCap:    u.number("countCap"),
		MaxSkip:     u.number("maxSkip"),
	}
	// A default on first or last is the default size. Taken as a given first, it would spoil every last.
	stated := u.has("defaultSize")
	for _, name := range []string{"last", "first"} {
		if arg := def.Arguments.ForName(name); arg != nil && arg.DefaultValue != nil && arg.DefaultValue.Kind == ast.IntValue {
			l.DefaultSize, _ = strconv.Atoi(arg.DefaultValue.Raw)
			stated = true
		}
	}
	if !stated {
		l.DefaultSize = min(l.DefaultSize, l.MaxSize)
	}
	if l.DefaultSize < 1 || l.DefaultSize > l.MaxSize {
		b.add(u.Position, "the default size is %d and maxSize is %d; make the default at least 1 and at most maxSize", l.DefaultSize, l.MaxSize)
	}
	if l.CountCap < 1 {
		b.add(u.Position, "countCap is 0, so totalCount would always be 0; make it at least 1")
	}
	return l
}

// orderArgument finds where the arguments hold the sort enum and the direction. It goes by their types,
// so that an application's own names work.
func (b *builder) orderArgument(def *ast.FieldDefinition, u use, c *model.Connection) {
	sort, arg := u.text("sort"), def.Arguments.ForName(u.text("orderArg"))
	switch {
	case arg == nil || sort == "":
		if u.has("orderArg") {
			b.add(u.Position, "orderArg names the argument that picks a value of sort; give sort, and the argument %s", u.text("orderArg"))
		}
		return
	case arg.Type.NamedType == sort:
		c.SortPath = []string{arg.Name}
		return
	}
	if input := b.defs[arg.Type.NamedType]; input != nil {
		for _, field := range input.Fields {
			switch enum := b.defs[field.Type.NamedType]; {
			case field.Type.NamedType == sort && c.SortPath == nil:
				c.SortPath = []string{arg.Name, field.Name}
			case enum != nil && isDirection(enum) && c.DirectionPath == nil:
				c.DirectionPath = []string{arg.Name, field.Name}
			default:
				b.add(field.Position, "nothing reads %s.%s; an order has a field of %s, and one of an enum of ASC and DESC", input.Name, field.Name, sort)
			}
		}
	}
	if c.SortPath == nil {
		b.add(arg.Position, "the argument %s is %s; make it %s, or an input with a field of that type", arg.Name, arg.Type, sort)
		c.SortPath = []string{arg.Name}
	}
}

func isDirection(enum *ast.Definition) bool {
	names := enumNames(enum)
	for i := range names {
		names[i] = strings.ToUpper(names[i])
	}
	slices.Sort(names)
	return len(names) == 2 && strings.HasPrefix(names[0], "ASC") && strings.HasPrefix(names[1], "DESC")
}

func (b *builder) checkPin(u use, target *model.Target) bool {
	if !u.has("pin") {
		return true
	}
	if !b.checkCommon(target, u.text("pin"), u.Position) {
		return false
	}
	for _, m := range target.Members {
		if pin := m.Type.Field(u.text("pin")); pin.Column().Derived != nil {
			b.add(u.Position, "%s is restricted or takes claims, so it cannot be a pin; pin a column that only grows", pin.Path())
			return false
		}
	}
	return true
}

// checkAround reports whether a page may open around a row, which the client names by its global ID.
func (b *builder) checkAround(u use, target *model.Target) bool {
	if !u.flag("around") {
		return false
	}
	for _, m := range target.Members {
		if !m.Type.Node {
			b.add(u.Position, "around takes a global ID, and %s has none; make it implement Node", m.Type.Name)
		}
	}
	return true
}

func (b *builder) checkSeek(u use, c *model.Connection, target *model.Target) {
	if !c.Seek {
		return
	}
	if !u.has("sort") {
		b.add(u.Position, "seek goes to a value of the leading sort key; give sort too")
		return
	}
	for _, sort := range c.Sorts {
		if len(sort.Keys) == 0 {
			b.add(u.Position, "seek goes to a value of the leading sort key, and the order %s has none; remove seek, or sort by the key's field", sort.Name)
			continue
		}
		for _, m := range target.Members {
			f := m.Type.Field(sort.Keys[0].Field)
			if derived := sort.Keys[0].Derived[m.Type]; derived != nil {
				f = derived.Field
				if i := slices.IndexFunc(derived.Steps, func(step *model.Field) bool { return step.Hidden }); i >= 0 {
					f = derived.Steps[i]
				}
			}
			switch {
			case f == nil:
				b.add(u.Position, "seek cannot name a value of the SQL that leads the order %s; remove seek, or sort by a field with @column(sql)", sort.Name)
			case f.Hidden:
				b.add(u.Position, "seek would reveal %s, which is @hidden and leads the order %s; remove seek, or that order", f.Path(), sort.Name)
			case f.Scalar.Depth > 0:
				b.add(u.Position, "seek cannot name a value of the list %s, which leads the order %s; remove seek, or that order", f.Path(), sort.Name)
			}
		}
	}
}
