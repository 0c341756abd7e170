package desktest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

// eachWorld runs a test on a few random worlds in each placement.
func eachWorld(t *testing.T, worlds int, test func(t *testing.T, random *rand.Rand, p placement, w *world)) {
	for i, name := range sortedKeys(placements) {
		for n := range worlds {
			t.Run(fmt.Sprint(name, "/", n), func(t *testing.T) {
				random := testkit.Rand(t, uint64(100*i+n))
				test(t, random, placements[name], randomWorld(random, placements[name].allows))
			})
		}
	}
}

func randomCaller(random *rand.Rand) caller {
	return caller{team: 1 + random.IntN(teams), sub: 1 + random.IntN(teams)}
}

// page is a connection of tickets.
type page struct {
	Nodes      []struct{ N int }
	TotalCount int
	PageInfo   struct {
		HasNextPage bool
		EndCursor   string
	}
}

func (p page) ids() []int {
	ids := []int{}
	for _, n := range p.Nodes {
		ids = append(ids, n.N)
	}
	return ids
}

const pageFields = `{ nodes { n } totalCount pageInfo { hasNextPage endCursor } }`

// walk follows the root list of tickets to its end. With no writes and no outage, a pinned or a partial walk
// gives the same rows, so the size also picks among those.
func (s *server) walk(c caller, filter, order input, size int) (ids []int, count int) {
	ids = []int{}
	variables := input{"f": filter, "o": order, "n": size, "pinned": size%3 == 1, "partial": size%2 == 1}
	for len(ids) < 100 {
		var reply struct{ Tickets page }
		must(s.t, json.Unmarshal(s.data(c, `query($f: TicketFilter, $o: TicketSortInput, $n: Int, $c: String, $pinned: Boolean, $partial: Boolean) {
			tickets(filter: $f, orderBy: $o, first: $n, after: $c, pinned: $pinned, allowPartial: $partial) `+pageFields+` }`, variables), &reply))
		ids = append(ids, reply.Tickets.ids()...)
		if !reply.Tickets.PageInfo.HasNextPage {
			return ids, reply.Tickets.TotalCount
		}
		variables["c"] = reply.Tickets.PageInfo.EndCursor
	}
	return ids, -1
}

func passing(v view, rows []row, t test) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return t != nil && !t(v, r) })
}

func randomOrder(random *rand.Rand, p placement) (name string, descending bool, _ input) {
	name, direction := pick(random, p.orders()...), pick(random, "ASC", "DESC")
	return name, direction == "DESC", input{"field": name, "direction": direction}
}

func TestFiltersKeepTheRowsThatTheReferenceKeeps(t *testing.T) {
	eachWorld(t, 3, func(t *testing.T, random *rand.Rand, p placement, w *world) {
		s := w.serve(t, p)
		for range 12 {
			c := randomCaller(random)
			v := w.seenBy(c)
			filter, passes := randomFilter(random, "Ticket", 3)
			order, descending, orderBy := randomOrder(random, p)
			expect := func(what string, got []int, count int, rows []row) {
				t.Helper()
				if want := v.sorted(rows, order, descending); !slices.Equal(got, want) || count != len(want) {
					t.Fatalf("%s for %+v with %v by %v:\n got %v, counted as %d\nwant %v\nover:\n%s", what, c, filter, orderBy, got, count, want, s.schema)
				}
			}
			kept, count := s.walk(c, filter, orderBy, 2+random.IntN(8))
			expect("tickets", kept, count, passing(v, v["Ticket"], passes))

			if passes != nil {
				rest, _ := s.walk(c, input{"not": filter}, orderBy, 100)
				both := slices.Sorted(slices.Values(slices.Concat(kept, rest)))
				if !slices.Equal(both, v.sorted(v["Ticket"], "ID", false)) {
					t.Fatalf("%v keeps %v and its not keeps %v, which do not split the list\nover:\n%s", filter, kept, rest, s.schema)
				}
			}

			var nested struct {
				Customers struct{ Nodes []struct{ Tickets page } }
				Agents    struct {
					Nodes []struct{ Watched, Inbox page }
				}
			}
			list := `(filter: $f, orderBy: $o, first: 30) ` + pageFields
			must(t, json.Unmarshal(s.data(c, `query($f: TicketFilter, $o: TicketSortInput) {
				customers { nodes { tickets`+list+` } }
				agents { nodes { watched`+list+` inbox`+list+` } } }`, input{"f": filter, "o": orderBy}), &nested))
			if len(nested.Customers.Nodes) != len(v["Customer"]) || len(nested.Agents.Nodes) != len(v["Agent"]) {
				t.Fatalf("%+v sees %+v\nover:\n%s", c, nested, s.schema)
			}
			for i, got := range nested.Customers.Nodes {
				expect("Customer.tickets", got.Tickets.ids(), got.Tickets.TotalCount, passing(v, v.related("Customer", v["Customer"][i], "tickets"), passes))
			}
			for i, got := range nested.Agents.Nodes {
				watched := v.related("Agent", v["Agent"][i], "watched")
				inbox := distinct(append(v.related("Agent", v["Agent"][i], "watched", "customer", "tickets"), watched...))
				expect("Agent.watched", got.Watched.ids(), got.Watched.TotalCount, passing(v, watched, passes))
				expect("Agent.inbox", got.Inbox.ids(), got.Inbox.TotalCount, passing(v, inbox, passes))
			}
		}
	})
}

