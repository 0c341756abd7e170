package connection_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

func TestSizes(t *testing.T) {
	w := dealt(1, 20)
	for _, c := range []struct {
		paging connection.Paging
		clamp  bool
		size   int
		code   connection.Code
	}{
		{size: 3},
		{paging: connection.Paging{First: new(5)}, size: 5},
		{paging: connection.Paging{First: new(5), Last: new(2)}, size: 2},
		{paging: connection.Paging{Last: new(6)}, clamp: true, size: 5},
		{paging: connection.Paging{First: new(6)}, code: connection.PageTooLarge},
		{paging: connection.Paging{First: new(1), Last: new(6)}, code: connection.PageTooLarge},
		{paging: connection.Paging{First: new(-1)}, clamp: true, code: connection.BadUserInput},
		{paging: connection.Paging{Last: new(-1)}, code: connection.BadUserInput},
		{paging: connection.Paging{Skip: -1}, code: connection.BadUserInput},
		{paging: connection.Paging{Skip: 11}, code: connection.BadUserInput},
	} {
		r := ask(c.paging)
		r.Limits.MaxSize, r.Limits.Clamp = 5, c.clamp
		p := w.page(r)
		size, _, err := r.Limits.Size(c.paging)
		if c.code == "" {
			if err != nil || size != c.size || p.Size != c.size || len(p.Edges) != c.size {
				t.Errorf("%+v: sizes %d and %d, %d rows, error %v", c, size, p.Size, len(p.Edges), err)
			}
			continue
		}
		wantError(t, err, c.code)
		if e := wantError(t, p.Err, c.code); c.code == connection.PageTooLarge && e.Max != 5 || w.servers[0].calls > 0 {
			t.Errorf("%+v: %+v after %d calls", c, e, w.servers[0].calls)
		}
	}
}

func TestNewListingRefusesPartsThatCannotMerge(t *testing.T) {
	turned, short := shards(2).parts(), shards(2).parts()
	turned[1].Query = turned[1].Query.Reversed()
	short[1].Query.Order = short[1].Query.Order[:1]
	for message, parts := range map[string][]connection.Part{
		"no parts": nil, "does not start with": turned, "different lengths": short, "the most is 256": shards(connection.MaxSources + 1).parts(),
	} {
		if _, err := connection.NewListing("feed", []string{"a"}, parts); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestTheLastOfTheMostSourcesCanLag(t *testing.T) {
	w := dealt(connection.MaxSources, connection.MaxSources+1)
	w.servers[connection.MaxSources-1].health = down
	p := w.page(ask(connection.Paging{First: new(1000), AllowPartial: true}))
	w.servers[connection.MaxSources-1].health = up
	wantOutcome(t, w.page(ask(connection.Paging{After: endCursor(p)})), outcome{Serials: []int{connection.MaxSources}, Previous: true})
}

func TestSeekNeedsAKeyThatAllMembersShare(t *testing.T) {
	w := newWorld(nil, place{typ: "Order"}, place{typ: "Refund"})
	w.insert(0, item{id: 1})
	w.insert(0, item{id: 2})
	r := ask(connection.Paging{Seek: integer(2)})
	wantError(t, w.page(r).Err, connection.BadUserInput)
	wantOutcome(t, w.pages(w.listOf(w.parts()[:1]), r)[0], outcome{Serials: []int{2}, Previous: true})
}

func TestAPinnedWalkFollowsRowsToANewShard(t *testing.T) {
	for name, known := range map[string]int{"absent at first": 1, "empty at first": 2} {
		t.Run(name, func(t *testing.T) {
			w := shards(2)
			for i := range 5 {
				w.insert(0, item{sort: [2]int{i}, id: i})
			}
			r := ask(connection.Paging{Pinned: true})
			r.After = endCursor(w.pages(w.listOf(w.parts()[:known]), r)[0])
			w.copyTo(1, w.items[4])
			w.dropOldest(w.items[4])
			w.insert(1, item{sort: [2]int{9}, id: 9})
			wantOutcome(t, w.page(r), outcome{Serials: []int{4, 5}, Previous: true})
		})
	}
}

func TestAPinnedWalkCanStartFromTheEdgeOfAMutation(t *testing.T) {
	w := dealt(2, 6)
	r := ask(connection.Paging{Pinned: true})
	r.After = cursorOf(w.list().PageOf(r, w.page(r).Edges[0]), 0)
	p := w.page(r)
	wantOutcome(t, p, outcome{Serials: []int{2, 3, 4}, Previous: true, Next: true})
	w.insert(0, item{sort: [2]int{9}, id: 9})
	r.After = endCursor(p)
	wantOutcome(t, w.page(r), outcome{Serials: []int{5, 6}, Previous: true})
}

func TestNarrowingReachesTheSourceAndLeavesTheListAlone(t *testing.T) {
	w := shards(1)
	parts, clause := w.parts(), []connection.Clause{{Text: []string{"true"}}}
	where := []connection.Condition{{Column: owner, Op: connection.Eq, Values: []connection.Value{integer(1)}}}
	parts[0].Query.Through = &connection.Link{Table: "links", Where: slices.Grow(where, 1)}
	r := ask(connection.Paging{})
	r.Narrow = []connection.Narrowing{{SQL: clause, LinkWhere: where, LinkSQL: clause}}
	w.pages(w.listOf(parts), r)
	sent, own := w.servers[0].reads[0].Query, parts[0].Query
	if len(sent.SQL) != 1 || len(sent.Through.SQL) != 1 || len(sent.Through.Where) != 2 || own.SQL != nil || own.Through.SQL != nil || len(own.Through.Where) != 1 {
		t.Errorf("sent %+v through %+v; the list has %+v through %+v", sent, sent.Through, own, own.Through)
	}
}
