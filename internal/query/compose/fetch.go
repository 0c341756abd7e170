package compose

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
)

// The most that one call of [Fetch] may do beyond what it was asked.
const (
	maxExtraReads = 10_000
	// maxRejected counts the rows that are read only to fail a residual.
	maxRejected = 100_000
)

// Fetch answers reads with plain reads of a source. Those whose query does not need help go to it as they are.
//
// It makes one call to the source, and more only while a branch has to be read on: because rows failed its
// residual, or because many branches share a large limit.
func Fetch(ctx context.Context, s connection.Source, reads []connection.Read, needsHelp func(*connection.Query) bool) ([]connection.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	merges, err := newMerges(s, reads, needsHelp)
	if err != nil {
		return nil, err
	}
	readsLeft, rejected := len(reads)+maxExtraReads, 0
	for {
		var streams []*stream
		for _, m := range merges {
			streams = append(streams, m.unfinished()...)
		}
		readsLeft -= len(streams)
		switch {
		case len(streams) == 0:
			answers := make([]connection.Rows, len(merges))
			for i, m := range merges {
				answers[i] = m.answer()
			}
			return answers, nil
		case readsLeft < 0:
			return nil, tooManyReads()
		case rejected >= maxRejected:
			return nil, connection.Errorf(connection.QueryTooCostly,
				"the source cannot apply all of the filter, and %d of its rows were read that fail the rest; add a condition that narrows the list", maxRejected)
		}
		n, err := advance(ctx, s, streams, maxRejected-rejected)
		if err != nil {
			return nil, err
		}
		rejected += n
	}
}

// newMerges plans each query once, so that reads which share a query share those of its branches too.
func newMerges(s connection.Source, reads []connection.Read, needsHelp func(*connection.Query) bool) ([]*merge, error) {
	type planKey struct {
		query     *connection.Query
		countOnly bool
	}
	plans := map[planKey][]plainQuery{}
	merges := make([]*merge, len(reads))
	streams := 0
	for i, read := range reads {
		key := planKey{read.Query, read.CountOnly}
		queries, planned := plans[key]
		switch {
		case planned:
		case needsHelp(read.Query):
			var err error
			queries, err = plan(s, selected(read))
			if err != nil {
				return nil, err
			}
		default:
			queries = []plainQuery{{query: read.Query}}
		}
		plans[key] = queries
		merges[i] = newMerge(read, queries)
		streams += len(queries)
		if streams > len(reads)+maxExtraReads {
			return nil, tooManyReads()
		}
	}
	return merges, nil
}

// selected returns a read's query with only the columns that its answer needs. To count, the keys are enough.
func selected(read connection.Read) *connection.Query {
	q := *read.Query
	if read.CountOnly && len(q.Order) > 0 {
		q.Columns = nil
	}
	return &q
}

// advance reads the next rows of each stream, in one call. It returns how many of them failed a residual.
// The streams share the allowance of such rows.
func advance(ctx context.Context, s connection.Source, streams []*stream, allowance int) (rejected int, err error) {
	reads := make([]connection.Read, len(streams))
	for i, st := range streams {
		reads[i] = st.nextRead(allowance / len(streams))
	}
	answers, err := s.Fetch(ctx, reads)
	if err != nil {
		return 0, err
	}
	if len(answers) != len(reads) {
		return 0, connection.Errorf(connection.SourceUnavailable, "it answered %d of %d reads", len(answers), len(reads))
	}
	for i, st := range streams {
		n, err := st.take(reads[i], answers[i])
		if err != nil {
			return 0, err
		}
		rejected += n
	}
	return rejected, nil
}

func tooManyReads() error {
	return connection.Errorf(connection.QueryTooCostly,
		"the filter needs more than %d reads of a source that has no OR or NOT of its own; use fewer of those, or ask for fewer parents", maxExtraReads)
}
