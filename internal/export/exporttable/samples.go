package exporttable

import (
	"context"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// firstRows is how far below its marks each table is read again at first, when there is no older sample.
const firstRows = 10_000

// sample is the marks at a time. A table with no change log is followed by reading the rows above one.
//
// Take a row that gets its key at 10:00:00 and commits within a window of 30 s. Marks from before 10:00:00 are
// not above it. A round reads from the newest sample that was a window old when the round before began, so
// the first round to begin after the commit still reads from such a sample.
type sample struct {
	At    time.Time    `json:"at"`
	Marks []batch.Mark `json:"marks"`
}

// sampleMarks returns the marks that this round reads between, and moves a run's samples along.
func (t *Table) sampleMarks(ctx context.Context, p *batch.Plan, r *run) (low, high []batch.Mark, err error) {
	if len(r.samples) == 0 {
		below, err := p.Below(ctx, r.header.Marks, firstRows)
		if err != nil {
			return nil, nil, err
		}
		r.samples = []sample{{Marks: below}}
	}
	low = r.samples[0].Marks
	began := time.Now()
	if high, err = p.Marks(ctx); err != nil {
		return nil, nil, err
	}
	now := sample{time.Now(), high}

	// Fewer samples only make a round read from a little further back.
	if last := r.samples[len(r.samples)-1]; now.At.Sub(last.At) >= t.Window/8 && (last.At.IsZero() || !slices.Equal(last.Marks, high)) {
		r.samples = append(r.samples, now)
	}
	for len(r.samples) > 1 && began.Sub(r.samples[1].At) >= t.Window {
		r.samples = r.samples[1:]
	}
	return low, high, nil
}

// onlyMarked returns those of some parts that have a growing column.
func onlyMarked(parts []int, marks []batch.Mark) []int {
	return slices.DeleteFunc(slices.Clone(parts), func(part int) bool { return marks[part].Column == "" })
}
