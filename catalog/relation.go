package catalog

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// target returns the types behind an object type, interface or union, or nil after reporting why not.
func (b *builder) target(name string, at *ast.Position) *model.Target {
	def := b.defs[name]
	if def == nil && b.scalar(ast.NamedType(name, nil)) == nil {
		return nil
	}
	defs := b.implementers[name]
	if def != nil && def.Kind == ast.Object {
		defs = []*ast.Definition{def}
	}
	if len(defs) == 0 {
		b.add(at, "%s has no rows; name a type with @rows, or an interface or union of such types", name)
		return nil
	}
	target := &model.Target{Name: name}
	for _, def := range defs {
		t := b.model.Type(def.Name)
		if t == nil || len(t.Tables) == 0 {
			if !b.dropped[def.Name] {
				b.add(at, "%s has no rows; give it @rows(source: \"…\", table: \"…\")", def.Name)
			}
			return nil
		}
		target.Members = append(target.Members, model.Member{Type: t})
	}
	return target
}

// share returns one value for all equal look-ups, so that the fields of several types can load together.
func (b *builder) share(target *model.Target) *model.Target {
	key := target.Name
	for _, m := range target.Members {
		key += fmt.Sprint(" ", m.Type.Name, m.Match, m.MatchClaims)
	}
	if b.targets[key] == nil {
		b.targets[key] = target
	}
	return b.targets[key]
}

// linkRelation links a relation to one row.
func (b *builder) linkRelation(f *model.Field) {
	def := f.Definition
	u, _ := find(def.Directives, "relation")
	if _, isConnection := nodeOf(def.Type.Name()); u.has("through") || u.has("via") || isConnection && b.served[def.Type.Name()] {
		node, _ := nodeOf(def.Type.Name())
		b.add(def.Position, "%s can have many rows; make its type %sConnection!, and add @paginate", f.Path(), node)
		return
	}
	if t := b.model.Type(def.Type.Name()); t != nil && len(t.Tables) == 0 && len(t.EntityKeys) > 0 {
		b.refuseArguments(u, f, "typeFrom", "max")
		b.linkStub(f, u, t)
		return
	}
	b.refuseArguments(u, f, "max")
	target := b.target(def.Type.Name(), def.Position)
	if target == nil || !b.relate(f, u, target) {
		return
	}
	for _, m := range target.Members {
		if m.Type.Labelled() && !f.Owner.Labelled() && slices.Equal(m.Match, m.Type.Key) {
			b.add(u.Position, "the key of %s can be on each of its labelled shards, and %s does not say which; label the shards of %s to match",
				m.Type.Name, f.Path(), f.Owner.Name)
		}
	}
	if u.has("typeFrom") {
		b.linkTypeFrom(f, u, target)
		return
	}
	f.Target = b.share(target)
}

// refuseArguments reports those arguments of a @relation that its kind of field has no use for.
func (b *builder) refuseArguments(u use, f *model.Field, names ...string) {
	places := map[string]string{"typeFrom": "a relation to one row of this schema", "max": "a plain list, such as [Tag!]!"}
	for _, name := range names {
		if u.has(name) {
			b.add(u.Position, "%s is for %s, and %s is not one; remove it", name, places[name], f.Path())
		}
	}
}

// relate sets the slots on both sides of a relation. It drops the members of a merge that lack the fields.
func (b *builder) relate(f *model.Field, u use, target *model.Target) bool {
	from, to := u.texts("from"), u.texts("to")
	switch {
	case f.Owner == b.model.Query:
		b.add(u.Position, "%s is at the root, so it has no row to relate to; remove @relation", f.Path())
		return false
	case u.has("via"):
		return b.relateVia(f, u, target)
	case len(f.Owner.Tables) == 0 && (from == nil || u.has("through")):
		b.add(u.Position, "%s has no @rows, so it has no key; give @relation a from, and no through", f.Owner.Name)
		return false
	case u.has("through"):
		return b.relateThrough(f, u, target)
	case from == nil && to == nil:
		b.add(u.Position, "@relation does not say which fields match; give from, to, or both")
		return false
	}
	ok := true
	f.Slots = f.Owner.Key
	if from != nil {
		f.Slots, ok = b.slots(f.Owner, from, u.Position)
	}
	lacks := func(m model.Member) bool {
		return slices.ContainsFunc(to, func(name string) bool { return m.Type.Field(name) == nil })
	}
	if rest := slices.DeleteFunc(slices.Clone(target.Members), lacks); len(rest) > 0 {
		for _, m := range target.Members {
			if lacks(m) {
				b.warnings.add(u.Position, "%s never has a %s, which lacks %s; add that to %[2]s, or relate to a union without it", f.Path(), m.Type.Name, either(to))
			}
		}
		target.Members = rest
	}
	for i := range target.Members {
		m, found := &target.Members[i], true
		if to != nil {
			m.Match, found = b.slots(m.Type, to, u.Position)
		} else if m.Match == nil {
			m.Match = m.Type.Key
		}
		ok = found && ok && b.checkPairs(u.Position, f.Owner, f.Slots, m.Type, m.Match)
	}
	return ok
}

