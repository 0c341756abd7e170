package connection_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
)

var (
	sortNames = []string{"a", "b"}
	idColumn  = connection.Column{Name: "id"}
	owner     = connection.Column{Name: "owner"}
	serial    = connection.Column{Name: "serial"}
)

// place is a table: which member of the list it belongs to, and which source holds it.
type place struct {
	typ, shard string
	source     int
}

// world holds the same rows twice: in memory sources for the engine, and in a slice for the reference.
type world struct {
	order   order
	places  []place
	servers []*server
	items   []item
	homes   map[int][]int // the places of each serial: two while the row moves
	serial  int
}

func tableName(place int) string { return "t" + strconv.Itoa(place) }

func sourceName(source int) string { return fmt.Sprintf("s%03d", source) }

func newWorld(o order, places ...place) *world {
	w := &world{order: o, places: places, homes: map[int][]int{}}
	var columns []connection.ColumnInfo
	for _, name := range []string{"serial", "id", "owner", "a", "b"} {
		columns = append(columns, connection.ColumnInfo{Name: name, Kind: connection.Int, Nullable: true})
	}
	tables := make([][]memory.Table, slices.MaxFunc(places, func(a, b place) int { return a.source - b.source }).source+1)
	for i, p := range places {
		tables[p.source] = append(tables[p.source], memory.Table{Name: tableName(i), Columns: columns})
	}
	for _, own := range tables {
		w.servers = append(w.servers, &server{store: must(memory.New(own...))})
	}
	return w
}

// shards returns an empty world of one type on n sources, sorted by one ascending key.
func shards(n int) *world {
	places := make([]place, n)
	for i := range places {
		places[i] = place{typ: "Order", source: i}
	}
	return newWorld(order{{}}, places...)
}

// dealt returns shards with rows whose serials and sort values count from 1, dealt out in turn.
func dealt(n, rows int) *world {
	w := shards(n)
	for i := range rows {
		w.insert(i%n, item{sort: [2]int{i + 1}, id: i})
	}
	return w
}

func (w *world) insert(at int, it item) {
	w.serial++
	it.typ, it.shard, it.serial = w.places[at].typ, w.places[at].shard, w.serial
	w.items = append(w.items, it)
	w.copyTo(at, it)
}

// copyTo spells sort values as integers, floats or decimals by turns, since unequal columns must merge.
func (w *world) copyTo(at int, it item) {
	row := []connection.Value{integer(it.serial), integer(it.id), integer(it.owner), {}, {}}
	for i, n := range it.sort {
		if n != null {
			row[3+i] = must(connection.Parse(connection.Int+connection.Kind(at%3), strconv.Itoa(n)+[]string{"", ".0", ".00"}[at%3]))
		}
	}
	if err := w.servers[w.places[at].source].store.Insert(tableName(at), row); err != nil {
		panic(err)
	}
	w.homes[it.serial] = append(w.homes[it.serial], at)
}

// dropOldest deletes the oldest copy of a row.
func (w *world) dropOldest(it item) {
	at := w.homes[it.serial][0]
	must(w.servers[w.places[at].source].store.Delete(tableName(at), func(row []connection.Value) bool { return row[0] == integer(it.serial) }))
	if w.homes[it.serial] = w.homes[it.serial][1:]; len(w.homes[it.serial]) == 0 {
		w.items = keep(w.items, func(other item) bool { return other != it })
	}
}

func (w *world) sorted() []item { return slices.SortedFunc(slices.Values(w.items), w.order.compare) }

func (w *world) parts(match ...connection.Column) []connection.Part {
	var by []connection.Key
	var tie connection.Direction
	for i, d := range w.order {
		by, tie = append(by, connection.Key{Column: connection.Column{Name: sortNames[i]}, Direction: d}), d
	}
	by = append(by, connection.Key{Column: idColumn, Direction: tie})
	var parts []connection.Part
	for i, p := range w.places {
		parts = append(parts, connection.Part{
			Type: p.typ, Shard: p.shard, SourceName: sourceName(p.source), Source: w.servers[p.source], Pin: serial,
			Query: &connection.Query{Table: tableName(i), Order: by, Columns: []connection.Column{serial}, Match: match},
		})
	}
	return parts
}

func (w *world) listOf(parts []connection.Part) *connection.Listing {
	return must(connection.NewListing("feed", sortNames[:len(w.order)], parts))
}

func (w *world) list(match ...connection.Column) *connection.Listing {
	return w.listOf(w.parts(match...))
}