func codeOf(t *testing.T, s *server, filter input) connection.Code {
	t.Helper()
	reply := s.run(caller{1, 1}, `query($f: TicketFilter) { tickets(filter: $f) { totalCount } }`, input{"f": filter})
	if len(reply.Errors) == 0 {
		return ""
	}
	return connection.Code(reply.Errors[0].Extensions["code"].(string))
}

func TestTheLimitsOfAFilter(t *testing.T) {
	s := publicWorld(testkit.Rand(t, 1)).serve(t, placements["memory"])
	nested := func(depth int) input {
		filter := input{"status": "open"}
		for range depth {
			filter = input{"not": filter}
		}
		return filter
	}
	wide := func(n int) input { return input{"or": slices.Repeat([]any{input{"status": "open"}}, n)} }
	for name, c := range map[string]struct {
		filter input
		want   connection.Code
	}{
		"8 deep":         {nested(8), ""},
		"9 deep":         {nested(9), connection.QueryTooCostly},
		"200 conditions": {wide(200), ""},
		"201 conditions": {wide(201), connection.QueryTooCostly},
	} {
		if got := codeOf(t, s, c.filter); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACursorIsBoundToWhatItsFilterMeans(t *testing.T) {
	s := publicWorld(testkit.Rand(t, 1)).serve(t, placements["memory"])
	const query = `query($f: TicketFilter, $c: String) { tickets(filter: $f, first: 1, after: $c) ` + pageFields + ` }`
	open, rated := input{"status": "open"}, input{"unrated": false}
	var first struct{ Tickets page }
	must(t, json.Unmarshal(s.data(caller{}, query, input{"f": input{"or": []any{open, rated}}}), &first))
	for spelled, fits := range map[string]bool{
		`{"or": [{"unrated": false}, {}, {"status": "open"}]}`:            true,
		`{"and": [{"or": [{"status": "open"}, {"unrated": false}]}]}`:     true,
		`{"and": [{"status": "open"}, {"unrated": false}]}`:               false,
		`{"or": [{"status": "done"}, {"unrated": false}]}`:                false,
		`{"not": {"or": [{"status": "open"}, {"unrated": false}]}}`:       false,
		`{"or": [{"status": "open"}, {"unrated": false}, {"title": ""}]}`: false,
	} {
		reply := s.run(caller{}, query, input{"f": json.RawMessage(spelled), "c": first.Tickets.PageInfo.EndCursor})
		if refused := strings.Contains(reply.Errors.Error(), "another filter"); refused == fits {
			t.Errorf("%s: %v", spelled, reply.Errors)
		}
	}
}
