package compose

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

// plain is a source that declares nothing, and fails if it is sent what it has not declared.
type plain struct {
	inner        connection.Source
	calls, reads atomic.Int64
}

func (p *plain) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	p.calls.Add(1)
	p.reads.Add(int64(len(reads)))
	for _, read := range reads {
		if len(read.Query.Needs()) > 0 {
			return nil, errors.New("a plain source was sent a query that needs a capability")
		}
	}
	return p.inner.Fetch(ctx, reads)
}

// database stands for an SQL source from a third party.
type database struct{ connection.Source }

func (d database) Capabilities() (connection.Source, []connection.Capability) {
	return d, []connection.Capability{connection.CanSQL}
}

type sourceFunc func([]connection.Read) []connection.Rows

func (f sourceFunc) Fetch(_ context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return f(reads), nil
}

func plainSource(t *testing.T, tables ...memory.Table) *plain {
	inner, err := memory.New(tables...)
	if err != nil {
		t.Fatal(err)
	}
	return &plain{inner: inner}
}

var (
	id    = connection.Column{Name: "id", Kind: connection.Int}
	score = connection.Column{Name: "score", Kind: connection.Int}
	name  = connection.Column{Name: "name", Kind: connection.Text}
)

func integer(n int) connection.Value { return connection.IntValue(int64(n)) }

func integers(from, to int) (values []connection.Value) {
	for n := from; n < to; n++ {
		values = append(values, integer(n))
	}
	return values
}

func not(p connection.Predicate) connection.Predicate { return connection.Not{Operand: p} }

func byID(filter connection.Predicate, limit int) connection.Read {
	return connection.Read{Query: &connection.Query{Table: "t", Order: []connection.Key{{Column: id}}, Filter: filter}, Limit: limit}
}

// endless has the IDs from 0 up, and applies no condition.
func endless(opaque int) sourceFunc {
	return func(reads []connection.Read) (answers []connection.Rows) {
		for _, read := range reads {
			first := 0
			if len(read.After.Values) > 0 {
				first = int(read.After.Values[0].Int()) + 1
			}
			answers = append(answers, connection.Rows{Len: read.Limit, Cells: integers(first, first+read.Limit), Opaque: opaque})
		}
		return answers
	}
}

func TestConformance(t *testing.T) {
	wrapped := Wrap(plainSource(t, sourcetest.Tables()...))
	if !connection.Can(wrapped, connection.CanFilter, connection.CanSubstring) {
		t.Fatalf("it declares only %v", connection.CapabilitiesOf(wrapped))
	}
	if err := sourcetest.Check(t.Context(), wrapped); err != nil {
		t.Fatal(err)
	}
}

