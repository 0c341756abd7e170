package sqltest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func TestMain(m *testing.M) {
	testkit.Seed(60)
	os.Exit(m.Run())
}

// event is a row, with each value as its rank in the column's pool, so that the expected order needs
// none of the code under test. A rank of -1 is NULL.
type event struct {
	ranks [5]int // of eventColumns
	part  int
}

var eventColumns = []connection.ColumnInfo{
	{Name: "org", Kind: aText}, {Name: "n", Kind: anInt}, // the key
	{Name: "at", Kind: aTime}, {Name: "score", Kind: aFloat, Nullable: true}, {Name: "tag", Kind: aText, Nullable: true},
}

const org, serial, at, score, tag = 0, 1, 2, 3, 4

func valueAt(column, rank int) value {
	switch {
	case rank < 0:
		return null
	case column == serial:
		return integer(rank)
	case column == at:
		return connection.TimeValue(time.UnixMicro(int64(rank - 1)))
	case column == score:
		return connection.FloatValue(float64(rank-1) / 10)
	}
	return text([]string{"B", "a", "a "}[rank])
}

func (e event) row() []value {
	row := make([]value, len(e.ranks))
	for column, rank := range e.ranks {
		row[column] = valueAt(column, rank)
	}
	return row
}

// store is one table of one engine.
type store struct {
	db     *testdb.DB // nil for memory
	table  string
	source connection.Source
}

func newStores(t *testing.T) []store {
	var stores []store
	for _, engine := range append([]string{"memory"}, testdb.Engines...) {
		for _, name := range []string{"bare", "seeking"} {
			table := memory.Table{Name: name, Columns: eventColumns, PrimaryKey: []string{"org", "n"}}
			if engine == "memory" {
				s, err := memory.New(table)
				must(t, err)
				stores = append(stores, store{table: name, source: s})
				continue
			}
			db := testdb.New(t, engine)
			testrows.Load(t, db, table)
			if name == "seeking" {
				createIndexes(t, db, "seeking (at, org, n)", "seeking (score, org, n)", "seeking (tag, at, org, n)",
					"seeking (score DESC, tag, org, n)", "seeking (tag, score, org, n)", "seeking (at DESC, score)")
			}
			stores = append(stores, store{db, name, open(t, db)})
		}
	}
	return stores
}

func (s store) insert(t *testing.T, rows ...[]value) {
	if s.db == nil {
		must(t, s.source.(*memory.Source).Insert(s.table, rows...))
	} else {
		testrows.Insert(t, s.db, s.table, rows...)
	}
}

// remove deletes the rows with serial numbers in a range.
func (s store) remove(t *testing.T, from, to int) {
	if s.db != nil {
		s.db.Exec(t, fmt.Sprintf("DELETE FROM %s WHERE n BETWEEN %d AND %d", s.table, from, to))
		return
	}
	_, err := s.source.(*memory.Source).Delete(s.table, func(row []value) bool { return from <= int(row[serial].Int()) && int(row[serial].Int()) <= to })
	must(t, err)
}

// feed is a random merge of some stores, and the rows that they hold.
type feed struct {
	*rapid.T
	test   *testing.T
	stores []store
	types  []string
	// sorted lists the columns of the sort, and directions has theirs, and then that of the rest.
	sorted     []int
	directions []connection.Direction
	tags       []int // the ranks that a filter admits, or nil
	events     []event
	made       int
	listing    *connection.Listing
}

func drawFeed(t *rapid.T, test *testing.T, all []store) *feed {
	f := &feed{T: t, test: test, stores: rapid.Permutation(all).Draw(t, "stores")[:rapid.IntRange(1, 4).Draw(t, "parts")]}
	f.sorted = rapid.Permutation([]int{at, score, tag}).Draw(t, "sort")[:rapid.IntRange(1, 3).Draw(t, "keys")]
	var names []string
	var order []connection.Key
	for _, column := range f.sorted {
		d := connection.Direction{Descending: rapid.Bool().Draw(t, "descending"), NullsFirst: rapid.Bool().Draw(t, "nulls first")}
		f.directions, names = append(f.directions, d), append(names, eventColumns[column].Name)
	}
	last := f.directions[len(f.sorted)-1]
	f.directions = append(f.directions, last, last)
	for i, column := range append(slices.Clone(f.sorted), org, serial) {
		order = append(order, connection.Key{Column: connection.Column{Name: eventColumns[column].Name, Kind: eventColumns[column].Kind}, Direction: f.directions[i]})
	}
	var conditions []connection.Condition
	if rapid.IntRange(0, 2).Draw(t, "filtered") == 2 {
		f.tags, conditions = rapid.SliceOfN(rapid.IntRange(0, 2), 1, 3).Draw(t, "tags"), where("tag", connection.In)
		for _, rank := range f.tags {
			conditions[0].Values = append(conditions[0].Values, valueAt(tag, rank))
		}
	}
	var parts []connection.Part
	for i, s := range f.stores {
		s.remove(test, 0, 1<<30)
		f.types = append(f.types, rapid.SampledFrom([]string{"A", "B"}).Draw(t, "type"))
		parts = append(parts, connection.Part{Type: f.types[i], SourceName: fmt.Sprint(i), Source: s.source, Query: &query{Table: s.table, Order: order, Where: conditions}})
	}
	var err error
	f.listing, err = connection.NewListing("feed", names, parts)
	must(test, err)
	f.add(rapid.IntRange(0, 40).Draw(t, "rows"))
	return f
}

