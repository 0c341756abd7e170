package exporttable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/internal/export/batch"
)

const (
	// firstRows is how far below its marks each table is read again at first, when there is no older sample.
	firstRows = 10_000
	// copySize is how much of a round is held in memory.
	copySize = 1 << 20
)

// sample is the marks at a time.
//
// Take a row that gets its key at 10:00:00 and commits within a window of 30 s. Marks from before 10:00:00 are
// not above it. A round reads from the newest sample that was a window old when the round before began, so
// the first round to begin after the commit still reads from such a sample.
type sample struct {
	At    time.Time    `json:"at"`
	Marks []batch.Mark `json:"marks"`
}

func (t *Table) followable(ctx context.Context) error {
	for i, part := range t.plan.Layout.Parts {
		if marked, err := t.plan.Marked(ctx, i); err != nil {
			return err
		} else if !marked {
			return fmt.Errorf("following needs a field that only grows, and %s has no key of one integer in a database; name such a field with @paginate(pin: …) on %s",
				part.Type.Name, t.plan.Field.Path())
		}
	}
	return nil
}

// StartFollowing claims the table for [Table.Follow], and builds it if there is none or with restart.
func (t *Table) StartFollowing(ctx context.Context, restart bool, observer batch.Observer) error {
	if err := t.followable(ctx); err != nil {
		return err
	}
	if err := t.claim(ctx, "following"); err != nil {
		return err
	}
	exists, err := t.exists(ctx, t.table)
	if err != nil {
		return err
	}
	old, err := t.load(ctx, live)
	if err != nil {
		return err
	}
	if exists && old != nil && !restart {
		changed := t.plan.Matches(old.header)
		if changed == nil {
			return nil
		}
		if rebuild, err := t.load(ctx, building); rebuild == nil {
			return errors.Join(err, changed)
		}
	}
	return t.Build(ctx, restart, observer)
}

// Follow adds the rows that have been appended to the sources, once, and returns their number.
func (t *Table) Follow(ctx context.Context) (added int64, err error) {
	err = pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		r, err := t.load(ctx, live)
		if err != nil {
			return err
		} else if r == nil {
			return fmt.Errorf("%w: the record of %s is gone", batch.ErrNoResume, t.table)
		}
		if err := t.plan.Matches(r.header); err != nil {
			return err
		}
		if added, err = t.catchUp(ctx, tx, t.table, r); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE "+t.runs+" SET samples = $3 WHERE name = $1 AND role = $2", t.name, live, r.samples)
		return err
	})
	return added, err
}

// catchUp adds the rows from a run's oldest sample on, and moves its samples along.
func (t *Table) catchUp(ctx context.Context, tx pgx.Tx, table string, r *run) (int64, error) {
	request := t.plan.Request
	request.Snapshot = false
	p, err := batch.New(ctx, request)
	if err != nil {
		return 0, err
	}
	if len(r.samples) == 0 {
		below, err := p.Below(ctx, r.header.Marks, firstRows)
		if err != nil {
			return 0, err
		}
		r.samples = []sample{{Marks: below}}
	}
	began := time.Now()
	marks, err := p.Marks(ctx)
	if err != nil {
		return 0, err
	}
	now := sample{time.Now(), marks}
	added, err := t.insert(ctx, tx, table, p, r.samples[0].Marks, marks)

	// Fewer samples only make a round read from a little further back.
	if last := r.samples[len(r.samples)-1]; now.At.Sub(last.At) >= t.Window/8 && (last.At.IsZero() || !slices.Equal(last.Marks, marks)) {
		r.samples = append(r.samples, now)
	}
	for len(r.samples) > 1 && began.Sub(r.samples[1].At) >= t.Window {
		r.samples = r.samples[1:]
	}
	return added, err
}

// insert adds the rows between two sets of marks that the table lacks.
func (t *Table) insert(ctx context.Context, tx pgx.Tx, table string, p *batch.Plan, low, high []batch.Mark) (int64, error) {
	const staging = "pg_temp.riffle_added"
	if _, err := tx.Exec(ctx, "CREATE TEMPORARY TABLE IF NOT EXISTS "+staging+" ("+t.columns+") ON COMMIT DELETE ROWS"); err != nil {
		return 0, err
	}
	w := newRowWriter(p, t.layout)
	for e, err := range p.Added(ctx, low, high) {
		if err == nil {
			err = w.add(e)
		}
		if err == nil && len(w.text) >= copySize {
			err = w.copyTo(ctx, tx, staging)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := w.copyTo(ctx, tx, staging); err != nil {
		return 0, err
	}
	tag, err := tx.Exec(ctx, "INSERT INTO "+table+" SELECT * FROM "+staging+" ON CONFLICT DO NOTHING")
	return tag.RowsAffected(), err
}
