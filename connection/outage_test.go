package connection_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
)

// bookmark is a cursor as a client understands it: its row, and the rows that it has on its near side.
// It knows nothing of gaps. A row is behind it if the path that led to it says so.
type bookmark struct {
	cursor string
	row    int
	behind []int
}

func without(numbers []int, gone ...int) []int {
	return slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return slices.Contains(gone, n) })
}

// client pages from any cursor that it has ever had, in either direction, and checks each page.
type client struct {
	*world
	lasting []int
	marks   []bookmark
}

// side returns the lasting rows that a walk from a bookmark has yet to give.
func (c *client) side(from bookmark, forward bool) []int {
	if forward {
		return without(without(c.lasting, from.row), from.behind...)
	}
	return only(c.lasting, from.behind)
}

func (c *client) step(t *rapid.T) {
	forward, size := rapid.Bool().Draw(t, "forward"), rapid.IntRange(1, 15).Draw(t, "size")
	var from bookmark
	if back := rapid.IntRange(0, len(c.marks)).Draw(t, "bookmark"); back < len(c.marks) {
		from = c.marks[len(c.marks)-1-back]
	} else if !forward {
		from.behind = c.lasting
	}
	r := ask(connection.Paging{AllowPartial: true, First: &size, After: from.cursor})
	if !forward {
		r.Paging = connection.Paging{AllowPartial: true, Last: &size, Before: from.cursor}
	}
	p := c.page(r)
	var failed []string
	for i, s := range c.servers {
		if s.failed {
			failed = append(failed, sourceName(i))
		}
	}
	if p.Err != nil {
		if e := wantError(t, p.Err, connection.SourceUnavailable); len(failed) == 0 || !slices.Equal(e.Sources, failed) {
			t.Fatalf("blamed %v, want %v", e.Sources, failed)
		}
		return
	}
	got, due := outcomeOf(t, p), c.side(from, forward)
	more, back := got.Next, got.Previous
	if !forward {
		more, back = back, more
	}
	switch given := only(got.Serials, c.lasting); {
	case !slices.Equal(p.Missing, failed) || len(failed) > 0 && (!more || len(p.Edges) == 0):
		t.Fatalf("%+v goes without %v; %v failed", got, p.Missing, failed)
	case len(without(given, due...)) > 0:
		t.Fatalf("%v repeats a row; only %v were due", got.Serials, due)
	case !more && len(without(due, given...)) > 0:
		t.Fatalf("%v ends the list, but %v were due", got.Serials, due)
	case !back && len(due) < len(c.lasting):
		t.Fatalf("%+v denies the rows behind it", got)
	}
	for i, row := range got.Serials {
		mark := bookmark{cursor: cursorOf(p, i), row: row, behind: slices.Concat(from.behind, []int{from.row}, got.Serials[:i])}
		if !forward {
			mark.behind = without(from.behind, got.Serials[i:]...)
		}
		c.marks = append(c.marks, mark)
	}
}

func TestOutagesLoseNothingAndRepeatNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			c := &client{world: drawWorld(t)}
			c.lasting = serials(c.items)
			for range rapid.IntRange(4, 16).Draw(t, "steps") {
				for _, s := range c.servers {
					s.health = rapid.SampledFrom([]health{up, failsHalfway, down, up, hanging, up}).Draw(t, "health")
				}
				c.drawWrites(t, false)
				c.lasting = only(c.lasting, serials(c.items))
				c.step(t)
			}
			for _, s := range c.servers {
				s.health = up
			}
			for _, mark := range c.marks[max(len(c.marks)-2, 0):] {
				for _, forward := range []bool{true, false} {
					seen := only(c.walk(t, connection.Paging{}, forward, mark.cursor, func() {}), c.lasting)
					if slices.Sort(seen); !slices.Equal(seen, c.side(mark, forward)) {
						t.Fatalf("from row %d, forward %t: saw %v, want %v", mark.row, forward, seen, c.side(mark, forward))
					}
				}
			}
		})
	})
}

func TestAFailureFailsThePageByDefault(t *testing.T) {
	w := dealt(3, 9)
	w.servers[0].health, w.servers[2].health = down, down
	p := w.page(ask(connection.Paging{}))
	e := wantError(t, p.Err, connection.SourceUnavailable)
	if !slices.Equal(e.Sources, []string{"s000", "s002"}) || strings.Contains(e.Message, "private") || !errors.Is(p.Err, errDown) || p.Edges != nil {
		t.Errorf("got %+v with %v", e, p.Edges)
	}
}

