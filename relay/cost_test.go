package relay_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
)

func TestCostLimit(t *testing.T) {
	setup{config: relay.Config{MaxCost: 700}}.each(t, ways, func(t *testing.T, s *server) {
		nested := func(outer, inner int) reply {
			return s.ask(t, fmt.Sprintf(`{ authors(first: %d) { nodes { posts(first: %d) { nodes { id } } } } }`, outer, inner))
		}
		equal(t, nested(1000, 10).failures(), nil) // clamped: 60 + 60 × 10
		s.main.take()
		nested(1000, 11).refused(t, connection.QueryTooCostly)
		equal(t, len(s.main.take()), 0)
		s.ask(t, `{ authors(first: 60) { nodes { a: posts(first: 101) { pageSize } b: posts(first: 100) { pageSize } } } }`).refused(t, connection.PageTooLarge)

		var aliases strings.Builder
		for i := range 8 {
			fmt.Fprintf(&aliases, "p%d: posts(first: 100) { pageSize } ", i)
		}
		s.ask(t, "{"+aliases.String()+"}").refused(t, connection.QueryTooCostly)
		ids, _ := json.Marshal(slices.Repeat([]string{id("Post", 1)}, 701))
		s.ask(t, `{ nodes(ids: `+string(ids)+`) { id } }`).refused(t, connection.QueryTooCostly)
	})
}

func TestCostOfParentsThatTheApplicationMade(t *testing.T) {
	s := setup{config: relay.Config{MaxCost: 100}}.direct(t)
	equal(t, s.ask(t, `{ teams(count: 2) { posts(first: 50) { totalCount } } }`).failures(), nil)
	s.ask(t, `{ teams(count: 2) { posts(first: 51) { totalCount } } }`).
		is(t, `{"teams": [{"posts": null}, {"posts": null}]}`, "teams[0].posts QUERY_TOO_COSTLY", "teams[1].posts QUERY_TOO_COSTLY")
}

// Each fragment doubles the paths to the last. Planning and pricing must not follow them all.
func TestFragmentsThatMultiplyAreRefused(t *testing.T) {
	query := `{ author(handle: "a1") { ...F0 } } fragment F40 on Author { id }`
	for i := range 40 {
		query += fmt.Sprintf(` fragment F%d on Author { a: posts(first: 1) { nodes { author { ...F%d } } } b: posts(first: 1) { nodes { author { ...F%[2]d } } } }`, i, i+1)
	}
	setup{}.each(t, ways, func(t *testing.T, s *server) { s.ask(t, query).refused(t, connection.QueryTooCostly) })
}

