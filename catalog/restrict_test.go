package catalog

import (
	"slices"
	"strings"
	"testing"
)

func TestSplitClaims(t *testing.T) {
	for _, c := range []struct {
		sql, want string
		claims    []string
	}{
		{"a = :sub AND b=:app.org", "a = ? AND b=?", []string{"sub", "app.org"}},
		{"org = :{custom:org}::int", "org = ?::int", []string{"custom:org"}},
		{":{https://example.com/team-id} IN (a, b)", "? IN (a, b)", []string{"https://example.com/team-id"}},
		{"a$b$ = :x OR a$b$ = :y", "a$b$ = ? OR a$b$ = ?", []string{"x", "y"}},
		{sql: `a = ':{b}' AND ":{c}" = 1 /* :{d} */ -- :{e}`},
		{sql: `a = $$:b$$ OR a = $tag$ $$ :{c} $tag$`},
		{sql: `a[1:"n"] = b::text`},
	} {
		if c.claims == nil {
			c.want = c.sql
		}
		pieces, claims := splitClaims(c.sql)
		if got := strings.Join(pieces, "?"); got != c.want || !slices.Equal(claims, c.claims) {
			t.Errorf("%s gives %s with %q", c.sql, got, claims)
		}
	}
}