func TestPartialPages(t *testing.T) {
	w := dealt(2, 6)
	w.servers[1].health = down
	r := ask(connection.Paging{AllowPartial: true})
	r.Want.Count = true
	p := w.page(r)
	if wantOutcome(t, p, outcome{Serials: []int{1, 3, 5}, Next: true}); p.Count != 3 || !p.Capped {
		t.Errorf("the count is %d, capped %t", p.Count, p.Capped)
	}
	for _, paging := range []connection.Paging{{After: endCursor(p)}, {Skip: 1}, {Pinned: true}, {First: new(0)}} {
		paging.AllowPartial = true
		wantError(t, w.page(ask(paging)).Err, connection.SourceUnavailable)
	}
	w.servers[1].health = up
	wantOutcome(t, w.page(ask(connection.Paging{After: endCursor(p)})), outcome{Serials: []int{2, 4, 6}, Previous: true})
}

func TestNestedPagesMissOnlyTheSourcesThatTheyNeed(t *testing.T) {
	w := newWorld(order{{}}, place{"Refund", "eu", 0}, place{"Refund", "us", 1})
	w.insert(0, item{sort: [2]int{2}})
	w.insert(1, item{sort: [2]int{1}})
	w.servers[1].health = down
	list, r, equal := w.list(owner), ask(connection.Paging{AllowPartial: true}), []connection.Value{integer(0)}
	r.Parents = []connection.Parent{{Equal: equal}, {Equal: equal, Shard: "eu"}, {Equal: equal, Shard: "us"}}
	pages := w.pages(list, r)
	wantOutcome(t, pages[0], outcome{Serials: []int{1}, Next: true})
	wantOutcome(t, pages[1], outcome{Serials: []int{1}})
	wantError(t, pages[2].Err, connection.SourceUnavailable)
	w.servers[1].health, r.After = up, endCursor(pages[0])
	wantOutcome(t, w.pages(list, r)[0], outcome{Serials: []int{2}, Previous: true})
}

func TestAPartialPageFromASeekOfAnotherKind(t *testing.T) {
	w := dealt(3, 9)
	w.servers[2].health = down
	p := w.page(ask(connection.Paging{AllowPartial: true, Seek: connection.TextValue("4")}))
	wantOutcome(t, p, outcome{Serials: []int{4, 5, 7}, Previous: true, Next: true})
	w.servers[2].health = up
	wantOutcome(t, w.page(ask(connection.Paging{After: endCursor(p)})), outcome{Serials: []int{6, 8, 9}, Previous: true})
}

func TestSourcesThatLagTogetherShareAGap(t *testing.T) {
	w := dealt(64, 640)
	start := endCursor(w.page(ask(connection.Paging{})))
	lagging := func(sources int, paging connection.Paging) connection.Page {
		for i, s := range w.servers {
			if s.health = up; i >= 64-sources {
				s.health = down
			}
		}
		paging.AllowPartial = true
		return w.page(ask(paging))
	}
	one, many := lagging(1, connection.Paging{After: start}), lagging(40, connection.Paging{After: start})
	if a, b := endCursor(one), endCursor(many); len(a) != len(b) || len(b) > 110 {
		t.Errorf("cursors of %d and %d characters", len(a), len(b))
	}
	// One source lags from before the client turns back, and the others join it there.
	again := lagging(1, connection.Paging{Before: cursorOf(one, 0)})
	if got := endCursor(lagging(40, connection.Paging{After: endCursor(again)})); got != endCursor(many) {
		t.Errorf("the same position has the cursors %s and %s", got, endCursor(many))
	}
	caughtUp := lagging(0, connection.Paging{After: endCursor(many)})
	if got, want := endCursor(caughtUp), endCursor(w.page(ask(connection.Paging{First: new(9)}))); got != want {
		t.Errorf("after catching up the cursor is %s, want %s", got, want)
	}
	wantError(t, w.pages(w.listOf(w.parts()[1:]), ask(connection.Paging{After: endCursor(many)}))[0].Err, connection.CursorMismatch)
}

func TestHangingSourcesAreAwaitedTogetherAndEndWithTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := dealt(4, 8)
		for _, s := range w.servers[1:] {
			s.health = hanging
		}
		began := time.Now()
		if p := w.page(ask(connection.Paging{AllowPartial: true})); len(p.Missing) != 3 || time.Since(began) != time.Second {
			t.Errorf("went without %v after %v", p.Missing, time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		began = time.Now()
		if err := w.list().Pages(ctx, ask(connection.Paging{}))[0].Err; !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
