package connection_test

import (
	"context"
	"fmt"
	"sort"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

// index answers forward reads from sorted rows without copying them, so that a benchmark measures the engine.
type index []connection.Value

func (cells index) Fetch(_ context.Context, reads []connection.Read) ([]connection.Rows, error) {
	answers := make([]connection.Rows, len(reads))
	for i, r := range reads {
		width := r.Query.Width()
		seek := func(b connection.Bound, past bool) int {
			return sort.Search(len(cells)/width, func(row int) bool {
				order := r.Query.Compare(cells[row*width:], b.Values)
				return order > 0 || order == 0 && !past
			})
		}
		from, to := seek(r.After, len(r.After.Values) > 0 && !r.After.Inclusive), seek(r.Before, len(r.Before.Values) == 0 || r.Before.Inclusive)
		n := max(min(to-from, r.Limit), 0)
		answers[i] = connection.Rows{Len: n, Cells: cells[from*width : (from+n)*width]}
	}
	return answers, nil
}

// indexed returns a list of 6,400 rows that go to its shards in runs, and a request for its second page.
func indexed(tables, run int) (*connection.Listing, *connection.Request) {
	w, cells := shards(tables), make([]index, tables)
	for row := range 6400 {
		at := row / run % tables
		cells[at] = append(cells[at], integer(row), integer(row), integer(row))
	}
	parts := w.parts()
	for i := range parts {
		parts[i].Source = cells[i]
	}
	list, r := w.listOf(parts), ask(connection.Paging{First: new(50)})
	r.Want.HasPrevious = false
	r.After = endCursor(list.Pages(context.Background(), r)[0])
	return list, r
}

func BenchmarkPage(b *testing.B) {
	for _, c := range []struct{ shards, run int }{{1, 1}, {3, 1}, {8, 1}, {64, 1}, {8, 40}, {64, 40}} {
		b.Run(fmt.Sprintf("shards=%d/run=%d", c.shards, c.run), func(b *testing.B) {
			list, r := indexed(c.shards, c.run)
			b.ReportAllocs()
			for b.Loop() {
				if p := list.Pages(b.Context(), r)[0]; len(p.Edges) != 50 {
					b.Fatal(len(p.Edges), p.Err)
				}
			}
		})
	}
}

func BenchmarkAppendCursor(b *testing.B) {
	list, r := indexed(3, 1)
	p, cursor := list.Pages(b.Context(), r)[0], []byte(nil)
	b.ReportAllocs()
	for b.Loop() {
		cursor = must(p.AppendCursor(cursor[:0], 7))
	}
}

func BenchmarkOpenCursor(b *testing.B) {
	list, r := indexed(3, 1)
	r.Want = connection.Want{}
	b.ReportAllocs()
	for b.Loop() {
		if err := list.Pages(b.Context(), r)[0].Err; err != nil {
			b.Fatal(err)
		}
	}
}
