// Package budgettest checks that each kind of source keeps to the memory that it is given.
package budgettest

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// The table has small rows, and then large ones.
const smallRows, largeRows, largeSize = 100, 60, 100_000

var (
	id   = connection.Column{Name: "id", Kind: connection.Int}
	body = connection.Column{Name: "body", Kind: connection.Text}
	docs = connection.Query{Table: "docs", Order: []connection.Key{{Column: id}}, Columns: []connection.Column{body}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bodyOf(id int) string {
	if id <= smallRows {
		return "x"
	}
	return strings.Repeat("x", largeSize)
}

func open(t *testing.T, kind string) connection.Source {
	table := memory.Table{Name: "docs", PrimaryKey: []string{"id"}, Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "body", Kind: connection.Text}}}
	for id := 1; id <= smallRows+largeRows; id++ {
		table.Rows = append(table.Rows, []connection.Value{connection.IntValue(int64(id)), connection.TextValue(bodyOf(id))})
	}
	if kind == "service" {
		rows, err := memory.New(table)
		must(t, err)
		service := httptest.NewServer(remote.Handler(rows, remote.Table{Name: "docs", Columns: []string{"id", "body"}}))
		t.Cleanup(service.Close)
		source, err := remote.Open(service.URL, remote.Options{})
		must(t, err)
		return source
	}
	if kind == "mysql" {
		table.Columns[1].Type = "longtext"
	}
	db := testdb.New(t, kind)
	testrows.Load(t, db, table)
	return testsource.Open(t, db)
}

// withShare returns the context of a call to a source, for a request that may hold some bytes.
func withShare(t *testing.T, bytes int) (context.Context, *budget.Account) {
	ctx, account := budget.NewPool(5 * bytes).Open(t.Context())
	t.Cleanup(account.Close)
	ctx, _ = budget.StartCall(ctx)
	return ctx, account
}

func TestSources(t *testing.T) {
	for _, kind := range []string{"postgres", "mysql", "sqlite", "service"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			source := open(t, kind)
			t.Run("reading stops at the share", func(t *testing.T) { readingStops(t, source) })
			t.Run("statements go in pieces", func(t *testing.T) { statementsGoInPieces(t, source) })
			t.Run("a scan sizes its reads", func(t *testing.T) { scanSizesItsReads(t, source) })
		})
	}
}

func readingStops(t *testing.T, source connection.Source) {
	ctx, account := withShare(t, 1<<20)
	_, err := source.Fetch(ctx, []connection.Read{{Query: &docs, Limit: 1000}})
	failure, failed := errors.AsType[*budget.Error](account.Err())
	if !errors.Is(err, context.Canceled) || !failed || failure.Reason != budget.TooLarge {
		t.Fatalf("the source gave %v, and the account %v", err, account.Err())
	}
	ctx, _ = withShare(t, 1<<20)
	rows, err := source.Fetch(ctx, []connection.Read{{Query: &docs, Limit: smallRows + 1}})
	if err != nil || rows[0].Len != smallRows+1 {
		t.Fatalf("a smaller read gave %v", err)
	}
}

// Each read repeats the filter. All of them at once would count as 45 MB.
func statementsGoInPieces(t *testing.T, source connection.Source) {
	query := docs
	query.Match, query.Columns = []connection.Column{id}, nil
	query.Where = []connection.Condition{{Column: body, Op: connection.Ne, Values: []connection.Value{connection.TextValue(strings.Repeat("y", 100_000))}}}
	reads := make([]connection.Read, 150)
	for i := range reads {
		reads[i] = connection.Read{Query: &query, Equal: []connection.Value{connection.IntValue(int64(i + 1))}, Limit: 2}
	}
	ctx, _ := withShare(t, 30<<20)
	answers, err := source.Fetch(ctx, reads)
	must(t, err)
	for i, rows := range answers {
		if rows.Len != 1 || rows.Cells[0].Int() != int64(i+1) {
			t.Fatalf("read %d gave %v", i+1, rows.Cells)
		}
	}
}

// largestAnswer notes the most rows of the large kind that a source has given at once.
type largestAnswer struct {
	connection.Source
	rows int
}

func (s *largestAnswer) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	answers, err := s.Source.Fetch(ctx, reads)
	for _, answer := range answers {
		bytes := 0
		for _, cell := range answer.Cells {
			bytes += cell.Size()
		}
		s.rows = max(s.rows, bytes/largeSize)
	}
	return answers, err
}

// The small rows make the scan ask for hundreds at once. Each of 16 tables has 1 MiB for a read.
func scanSizesItsReads(t *testing.T, source connection.Source) {
	watched := &largestAnswer{Source: source}
	parts := []connection.Part{{Type: "Doc", SourceName: "docs", Source: watched, Query: &docs}}
	empty, err := memory.New(memory.Table{Name: "docs", Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "body", Kind: connection.Text}}})
	must(t, err)
	for i := range 15 {
		parts = append(parts, connection.Part{Type: "Other" + strings.Repeat("s", i), SourceName: "empty", Source: empty, Query: &docs})
	}
	list, err := connection.NewListing("docs", nil, parts)
	must(t, err)
	rows := 0
	for edge, err := range list.Scan(t.Context(), connection.Span{}) {
		must(t, err)
		rows++
		if edge.Row[0].Int() != int64(rows) || edge.Row[1].String() != bodyOf(rows) {
			t.Fatalf("row %d is %.40v", rows, edge.Row)
		}
	}
	if rows != smallRows+largeRows || watched.rows > 11 {
		t.Errorf("the scan gave %d rows, and read %d large ones at once", rows, watched.rows)
	}
}
