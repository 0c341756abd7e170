package bind

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// restrict adds the @restrict of each member, and that of the link type. Sources add their row security themselves.
func (n *narrower) restrict() {
	n.useOwnSessions()
	if !n.Schema.Restricted || n.Unrestricted {
		return
	}
	n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
		own := n.restriction(s)
		if through := n.target.Through; through != nil {
			link := n.linkOf(s)
			predicate.NarrowLink(part, n.restriction(link))
			// A NULL matches nothing, so a link leads nowhere for a caller who may not see one of its sides.
			for _, slot := range slices.Concat(through.Match, through.To) {
				visible, _ := n.guard(link, slot)
				predicate.NarrowLink(part, visible)
			}
		}
		predicate.Narrow(part, own)
	})
}

// restriction returns what a type's @restrict asks of a row, for this caller. A caller who lacks the claim that
// a field must equal is told so, and not given an empty list.
func (n *narrower) restriction(s scope) connection.Predicate {
	r := s.typ.Restrict
	if r == nil || n.Unrestricted || n.inRule {
		return predicate.True
	}
	if r.Field != nil && claimValue(n.claim(r.Claims[0])).IsNull() {
		n.fail(caller.MissingClaim(r.Claims[0]))
	}
	return n.rule(s, r)
}

// rule returns the test of a @restrict, on a type or on a field.
func (n *narrower) rule(s scope, r *model.Restriction) connection.Predicate {
	if n.trial && r.Field == nil && r.SQL == nil { // the loader has reported it
		return predicate.True
	}
	n.usedRule = true
	claims := make([]connection.Value, len(r.Claims))
	for i, name := range r.Claims {
		claims[i] = claimValue(n.claim(name))
		n.used.claims = append(n.used.claims, claimCriterion(name, claims[i]))
	}
	if r.Field == nil {
		return connection.Clause{Text: r.SQL, Values: claims, Claims: r.Claims}
	}
	if n.trial {
		claims[0] = anyValue
	}
	test := connection.Condition{Column: connection.Column{Name: r.Field.Name}, Op: connection.In, Values: itemsOf(claims[0]), Claim: true}
	if len(test.Values) == 1 {
		test.Op = connection.Eq
	}
	var p connection.Predicate = test
	for _, step := range slices.Backward(r.Steps) {
		p = connection.Exists{Table: step.Name, Where: p}
	}
	n.inRule = true
	defer func() { n.inRule = false }()
	return n.overColumns(s, p)
}

// guard returns the test that a caller may see a slot of a row, and the column behind it.
func (n *narrower) guard(s scope, slot int) (connection.Predicate, connection.Column) {
	derived := s.typ.Derived[slot]
	switch {
	case derived == nil:
		return predicate.True, s.typ.Columns[slot]
	case derived.Rule == nil:
		return predicate.True, n.derive(s, derived)
	}
	visible, raw := n.guard(s, derived.Raw)
	if n.inRule || n.Unrestricted {
		return visible, raw
	}
	return predicate.All(visible, n.rule(s, derived.Rule)), raw
}

func claimCriterion(name string, v connection.Value) connection.Criterion {
	return connection.Criterion{Name: name, Values: itemsOf(v)}
}

// itemsOf returns the items of a list, and any other value alone.
func itemsOf(v connection.Value) []connection.Value {
	if v.Kind() == connection.List {
		return v.Items()
	}
	return []connection.Value{v}
}

func (b *Binder) claim(name string) any {
	value := caller.Claim(b.Claims, name)
	if b.Consulted != nil {
		b.Consulted[name] = value
	}
	return value
}

// claimValue returns a plain value, a List of them, or else NULL.
func claimValue(claim any) connection.Value {
	if v, ok := scalar.Plain(claim); ok {
		return v
	}
	var items []connection.Value
	for _, item := range scalar.Items(claim) {
		v, ok := scalar.Plain(item)
		if !ok {
			return connection.Value{}
		}
		items = append(items, v)
	}
	return connection.ListValue(items...)
}
