package relay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/desk/graph"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/relay"
)

// smallDesk returns rows that can be followed by hand. Ann sees all tickets but 5, and the secrets of 1 and 3.
// Tickets 3 and 4 are in the far source.
func smallDesk() deskRows {
	ticket := func(key float64, state, team, owner string, assignee any) record {
		return record{"key": key, "far": key == 3 || key == 4, "rank": 0.0, "state": state, "team": team, "owner": owner, "secret": "s", "assigneeId": assignee}
	}
	agent := func(key float64, name string) record { return record{"key": key, "rank": 0.0, "name": name} }
	watch := func(agent, ticket, since float64) record {
		return record{"agentId": agent, "ticketId": ticket, "far": false, "since": since, "team": "red", "owner": "ann"}
	}
	return deskRows{
		tickets: []record{
			ticket(1, "OPEN", "red", "ann", 2.0), ticket(2, "DONE", "red", "bob", 1.0), ticket(3, "DONE", "blue", "ann", nil),
			ticket(4, "OPEN", "blue", "bob", 1.0), ticket(5, "OPEN", "green", "ann", 1.0), ticket(6, "OPEN", "red", "bob", nil),
		},
		agents:  []record{agent(1, "ann"), agent(2, "bob"), agent(3, "cy")},
		watches: []record{watch(1, 1, 30), watch(1, 2, 10), watch(1, 6, 20), watch(2, 1, 1), watch(2, 2, 2), watch(2, 6, 3)},
		alerts:  []record{{"key": 1.0, "subjectId": 1.0, "subjectType": "Agent", "kind": 2.0}},
	}
}

func TestAroundRefusesAHiddenRowAsItDoesAMissingOne(t *testing.T) {
	for _, engine := range deskEngines {
		t.Run(engine, func(t *testing.T) {
			smallDesk().on(t, engine).each(t, deskWays, func(t *testing.T, s *server) {
				refusal := func(arguments string) string {
					return s.askAsAnn(t, "{ tickets("+arguments+") { nodes { n } } }").refused(t, connection.BadUserInput).Message
				}
				missing := refusal(fmt.Sprintf("around: %q", id("Ticket", 99)))
				for _, other := range []string{id("Ticket", 5), id("Agent", 1), id("Gone", 1), naiveID("Ticket", "x"), naiveID("Ticket", 1, 2)} {
					equal(t, refusal(fmt.Sprintf("around: %q", other)), missing)
				}
				// Ticket 2 has this secret, and Ann may not see it.
				equal(t, refusal(fmt.Sprintf(`around: %q, filter: {secret: "s"}`, id("Ticket", 2))), missing)
				equal(t, strings.Contains(refusal(`around: "?"`), "not a global ID"), true)
				equal(t, strings.Contains(refusal(fmt.Sprintf("around: %q, skip: 1", id("Ticket", 1))), "give one of them"), true)
			})
		})
	}
}

func TestAroundFindsTheRowInEachParentsList(t *testing.T) {
	smallDesk().on(t, "memory").each(t, deskWays, func(t *testing.T, s *server) {
		s.askAsAnn(t, fmt.Sprintf(`{ agents { nodes { watched(first: 2, around: %q) { nodes { n } } } } }`, id("Ticket", 1))).is(t,
			`{"agents": {"nodes": [{"watched": {"nodes": [{"n": 6}, {"n": 1}]}}, {"watched": {"nodes": [{"n": 1}, {"n": 2}]}}, {"watched": null}]}}`,
			"agents.nodes[2].watched BAD_USER_INPUT")
	})
}

// Otherwise SQLite and MySQL go through all the links of the parent.
func TestAroundLooksUpOneLink(t *testing.T) {
	s := smallDesk().on(t, "memory").start(t, "standalone")
	s.far.take()
	equal(t, s.askAsAnn(t, fmt.Sprintf(`{ agent(n: 1) { watched(around: %q) { nodes { n } } } }`, id("Ticket", 6))).at(t, "agent.watched.nodes.n"), "2 6 1")
	tests := s.far.take()[0][0].Query.Through.Where
	last := tests[len(tests)-1]
	equal(t, fmt.Sprint(last.Column.Name, " ", last.Op, " ", last.Values), "ticket_id EQ [6]")
}

func TestCountsAndAroundInAPinnedWalk(t *testing.T) {
	for _, way := range deskWays {
		t.Run(way, func(t *testing.T) {
			s := smallDesk().on(t, "memory").start(t, way)
			cursor := s.askAsAnn(t, fmt.Sprintf(`{ tickets(pinned: true, first: 1, around: %q) { pageInfo { endCursor } } }`, id("Ticket", 3))).
				at(t, "tickets.pageInfo.endCursor")
			later := smallDesk()
			later.tickets = []record{extended(later.tickets[0], record{"key": 7.0})}
			main, _ := later.tables()
			check(t, s.main.Insert("tickets", main[0].Rows...))

			r := s.askAsAnn(t, fmt.Sprintf(`{ tickets(pinned: true, after: %q) { nodes { n } estimatedCount facets { state { count } } } }`, cursor))
			r.is(t, `{"tickets": {"nodes": [{"n": 4}, {"n": 6}], "estimatedCount": "5", "facets": {"state": [{"count": 3}, {"count": 2}]}}}`)
		})
	}
}

