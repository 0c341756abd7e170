package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func (b *builder) addRestriction(t *model.Type) {
	u, ok := find(b.defs[t.Name].Directives, "restrict")
	switch {
	case !ok:
	case len(t.Tables) == 0:
		b.add(u.Position, "%s has no @rows to restrict; restrict the types that its fields lead to", t.Name)
	default:
		t.Restrict = b.rule(t, u)
	}
}

// rule reads a @restrict on a type or on one of its fields. It returns nil for a public one.
func (b *builder) rule(t *model.Type, u use) *model.Restriction {
	b.model.Restricted = true
	byField, bySQL, public := u.has("field") || u.has("claim"), u.has("where"), u.flag("public")
	switch {
	case byField && !bySQL && !public && u.has("field") && u.has("claim"):
		r := &model.Restriction{Claims: []string{u.text("claim")}}
		if path := strings.Split(u.text("field"), "."); len(path) == 1 {
			b.findClaimField(r, t, path, u.Position)
		} else {
			b.afterRelations = append(b.afterRelations, func() { b.findClaimField(r, t, path, u.Position) })
		}
		return r
	case bySQL && !byField && !public:
		r := &model.Restriction{}
		r.SQL, r.Claims = splitClaims(u.text("where"))
		return r
	case byField || bySQL || !public:
		b.add(u.Position, "@restrict takes one of three forms; give field and claim, or where, or public: true")
	}
	return nil
}

// findClaimField finds the field that a rule compares with its claim, along a path of relations.
func (b *builder) findClaimField(r *model.Restriction, t *model.Type, path []string, at *ast.Position) {
	for _, name := range path[:len(path)-1] {
		f := b.ruleStep(t, name, at)
		if f == nil {
			return
		}
		r.Steps = append(r.Steps, f)
		t = f.Target.Members[0].Type
	}
	f := b.column(t, path[len(path)-1], at)
	if f != nil && f.Scalar.Depth > 0 {
		b.add(at, "%s is a list, and a claim is compared with one value; use where", f.Path())
		return
	}
	r.Field = f
}

func (b *builder) ruleStep(t *model.Type, name string, at *ast.Position) *model.Field {
	f := b.step(t, name, at)
	if f != nil && len(f.Target.Members) > 1 {
		b.add(at, "%s leads to several types, and a rule can follow a relation to one only; add a @hidden relation to one of them", f.Path())
		return nil
	}
	return f
}

// restrictColumns applies the @restrict of each field that reads a column. It runs before relations are linked,
// so that all which starts from such a field gets the restricted value.
func (b *builder) restrictColumns(t *model.Type) {
	for _, f := range t.Fields {
		u, ok := find(f.Definition.Directives, "restrict")
		switch {
		case !ok || f.Role == model.Expression || f.Role == model.Relation && len(t.Tables) > 0:
		case f.Role != model.Column || len(t.Tables) == 0:
			b.add(u.Position, "@restrict cannot hide %s; put it on a type with @rows, or on its fields that read a column or lead to one row", f.Path())
		case slices.ContainsFunc(t.ColumnsAt(t.Key), func(c connection.Column) bool { return c.Name == f.Column().Name && f.Column().Path == "" }):
			b.add(u.Position, "%s is a part of the key, which IDs and cursors hold; restrict the type, or give it another key", f.Path())
		default:
			b.restrictField(f, u)
		}
	}
}

// restrictField gives a field slots of its own, which are NULL for callers who fail its rule.
func (b *builder) restrictField(f *model.Field, u use) {
	rule := b.rule(f.Owner, u)
	if rule == nil {
		return
	}
	if f.Definition.Type.NonNull {
		b.add(f.Definition.Position, "%s is null for callers who may not see it; remove the !", f.Path())
	}
	raw := f.Slots
	f.Slots = nil
	for _, slot := range raw {
		column := f.Owner.Columns[slot]
		hidden := connection.Column{Kind: column.Kind, Item: column.Item, Derived: &connection.Guarded{When: predicate.False, Column: column}}
		f.Slots = append(f.Slots, f.Owner.DerivedSlot(&model.Derived{Column: hidden, Rule: rule, Raw: slot}))
	}
}

// checkRestrictions makes a forgotten type a mistake rather than a leak.
func (b *builder) checkRestrictions() {
	hasRule := func(t *model.Type) bool { return b.defs[t.Name].Directives.ForName("restrict") != nil }
	if !slices.ContainsFunc(b.model.Types, hasRule) {
		return
	}
	for _, t := range b.model.Types {
		if len(t.Tables) > 0 && !hasRule(t) {
			b.add(t.Position, "other types have @restrict, and %s does not; restrict it too, or give it @restrict(public: true)", t.Name)
		}
	}
}

// splitClaims cuts the SQL of a rule at each claim. There is one more piece than there are claims. In a rule,
// every :name is a claim, even in a subscript such as a[:index].
func splitClaims(sql string) (pieces, claims []string) {
	start := 0
	for _, p := range placeholders(sql) {
		if p.claim != "" {
			pieces = append(pieces, sql[start:p.start])
			claims = append(claims, p.claim)
			start = p.end
		}
	}
	return append(pieces, sql[start:]), claims
}
