package bind

import (
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// restrict adds the @restrict of each member, and that of the link type.
func (n *narrower) restrict() {
	if !n.Schema.Restricted || n.Unrestricted {
		return
	}
	n.each(func(_ model.Member, s scope, part *connection.Narrowing) {
		own := n.restriction(s)
		if through := n.target.Through; through != nil {
			link, _ := through.Beside(s.table)
			predicate.NarrowLink(part, n.restriction(scope{through.Type, link}))
		}
		predicate.Narrow(part, own)
	})
}

// restriction returns what a type's @restrict asks of a row, for this caller.
func (n *narrower) restriction(s scope) connection.Predicate {
	r := s.typ.Restrict
	if r == nil || n.Unrestricted {
		return predicate.True
	}
	claims := make([]connection.Value, len(r.Claims))
	for i, name := range r.Claims {
		claims[i] = claimValue(n.claim(name))
		n.used.claims = append(n.used.claims, claimCriterion(name, claims[i]))
	}
	if r.Field == nil {
		return connection.Clause{Text: r.SQL, Values: claims, Claims: r.Claims}
	}
	test := connection.Condition{Column: n.column(s, r.Field.Slots[0]), Op: connection.Eq, Values: itemsOf(claims[0]), Claim: true}
	switch {
	case claims[0].IsNull():
		n.fail(missingClaim(r.Claims[0]))
		return predicate.False
	case len(test.Values) == 0:
		return predicate.False
	case len(test.Values) > 1:
		test.Op = connection.In
	}
	return test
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

// claim looks for the whole name first, since claims are often named by URLs, and then along its dots.
func (b *Binder) claim(name string) any {
	if value, ok := b.Claims[name]; ok {
		return value
	}
	var value any = b.Claims
	for key := range strings.SplitSeq(name, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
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

func missingClaim(name string) error {
	return connection.Errorf(connection.Unauthenticated, "this needs a caller with the claim %q; send a token that has it", name)
}
