package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// Users' scripts and files hold these names, so none may change or go.
func TestFlagsAndKeys(t *testing.T) {
	want := strings.Fields(`config schema federation source/sources source-timeout missing-index unindexed watch start-degraded cursor-ttl
		live-interval live-recheck max-subscriptions max-socket-operations
		listen cors-origin/cors-origins allowed-host/allowed-hosts trusted-proxy/trusted-proxies operations introspection graphiql drain-delay
		jwks-url jwt-issuer jwt-audience jwt-client/jwt-clients rate-limit rate-burst
		max-cost max-list max-reply max-body max-tokens max-depth max-fields max-repeats max-errors max-in-flight
		max-memory max-connections request-timeout query-cache log-format log-level log-requests log-slow explain metrics metrics-listen`)
	plurals := map[string]string{}
	for _, s := range new(Config).settings() {
		if s.key() != s.flag {
			plurals[s.flag] = "/" + s.key()
		}
	}
	var got []string
	for _, flag := range Flags(All) {
		got = append(got, flag.Names()[0]+plurals[flag.Names()[0]])
	}
	same(t, got, want)
}

func manual(t *testing.T) string {
	text, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualListsEachSettingWithItsDefault(t *testing.T) {
	type row struct{ Flag, Default, Key string }
	var got, want []row
	for _, m := range regexp.MustCompile("(?m)^\\| `--(.+?)` \\| (?:`(.+?)` )?\\| .*?(?:Key: `(.+)`\\.)? \\|$").FindAllStringSubmatch(manual(t), -1) {
		got = append(got, row{m[1], m[2], m[3]})
	}
	for _, s := range new(Config).settings() {
		r := row{Flag: s.flag, Default: s.initial}
		if s.plural {
			r.Key = s.key()
		}
		want = append(want, r)
	}
	same(t, got, want)
}

func TestManualsExampleLoads(t *testing.T) {
	_, example, _ := strings.Cut(manual(t), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	inFolder(t, map[string]string{DefaultFile: example})
	t.Setenv("SHOP_URL", "postgres://localhost/shop")
	t.Setenv("BILLING_TOKEN", "t")
	t.Setenv("PORT", "")
	c := mustLoad(t)
	same(t, c.Sources[2].Headers, map[string]string{"Authorization": "Bearer t"})
	same(t, c.HTTP.Listen, ":8080")
}
