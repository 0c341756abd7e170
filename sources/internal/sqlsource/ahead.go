package sqlsource

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// A call that reads ahead (see package ahead) must not fail where its own reads would not. So if anything goes
// wrong, or a lower table is locked, it starts again without the lower levels, which then meet the failure themselves.

const (
	// aheadShare divides a call's time into what the try with the lower levels may take.
	aheadShare = 3
	// aheadPause is how long tables are not read ahead after such a try has failed.
	aheadPause = 10 * time.Second
	// coveredBytes is about what it takes to keep the answer for one parent, without its rows.
	coveredBytes = 128
)

// errNothingAhead says that no lower level is fit to be read ahead.
var errNothingAhead = errors.New("nothing can be read ahead")

// fetchAhead answers some reads, and fills in the levels below theirs. It reports false if the reads are
// still to be made.
func (s *Source) fetchAhead(ctx context.Context, reads []connection.Read, top *ahead.Level) ([]connection.Rows, bool) {
	limited := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, time.Until(deadline)/aheadShare)
		defer cancel()
	}
	for range maxFetches {
		rows, err := s.tryAhead(limited, reads, top)
		if err == nil {
			return rows, true
		}
		changed, isOutdated := errors.AsType[outdated](err)
		if isOutdated && s.renewTables(limited, s.tables.keysOf(changed.has)) == nil {
			continue
		}
		// A refusal is one caller's own, and says nothing of the tables.
		if _, refused := errors.AsType[*connection.Error](err); !refused && ctx.Err() == nil && !errors.Is(err, errNothingAhead) {
			s.pauseBelow(top)
		}
		break
	}
	return nil, false
}

func (s *Source) pauseBelow(level *ahead.Level) {
	for _, below := range level.Below {
		if below != nil {
			s.pausedUntil.put(below.Reads[0].Query.Table, time.Now().Add(aheadPause))
			s.pauseBelow(below)
		}
	}
}

func (s *Source) isPaused(level *ahead.Level) bool {
	until, ok := s.pausedUntil.get(level.Reads[0].Query.Table)
	return ok && time.Now().Before(until)
}

func (s *Source) tryAhead(ctx context.Context, reads []connection.Read, top *ahead.Level) (_ []connection.Rows, err error) {
	// The rows that were read ahead stay charged after the call, and nothing else of this try does.
	ctx, call := budget.StartCall(ctx)
	kept := 0
	defer func() {
		if failure := call.End(kept); failure != nil {
			err = failure
		}
	}()
	if err := s.watchReads(ctx, reads); err != nil {
		return nil, err
	}
	groups, err := s.group(ctx, reads)
	if err != nil {
		return nil, err
	}
	var lower []*lowerRead
	if upper := topLevel(s.dialect, top, groups); upper != nil {
		lower, err = s.readsBelow(ctx, upper)
	}
	if err != nil {
		return nil, err
	}
	if len(lower) == 0 {
		return nil, errNothingAhead
	}
	all := slices.Clone(groups)
	for _, r := range lower {
		all = append(all, r.group)
	}
	checks, err := checksOf(all)
	if err != nil {
		return nil, err
	}
	if err := s.run(ctx, groups, checks, lower...); err != nil {
		return nil, err
	}
	rows := make([]connection.Rows, len(reads))
	for _, g := range groups {
		g.deliver(rows)
	}
	for _, r := range lower {
		kept += r.publish()
	}
	return rows, nil
}

// readsBelow resolves the reads of the levels that can be read ahead below one, at any depth.
func (s *Source) readsBelow(ctx context.Context, upper *upperLevel) ([]*lowerRead, error) {
	var all []*lowerRead
	for _, level := range upper.Below {
		if level == nil || s.isPaused(level) {
			continue
		}
		reads, err := s.readsOf(ctx, level, upper)
		if err != nil {
			return nil, err
		}
		all = append(all, reads...)
		if next := lowerLevel(s.dialect, level, reads); next != nil {
			reads, err = s.readsBelow(ctx, next)
			if err != nil {
				return nil, err
			}
			all = append(all, reads...)
		}
	}
	return all, nil
}

