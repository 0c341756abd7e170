package connection_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
)

type sourceFunc func(context.Context, []connection.Read) ([]connection.Rows, error)

func (f sourceFunc) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return f(ctx, reads)
}

// tamper changes the first read of each call to a source, and its answer. Either function may be nil.
func tamper(source connection.Source, read func(*connection.Read), answer func(*connection.Rows)) sourceFunc {
	return func(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
		if reads = slices.Clone(reads); read != nil {
			read(&reads[0])
		}
		answers, err := source.Fetch(ctx, reads)
		if err == nil && answer != nil {
			answer(&answers[0])
		}
		return answers, err
	}
}

func TestMisbehavingSourcesFailByName(t *testing.T) {
	w := dealt(2, 30)
	whole, s := w.page(ask(connection.Paging{First: new(30)})), w.servers[1]
	for name, c := range map[string]struct {
		source  sourceFunc
		message string
	}{
		"ignores the order":       {tamper(s, nil, func(r *connection.Rows) { r.Cells = slices.Concat(r.Cells[3:], r.Cells[:3]) }), "out of order"},
		"repeats a row":           {tamper(s, nil, func(r *connection.Rows) { copy(r.Cells[3:], r.Cells[:3]) }), "the same key twice"},
		"ignores the near bound":  {tamper(s, func(r *connection.Read) { r.After = connection.Bound{} }, nil), "outside the bounds"},
		"includes the near bound": {tamper(s, func(r *connection.Read) { r.After.Inclusive = true }, nil), "outside the bounds"},
		"includes the far bound":  {tamper(s, func(r *connection.Read) { r.Before.Inclusive = true }, nil), "outside the bounds"},
		"ignores the limit":       {tamper(s, func(r *connection.Read) { r.Before, r.Limit = connection.Bound{}, 99 }, nil), "the limit was 5"},
		"has a negative length":   {tamper(s, nil, func(r *connection.Rows) { r.Len = -1 }), "gave -1 rows"},
		"drops a value":           {tamper(s, nil, func(r *connection.Rows) { r.Cells = r.Cells[1:] }), "8 values for 3 rows"},
		"has its own collation":   {tamper(s, nil, func(r *connection.Rows) { r.Opaque = 1 }), "cannot be merged"},
		"answers nothing":         {func(context.Context, []connection.Read) ([]connection.Rows, error) { return nil, nil }, "answered 0 of 2 reads"},
		"panics":                  {tamper(s, nil, func(*connection.Rows) { panic("private") }), "is unavailable"},
	} {
		t.Run(name, func(t *testing.T) {
			parts := w.parts()
			parts[1].Source = c.source
			r := ask(connection.Paging{First: new(4), After: cursorOf(whole, 1), Before: cursorOf(whole, 9)})
			e := wantError(t, w.pages(w.listOf(parts), r)[0].Err, connection.SourceUnavailable)
			if !slices.Equal(e.Sources, []string{"s001"}) || !strings.Contains(e.Message, c.message) || strings.Contains(e.Message, "private") {
				t.Errorf("got %v from %v", e, e.Sources)
			}
			r.AllowPartial = true
			wantOutcome(t, w.pages(w.listOf(parts), r)[0], outcome{Serials: []int{3, 5, 7, 9}, Previous: true, Next: true})
		})
	}
}

func TestARefusedValueIsNoOutage(t *testing.T) {
	w := dealt(2, 4)
	parts := w.parts()
	for _, code := range []connection.Code{connection.BadUserInput, connection.CursorMismatch} {
		parts[1].Source = sourceFunc(func(context.Context, []connection.Read) ([]connection.Rows, error) {
			return nil, connection.Errorf(code, "no such label")
		})
		wantError(t, w.pages(w.listOf(parts), ask(connection.Paging{AllowPartial: true}))[0].Err, code)
	}
}

// collated stands for a database whose order of the row's key is not Go's: here, the very reverse.
func collated(source connection.Source) sourceFunc {
	return func(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
		reads = slices.Clone(reads)
		for i := range reads {
			q := *reads[i].Query
			q.Order = slices.Clone(q.Order)
			q.Order[len(q.Order)-1].Descending = !q.Order[len(q.Order)-1].Descending
			reads[i].Query = &q
		}
		answers, err := source.Fetch(ctx, reads)
		for i := range answers {
			answers[i].Opaque = 1
		}
		return answers, err
	}
}

func TestOnlyItsSourceOrdersAKeyInACollation(t *testing.T) {
	w := newWorld(order{{}}, place{typ: "Order"}, place{typ: "Refund", source: 1})
	for id := range 7 {
		w.insert(0, item{id: -id})
	}
	w.servers[1].health = down
	parts := w.parts()
	parts[0].Source = collated(w.servers[0])
	for _, list := range []*connection.Listing{w.listOf(parts[:1]), w.listOf(parts)} {
		r := ask(connection.Paging{AllowPartial: true, First: new(2)})
		for _, want := range [][]int{{1, 2}, {3, 4}, {5, 6}} {
			p := w.pages(list, r)[0]
			wantOutcome(t, p, outcome{Serials: want, Previous: r.After != "", Next: true})
			r.After = endCursor(p)
		}
	}
}

func TestFind(t *testing.T) {
	w := shards(3)
	w.insert(1, item{id: 10})
	w.insert(2, item{id: 20})
	list := w.list(idColumn)
	parents := []connection.Parent{{Equal: []connection.Value{integer(20)}}, {Equal: []connection.Value{{}}}, {Equal: []connection.Value{integer(10)}}, {Equal: []connection.Value{integer(30)}}}
	found := list.Find(t.Context(), parents, nil)
	if _, trips := w.cost(); trips != 1 || found[0].Part != 2 || found[0].Row[1] != integer(20) || found[2].Part != 1 ||
		found[1].Row != nil || found[3].Row != nil || found[3].Err != nil {
		t.Errorf("found %+v in %d calls to each source", found, trips)
	}
	w.servers[1].health = down
	found = list.Find(t.Context(), parents, nil)
	if found[0].Row == nil || found[1].Err != nil {
		t.Errorf("look-ups that did not need the failed source gave %+v", found[:2])
	}
	wantError(t, found[2].Err, connection.SourceUnavailable)
	wantError(t, found[3].Err, connection.SourceUnavailable)
	if f := list.Find(t.Context(), parents, []connection.Narrowing{{}, {Exclude: true}, {}})[2]; f.Row != nil || f.Err != nil {
		t.Errorf("a part that is ruled out gave %+v", f)
	}
}
