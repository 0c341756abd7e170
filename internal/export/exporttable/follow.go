package exporttable

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// Round is what one round of following did.
type Round struct {
	Added, Updated, Removed int64
	// Behind is true if a change log has more to be read at once.
	Behind bool
	// Caveats is as from [Table.StartFollowing], for the triggers as they are now.
	Caveats []string
}

// StartFollowing claims the table for [Table.Follow], and builds it if there is none or with restart.
// It returns a sentence on each source table whose changes it will not all see.
func (t *Table) StartFollowing(ctx context.Context, restart bool, observer batch.Observer) (caveats []string, _ error) {
	caveats, err := t.followable(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.claim(ctx, "following"); err != nil {
		return nil, err
	}
	exists, err := t.exists(ctx, t.table)
	if err != nil {
		return nil, err
	}
	old, err := t.load(ctx, live)
	if err != nil {
		return nil, err
	}
	if exists && old != nil && !restart {
		changed := t.plan.Matches(old.header.Header)
		if changed == nil {
			return caveats, nil
		}
		if rebuild, err := t.load(ctx, building); rebuild == nil {
			return nil, errors.Join(err, changed)
		}
	}
	return caveats, t.Build(ctx, restart, observer)
}

// followable fails if there is a table of which following would learn nothing.
func (t *Table) followable(ctx context.Context) (caveats []string, _ error) {
	logs, err := t.inspectLogs(ctx)
	if err != nil {
		return nil, err
	}
	for i, table := range t.plan.Tables() {
		marked, err := t.plan.Marked(ctx, i)
		if err != nil {
			return nil, err
		}
		status := logs.statusOf(table)
		if !marked && !status.Logs() && t.Repair == 0 {
			return nil, fmt.Errorf("following needs a field that only grows, and %s has no key of one integer in a database; "+
				"name such a field with @paginate(pin: …) on %s, install riffle triggers, or give --repair", t.plan.Layout.Parts[i].Type.Name, t.plan.Field.Path())
		}
		if caveat := t.caveat(i, status, marked); caveat != "" {
			caveats = append(caveats, caveat)
		}
	}
	return caveats, nil
}

// Follow brings the table up to date, once. Its changes and its new position commit together.
func (t *Table) Follow(ctx context.Context) (round Round, err error) {
	err = pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		r, err := t.load(ctx, live)
		if err != nil {
			return err
		} else if r == nil {
			return fmt.Errorf("%w: the record of %s is gone", batch.ErrNoResume, t.table)
		}
		if err := t.plan.Matches(r.header.Header); err != nil {
			return err
		}
		if round, err = t.catchUp(ctx, tx, t.table, r); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE "+t.runs+" SET header = $3, samples = $4 WHERE name = $1 AND role = $2", t.name, live, r.header, r.samples)
		return err
	})
	return round, err
}

// catchUp applies to a table what has changed since its run's positions and samples, and moves those along.
// It reads the logs before the rows, so a change that it misses is still in a log for the next round.
func (t *Table) catchUp(ctx context.Context, tx pgx.Tx, table string, r *run) (Round, error) {
	request := t.plan.Request
	request.Snapshot = false
	p, err := batch.New(ctx, request)
	if err != nil {
		return Round{}, err
	}
	began := time.Now()
	logs, err := t.readLogs(ctx, r.header)
	if err != nil {
		return Round{}, err
	}
	low, high, err := t.sampleMarks(ctx, p, r)
	if err != nil {
		return Round{}, err
	}
	repair := t.Repair > 0 && began.Sub(r.header.Compared) >= t.Repair
	m, err := t.startMending(ctx, tx, table, p)
	if err != nil {
		return Round{}, err
	}
	for _, parts := range partsByIdentity(p) {
		changes := logs.changesOf(p, parts)
		if repair || changes.all {
			err = m.stageAll(ctx, parts, high)
		} else {
			err = errors.Join(m.stageKeys(ctx, parts, changes.keys), m.stage(ctx, p.Between(ctx, onlyMarked(changes.unlogged, high), low, high)))
		}
		if err != nil {
			return Round{}, err
		}
	}
	round, err := m.apply(ctx)
	if repair {
		r.header.Compared = time.Now()
	}
	round.Behind = logs.behind
	for i, table := range p.Tables() {
		if caveat := t.caveat(i, logs.statusOf(table), high[i].Column != ""); caveat != "" {
			round.Caveats = append(round.Caveats, caveat)
		}
	}
	return round, err
}

// partsByIdentity groups the parts whose rows have one type and one shard. A row may move between those.
func partsByIdentity(p *batch.Plan) [][]int {
	var groups [][]int
	places := map[[2]string]int{}
	for i, part := range p.Layout.Parts {
		identity := [2]string{part.Type.Name, part.Shard}
		if _, ok := places[identity]; !ok {
			places[identity] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[identity]] = append(groups[places[identity]], i)
	}
	return groups
}
