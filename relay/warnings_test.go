package relay_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
)

// withNewLabels has posts whose status is an enum with two labels that the schema lacks. Post 17 holds one.
func withNewLabels(t *testing.T) map[string]connection.Source {
	tables := testapp.Tables(true)
	for _, table := range tables["main"] {
		for i, c := range table.Columns {
			if table.Name == "posts" && c.Name == "status" {
				table.Columns[i].Enum = []string{"draft", "lost", "on air", "unused"}
			}
		}
	}
	return map[string]connection.Source{"main": newSpy(t, tables["main"]...), "far": newSpy(t, tables["far"]...)}
}

func TestANewLabelFailsOnlyItsRow(t *testing.T) {
	setup{config: relay.Config{Sources: withNewLabels(t)}}.each(t, ways, func(t *testing.T, s *server) {
		r := s.ask(t, `query($a: ID!, $b: ID!) { known: post(id: $a) { status } unknown: post(id: $b) { status } unasked: post(id: $b) { title } }`,
			`{"a": "`+id("Post", 16)+`", "b": "`+id("Post", 17)+`"}`)
		r.is(t, `{"known": {"status": "DRAFT"}, "unknown": null, "unasked": {"title": "post 17"}}`, "unknown.status INTERNAL_SERVER_ERROR")
	})
}

func TestWarningsAreOneLine(t *testing.T) {
	c, err := catalog.Load(testapp.Standalone, catalog.Options{})
	check(t, err)
	var log strings.Builder
	config := quiet(relay.Config{Sources: withNewLabels(t), MaxCost: 105})
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	_, err = relay.NewSchema(t.Context(), c, config)
	check(t, err)

	equal(t, strings.Count(log.String(), "\n"), 1)
	for _, want := range []string{"level=WARN", "riffle check", "lost", "maxSkip"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("want %q in %s", want, &log)
		}
	}
}
