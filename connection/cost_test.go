package connection_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestTwoRoundsBoundRowsAndTrips(t *testing.T) {
	const size, pages = 50, 12
	spreads := map[string]func(random *rand.Rand, row, shards int) int{
		"even":       func(random *rand.Rand, _, shards int) int { return random.IntN(shards) },
		"skewed":     func(random *rand.Rand, _, shards int) int { return min(int(random.ExpFloat64()*2), shards-1) },
		"runs of 6":  func(_ *rand.Rand, row, shards int) int { return row / 6 % shards },
		"runs of 90": func(_ *rand.Rand, row, shards int) int { return row / 90 % shards },
		"eight hot":  func(_ *rand.Rand, row, shards int) int { return row % min(8, shards) },
	}
	for _, c := range []struct{ shards, trips, evenMean, most int }{{3, 1, 153, 153}, {8, 2, 150, 210}, {64, 2, 400, 600}} {
		for name, spread := range spreads {
			t.Run(fmt.Sprint(c.shards, " ", name), func(t *testing.T) {
				w, random := shards(c.shards), testkit.Rand(t, 2)
				// Rows past the walk keep every shard from running out, which would flatter the count.
				for row := range size*pages + 20*c.shards {
					at := row % c.shards
					if row < size*pages {
						at = spread(random, row, c.shards)
					}
					w.insert(at, item{sort: [2]int{row}, id: row})
				}
				r := ask(connection.Paging{First: new(size)})
				r.Want.HasPrevious = false
				total := 0
				for want := range slices.Chunk(serials(w.items[:size*pages]), size) {
					p := w.page(r)
					wantOutcome(t, p, outcome{Serials: want, Next: true})
					rows, trips := w.cost()
					if rows > c.most || trips > c.trips {
						t.Errorf("%d rows in %d trips", rows, trips)
					}
					total, r.After = total+rows, endCursor(p)
				}
				if name == "even" && total/pages > c.evenMean {
					t.Errorf("%d rows on average", total/pages)
				}
			})
		}
	}
}

func TestASecondRoundReadsOnlyWhatThePageHasRoomFor(t *testing.T) {
	// The first 400 rows are on eight shards, so all eight run dry, and the bound from the others is far off.
	w := shards(64)
	for row := range 400 + 56*6 {
		at := row % 8
		if row >= 400 {
			at = 8 + row%56
		}
		w.insert(at, item{sort: [2]int{row}, id: row})
	}
	wantOutcome(t, w.page(ask(connection.Paging{First: new(50)})), outcome{Serials: serials(w.items[:50]), Next: true})
	if rows, _ := w.cost(); rows > 64*6+8*10 {
		t.Errorf("read %d rows", rows)
	}
}

func TestASourceThatFailsItsSecondRoundGivesNothing(t *testing.T) {
	w := shards(8)
	for row := range 120 {
		w.insert(row/60, item{sort: [2]int{row}, id: row})
	}
	w.servers[0].health = failsHalfway
	p := w.page(ask(connection.Paging{First: new(50), AllowPartial: true}))
	wantOutcome(t, p, outcome{Serials: serials(w.items[60:110]), Next: true})
	w.servers[0].health = up
	wantOutcome(t, w.page(ask(connection.Paging{First: new(100), After: endCursor(p)})),
		outcome{Serials: serials(slices.Concat(w.items[:60], w.items[110:])), Previous: true})
}

func TestNothingUnselectedIsRead(t *testing.T) {
	w := dealt(1, 20)
	after := endCursor(w.page(ask(connection.Paging{})))
	for _, c := range []struct {
		paging connection.Paging
		want   connection.Want
		limits []int
	}{
		{connection.Paging{After: after}, connection.Want{}, nil},
		{connection.Paging{Pinned: true}, connection.Want{}, nil},
		{connection.Paging{After: after}, connection.Want{Rows: true, HasNext: true}, []int{4}},
		{connection.Paging{After: after}, connection.Want{HasPrevious: true}, []int{1}},
		{connection.Paging{Before: after}, connection.Want{HasNext: true}, []int{1}},
		{connection.Paging{}, connection.Want{HasPrevious: true}, nil},
		{connection.Paging{After: after}, connection.Want{Count: true}, []int{1001}},
	} {
		r := ask(c.paging)
		r.Want = c.want
		outcomeOf(t, w.page(r))
		var limits []int
		for _, read := range w.servers[0].reads {
			if limits = append(limits, read.Limit); read.CountOnly != c.want.Count || read.CountOnly && len(read.Query.Columns) > 0 {
				t.Errorf("%+v made the read %+v", c.want, read)
			}
		}
		if !slices.Equal(limits, c.limits) {
			t.Errorf("%+v with %+v made reads with the limits %v, want %v", c.want, c.paging, limits, c.limits)
		}
	}
}

func TestAPartThatIsRuledOutGetsNoCall(t *testing.T) {
	w := dealt(2, 4)
	r := ask(connection.Paging{Pinned: true})
	r.Want.Count, r.Narrow = true, []connection.Narrowing{{Exclude: true}, {}}
	if wantOutcome(t, w.page(r), outcome{Serials: []int{2, 4}}); w.servers[0].calls > 0 {
		t.Errorf("it was asked for %+v", w.servers[0].reads)
	}
}

func TestASecondRoundAloneCanShowThatThereIsMore(t *testing.T) {
	w := shards(8)
	for row := range 51 {
		w.insert(3, item{sort: [2]int{row}, id: row})
	}
	wantOutcome(t, w.page(ask(connection.Paging{First: new(50)})), outcome{Serials: serials(w.items[:50]), Next: true})
	wantOutcome(t, w.page(ask(connection.Paging{Last: new(51)})), outcome{Serials: serials(w.items)})
}