// readsOf resolves all the reads of a level, or none: one that was left out would cost the round trip anyway.
func (s *Source) readsOf(ctx context.Context, level *ahead.Level, upper *upperLevel) ([]*lowerRead, error) {
	keys := upper.keysFor(level)
	if keys == nil {
		return nil, nil
	}
	reads := make([]*lowerRead, len(level.Reads))
	for i := range level.Reads {
		wanted := &level.Reads[i]
		if err := budget.CallOf(ctx).Charge(filterSize(wanted.Query)); err != nil {
			return nil, err
		}
		q, err := s.resolveOrReuse(ctx, wanted.Query)
		if err != nil {
			return nil, err
		}
		r := &lowerRead{group: &group{q: q, read: &wanted.Read}, level: level, wanted: wanted, keys: keys}
		r.listed = !r.joins(s.dialect)
		if r.listed && !r.takesList(s.dialect, s.maxListedSeeks()) {
			return nil, nil
		}
		reads[i] = r
	}
	return reads, nil
}

// lowerRead is one read of a lower level. Its group gets its parents from the rows of its statement.
type lowerRead struct {
	*group
	level  *ahead.Level
	wanted *ahead.Read
	keys   *parentKeys
	// covered holds the key of each of the group's parents.
	covered []connection.Value
}

// write adds the read's statements.
func (r *lowerRead) write(ctx context.Context, out *outbox, d *Dialect) error {
	if err := r.checkBounds(); err != nil {
		return err
	}
	if r.listed {
		return r.writeListed(ctx, out, d)
	}
	return r.writeJoined(ctx, out, d)
}

// writeJoined adds one statement. Each row ends with a mark, and then the parent's values. A parent that has no rows
// gets one whose mark is NULL.
func (r *lowerRead) writeJoined(ctx context.Context, out *outbox, d *Dialect) error {
	p := newPage(d, r.q, r.read)
	p.sql = make([]byte, 0, 1024)
	p.SQL("SELECT ")
	if r.read.CountOnly {
		p.SQL("_p.*")
	} else {
		p.passOn(true)
		p.SQL(", _p._found")
		r.cells = make([]connection.Value, 0, min(r.keys.upper.rows*r.read.Limit, 512)*len(r.q.outputs))
	}
	for i := range r.q.match {
		p.SQL(", _u._e").Int(i)
	}
	p.SQL(" FROM ")
	r.join(p)
	r.parents = make([]parent, 0, r.keys.upper.rows)
	r.covered = make([]connection.Value, 0, r.keys.upper.rows)
	return out.add(ctx, r.read, Statement{SQL: string(p.sql), Args: p.args, Binary: r.binary(d), MostRows: p.mostRows, Row: r.take})
}

func (r *lowerRead) take(row []connection.Value) error {
	mark := len(row) - len(r.q.match) - 1
	equal := row[mark+1:]
	if key := ahead.Key(equal); len(r.covered) == 0 || key != r.covered[len(r.covered)-1] {
		for i, v := range equal {
			if v.IsNull() || r.q.match[i].fit(v) != (Fitted{Value: v}) {
				return nil // a read of its own would not look for this value
			}
		}
		r.parents = append(r.parents, parent{index: len(r.parents)})
		r.covered = append(r.covered, key)
	}
	if row[mark].IsNull() {
		return nil
	}
	return r.add(&r.parents[len(r.parents)-1], row)
}

// publish gives the level its answers, and returns their size.
func (r *lowerRead) publish() (bytes int) {
	rows := make([]connection.Rows, len(r.parents))
	r.deliver(rows)
	if r.listed {
		r.covered = r.keys.listed[:min(len(r.keys.listed), len(rows))]
		rows = rows[:len(r.covered)]
	}
	r.wanted.Rows = make(map[connection.Value]connection.Rows, len(rows))
	for i, key := range r.covered {
		r.wanted.Rows[key] = rows[i]
		if !r.read.CountOnly {
			r.level.Count += rows[i].Len
		}
	}
	// A parent that comes twice had its rows apart, so neither part is its answer.
	if len(r.wanted.Rows) < len(rows) {
		clear(r.wanted.Rows)
	}
	return sizeOf(r.cells) + sizeOf(r.covered) + len(rows)*coveredBytes
}