// pages forgets what the servers were asked before.
func (w *world) pages(list *connection.Listing, r *connection.Request) []connection.Page {
	for _, s := range w.servers {
		s.calls, s.reads, s.rows, s.failed = 0, nil, 0, false
	}
	return list.Pages(context.Background(), r)
}

func (w *world) page(r *connection.Request) connection.Page { return w.pages(w.list(), r)[0] }

// cost returns the rows that the last request read, and the most calls that it made to one source.
func (w *world) cost() (rows, trips int) {
	for _, s := range w.servers {
		rows, trips = rows+s.rows, max(trips, s.calls)
	}
	return rows, trips
}

func outcomeOf(t tester, p connection.Page) outcome {
	t.Helper()
	if p.Err != nil {
		t.Fatalf("the page failed: %v", p.Err)
	}
	out := outcome{Previous: p.HasPrevious, Next: p.HasNext}
	for _, e := range p.Edges {
		out.Serials = append(out.Serials, int(e.Row[len(e.Row)-1].Int()))
	}
	return out
}

func wantOutcome(t tester, p connection.Page, want outcome) {
	t.Helper()
	if got := outcomeOf(t, p); !slices.Equal(got.Serials, want.Serials) || got.Previous != want.Previous || got.Next != want.Next {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

type health int

const (
	up health = iota
	down
	hanging
	failsHalfway // answers the first call of a request, and no second one
)

// server is a memory source that can fail, and that records what it is asked.
type server struct {
	store       *memory.Source
	health      health
	calls, rows int
	reads       []connection.Read
	failed      bool
}

var errDown = errors.New("dial postgres://private: refused")

func (s *server) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	s.calls, s.reads = s.calls+1, append(s.reads, reads...)
	switch {
	case s.health == hanging:
		s.failed = true
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	case s.health == down, s.health == failsHalfway && s.calls > 1:
		s.failed = true
		return nil, errDown
	}
	answers, err := s.store.Fetch(ctx, reads)
	for _, a := range answers {
		s.rows += a.Len
	}
	return answers, err
}

func drawWorld(t *rapid.T) *world {
	direction := rapid.Make[connection.Direction]()
	place := rapid.Custom(func(t *rapid.T) place {
		p := rapid.SampledFrom([]place{{typ: "Order"}, {typ: "Order"}, {typ: "Dispute"}, {typ: "Refund", shard: "eu"}, {typ: "Refund", shard: "us"}}).Draw(t, "member")
		p.source = rapid.IntRange(0, 4).Draw(t, "source")
		return p
	})
	tables := rapid.SampledFrom([]int{3, 12, 1, 2, 6}).Draw(t, "tables")
	w := newWorld(rapid.SliceOfN(direction, 0, 2).Draw(t, "order"), rapid.SliceOfN(place, tables, tables).Draw(t, "places")...)
	for range rapid.SampledFrom([]int{40, 12, 4, 0}).Draw(t, "rows") {
		w.drawInsert(t)
	}
	return w
}

// drawInsert makes many ties, and keys that members share. Rapid prefers small numbers, which skews the tables.
func (w *world) drawInsert(t *rapid.T) {
	at, value := rapid.IntRange(0, len(w.places)-1).Draw(t, "place"), rapid.IntRange(null, 3)
	it := item{sort: [2]int{value.Draw(t, "a"), value.Draw(t, "b")}, id: rapid.IntRange(0, 9).Draw(t, "id"), owner: rapid.IntRange(0, 2).Draw(t, "owner")}
	for slices.ContainsFunc(w.items, func(o item) bool {
		return o.id == it.id && o.typ == w.places[at].typ && o.shard == w.places[at].shard
	}) {
		it.id++
	}
	w.insert(at, it)
}

// drawWrites inserts rows, deletes them, and if they may move, copies them to another shard or ends a move.
func (w *world) drawWrites(t *rapid.T, moves bool) {
	for _, action := range rapid.SliceOfN(rapid.SampledFrom([]string{"move", "delete", "insert"}), 0, 4).Draw(t, "writes") {
		if action == "insert" || len(w.items) == 0 {
			w.drawInsert(t)
			continue
		}
		it := rapid.SampledFrom(w.items).Draw(t, "row")
		homes := w.homes[it.serial]
		if action == "delete" || len(homes) > 1 {
			w.dropOldest(it)
			continue
		}
		for at, p := range w.places {
			if moves && at != homes[0] && p.typ == it.typ && p.shard == it.shard && rapid.Bool().Draw(t, "there") {
				w.copyTo(at, it)
				break
			}
		}
	}
}