func TestReplyLimit(t *testing.T) {
	setup{config: relay.Config{MaxReply: 1000}}.each(t, ways[:2], func(t *testing.T, s *server) {
		equal(t, s.ask(t, `{ posts(first: 30) { nodes { title } } }`).failures(), nil)
		r := s.ask(t, `{ posts(first: 60) { nodes { title } } }`)
		if e := r.refused(t, connection.QueryTooCostly); !strings.Contains(e.Message, "max-reply") || len(r.Data) > 20 {
			t.Errorf("%s, with %s", e.Message, r.Data)
		}
		s.ask(t, `{ a: posts(first: 30) { nodes { title } } b: posts(first: 30) { nodes { title } } }`).refused(t, connection.QueryTooCostly)
	})
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestPlanCacheIsBounded(t *testing.T) {
	const limit = 256 << 10
	var declared, fields string
	for i := range 10 {
		declared, fields = declared+fmt.Sprintf("$s%d: Boolean! ", i), fields+fmt.Sprintf("a%d: author @skip(if: $s%[1]d) { id } ", i)
	}
	for name, ask := range map[string]func(s *server, i int) reply{
		"documents": func(s *server, i int) reply {
			return s.ask(t, fmt.Sprintf(`{ a%d: feed(first: 0) { nodes { id author { id feed { nodes { id } } } } } }`, i))
		},
		"switches": func(s *server, i int) reply {
			var settings []string
			for bit := range 10 {
				settings = append(settings, fmt.Sprintf(`"s%d": %t`, bit, i>>bit&1 == 1))
			}
			return s.ask(t, "query ("+declared+") { feed(first: 0) { nodes { "+fields+"} } }", "{"+strings.Join(settings, ",")+"}")
		},
	} {
		s := setup{config: relay.Config{PlanCache: limit}}.standalone(t)
		before := heap()
		for i := range 1000 {
			equal(t, ask(s, i).failures(), nil)
			s.main.take()
			s.far.take()
		}
		// The handler's own cache and the runtime hold a little too. With no bound, it is over 10 MiB.
		if grown := heap() - before; grown > 4*limit {
			t.Errorf("many %s hold %d bytes", name, grown)
		}
		runtime.KeepAlive(s)
	}
}

func TestCallsDoNotGrowWithRows(t *testing.T) {
	calls := func(t *testing.T, s *server, query string, want int) {
		t.Helper()
		for _, n := range []int{2, 6, 50} {
			equal(t, s.ask(t, strings.ReplaceAll(query, "SIZE", fmt.Sprint(n))).failures(), nil)
			if got := len(s.main.take()); got != want {
				t.Errorf("%d calls for %d rows, want %d: %s", got, n, want, query)
			}
		}
	}
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		calls(t, s, `{ posts(first: SIZE) { edges { node { author { handle } editor { handle } } } } }`, 3)
		calls(t, s, `{ posts(first: SIZE) { nodes { headline editor { posts { nodes { headline editor { id } } } } } } }`, 4)
		calls(t, s, `{ authors(first: SIZE) { nodes { feed { nodes { author { handle } } } } } }`, 3)
	})
	t.Run("application", func(t *testing.T) {
		picks, _ := json.Marshal([]string{id("Author", 1), id("Author", 2), id("Author", 3), id("Author", 1)})
		setup{}.each(t, ways[1:], func(t *testing.T, s *server) {
			calls(t, s, `{ teams(count: SIZE) { posts { nodes { editor { handle } } } } }`, 2)
			calls(t, s, `{ picks(ids: `+string(picks)+`) { author { posts { nodes { editor { handle } } } } } }`, 2)
			calls(t, s, `{ notes(first: SIZE) { nodes { excerpt writer { handle } } } }`, 2)
		})
	})
}

func TestNothingUnselectedIsRead(t *testing.T) {
	setup{}.each(t, ways[:2], func(t *testing.T, s *server) {
		cursor := s.ask(t, `{ posts(first: 5) { pageInfo { endCursor } } }`).at(t, "posts.pageInfo.endCursor")
		s.main.take()
		for selection, want := range map[string]string{
			`pageSize`:                                  "",
			`nodes { id }`:                              "posts [created_at id]",
			`nodes { title score @skip(if: true) }`:     "posts [created_at id title]",
			`nodes { headline }`:                        "posts [created_at id title]",
			`nodes { editor { name } }`:                 "posts [created_at id editor_id], authors [name]",
			`nodes { id } pageInfo { hasNextPage }`:     "posts [created_at id]",
			`totalCount`:                                "posts count",
			`nodes { id } pageInfo { hasPreviousPage }`: "posts [created_at id], posts [created_at id]",
		} {
			equal(t, s.ask(t, fmt.Sprintf(`{ posts(first: 1, after: %q) { %s } }`, cursor, selection)).failures(), nil)
			var reads []string
			for _, read := range slices.Concat(s.main.take()...) {
				var columns []connection.Column
				for _, key := range read.Query.Order {
					columns = append(columns, key.Column)
				}
				if read.CountOnly {
					reads = append(reads, read.Query.Table+" count")
				} else {
					reads = append(reads, fmt.Sprint(read.Query.Table, " ", append(columns, read.Query.Columns...)))
				}
			}
			if got := strings.Join(reads, ", "); got != want {
				t.Errorf("%s reads %s, want %s", selection, got, want)
			}
		}
	})
}