func TestCountsAndAroundWhileASourceIsDown(t *testing.T) {
	for _, way := range deskWays {
		t.Run(way, func(t *testing.T) {
			s := smallDesk().on(t, "memory").start(t, way)
			s.far.down.Store(true)
			s.askAsAnn(t, `{ tickets(allowPartial: true) { missingSources estimatedCount facets { capped state { value count } } } }`).is(t, `{"tickets": {
				"missingSources": ["far"], "estimatedCount": null,
				"facets": {"capped": true, "state": [{"value": "OPEN", "count": 2}, {"value": "DONE", "count": 1}]}}}`)
			s.askAsAnn(t, `{ tickets { facets { capped } } }`).refused(t, connection.SourceUnavailable)
			s.askAsAnn(t, fmt.Sprintf(`{ tickets(allowPartial: true, around: %q) { nodes { n } } }`, id("Ticket", 1))).refused(t, connection.SourceUnavailable)
		})
	}
}

func TestFacetsCountARowOnTwoShardsOnce(t *testing.T) {
	rows := smallDesk()
	rows.tickets = append(rows.tickets, extended(rows.tickets[0], record{"far": true}))
	rows.on(t, "memory").each(t, deskWays, func(t *testing.T, s *server) {
		equal(t, s.askAsAnn(t, `{ tickets { facets { state { count } } } }`).at(t, "tickets.facets.state.count"), "3 2")
	})
}

func TestAStoredValueThatCannotBeShownFailsOnlyItsField(t *testing.T) {
	rows := smallDesk()
	rows.tickets[0]["state"], rows.watches[1]["mood"] = "LOST", "LOST"
	rows.on(t, "memory").each(t, deskWays, func(t *testing.T, s *server) {
		s.askAsAnn(t, `{ tickets { totalCount facets { state { value } } } agent(n: 1) { watched(first: 1) { edges { since mood } } } }`).is(t,
			`{"tickets": {"totalCount": 5, "facets": null}, "agent": {"watched": {"edges": [{"since": 10, "mood": null}]}}}`,
			"agent.watched.edges[0].mood INTERNAL_SERVER_ERROR", "tickets.facets INTERNAL_SERVER_ERROR")
	})
}

func TestAPlainListIsNeverCut(t *testing.T) {
	rows := smallDesk()
	for i, name := range strings.Fields("c b a g f e d") {
		rows.labels = append(rows.labels, record{"ticketId": float64(1 + min(i/3, 1)), "name": name})
	}
	rows.on(t, "memory").each(t, deskWays, func(t *testing.T, s *server) {
		r := s.askAsAnn(t, `{ bare { nodes { labels { name } } } }`)
		r.is(t, `{"bare": {"nodes": [{"labels": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}, {"labels": null}, {"labels": []}]}}`,
			"bare.nodes[1].labels QUERY_TOO_COSTLY")
		equal(t, strings.Contains(r.Errors[0].Message, "@paginate"), true)
	})
}

func TestOnlyWhatIsSelectedIsReadAndEachLevelOnce(t *testing.T) {
	smallDesk().on(t, "memory").each(t, deskWays, func(t *testing.T, s *server) {
		for query, want := range map[string][2]int{
			`{ tickets { nodes { n } } }`: {1, 1},
			`{ tickets { nodes { n } facets { state { count } points { count } } } }`:          {2, 2},
			`{ tickets { nodes { labels { name } } } }`:                                        {2, 1},
			`{ agents { nodes { watched { edges { since } facets { capped } } } } }`:           {3, 2},
			`{ alerts { nodes { subject { __typename } } } }`:                                  {2, 0}, // its one subject is an agent
			fmt.Sprintf(`{ tickets(around: %q) { nodes { n } totalCount } }`, id("Ticket", 2)): {3, 3},
		} {
			s.main.take()
			s.far.take()
			equal(t, s.askAsAnn(t, query).failures(), nil)
			if got := [2]int{len(s.main.take()), len(s.far.take())}; got != want {
				t.Errorf("%s made %v calls, want %v", query, got, want)
			}
		}
	})
}

func TestFacetsAndListsArePriced(t *testing.T) {
	d := smallDesk().on(t, "memory")
	s := &server{Executor: serve(t, d.files("app.graphqls"), catalog.Options{}, relay.Config{Sources: d.sources, MaxCost: 500})}
	equal(t, s.askAsAnn(t, `{ agents { nodes { watched { nodes { n } } } } }`).failures(), nil)
	s.askAsAnn(t, `{ agents { nodes { watched { facets { capped } } } } }`).refused(t, connection.QueryTooCostly)
	s.askAsAnn(t, `{ agents { nodes { assigned { n } } } }`).refused(t, connection.QueryTooCostly)
}

