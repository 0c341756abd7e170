package live

import (
	"context"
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
	kind   callKind
	reads  []connection.Read
	fetch  guard.FetchFunc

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

	groups, sizes := map[callKind][]*call{}, map[callKind]int{}
	for _, c := range pending {
		if sizes[c.kind] > 0 && sizes[c.kind]+len(c.reads) > maxMerged {
			go r.send(groups[c.kind])
			groups[c.kind], sizes[c.kind] = nil, 0
		}
		groups[c.kind] = append(groups[c.kind], c)
		sizes[c.kind] += len(c.reads)
	}
	for _, calls := range groups {
		go r.send(calls)
	}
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

// fetchMerged gives each call its rows, and reports whether it could.
func fetchMerged(calls []*call) bool {
	var reads []connection.Read
	for _, c := range calls {
		reads = append(reads, c.reads...)
	}
	// The call belongs to none of the pages: it has its own time, memory and turns, and ends if all have left.
	first := calls[0]
	ctx, cancel := context.WithTimeout(context.WithoutCancel(first.ctx), first.reader.host.Timeout)
	defer cancel()
	var left atomic.Int64
	for _, c := range calls {
		defer context.AfterFunc(c.ctx, func() {
			if left.Add(1) == int64(len(calls)) {
				cancel()
			}
		})()
	}
	ctx, account := first.reader.host.Memory.Open(guard.NewRequest(ctx, guard.Caller{}))
	defer account.Close()
	ctx, _ = budget.StartCall(ctx)
	rows, err := first.fetch(alike.Merged(ctx), reads)
	if err != nil || len(rows) != len(reads) {
		return false
	}
	for _, c := range calls {
		n := len(c.reads)
		c.rows, rows = rows[:n:n], rows[n:]
	}
	return true
}
