package relay_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var deskEngines = []string{"memory", "sqlite", "postgres", "mysql"}

// TestTheDeskRepliesAsItsOracle compares whole replies with those of a naive executor. The oracle is given only
// the rows and the fields that the caller may see, so any that steered a filter, an order or a count would show.
func TestTheDeskRepliesAsItsOracle(t *testing.T) {
	fewerChecks(t, 8)
	random := dice{testkit.Rand(t, 0)}
	rows := random.deskRows()
	for _, engine := range deskEngines {
		t.Run(engine, func(t *testing.T) {
			d := rows.on(t, engine)
			ways := deskWays
			if engine != "sqlite" {
				ways = ways[:1] // an application sends a source the same reads
			}
			d.each(t, ways, func(t *testing.T, s *server) {
				lists := random.deskArguments()
				q := deskQueries(t, d, lists)
				var trials []*trial
				for _, claims := range deskCallers {
					tr := &trial{server: s, claims: claims, root: rows.root(claims), rowOf: map[string]cursorOfRow{}}
					tr.everyDeskList(t, random, lists)
					trials = append(trials, tr)
				}
				rapid.Check(t, func(t *rapid.T) {
					query, switches := q.draw(t)
					variables := record{}
					for _, name := range switches {
						variables[name] = rapid.Bool().Draw(t, name)
					}
					rapid.SampledFrom(trials).Draw(t, "caller").ask(t, query, variables)
				})
			})
		})
	}
}

// tree draws a filter from some tests.
func (d dice) tree(depth int, tests ...any) string {
	switch n := d.IntN(4); {
	case depth > 0 && n == 0:
		return "{not: " + d.tree(depth-1, tests...) + "}"
	case depth > 0 && n == 1:
		return fmt.Sprintf("{%s, not: %s}", d.oneOf(tests...), d.tree(depth-1, tests...))
	case depth > 0:
		return fmt.Sprintf("{or: [%s, %s]}", d.tree(depth-1, tests...), d.tree(depth-1, tests...))
	}
	return fmt.Sprintf("{%s}", d.oneOf(tests...))
}

// deskArguments returns, for each list that opens around a row, each order and each test once, and some trees of tests.
func (d dice) deskArguments() map[string][]string {
	arguments := func(sorts []string, tests ...any) (all []string) {
		var filters []string
		for _, test := range tests {
			filters = append(filters, fmt.Sprintf("{%s}", test))
		}
		filters = append(filters, "null", "null", "null", d.tree(1, tests...), d.tree(2, tests...), d.tree(2, tests...))
		for i, filter := range filters {
			all = append(all, fmt.Sprintf("filter: %s orderBy: {field: %s, direction: %s}", filter, sorts[i%len(sorts)], d.oneOf("ASC", "DESC")))
		}
		return all
	}
	ticketTests := []any{"state: OPEN", `secret: "s"`, "noSecret: true", `label: "bug"`, `email: "ann@x"`}
	return map[string][]string{
		"Query.tickets": arguments([]string{"N", "RANK", "SECRET"}, ticketTests...),
		"Agent.inbox":   arguments([]string{"RANK", "SECRET", "N"}, ticketTests...),
		"Agent.watched": arguments([]string{"SINCE", "NOTE", "MOOD"}, "state: OPEN", "after: 0", `note: "a"`, "noNote: true"),
		"Query.work":    {"", "orderBy: {field: RANK, direction: DESC}"},
	}
}

func deskQueries(t tester, d *deskSetup, lists map[string][]string) queries {
	c, err := catalog.Load(d.files("app.graphqls"), catalog.Options{})
	check(t, err)
	arguments := map[string][]string{
		"Query.bare": {"", "last: 2"}, "Query.agents": {""}, "Query.agent": {"n: 1", "n: 2", "n: 9"},
		"Query.alerts": {"", "about: 0", "about: 2"}, "Query.staff": {"", "me: true", "me: false"},
		"Agent.times": {"", "by: 3", "by: -1"}, "Agent.plusMine": {"by: 5", "by: 7"},
	}
	for _, field := range slices.Sorted(maps.Keys(lists)) {
		for i, list := range lists[field] {
			arguments[field] = append(arguments[field], list+[]string{" first: 3", " last: 2", " first: 0"}[i%3])
		}
	}
	return queries{c.Model().Public, arguments}
}

// everyDeskList checks each list whole, then a page around one of its rows, and then the pages on each side of that.
func (tr *trial) everyDeskList(t *testing.T, d dice, lists map[string][]string) {
	anchors := 0
	for _, field := range slices.Sorted(maps.Keys(lists)) {
		selection := "{ totalCount pageInfo { hasPreviousPage hasNextPage startCursor endCursor } nodes { ... on Node { id } } " + map[string]string{
			"Query.tickets": "estimatedCount facets { capped state { value count } points { value count } secret { value count } }",
			"Agent.inbox":   "estimatedCount facets { capped secret { value count } state { value } }",
			"Agent.watched": "edges { since mood note } facets { capped state { value count } }",
			"Query.work":    "estimatedCount facets { capped state { value count } }",
		}[field] + " }"
		path := "list."
		if strings.HasPrefix(field, "Agent.") {
			path = "parent.list."
		}
		for _, list := range lists[field] {
			ids := strings.Fields(tr.ask(t, "{ "+selecting(field, list+" first: 60", selection)+" }", nil).at(t, path+"nodes.id"))
			if len(ids) == 0 {
				continue
			}
			anchors++
			around := fmt.Sprintf("%s around: %q", list, ids[d.IntN(len(ids))])
			page := tr.ask(t, fmt.Sprintf("{ %s }", selecting(field, fmt.Sprint(around, " first: ", 1+d.IntN(6)), selection)), nil)
			for arguments, cursor := range map[string]string{" first: 2 after: $c": "endCursor", " last: 2 before: $c": "startCursor"} {
				tr.ask(t, "query ($c: String) { "+selecting(field, around+arguments, selection)+" }", record{"c": page.at(t, path+"pageInfo."+cursor)})
			}
		}
	}
	if anchors < 15 {
		t.Errorf("only %d lists had rows", anchors)
	}
	tr.ask(t, `{ alerts { nodes { subject { ... on Node { id } } byKind { ... on Node { id } } } } some: alerts(about: 0) { nodes { id } } }`, nil)
	tr.ask(t, `{ agents { nodes { email assigned { n secret labels { name } watchers { n } } } } }`, nil)
	if tr.server.main == nil {
		tr.ask(t, `{ staff { facets { isMe { value count } } nodes { isMe times thrice: times(by: 3) plusMine(by: 5) } } me: staff(me: true) { nodes { n } } }`, nil)
	}
}
