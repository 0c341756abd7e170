// Package shards counts what a page of 50 costs over many PostgreSQL shards. See docs/scale.md.
//
//	go test ./bench/shards -bench . -benchtime 1x
package shards

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

const (
	rows     = 100_000
	pageSize = 50
	pages    = 400

	// What a page may cost.
	mostTrips, mostRowsAt64, meanRowsAt64Even = 2, 800, 500
)

// A spread picks the shard of the row at a place in the order.
type spread struct {
	name string
	pick func(random *rand.Rand, place, shards int) int
}

var spreads = []spread{
	{"even", func(random *rand.Rand, _, shards int) int { return random.IntN(shards) }},
	// The share of shard i is about 1/i.
	{"zipf", func(random *rand.Rand, _, shards int) int {
		return int(math.Pow(float64(shards+1), random.Float64())) - 1
	}},
	{"hot", func(random *rand.Rand, _, shards int) int {
		if random.IntN(10) > 0 {
			return 0
		}
		return 1 + random.IntN(shards-1)
	}},
	// The shards take turns with runs of 40 rows, so that most pages come from two of them.
	{"runs", func(_ *rand.Rand, place, shards int) int { return place / 40 % shards }},
}

// shard counts the calls to a source, and the rows that PostgreSQL sends it.
type shard struct {
	connection.Source
	calls, rows atomic.Int64
}

func (s *shard) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	answers, err := s.Source.Fetch(ctx, reads)
	s.calls.Add(1)
	for _, answer := range answers {
		s.rows.Add(int64(answer.Len))
	}
	return answers, err
}

func BenchmarkPage(b *testing.B) {
	for _, shards := range []int{3, 8, 64} {
		for _, spread := range spreads {
			b.Run(fmt.Sprintf("%d/%s", shards, spread.name), func(b *testing.B) {
				parts := load(b, shards, spread)
				b.Run("riffle", func(b *testing.B) {
					c := measure(b, parts, engine(b, parts))
					if c.mostTrips > mostTrips || shards == 64 && (c.mostRows > mostRowsAt64 || spread.name == "even" && c.rows/pages > meanRowsAt64Even) {
						b.Errorf("over the targets: %+v in %d pages", c, pages)
					}
				})
				b.Run("limit+1", func(b *testing.B) { measure(b, parts, limitPlusOne(b, parts)) })
			})
		}
	}
}

// load gives each shard a table and a pool of its own. A row's key is its place in the order.
func load(b *testing.B, shards int, spread spread) []connection.Part {
	db, random := testdb.Postgres(b), rand.New(rand.NewPCG(1, uint64(shards)))
	keys := make([][]string, shards)
	for place := range rows {
		i := spread.pick(random, place, shards)
		keys[i] = append(keys[i], fmt.Sprint(place))
	}
	parts := make([]connection.Part, shards)
	for i := range parts {
		table := fmt.Sprint("events_", i)
		db.Exec(b, fmt.Sprintf(`CREATE TABLE %s (id bigint PRIMARY KEY, ts timestamptz NOT NULL, payload text NOT NULL);
			INSERT INTO %[1]s SELECT id, to_timestamp(1714521600 + id / 3), md5(id::text) FROM unnest('{%s}'::bigint[]) id;
			CREATE INDEX ON %[1]s (ts, id); ANALYZE %[1]s`, table, strings.Join(keys[i], ",")))
		source, err := postgres.Open(b.Context(), db.URL)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { source.Close() })
		parts[i] = connection.Part{Type: "Event", SourceName: table, Source: &shard{Source: source}, Query: &connection.Query{
			Table:   table,
			Order:   []connection.Key{{Column: connection.Column{Name: "ts"}}, {Column: connection.Column{Name: "id"}}},
			Columns: []connection.Column{{Name: "payload"}},
		}}
	}
	return parts
}

// A pager returns the rows of the next page of a walk, which starts again when asked.
type pager func(restart bool) [][]connection.Value

func engine(b *testing.B, parts []connection.Part) pager {
	list, err := connection.NewListing("events", []string{"ts"}, parts)
	if err != nil {
		b.Fatal(err)
	}
	keys, err := connection.NewKeys([]string{strings.Repeat("k", 32)}, 0)
	if err != nil {
		b.Fatal(err)
	}
	request := &connection.Request{
		Keys: keys, Limits: connection.Limits{DefaultSize: pageSize, MaxSize: pageSize}, Want: connection.Want{Rows: true, HasNext: true},
	}
	return func(restart bool) (rows [][]connection.Value) {
		if restart {
			request.After = ""
		}
		page := list.Pages(b.Context(), request)[0]
		if page.Err != nil {
			b.Fatal(page.Err)
		}
		cursor, err := page.AppendCursor(nil, len(page.Edges)-1)
		if err != nil {
			b.Fatal(err)
		}
		request.After = string(cursor)
		for _, edge := range page.Edges {
			rows = append(rows, edge.Row)
		}
		return rows
	}
}

// limitPlusOne is the usual merge: it asks every shard for a page and one row more.
func limitPlusOne(b *testing.B, parts []connection.Part) pager {
	var after connection.Bound
	return func(restart bool) [][]connection.Value {
		if restart {
			after = connection.Bound{}
		}
		var group sync.WaitGroup
		answers := make([][][]connection.Value, len(parts))
		for i, p := range parts {
			group.Go(func() {
				answer, err := p.Source.Fetch(b.Context(), []connection.Read{{Query: p.Query, After: after, Limit: pageSize + 1}})
				if err != nil {
					b.Error(err)
					return
				}
				answers[i] = slices.Collect(slices.Chunk(answer[0].Cells, p.Query.Width()))
			})
		}
		group.Wait()
		rows := slices.Concat(answers...)
		slices.SortFunc(rows, parts[0].Query.Compare)
		after.Values = rows[pageSize-1][:2]
		return rows[:pageSize]
	}
}

type cost struct{ rows, mostRows, trips, mostTrips int64 }

// measure walks the first pages, and checks them. The calls of one round are parallel, so a page's round
// trips are the most calls that any shard got.
func measure(b *testing.B, parts []connection.Part, next pager) (c cost) {
	for b.Loop() {
		c = cost{}
		for page := range pages {
			got := next(page == 0)
			for i := range pageSize {
				if want := int64(page*pageSize + i); len(got) != pageSize || got[i][1].Int() != want {
					b.Fatalf("page %d does not have row %d in its place", page, want)
				}
			}
			var rows, trips int64
			for _, p := range parts {
				s := p.Source.(*shard)
				rows, trips = rows+s.rows.Swap(0), max(trips, s.calls.Swap(0))
			}
			c = cost{c.rows + rows, max(c.mostRows, rows), c.trips + trips, max(c.mostTrips, trips)}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*pages), "ns/op")
	b.ReportMetric(float64(c.rows)/pages, "mean-rows")
	b.ReportMetric(float64(c.mostRows), "most-rows")
	b.ReportMetric(float64(c.trips)/pages, "mean-trips")
	b.ReportMetric(float64(c.mostTrips), "most-trips")
	return c
}
