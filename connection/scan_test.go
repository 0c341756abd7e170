package connection_test

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// Rows are a sort value, a type and a key. Two tables of one type may both have a row, as while it moves.
func TestAScanGivesItsSpanOfTheSortedWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var whole [][3]int
		var parts []connection.Part
		for i := range rapid.IntRange(1, 5).Draw(t, "tables") {
			table := memory.Table{Name: "t", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{{Name: "at", Kind: connection.Int}, {Name: "id", Kind: connection.Int}}}
			step := rapid.IntRange(1, 3).Draw(t, "step")
			for n := range rapid.SampledFrom([]int{0, 1, 16, 17, 80, 100}).Draw(t, "rows") {
				row := [3]int{n * step * 7 % 11, i / 2, n * step}
				whole, table.Rows = append(whole, row), append(table.Rows, []connection.Value{connection.IntValue(int64(row[0])), connection.IntValue(int64(row[2]))})
			}
			source, err := memory.New(table)
			if err != nil {
				t.Fatal(err)
			}
			order := []connection.Key{{Column: connection.Column{Name: "at"}}, {Column: connection.Column{Name: "id"}}}
			parts = append(parts, connection.Part{Type: strconv.Itoa(i / 2), SourceName: strconv.Itoa(i), Source: source, Query: &connection.Query{Table: "t", Order: order}})
		}
		list, err := connection.NewListing("list", []string{"at"}, parts)
		if err != nil {
			t.Fatal(err)
		}
		slices.SortFunc(whole, func(a, b [3]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1], a[2]-b[2]) })
		want := slices.Compact(whole)
		span := connection.Span{Backward: rapid.Bool().Draw(t, "backward"), Past: rapid.Bool().Draw(t, "past"), Limit: rapid.IntRange(0, 200).Draw(t, "limit")}
		if span.Backward {
			slices.Reverse(want)
		}
		position := func(row [3]int) *connection.Position {
			return &connection.Position{Type: strconv.Itoa(row[1]), Values: []connection.Value{connection.IntValue(int64(row[0])), connection.IntValue(int64(row[2]))}}
		}
		if to := rapid.IntRange(-1, len(want)-1).Draw(t, "to"); to >= 0 {
			to = len(want) - 1 - to
			span.To, want = position(want[to]), want[:to+1]
		}
		if from := rapid.IntRange(-1, len(want)-1).Draw(t, "from"); from >= 0 {
			if span.From, want = position(want[from]), want[from:]; span.Past {
				want = want[1:]
			}
		}
		if span.Limit > 0 {
			want = want[:min(span.Limit, len(want))]
		}
		var got [][3]int
		for e, err := range list.Scan(t.Context(), span) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, [3]int{int(e.Row[0].Int()), e.Part / 2, int(e.Row[1].Int())})
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

// Far into a scan, its end is no longer sent to the source.
func TestALongScanEndsAtItsSpan(t *testing.T) {
	table := memory.Table{Name: "t", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}}}
	for id := range int64(25_000) {
		table.Rows = append(table.Rows, []connection.Value{connection.IntValue(id + 1)})
	}
	source, err := memory.New(table)
	if err != nil {
		t.Fatal(err)
	}
	query := &connection.Query{Table: "t", Order: []connection.Key{{Column: connection.Column{Name: "id"}}}}
	list, err := connection.NewListing("list", nil, []connection.Part{{Source: source, Query: query}})
	if err != nil {
		t.Fatal(err)
	}
	for _, end := range []int64{20_000, 21_840} { // inside a read, and on its last row
		var rows int64
		for e, err := range list.Scan(t.Context(), connection.Span{To: &connection.Position{Values: []connection.Value{connection.IntValue(end)}}}) {
			if rows++; err != nil || e.Row[0].Int() != rows {
				t.Fatal(e, err)
			}
		}
		if rows != end {
			t.Errorf("%d rows up to %d", rows, end)
		}
	}
}
