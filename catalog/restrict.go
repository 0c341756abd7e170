package catalog

import (
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func (b *builder) addRestriction(t *model.Type) {
	u, ok := find(b.defs[t.Name].Directives, "restrict")
	if !ok {
		return
	}
	b.model.Restricted = true
	byField, bySQL, public := u.has("field") || u.has("claim"), u.has("where"), u.flag("public")
	switch {
	case len(t.Tables) == 0:
		b.add(u.Position, "%s has no @rows to restrict; restrict the types that its fields lead to", t.Name)
	case byField && !bySQL && !public && u.has("field") && u.has("claim"):
		if f := b.column(t, u.text("field"), u.Position); f != nil && f.Scalar.Depth > 0 {
			b.add(u.Position, "%s is a list, and a claim is compared with one value; use where", f.Path())
		} else if f != nil {
			t.Restrict = &model.Restriction{Field: f, Claims: []string{u.text("claim")}}
		}
	case bySQL && !byField && !public:
		t.Restrict = &model.Restriction{}
		t.Restrict.SQL, t.Restrict.Claims = splitClaims(u.text("where"))
	case byField || bySQL || !public:
		b.add(u.Position, "@restrict takes one of three forms; give field and claim, or where, or public: true")
	}
}

// checkRestrictions makes a forgotten type a mistake rather than a leak.
func (b *builder) checkRestrictions() {
	if !b.model.Restricted {
		return
	}
	for _, t := range b.model.Types {
		if len(t.Tables) > 0 && b.defs[t.Name].Directives.ForName("restrict") == nil {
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
			pieces, claims = append(pieces, sql[start:p.start]), append(claims, p.claim)
			start = p.end
		}
	}
	return append(pieces, sql[start:]), claims
}
