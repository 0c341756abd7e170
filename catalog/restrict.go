package catalog

import (
	"cmp"
	"regexp"
	"strings"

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

// sqlToken matches what may hold a colon that is not a claim, such as a string, a quoted name, a comment or
// a cast. Its groups match the start of a string in dollar quotes, a :name, and a :{name}.
var sqlToken = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|--[^\n]*|/\*.*?\*/|::+|\w[\w$]*` +
	`|(\$\w*\$)|:([A-Za-z_]\w*(?:\.\w+)*)|:\{([^\s{}'"]+)\}`)

// splitClaims cuts SQL at each claim. There is one more piece than there are claims.
func splitClaims(sql string) (pieces, claims []string) {
	start := 0
	for at := 0; ; {
		m := sqlToken.FindStringSubmatch(sql[at:])
		if m == nil {
			return append(pieces, sql[start:]), claims
		}
		at += sqlToken.FindStringIndex(sql[at:])[1]
		if claim := cmp.Or(m[2], m[3]); claim != "" {
			pieces, claims = append(pieces, sql[start:at-len(m[0])]), append(claims, claim)
			start = at
		}
		if quote := m[1]; quote != "" {
			if length := strings.Index(sql[at:], quote); length >= 0 {
				at += length + len(quote)
			}
		}
	}
}