func (b *builder) checkPairs(at *ast.Position, from *model.Type, fromSlots []int, to *model.Type, toSlots []int) bool {
	left, right := from.ColumnsAt(fromSlots), to.ColumnsAt(toSlots)
	if len(left) != len(right) {
		b.add(at, "the relation matches %v of %s with %v of %s; name as many fields on each side", left, from.Name, right, to.Name)
		return false
	}
	for i := range left {
		if !matchable(left[i].Kind, right[i].Kind) {
			b.add(at, "%s of %s holds %s, and %s of %s holds %s, so they are never equal; relate fields of one type",
				left[i], from.Name, left[i].Kind, right[i], to.Name, right[i].Kind)
			return false
		}
	}
	return true
}

// matchable reports whether values of two kinds can be equal. Text converts to any kind but a list.
func matchable(a, b connection.Kind) bool {
	loose := func(k connection.Kind) bool { return k == connection.Null || k == connection.Text }
	return a.ComparesWith(b) || a != connection.List && b != connection.List && (loose(a) || loose(b))
}

func (b *builder) relateThrough(f *model.Field, u use, target *model.Target) bool {
	link := b.model.Type(u.text("through"))
	if link == nil || len(link.Tables) == 0 {
		known := namesOf(b.model.Types, func(t *model.Type) string { return t.Name })
		b.add(u.Position, "there is no link type %s with @rows; %s", u.text("through"), nearest.Or(u.text("through"), known, "define it"))
		return false
	}
	if len(target.Members) > 1 {
		b.add(u.Position, "through leads to one type, and %s is a merge; page over one of its members", target.Name)
		return false
	}
	far := target.Members[0].Type
	through := &model.Through{Type: link, Match: b.linkSide(u, "from", link, f.Owner), To: b.linkSide(u, "to", link, far)}
	if through.Match == nil || through.To == nil {
		return false
	}
	if !b.checkLinkTables(f, link, far, u.Position) || !b.checkLinkSides(through, u.Position) {
		return false
	}
	f.Slots, target.Through = f.Owner.Key, through
	return b.checkPairs(u.Position, f.Owner, f.Slots, link, through.Match) && b.checkPairs(u.Position, link, through.To, far, far.Key)
}

// linkSide returns the slots of a link type that hold the key of one side: those that the argument
// names, or else those of the link's only relation to that side.
func (b *builder) linkSide(u use, argument string, link, side *model.Type) []int {
	if u.has(argument) {
		if slots, ok := b.slots(link, u.texts(argument), u.Position); ok {
			return slots
		}
		return nil
	}
	var found [][]int
	for _, f := range link.Fields {
		if f.Role == model.Relation && f.Target == side.ByKey {
			found = append(found, f.Slots)
		}
	}
	if len(found) != 1 {
		b.add(u.Position, "@relation needs %s: the fields of %s that hold the key of %s", argument, link.Name, side.Name)
		return nil
	}
	return found[0]
}

func (b *builder) linkFind(f *model.Field) {
	def := f.Definition
	u, _ := find(def.Directives, "find")
	switch {
	case len(f.Owner.Tables) > 0 || def.Type.Elem != nil:
		b.add(def.Position, "@find gives one row at the root; on %s use @relation or @paginate", f.Path())
		return
	case len(def.Arguments) == 0 && !u.has("claim"):
		b.add(def.Position, "%s has nothing to find a row by; add an argument that is named after a field, or a claim", f.Path())
		return
	case u.has("field") && !u.has("claim"):
		b.add(u.Position, "field says what a claim equals; give claim too, or remove it")
	}
	target := b.target(def.Type.Name(), def.Position)
	if target == nil {
		return
	}
	ok := true
	for i := range target.Members {
		f.By = nil
		ok = b.findBy(f, u, &target.Members[i]) && ok
	}
	if ok {
		f.Target = b.share(target)
	}
}

func (b *builder) findBy(f *model.Field, u use, m *model.Member) bool {
	ok, byID := true, false
	if u.has("claim") {
		m.Match = slices.Clone(m.Type.Key)
		if u.has("field") {
			m.Match, ok = b.slots(m.Type, []string{u.text("field")}, u.Position)
		}
		if ok && len(m.Match) != 1 {
			b.add(u.Position, "a claim is one value, and the key of %s has %d; say which field it equals", m.Type.Name, len(m.Match))
		}
		m.MatchClaims = 1
		f.By = append(f.By, model.FindBy{Claim: u.text("claim")})
	}
	for _, arg := range f.Definition.Arguments {
		by := model.FindBy{Argument: arg.Name}
		if field := m.Type.Field(arg.Name); field != nil && field.Role == model.GlobalID {
			byID = true
			if f.Definition.Type.Name() != m.Type.Name {
				b.add(arg.Position, "a global ID names its type; fetch it with node(id:), or make %s return %s", f.Path(), m.Type.Name)
			}
			m.Match = append(m.Match, m.Type.Key...)
		} else if field := b.column(m.Type, arg.Name, arg.Position); field != nil {
			by.Scalar = b.valueFor(arg.Name, arg.Type, arg.Position, field, field.Scalar.Depth)
			m.Match = append(m.Match, field.Slots...)
			ok = ok && by.Scalar != nil
		} else {
			ok = false
		}
		f.By = append(f.By, by)
	}
	if ok && m.Type.Labelled() && !byID && slices.Equal(m.Match, m.Type.Key) {
		b.add(f.Definition.Position, "the key of %s can be on each of its labelled shards; find it by its global ID", m.Type.Name)
	}
	return ok
}