func (f *feed) add(count int) {
	rows := make([][][]value, len(f.stores))
	for range count {
		rank := func(lowest int) int { return rapid.IntRange(lowest, 2).Draw(f.T, "rank") }
		f.made++
		e := event{[5]int{rank(0), f.made, rank(0), rank(-1), rank(-1)}, rapid.IntRange(0, len(f.stores)-1).Draw(f.T, "part")}
		f.events, rows[e.part] = append(f.events, e), append(rows[e.part], e.row())
	}
	for i, s := range f.stores {
		s.insert(f.test, rows[i]...)
	}
}

func (f *feed) write() {
	f.add(rapid.IntRange(0, 1).Draw(f.T, "inserts"))
	if len(f.events) > 0 && rapid.Bool().Draw(f.T, "deletes") {
		i := rapid.IntRange(0, len(f.events)-1).Draw(f.T, "deleted")
		f.stores[f.events[i].part].remove(f.test, f.events[i].ranks[serial], f.events[i].ranks[serial])
		f.events = slices.Delete(f.events, i, i+1)
	}
}

func (f *feed) compare(a, b event) int {
	for i, column := range f.sorted {
		x, y, d := a.ranks[column], b.ranks[column], f.directions[i]
		if x != y && ((x < 0 || y < 0) && !d.NullsFirst || x >= 0 && y >= 0 && d.Descending) {
			return y - x
		} else if x != y {
			return x - y
		}
	}
	if f.directions[len(f.sorted)].Descending {
		a, b = b, a
	}
	return cmp.Or(strings.Compare(f.types[a.part], f.types[b.part]), a.ranks[org]-b.ranks[org], a.ranks[serial]-b.ranks[serial])
}

// beyond returns the rows past one, or all, in the direction of travel.
func (f *feed) beyond(last *event, sign int) []event {
	events := slices.DeleteFunc(slices.Clone(f.events), func(e event) bool {
		return f.tags != nil && !slices.Contains(f.tags, e.ranks[tag]) || last != nil && sign*f.compare(e, *last) <= 0
	})
	slices.SortFunc(events, func(a, b event) int { return sign * f.compare(a, b) })
	return events
}

// walk checks each page against the rows as they are then, and returns the serial numbers in the order met.
func (f *feed) walk(keys *connection.Keys, sign int, between func()) (walked []int) {
	var last *event
	for cursor, more := "", true; more; between() {
		size := rapid.IntRange(1, 7).Draw(f.T, "size")
		r := &connection.Request{Keys: keys, Limits: connection.Limits{MaxSize: 7, CountCap: 999}, Want: connection.Want{Rows: true, HasNext: true, HasPrevious: true, Count: true}}
		if r.Paging = (connection.Paging{First: &size, After: cursor}); sign < 0 {
			r.Paging = connection.Paging{Last: &size, Before: cursor}
		}
		page := f.listing.Pages(f.test.Context(), r)[0]
		if page.Err != nil {
			f.Fatal(page.Err, errors.Unwrap(page.Err))
		}
		ahead, all := f.beyond(last, sign), len(f.beyond(nil, sign))
		edge, behind := 0, page.HasPrevious
		if more = page.HasNext; sign < 0 {
			more, behind = behind, more
		}
		if len(page.Edges) != min(size, len(ahead)) || more != (len(ahead) > size) || behind != (all > len(ahead)) || page.Count != all {
			f.Fatalf("%d rows of %d, more %t, behind %t; %d of %d rows are ahead", len(page.Edges), page.Count, more, behind, len(ahead), all)
		}
		for i := range page.Edges {
			if edge, last = i, &ahead[i]; sign < 0 {
				edge = len(page.Edges) - 1 - i
			}
			got := page.Edges[edge].Row
			if walked = append(walked, int(got[len(got)-1].Int())); walked[len(walked)-1] != last.ranks[serial] {
				f.Fatalf("got %v, want %v", got, last.row())
			}
		}
		if more {
			next, err := page.AppendCursor(nil, edge)
			must(f.test, err)
			cursor = string(next)
		}
	}
	return walked
}

func TestAnyMixOfEnginesWalksToTheReferenceSort(t *testing.T) {
	t.Parallel()
	stores := newStores(t)
	keys, err := connection.NewKeys([]string{strings.Repeat("k", connection.MinSecretLength)}, 0)
	must(t, err)
	rapid.Check(t, func(rt *rapid.T) {
		f := drawFeed(rt, t, stores)
		forward, backward := f.walk(keys, 1, func() {}), f.walk(keys, -1, func() {})
		if slices.Reverse(backward); !slices.Equal(forward, backward) {
			rt.Fatalf("forward %v, backward %v", forward, backward)
		}
		f.walk(keys, rapid.SampledFrom([]int{1, -1}).Draw(rt, "direction"), f.write)
	})
}
