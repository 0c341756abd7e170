package connection_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

// plainSource knows only Where, as a source that declares nothing may. It copies the parts of a query that it
// knows, and so would drop a Filter without a word. It also inherits the Capabilities method of what it embeds.
type plainSource struct {
	*memory.Source
	t *testing.T
}

func (s plainSource) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	reads = slices.Clone(reads)
	for i, read := range reads {
		q := read.Query
		if q.Filter != nil || q.Through != nil && q.Through.Filter != nil {
			s.t.Errorf("it was sent a filter: %+v", q)
		}
		reads[i].Query = &connection.Query{Table: q.Table, Order: q.Order, Columns: q.Columns, Match: q.Match, Where: q.Where, SQL: q.SQL, Through: q.Through}
	}
	return s.Source.Fetch(ctx, reads)
}

func kitSource(t *testing.T) *memory.Source {
	source, err := memory.New(sourcetest.Tables()...)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestASourceThatDeclaresNothingPassesTheKit(t *testing.T) {
	if err := sourcetest.Check(t.Context(), plainSource{kitSource(t), t}); err != nil {
		t.Fatal(err)
	}
}

// forgetful declares that it applies filters, and does not.
type forgetful struct{ *memory.Source }

func (s forgetful) Capabilities() (connection.Source, []connection.Capability) {
	return s, []connection.Capability{connection.CanFilter}
}

func (s forgetful) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	reads = slices.Clone(reads)
	for i, read := range reads {
		q := *read.Query
		q.Filter = nil
		reads[i].Query = &q
	}
	return s.Source.Fetch(ctx, reads)
}

func TestTheKitChecksWhatIsDeclared(t *testing.T) {
	err := sourcetest.Check(t.Context(), forgetful{kitSource(t)})
	if err == nil || !strings.HasPrefix(err.Error(), "filters: ") || strings.Contains(err.Error(), "related rows") {
		t.Errorf("got %v", err)
	}
}

func TestAFilterGoesOnlyToASourceThatDeclaresIt(t *testing.T) {
	id := connection.Column{Name: "id", Kind: connection.Int}
	is := func(n int64) connection.Predicate {
		return connection.Condition{Column: id, Op: connection.Eq, Values: []connection.Value{connection.IntValue(n)}}
	}
	count := func(source connection.Source, filter connection.Predicate) (int, error) {
		query := &connection.Query{Table: "kit_items", Order: []connection.Key{{Column: id}}}
		list, err := connection.NewListing("items", nil, []connection.Part{{Type: "Item", SourceName: "s", Source: source, Query: query}})
		if err != nil {
			t.Fatal(err)
		}
		return list.Count(t.Context(), []connection.Narrowing{{Filter: filter}}, 100)
	}
	either := connection.Or{is(1), is(2)}
	if n, err := count(kitSource(t), either); n != 2 || err != nil {
		t.Errorf("a source that declares filters gave %d rows, %v", n, err)
	}
	for missing, refusal := range map[string]struct {
		source connection.Source
		filter connection.Predicate
	}{
		`"filter"`: {plainSource{kitSource(t), t}, either},
		`"exists"`: {forgetful{kitSource(t)}, connection.Not{Operand: connection.Exists{Table: "kit_empty"}}},
		`"sql"`:    {kitSource(t), connection.Or{is(1), connection.Clause{Text: []string{"TRUE"}}}},
	} {
		if n, err := count(refusal.source, refusal.filter); n != 0 || err == nil || !strings.Contains(err.Error(), missing) {
			t.Errorf("without the capability %s: %d rows, %v", missing, n, err)
		}
	}
}
