package guard

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	memory "github.com/riffle-graphql/riffle/internal/query/budget"
)

// ReadsAhead reports whether calls to a source under a context can bring the rows of lower levels. They cannot
// under an interceptor, which must see every read, or before the source has been checked.
func (s *Set) ReadsAhead(ctx context.Context, name string) bool {
	g := s.guards[name]
	return g != nil && ahead.Reads(g.inner) && g.verify.Load() == nil && ctx.Value(interceptorKey{}) == nil
}

// fetchLevel answers from the rows that were read ahead for a level, and asks the source for the rest.
func (s *Source) fetchLevel(ctx context.Context, level *ahead.Level, reads []connection.Read) ([]connection.Rows, error) {
	if !level.WasRead() {
		return s.guarded(level.Offer(ctx), reads)
	}
	answers := make([]connection.Rows, len(reads))
	var missed []connection.Read
	var places []int
	bytes := 0
	for i := range reads {
		rows, covered := level.Take(&reads[i])
		if !covered {
			missed = append(missed, reads[i])
			places = append(places, i)
		}
		answers[i] = rows
		for j := range rows.Cells {
			bytes += rows.Cells[j].Size()
		}
	}
	// The request has been charged for these rows since they were read, and is charged again for what a call returns.
	defer memory.From(ctx).Release(bytes)
	if len(missed) == 0 {
		return answers, nil
	}
	rest, err := s.guarded(ctx, missed)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		answers[place] = rest[i]
	}
	return answers, nil
}