func TestSQLWithArgumentsKeepsEveryDigit(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			sources := map[string]connection.Source{"main": database(t, engine, testapp.Table("items", "id:int", 1, []any{1}))}
			s := &server{Executor: serve(t, []catalog.File{{Name: "items", Text: `
				type Query { items: ItemConnection! @paginate }
				type Item @rows(source: "main", table: "items") { plus(n: BigInt!): BigInt @column(sql: "id + $n") }`,
			}}, catalog.Options{}, relay.Config{Sources: sources})}
			equal(t, s.ask(t, `{ items { nodes { plus(n: "9007199254740994") } } }`).at(t, "items.nodes.plus"), "9007199254740995")
		})
	}
}

// inApplications runs a test on both paths, in memory and on each engine.
func inApplications(t *testing.T, test func(*testing.T, *deskSetup, *server)) {
	for _, engine := range deskEngines {
		t.Run(engine, func(t *testing.T) {
			d := smallDesk().on(t, engine)
			d.each(t, applicationWays, func(t *testing.T, s *server) { test(t, d, s) })
		})
	}
}

func TestGoCodeSeesARestrictedFieldAsItsCallerDoes(t *testing.T) {
	inApplications(t, func(t *testing.T, d *deskSetup, s *server) {
		d.resolver.Conditions = nil
		equal(t, s.askAsAnn(t, `{ picked { nodes { gist } } }`).at(t, "picked.nodes.gist"), "s <nil> s <nil> <nil>")
		equal(t, s.askAsAnn(t, `{ agent(n: 1) { assigned { gist } } }`).at(t, "agent.assigned.gist"), "<nil> <nil>")

		d.resolver.Conditions = []relay.Condition{relay.Where("secret", connection.Eq, connection.TextValue("s"))}
		s.askAsAnn(t, `{ picked { nodes { n } facets { secret { value count } } } }`).
			is(t, `{"picked": {"nodes": [{"n": 1}, {"n": 3}], "facets": {"secret": [{"value": "s", "count": 2}]}}}`)
		d.resolver.Conditions = []relay.Condition{relay.Where("secret", connection.IsNull, connection.BoolValue(true))}
		equal(t, s.askAsAnn(t, `{ picked { nodes { n } } }`).at(t, "picked.nodes.n"), "2 4 6")
	})
}

func TestADirectiveRunsInsideNestedFilters(t *testing.T) {
	inApplications(t, func(t *testing.T, d *deskSetup, s *server) {
		d.resolver.Mine = "ann"
		for filter, want := range map[string]string{
			`{owner: "bob"}`:                                "1 3",
			`{not: {owner: "bob"}}`:                         "2 4 6",
			`{or: [{state: DONE}, {owner: "bob"}]}`:         "1 2 3",
			`{or: {not: {or: [{owner: "bob"}]}}}`:           "2 4 6",
			`{assignee: {name: "bob"}}`:                     "2 4",
			`{not: {assignee: {name: "bob"}, state: OPEN}}`: "1 2 3 6",
			`{assignee: {}}`:                                "1 2 4",
			`{not: {}, or: [{}]}`:                           "1 2 3 4 6",
			`{or: []}`:                                      "",
		} {
			if got := s.askAsAnn(t, "{ picked(filter: "+filter+") { nodes { n } } }").at(t, "picked.nodes.n"); got != want {
				t.Errorf("%s gives %q, want %q", filter, got, want)
			}
		}
		const query = `query ($f: OwnFilter) { picked(filter: $f) { nodes { n } } }`
		r := s.askAs(relay.WithClaims(context.Background(), deskCallers[0]), t, query, `{"f": {"or": [{"not": {"owner": "bob"}}]}}`)
		equal(t, r.at(t, "picked.nodes.n"), "2 4 6")
	})
}

func TestAnApplicationKeepsNamesThatRiffleUsesElsewhere(t *testing.T) {
	smallDesk().on(t, "memory").each(t, applicationWays, func(t *testing.T, s *server) {
		s.askAsAnn(t, `{ alerts { facets } bare(first: 1) { nodes { crowd(around: 7) { edges { since node { n } } } } } }`).is(t,
			`{"alerts": {"facets": "its own"}, "bare": {"nodes": [{"crowd": {"edges": [{"since": -1, "node": {"n": 1}}, {"since": -1, "node": {"n": 2}}]}}]}}`)
	})
}

func TestAFacetOfAFieldWithAResolverIsRefused(t *testing.T) {
	d := smallDesk().on(t, "memory")
	binding := graph.Riffle
	binding.Schema = d.files("")
	binding.Fields = map[string]relay.BoundField{"Ticket.points": {Code: true}}
	_, err := relay.NewExtension(t.Context(), binding, relay.Application{}, quiet(relay.Config{Sources: d.sources}))
	if err == nil || !strings.Contains(err.Error(), "Query.tickets counts points, which has a resolver") {
		t.Fatal(err)
	}
}
