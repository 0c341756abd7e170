package guard

import (
	"context"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/explain"
)

// SlowObserver is an [Observer] that also hears of slow calls.
type SlowObserver interface {
	// SlowAfter returns the time from which a call is slow, or 0 if none is.
	SlowAfter() time.Duration
	Slow(ctx context.Context, call SlowCall)
}

// SlowCall describes a call to a source, with none of the caller's values.
type SlowCall struct {
	Source string
	// Field is as in "Query.orders".
	Field      string
	Tables     []string
	Statements []string
	// Took leaves out the wait for a turn.
	Took time.Duration
}

// fetchWatched calls the inner source, which notes its statements if an explanation or the log may need them.
func (s *Source) fetchWatched(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	var slowAfter time.Duration
	observer, ok := s.observer.(SlowObserver)
	if ok {
		slowAfter = observer.SlowAfter()
	}
	if _, isRecorded := explain.Path(ctx); !isRecorded && slowAfter == 0 {
		return s.inner.Fetch(ctx, reads)
	}
	ctx, call := explain.Begin(ctx)
	start := time.Now()
	rows, err := s.inner.Fetch(ctx, reads)
	took := time.Since(start)
	call.End(ctx, s.name, err)
	if slowAfter > 0 && took >= slowAfter {
		observer.Slow(ctx, SlowCall{Source: s.name, Field: fieldOf(ctx), Tables: tablesOf(reads), Statements: call.Statements(), Took: took})
	}
	return rows, err
}

func tablesOf(reads []connection.Read) []string {
	var tables []string
	for i := range reads {
		q := reads[i].Query
		tables = append(tables, q.Table)
		if q.Through != nil {
			tables = append(tables, q.Through.Table)
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}
