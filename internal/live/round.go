package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/alike"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/guard"
)

const (
	// Calls go out linger after the last page has come to wait, since that page may be about to make more in
	// parallel. They wait no longer than maxLinger for a page that is busy.
	linger    = time.Millisecond
	maxLinger = 100 * time.Millisecond
	// maxMerged is about the most reads in a merged call.
	maxMerged = 1000
)

// round merges the calls of pages that are read together. Each page runs as a request of its own, and waits in
// its calls. When all are waiting, the calls that are alike go to their source as one.
type round struct {
	mu sync.Mutex
	// running counts the pages that have not finished, and are in no call.
	running int
	pending []*call
	timer   *time.Timer
	alarm   time.Time // zero unless the timer is running
}

// call is one page's call to a source.
type call struct {
	ctx    context.Context
	reader *reader
	*question

	// decided is closed when rows is set, or when the page must make the call alone.
	decided chan struct{}
	rows    []connection.Rows
	ended   bool
}

// callKind is what merged calls have in common.
type callKind struct {
	source string
	// caller spells the settings that the source gets, if it has a session.
	caller string
	// shape is that of the queries, without their values.
	shape uint64
}

// fetch answers a call, with others if it can.
func (r *round) fetch(c *call) ([]connection.Rows, error) {
	c.decided = make(chan struct{})
	r.update(func() {
		c.reader.calls++
		if c.reader.calls == 1 {
			r.running--
		}
		r.pending = append(r.pending, c)
	})
	defer r.update(func() { r.end(c) })
	select {
	case <-c.decided:
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	}
	if c.rows != nil {
		return c.rows, nil
	}
	return c.fetch(c.ctx, c.reads)
}

// end counts a call's page as running again, if that was its last call.
func (r *round) end(c *call) {
	if c.ended {
		return
	}
	c.ended = true
	c.reader.calls--
	if c.reader.calls == 0 {
		r.running++
	}
}

// leave says that a page will make no more calls.
func (r *round) leave() { r.update(func() { r.running-- }) }

// update makes a change, and sees to it that the pending calls go out in time.
func (r *round) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if len(r.pending) == 0 {
		return
	}
	wait := maxLinger
	if r.running == 0 {
		wait = linger
	}
	alarm := time.Now().Add(wait)
	switch {
	case r.timer == nil:
		r.timer = time.AfterFunc(wait, r.flush)
	case r.alarm.IsZero() || alarm.Before(r.alarm):
		r.timer.Reset(wait)
	default:
		return
	}
	r.alarm = alarm
}

func (r *round) flush() {
	r.mu.Lock()
	pending := r.pending
	r.pending, r.alarm = nil, time.Time{}
	r.mu.Unlock()

	for _, calls := range merge(pending, func(c *call) (callKind, int) { return c.kind, len(c.reads) }) {
		go r.send(calls)
	}
}

// merge groups the calls that can be made as one. describe gives the kind of a call, and the number of its reads.
func merge[C any](calls []C, describe func(C) (callKind, int)) (merged [][]C) {
	open, sizes := map[callKind][]C{}, map[callKind]int{}
	for _, c := range calls {
		kind, size := describe(c)
		if sizes[kind] > 0 && sizes[kind]+size > maxMerged {
			merged = append(merged, open[kind])
			open[kind], sizes[kind] = nil, 0
		}
		open[kind] = append(open[kind], c)
		sizes[kind] += size
	}
	return slices.AppendSeq(merged, maps.Values(open))
}

// send makes some calls as one. If that fails, each page makes its own, so that one subscriber's bad value or
// costly filter fails no other's page.
func (r *round) send(calls []*call) {
	if len(calls) > 1 && fetchMerged(calls) {
		// All are marked before any goes on, or the first would think itself the last to wait.
		r.update(func() {
			for _, c := range calls {
				r.end(c)
			}
		})
	}
	for _, c := range calls {
		close(c.decided)
	}
}

// fetchMerged gives each call its rows, and reports whether it could. It gives up only if all pages have left.
func fetchMerged(calls []*call) bool {
	first := calls[0]
	ctx, cancel := context.WithCancel(context.WithoutCancel(first.ctx))
	defer cancel()
	var left atomic.Int64
	reads := make([][]connection.Read, len(calls))
	for i, c := range calls {
		reads[i] = c.reads
		defer context.AfterFunc(c.ctx, func() {
			if left.Add(1) == int64(len(calls)) {
				cancel()
			}
		})()
	}
	answers, err := first.reader.host.fetchTogether(ctx, first.fetch, reads)
	for i := range answers {
		calls[i].rows = answers[i]
	}
	return err == nil
}

// fetchTogether makes the calls of many pages as one, which has its own time, memory and turns.
func (h *Host) fetchTogether(ctx context.Context, fetch guard.FetchFunc, calls [][]connection.Read) ([][]connection.Rows, error) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	ctx, account := h.Memory.Open(guard.NewRequest(ctx, guard.Caller{}))
	defer account.Close()
	ctx, _ = budget.StartCall(ctx)
	reads := slices.Concat(calls...)
	rows, err := fetch(alike.Merged(ctx), reads)
	if err != nil {
		return nil, err
	}
	if len(rows) != len(reads) {
		return nil, fmt.Errorf("the source answered %d of %d reads", len(rows), len(reads))
	}
	answers := make([][]connection.Rows, len(calls))
	for i, own := range calls {
		answers[i], rows = rows[:len(own):len(own)], rows[len(own):]
	}
	return answers, nil
}
