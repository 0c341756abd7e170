package desktest

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
)

const pageFragment = `
fragment Page on TicketConnection {
	totalCount
	pageInfo { hasNextPage hasPreviousPage }
	edges { cursor node { id status points title customerId customer { id name } labels(first: 2) { totalCount nodes { name } } watchers(first: 2) { nodes { id } } } }
}`

// ways reach rows in each way that there is, and select all that they have, cursors too. The cursors of a pinned
// walk are left out: they hold the highest key of the whole table, as SECURITY.md says.
var ways = []string{
	`query($t: TicketFilter, $c: CustomerFilter, $a: AgentFilter, $o: TicketSortInput, $name: String!) {
		tickets(filter: $t, orderBy: $o, first: 6) { ...Page estimatedCount facets { capped status { value count } points { value count } } }
		customers(filter: $c) { totalCount nodes { id name country tickets(filter: $t, orderBy: $o, last: 2) { ...Page } } }
		agents(filter: $a) { nodes { name watched(orderBy: $o, first: 2) { ...Page } inbox(filter: $t, orderBy: $o, first: 2) { ...Page } } }
		customer(name: $name) { id }
	}` + pageFragment,

	`query($t: TicketFilter, $l: LabelFilter, $w: WeighedFilter, $o: TicketSortInput, $ticket: ID!, $ids: [ID!]!, $seek: String, $name: String!) {
		sought: tickets(orderBy: {field: POINTS}, seek: $seek, first: 3) { edges { cursor node { n } } pageInfo { hasPreviousPage } }
		skipped: tickets(filter: $t, orderBy: $o, skip: 2, last: 3, pinned: true) { totalCount nodes { n allLabels { n about } allWatchers { n } } }
		labels(filter: $l, first: 8) { nodes { n ticketId subject { __typename ... on Ticket { n status } ... on Customer { n name } } } }
		agents(first: 4) { nodes {
			weighed(filter: $w, first: 4) { edges { weight node { n } } }
			sought: weighed(seek: $seek, first: 2) { edges { weight node { n } } }
			near: weighed(around: $ticket, first: 3) { edges { weight node { n } } }
			inbox(around: $ticket, orderBy: $o, first: 3) { nodes { n } facets { status { value count } } }
		} }
		nodes(ids: $ids) { id ... on Ticket { points customer { n } } ... on Customer { name } ... on Label { about } }
		_entities(representations: [{__typename: "Customer", name: $name}, {__typename: "Ticket", id: $ticket}]) { ... on Customer { n } ... on Ticket { status } }
	}`,

	// A row that is not in the list fails the whole reply, so this is a query of its own.
	`query($o: TicketSortInput, $ticket: ID!) { tickets(around: $ticket, orderBy: $o, first: 3) { ...Page } }` + pageFragment,

	`subscription($t: TicketFilter, $o: TicketSortInput) {
		tickets(filter: $t, orderBy: $o, first: 3) { order added { node { status } } page { ...Page facets { points { value count } } } }
	}` + pageFragment,
}

func globalID(typ string, key int) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s:%d", typ, key))
}

// randomVariables has a value for each variable of the ways. An ID may be that of a hidden row, or of none.
func randomVariables(random *rand.Rand, order string) input {
	anyID := func(typ string) string { return globalID(typ, 1+random.IntN(kinds[typ].rows+2)) }
	variables := input{
		"name": pick(random, "Abel", "Bede", "Cato"), "seek": pick(random, "1", "2", "3"), "ticket": anyID("Ticket"),
		"ids": []string{anyID("Ticket"), anyID("Ticket"), anyID("Customer"), anyID("Label")},
	}
	variables["t"], _ = randomFilter(random, "Ticket", 2)
	variables["c"], _ = randomFilter(random, "Customer", 2)
	variables["a"], _ = randomFilter(random, "Agent", 2)
	variables["l"], _ = randomFilter(random, "Label", 1)
	variables["o"] = input{"field": order, "direction": pick(random, "ASC", "DESC")}

	ofLink := pick(random, input{}, input{"weight": 1}, input{"unweighed": true}, input{"unweighed": false})
	variables["w"] = pick(random, ofLink, input{"not": ofLink}, input{"or": []any{ofLink, input{"ticket": variables["t"]}}})
	return variables
}

// whole returns a reply with its errors. Only a row that around does not find may fail a field.
func (s *server) whole(c caller, query string, variables input) string {
	s.t.Helper()
	reply := s.run(c, query, variables)
	var errs []string
	for _, err := range reply.Errors {
		if err.Extensions["code"] != "BAD_USER_INPUT" {
			s.t.Fatalf("%v\nin %s with %v, over:\n%s", err, query, variables, s.schema)
		}
		errs = append(errs, err.Error())
	}
	slices.Sort(errs)
	return fmt.Sprintf("%s %q", reply.Data, errs)
}

var cursors = regexp.MustCompile(`"cursor":"[^"]*"`)

// A reply must not depend on what is hidden, and must not lack what is not. So it is compared with that of a world
// whose hidden parts differ, and with that of a world that has no rules and only the visible parts.
func TestHiddenRowsAndFieldsChangeNoReply(t *testing.T) {
	differed := make([]bool, len(ways))
	eachWorld(t, 3, func(t *testing.T, random *rand.Rand, p placement, w *world) {
		c := randomCaller(random)
		one, other := w.serve(t, p), w.scrambled(random, c).serve(t, p)
		open := w.published(c).serve(t, placements["memory"])
		stranger := caller{team: c.team%teams + 1, sub: c.sub%teams + 1}
		for round := range 4 {
			// Each order has its turn, since only one of them reads another row.
			variables := randomVariables(random, p.orders()[round%len(p.orders())])
			for i, query := range ways {
				got := one.whole(c, query, variables)
				if want := other.whole(c, query, variables); got != want {
					t.Fatalf("%+v with %v got\n%s\nand with other hidden rows\n%s\nover:\n%s", c, variables, got, want, one.schema)
				}
				if want := open.whole(c, query, variables); cursors.ReplaceAllString(got, "") != cursors.ReplaceAllString(want, "") {
					t.Fatalf("%+v with %v got\n%s\nand with only the visible rows\n%s\nover:\n%s", c, variables, got, want, one.schema)
				}
				differed[i] = differed[i] || one.whole(stranger, query, variables) != other.whole(stranger, query, variables)
			}
		}
	})
	if i := slices.Index(differed, false); i >= 0 && !t.Failed() {
		t.Errorf("no other caller saw a difference, so the scrambling hid nothing from:\n%s", ways[i])
	}
}
