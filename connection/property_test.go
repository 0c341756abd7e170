package connection_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
)

func maybe(t *rapid.T, label string, high int) *int {
	if rapid.Bool().Draw(t, "no "+label) {
		return nil
	}
	return new(rapid.IntRange(0, high).Draw(t, label))
}

// drawArguments takes its cursors from a page of the whole list, whose rows are all.
func (w *world) drawArguments(t *rapid.T, whole connection.Page, all []item) (arguments, *connection.Request) {
	a := arguments{first: maybe(t, "first", 25), last: maybe(t, "last", 25)}
	r := ask(connection.Paging{First: a.first, Last: a.last})
	if len(all) > 0 {
		if i := maybe(t, "after", len(all)-1); i != nil {
			a.after, r.After = &all[*i], cursorOf(whole, *i)
		}
		if i := maybe(t, "before", len(all)-1); i != nil {
			*i = len(all) - 1 - *i
			a.before, r.Before = &all[*i], cursorOf(whole, *i)
		}
	}
	if a.seek = maybe(t, "seek", 4); a.seek != nil && len(w.order) > 0 {
		r.Seek = integer(*a.seek)
	} else {
		a.seek = nil
	}
	if skip := maybe(t, "skip", 10); skip != nil {
		a.skip, r.Skip = *skip, *skip
	}
	return a, r
}

func TestAnyPageMatchesTheSpecification(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		whole, all := w.page(ask(connection.Paging{First: new(1000)})), w.sorted()
		wantOutcome(t, whole, outcome{Serials: serials(all)})
		for range 6 {
			w.drawWrites(t, true)
			a, r := w.drawArguments(t, whole, all)
			r.Want, r.Limits.CountCap = rapid.Make[connection.Want]().Draw(t, "want"), rapid.IntRange(1, 50).Draw(t, "cap")
			r.Want.Rows = r.Want.Rows || rapid.Bool().Draw(t, "rows")
			p, want := w.page(r), w.order.page(w.sorted(), a, r.Limits.DefaultSize)
			got := outcomeOf(t, p)
			if r.Want.Rows && !slices.Equal(got.Serials, want.Serials) || r.Want.HasNext && got.Next != want.Next || r.Want.HasPrevious && got.Previous != want.Previous {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			stored := 0
			for _, homes := range w.homes {
				stored += len(homes)
			}
			if limit := r.Limits.CountCap; r.Want.Count && (p.Count != min(stored, limit) || p.Capped != (stored > limit)) {
				t.Fatalf("counted %d of %d rows with a cap of %d; capped: %t", p.Count, stored, limit, p.Capped)
			}
			if _, trips := w.cost(); trips > 2 {
				t.Fatalf("%d calls to one source", trips)
			}
		}
	})
}

func TestARowHasOneCursorHoweverItIsReached(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		whole, all := w.page(ask(connection.Paging{First: new(1000)})), w.sorted()
		_, r := w.drawArguments(t, whole, all)
		r.AllowPartial = rapid.Bool().Draw(t, "partial")
		p := w.page(r)
		for i, n := range outcomeOf(t, p).Serials {
			want := cursorOf(whole, slices.Index(serials(all), n))
			if made := w.list().PageOf(ask(connection.Paging{}), p.Edges[i]); cursorOf(p, i) != want || cursorOf(made, 0) != want {
				t.Fatalf("row %d has the cursors %s, %s and %s", n, want, cursorOf(p, i), cursorOf(made, 0))
			}
		}
	})
}

func TestNestedPagesAreEachParentsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		list := w.list(owner)
		parents := []connection.Parent{
			{Equal: []connection.Value{integer(0)}}, {Equal: []connection.Value{integer(1)}}, {Equal: []connection.Value{integer(0)}, Shard: "eu"},
			{Equal: []connection.Value{integer(7)}}, {Equal: []connection.Value{{}}},
		}
		narrow := make([]connection.Narrowing, len(w.places))
		left, from := rapid.SampledFrom([]string{"", "Order", "Refund"}).Draw(t, "left out"), rapid.IntRange(0, 9).Draw(t, "from")
		for i, p := range w.places {
			narrow[i] = connection.Narrowing{Exclude: p.typ == left, Where: []connection.Condition{{Column: serial, Op: connection.Gte, Values: []connection.Value{integer(from)}}}}
		}
		childrenOf := func(p connection.Parent) []item {
			return keep(w.sorted(), func(it item) bool {
				return integer(it.owner) == p.Equal[0] && (p.Shard == "" || it.shard != "us") && it.typ != left && it.serial >= from
			})
		}
		r := ask(connection.Paging{First: new(1000)})
		r.Parents, r.Narrow = parents, narrow
		a, r := w.drawArguments(t, w.pages(list, r)[0], childrenOf(parents[0]))
		r.Parents, r.Narrow, r.Want.Count = parents, narrow, true
		for i, p := range w.pages(list, r) {
			if i > 0 && r.After+r.Before != "" {
				wantError(t, p.Err, connection.CursorMismatch)
				continue
			}
			children := childrenOf(parents[i])
			if wantOutcome(t, p, w.order.page(children, a, r.Limits.DefaultSize)); p.Count != len(children) {
				t.Fatalf("parent %d counts %d of %d rows", i, p.Count, len(children))
			}
		}
		if _, trips := w.cost(); trips > 1 && r.After+r.Before == "" {
			t.Fatalf("%d calls to one source for a level", trips)
		}
	})
}

// walk pages from a cursor, or from one end, to the other end. It calls between after each page.
func (w *world) walk(t *rapid.T, paging connection.Paging, forward bool, cursor string, between func()) (seen []int) {
	for range 1000 {
		r := ask(paging)
		if size := rapid.IntRange(1, 15).Draw(t, "size"); forward {
			r.First, r.After = &size, cursor
		} else {
			r.Last, r.Before = &size, cursor
		}
		p := w.page(r)
		got := outcomeOf(t, p)
		if forward {
			seen = append(seen, got.Serials...)
		} else {
			seen = append(got.Serials, seen...)
		}
		if forward && !got.Next || !forward && !got.Previous {
			return seen
		}
		if cursor = endCursor(p); !forward {
			cursor = cursorOf(p, 0)
		}
		between()
	}
	t.Fatalf("the walk does not end")
	return nil
}

func TestAWalkGivesEachLastingRowOnceWhileRowsComeGoAndMove(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		start := w.sorted()
		seen := w.walk(t, connection.Paging{}, rapid.Bool().Draw(t, "forward"), "", func() { w.drawWrites(t, true) })
		lasting := serials(keep(start, func(it item) bool { return slices.Contains(w.items, it) }))
		if got := only(seen, lasting); !slices.Equal(got, lasting) || len(slices.Compact(slices.Sorted(slices.Values(seen)))) != len(seen) {
			t.Fatalf("saw %v, want %v among them and none twice", seen, lasting)
		}
	})
}

func only(numbers, among []int) []int {
	return slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return !slices.Contains(among, n) })
}

func TestAPinnedWalkGivesJustTheRowsOfItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		want := serials(w.sorted())
		seen := w.walk(t, connection.Paging{Pinned: true}, rapid.Bool().Draw(t, "forward"), "", func() {
			for range 3 {
				w.drawInsert(t)
			}
		})
		if !slices.Equal(seen, want) {
			t.Fatalf("saw %v, want %v", seen, want)
		}
	})
}
