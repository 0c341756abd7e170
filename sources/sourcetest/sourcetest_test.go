package sourcetest_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

// flaw spoils a good source. It gets copies that it may change.
type flaw struct {
	topic  string // under which Check must report it
	read   func(r *connection.Read)
	value  func(v connection.Value) connection.Value // of bounds and conditions
	answer func(answers []connection.Rows)
	deaf   bool
}

type flawed struct {
	flaw
	good connection.Source
}

func (f flawed) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	reads = slices.Clone(reads)
	for i := range reads {
		r, q := &reads[i], *reads[i].Query
		r.Query, q.Order, q.Where = &q, slices.Clone(q.Order), slices.Clone(q.Where)
		if f.read != nil {
			f.read(r)
		}
		if f.value != nil {
			r.After.Values = mapped(r.After.Values, f.value)
			for j := range q.Where {
				q.Where[j].Values = mapped(q.Where[j].Values, f.value)
			}
		}
	}
	if f.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	answers, err := f.good.Fetch(ctx, reads)
	if f.answer != nil {
		f.answer(answers)
	}
	return answers, err
}

func mapped(values []connection.Value, change func(connection.Value) connection.Value) (changed []connection.Value) {
	for _, v := range values {
		changed = append(changed, change(v))
	}
	return changed
}

func cutTimes(unit time.Duration) func(connection.Value) connection.Value {
	return func(v connection.Value) connection.Value {
		if v.Kind() == connection.Time && v.Infinite() == 0 {
			return connection.TimeValue(v.Time().Truncate(unit))
		}
		return v
	}
}

var flaws = map[string]flaw{
	"inclusive bounds":   {topic: "bounds", read: func(r *connection.Read) { r.After.Inclusive = true }},
	"no far bound":       {topic: "bounds", read: func(r *connection.Read) { r.Before = connection.Bound{} }},
	"no tie-breaker":     {topic: "bounds", read: func(r *connection.Read) { r.After.Values = r.After.Values[:min(1, len(r.After.Values))] }},
	"milliseconds":       {topic: "bounds", value: cutTimes(time.Millisecond)},
	"rounded bounds":     {topic: "values that do not fit", value: cutTimes(time.Microsecond)},
	"a cap on the limit": {topic: "limits", read: func(r *connection.Read) { r.Limit = min(r.Limit, 50) }},
	"one condition":      {topic: "conditions", read: func(r *connection.Read) { r.Query.Where = r.Query.Where[:min(1, len(r.Query.Where))] }},
	"no match":           {topic: "look-ups", read: func(r *connection.Read) { r.Query.Match = nil }},
	"no link":            {topic: "links", read: func(r *connection.Read) { r.Query.Through = nil }},
	"answers reordered":  {topic: "matches", answer: slices.Reverse[[]connection.Rows]},
	"a panic":            {topic: "values", answer: func([]connection.Rows) { panic("oops") }},
	"no cancellation":    {topic: "cancellation", deaf: true},
	"uncapped counts": {topic: "counts", read: func(r *connection.Read) {
		if r.CountOnly {
			r.Limit = 1 << 20
		}
	}},
	"NULL always largest": {topic: "order", read: func(r *connection.Read) {
		for i, key := range r.Query.Order {
			r.Query.Order[i].NullsFirst = key.Descending
		}
	}},
	"integers as floats": {topic: "conditions", value: func(v connection.Value) connection.Value {
		if v.Kind() == connection.Int {
			return connection.FloatValue(float64(v.Int()))
		}
		return v
	}},
	"wildcards in prefixes": {topic: "conditions", read: func(r *connection.Read) {
		if w := r.Query.Where; len(w) > 0 && w[0].Op == connection.Prefix {
			w[0].Values = []connection.Value{connection.TextValue(strings.TrimRight(w[0].Values[0].String(), "%"))}
		}
	}},
}

func TestCheckRejectsFlawedSources(t *testing.T) {
	good, err := memory.New(sourcetest.Tables()...)
	if err != nil {
		t.Fatal(err)
	}
	if err := sourcetest.Check(t.Context(), flawed{good: good}); err != nil {
		t.Fatalf("with no flaw: %v", err)
	}
	for name, f := range flaws {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			err := sourcetest.Check(t.Context(), flawed{f, good})
			if err == nil || !strings.Contains("\n"+err.Error(), "\n"+f.topic+": ") {
				t.Errorf("want a fault under %q, got: %v", f.topic, err)
			}
		})
	}
}