func TestAPlainQueryPassesThroughAtNoCost(t *testing.T) {
	reads := []connection.Read{byID(nil, 5)}
	wrapped := Wrap(sourceFunc(func(got []connection.Read) []connection.Rows {
		if &got[0] != &reads[0] {
			t.Error("the reads were copied")
		}
		return nil
	}))
	ctx := t.Context()
	if n := testing.AllocsPerRun(10, func() { _, _ = wrapped.Fetch(ctx, reads) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAPageOfAnOrIsOneCall(t *testing.T) {
	source := &plain{inner: endless(0)}
	filter := connection.Or{predicate.Test(score, connection.Eq, integer(1)), not(predicate.Test(score, connection.Lt, integer(9)))}
	_, err := Wrap(source).Fetch(t.Context(), []connection.Read{byID(filter, 101), byID(nil, 101)})
	if err != nil || source.calls.Load() != 1 || source.reads.Load() != 4 {
		t.Errorf("%d reads in %d calls, want 4 in 1; error %v", source.reads.Load(), source.calls.Load(), err)
	}
}

func TestTenThousandKeysAreRuledOut(t *testing.T) {
	filter := not(predicate.Test(id, connection.In, integers(0, 10_000)...))
	answers, err := Wrap(&plain{inner: endless(0)}).Fetch(t.Context(), []connection.Read{byID(filter, 3)})
	if err != nil || !slices.Equal(answers[0].Cells, integers(10_000, 10_003)) {
		t.Errorf("got %v, error %v", answers, err)
	}
}

func TestRefusals(t *testing.T) {
	a := connection.TextValue("a")
	either := connection.Or{predicate.Test(name, connection.Gt, a), predicate.Test(name, connection.Lt, a)}
	repeating := sourceFunc(func(reads []connection.Read) []connection.Rows {
		return slices.Repeat([]connection.Rows{{Len: 2, Cells: []connection.Value{integer(2), integer(1)}}}, len(reads))
	})
	for title, c := range map[string]struct {
		source  connection.Source
		filter  connection.Predicate
		parents int
		code    connection.Code
		message string
	}{
		"a collation":          {endless(1), either, 1, connection.SourceUnavailable, "collation of its own"},
		"a test of such a key": {endless(1), not(predicate.Test(id, connection.Prefix, a)), 1, connection.SourceUnavailable, "collation of its own"},
		"rows out of order":    {repeating, either, 1, connection.SourceUnavailable, "out of order"},
		"text in a database":   {database{endless(0)}, not(predicate.Test(name, connection.Prefix, a)), 1, connection.SourceUnavailable, "NOT PREFIX"},
		"many branches":        {database{endless(0)}, slices.Repeat(connection.And{either}, 9), 1, connection.QueryTooCostly, "more than 256 reads"},
		"many parents":         {endless(0), slices.Repeat(either, 100), 100, connection.QueryTooCostly, "fewer parents"},
		"no row passes":        {endless(0), predicate.Test(id, connection.Substring, a), 1, connection.QueryTooCostly, "100000 of its rows"},
		"many texts ruled out": {
			database{endless(0)}, not(predicate.Test(name, connection.In, slices.Repeat([]connection.Value{a}, 501)...)), 1, connection.QueryTooCostly, "500 values",
		},
	} {
		_, err := Wrap(c.source).Fetch(t.Context(), slices.Repeat([]connection.Read{byID(c.filter, 5)}, c.parents))
		if e, ok := errors.AsType[*connection.Error](err); !ok || e.Code != c.code || !strings.Contains(e.Message, c.message) {
			t.Errorf("%s: %v", title, err)
		}
	}
}

func TestServesSaysWhatFetchDoes(t *testing.T) {
	empty := sourceFunc(func(reads []connection.Read) []connection.Rows { return make([]connection.Rows, len(reads)) })
	refused := 0
	for _, source := range []connection.Source{empty, database{empty}} {
		for _, op := range append(slices.Clone(textOps), connection.Contains) {
			test := predicate.Test(name, op, connection.TextValue("a"))
			for negated, filter := range map[bool]connection.Predicate{false: test, true: not(test)} {
				_, err := Wrap(source).Fetch(t.Context(), []connection.Read{byID(filter, 1)})
				if Serves(source, op, negated) != (err == nil) || Serves(Wrap(source), op, negated) != (err == nil) {
					t.Errorf("%T, %s, negated %t: Serves disagrees with the error %v", source, op, negated, err)
				}
				if err != nil {
					refused++
				}
			}
		}
	}
	if refused != 4 {
		t.Errorf("%d are refused, want SUBSTRING both ways, NOT PREFIX and NOT CONTAINS", refused)
	}
}

func TestANegatedClauseKeepsTheRowsForWhichItIsNull(t *testing.T) {
	var sent string
	source := database{sourceFunc(func(reads []connection.Read) []connection.Rows {
		sent = strings.Join(reads[0].Query.SQL[0].Text, "?")
		return make([]connection.Rows, len(reads))
	})}
	filter := not(connection.Clause{Text: []string{"score > ", " -- why"}, Values: integers(5, 6)})
	_, err := Wrap(source).Fetch(t.Context(), []connection.Read{byID(filter, 1)})
	if err != nil || sent != "CASE WHEN (score > ? -- why\n) THEN 1 ELSE 0 END = 0" {
		t.Errorf("sent %q, error %v", sent, err)
	}
}

func TestACostlyFilterIsNotAnOutage(t *testing.T) {
	part := connection.Part{Type: "T", SourceName: "main", Source: Wrap(endless(0)), Query: byID(nil, 1).Query}
	list, err := connection.NewListing("list", nil, []connection.Part{part})
	if err != nil {
		t.Fatal(err)
	}
	keys, err := connection.NewKeys([]string{strings.Repeat("k", 32)}, 0)
	if err != nil {
		t.Fatal(err)
	}
	never := predicate.Test(id, connection.Substring, connection.TextValue("a"))
	page := list.Pages(t.Context(), &connection.Request{
		Limits: connection.Limits{DefaultSize: 5, MaxSize: 5}, Want: connection.Want{Rows: true}, Keys: keys,
		Narrow: []connection.Narrowing{{Where: []connection.Condition{never}}},
	})[0]
	if e, ok := errors.AsType[*connection.Error](page.Err); !ok || e.Code != connection.QueryTooCostly {
		t.Errorf("got %v", page.Err)
	}
}
