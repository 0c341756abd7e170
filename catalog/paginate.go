package catalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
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
		ok = b.relate(f, relation, target)
	} else if len(f.Owner.Tables) > 0 && !b.dropped[f.Path()] {
		b.add(def.Position, "%s would be the same list under every row; add @relation(to: \"…\"), or move it to %s", f.Path(), b.query.Name)
	}
	c := &model.Connection{
		Descending: u.text("direction") == "DESC",
		Limits:     b.limits(def, u),
		Where:      u.text("where"),
		Partial:    u.flag("partial"),
		Seek:       u.flag("seek"),
		Pin:        u.text("pin"),
	}
	c.Sorts = b.sorts(u, target)
	b.orderArgument(def, u, c)
	ok = b.checkPin(u, target) && ok && len(c.Sorts) > 0
	b.checkSeek(u, c, target)
	paging := pagingArguments(u)
	for _, arg := range def.Arguments {
		if paging.ForName(arg.Name) == nil && (c.SortPath == nil || arg.Name != c.SortPath[0]) {
			b.addFilters(c, target, input{f.Path(), []string{arg.Name}, arg.Type, arg.Directives, arg.Position}, nil)
		} else if arg.Directives.ForName("filter") != nil {
			b.add(arg.Position, "%s is a paging argument; give the filter another name", arg.Name)
		}
	}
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

func (b *builder) sorts(u use, target *model.Target) []*model.Sort {
	if !u.has("sort") {
		return []*model.Sort{{Scan: u.flag("scan"), Position: u.Position}}
	}
	def := b.defs[u.text("sort")]
	if def == nil || def.Kind != ast.Enum {
		var known []string
		for _, def := range b.doc.Definitions {
			if def.Kind == ast.Enum {
				known = append(known, def.Name)
			}
		}
		b.add(u.Position, "there is no enum %s; %s", u.text("sort"), nearest.Or(u.text("sort"), known, "define it, with @sort on each value"))
		return nil
	}
	var sorts []*model.Sort
	for _, value := range def.EnumValues {
		by, ok := find(value.Directives, "sort")
		if !ok {
			if !b.dropped[def.Name] {
				b.add(value.Position, "%s.%s is not an order; give it @sort(by: \"…\")", def.Name, value.Name)
			}
		} else if keys := b.sortKeys(by, target); keys != nil {
			sorts = append(sorts, &model.Sort{Name: value.Name, Keys: keys, Scan: u.flag("scan") || by.flag("scan"), Position: value.Position})
		}
	}
	return sorts
}

var sortKeySyntax = regexp.MustCompile(`^\s*(\w+)(?i:\s+(ASC|DESC))?(?i:\s+NULLS\s+(FIRST|LAST))?\s*$`)

func parseSortKey(text string) (model.SortKey, bool) {
	m := sortKeySyntax.FindStringSubmatch(text)
	if m == nil {
		return model.SortKey{}, false
	}
	key := model.SortKey{Field: m[1]}
	key.Descending = strings.EqualFold(m[2], "DESC")
	key.NullsFirst = strings.EqualFold(m[3], "FIRST") || m[3] == "" && key.Descending
	return key, true
}

func (b *builder) sortKeys(by use, target *model.Target) []model.SortKey {
	var keys []model.SortKey
	sound := true
	for text := range strings.SplitSeq(strings.Join(by.texts("by"), ","), ",") {
		key, ok := parseSortKey(text)
		switch {
		case !ok:
			b.add(by.Position, "%q is not a sort key; write a field, then ASC or DESC, then NULLS FIRST or NULLS LAST, as in \"shippedAt DESC NULLS LAST\"", text)
			sound = false
		case slices.ContainsFunc(keys, func(k model.SortKey) bool { return k.Field == key.Field }):
			b.add(by.Position, "the order has %s twice; keep one", key.Field)
			sound = false
		default:
			sound = b.checkCommon(target, key.Field, by.Position) && sound
			keys = append(keys, key)
		}
	}
	if !sound {
		return nil
	}
	return keys
}

// checkCommon reports whether every member has the field as a column, of types that compare.
func (b *builder) checkCommon(target *model.Target, name string, at *ast.Position) bool {
	var first *model.Field
	ok := true
	for _, m := range target.Members {
		switch f := b.column(m.Type, name, at); {
		case f == nil:
			ok = false
		case first == nil:
			first = f
		case !first.Column().Kind.ComparesWith(f.Column().Kind):
			b.add(at, "%s is %s and %s is %s, so they cannot be merged; give them one type", first.Path(), first.Definition.Type, f.Path(), f.Definition.Type)
			ok = false
		}
	}
	return ok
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
	return !u.has("pin") || b.checkCommon(target, u.text("pin"), u.Position)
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
		for _, m := range target.Members {
			switch f := m.Type.Field(sort.Keys[0].Field); {
			case f.Hidden:
				b.add(u.Position, "seek would reveal %s, which is @hidden and leads the order %s; remove seek, or that order", f.Path(), sort.Name)
			case f.Scalar.Depth > 0:
				b.add(u.Position, "seek cannot name a value of the list %s, which leads the order %s; remove seek, or that order", f.Path(), sort.Name)
			}
		}
	}
}
