package relay_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/remote"
)

func TestCountsListsAndAroundOverAService(t *testing.T) {
	var rows [][]any
	for n := 1; n <= 130; n++ {
		rows = append(rows, []any{n, min(n, 120), n / 3, []any{"Event", "Other"}[n%2]})
	}
	events := newSpy(t, testapp.Table("events", "id:int score:int parent_id:int parent_type:text", 1, rows...))
	// The spy declares no capabilities, so the service takes only plain reads.
	service := httptest.NewServer(remote.Handler(events, remote.Table{Name: "events", Columns: []string{"id", "score", "parent_id", "parent_type"}}))
	t.Cleanup(service.Close)
	source, err := remote.Open(service.URL, remote.Options{})
	check(t, err)
	t.Cleanup(func() { source.Close() })
	s := &server{Executor: serve(t, []catalog.File{{Name: "events", Text: `
		type Query {
		  events(filter: EventFilter): EventConnection! @paginate(facets: "score", estimate: true, around: true, countCap: 125)
		}
		input EventFilter { n: Int @filter  parent: Int @filter(field: "parent.n")  or: [EventFilter!] @filter(op: OR) }
		type Event implements Node @rows(source: "service", table: "events") {
		  id: ID!  n: Int! @column(name: "id")  score: Int!  parentId: Int! @hidden  parentType: String! @hidden
		  parent: Event @relation(from: "parentId", typeFrom: "parentType")
		  children: [Event!]! @relation(to: "parentId")
		}`}}, catalog.Options{}, relay.Config{Sources: map[string]connection.Source{"service": source}})}

	// Of the first 125 rows, 6 have the score 120, and each of the others has one of its own.
	r := s.ask(t, `{ events { estimatedCount facets { capped score { value count } } } }`)
	values := strings.Fields(r.at(t, "events.facets.score.value"))
	equal(t, []string{r.at(t, "events.estimatedCount"), r.at(t, "events.facets.capped"), r.at(t, "events.facets.score.count")[:3]}, []string{"<nil>", "true", "6 1"})
	equal(t, fmt.Sprint(len(values), values[:2], values[99:]), "100 [120 1] [99]")

	s.ask(t, fmt.Sprintf(`{ events(filter: {or: [{n: 3}, {parent: 2}, {n: 50}]}, around: %q, first: 2) {
		estimatedCount nodes { n parent { n } children { n } } } }`, id("Event", 6))).is(t, `{"events": {"estimatedCount": "4", "nodes": [
		{"n": 3, "parent": null, "children": [{"n": 9}, {"n": 10}, {"n": 11}]},
		{"n": 6, "parent": {"n": 2}, "children": [{"n": 18}, {"n": 19}, {"n": 20}]}]}}`)
}
