package postgres

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/internal/base/lru"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Much of what a small page costs is the exchange itself: system calls, waking the server's process, a transaction, and
// the check of the table's version. So calls that are ready at the same moment go down one connection as a convoy, and
// share all that. No timer gathers them. The first, which leads, only lets the goroutines that are already waiting for a
// core go first. So convoys form when the cores are busy, and at no other time.
//
// A call must be none the worse for its company:
//
//   - Each call examines few rows, and all read the same tables. So none waits for a scan, or for another table's lock.
//     What that does not foresee, such as a lock on one partition, ends with the convoy's own time limit.
//   - The leader only keeps each call's rows, up to a size. The call takes them on its own goroutine and its own budget,
//     and is free to leave sooner.
//   - If anything goes wrong, no call has been given a row, and each starts again alone.
//   - A call that has a caller's settings never joins, nor does one on an application's pool, whose hooks may
//     give a connection the settings of one request.

const (
	// maxConvoy is how many calls share a connection. More were no quicker.
	maxConvoy = 4
	// convoyTime is far more than four pages take, and little beside a source's timeout.
	convoyTime = 100 * time.Millisecond
	// convoyPause is how long calls go alone after a convoy on their tables has failed. Large rows would fail each one.
	convoyPause = 10 * time.Second
	pausedBytes = 1 << 20
)

// errAlone tells a call to run its statements by itself.
var errAlone = errors.New("the call has no convoy")

// convoys gathers the calls of one pool.
type convoys struct {
	// run sends statements down one connection.
	run func(context.Context, []sqlsource.Statement) error
	// gather gives other calls the chance to join.
	gather func()
	// timeLimit is how long a convoy may take.
	timeLimit time.Duration
	// running counts the calls that could have joined a convoy, and have not ended.
	running atomic.Int64
	// pausedUntil is keyed by the first check of a convoy that failed.
	pausedUntil *lru.Cache[time.Time]

	mu      sync.Mutex
	forming []*convoy
}

func newConvoys(run func(context.Context, []sqlsource.Statement) error) *convoys {
	return &convoys{run: run, gather: runtime.Gosched, timeLimit: convoyTime, pausedUntil: lru.New[time.Time](pausedBytes)}
}

// convoy is the calls that go together. The first leads.
type convoy struct {
	calls []*heldCall
	// ended is closed once the leader is done with the calls. arrived is true if it has kept all of their rows.
	ended   chan struct{}
	arrived bool
}

// Run implements [sqlsource.Runner].
func (cs *convoys) Run(ctx context.Context, statements []sqlsource.Statement) error {
	call, fit := holdCall(statements)
	if !fit {
		return cs.run(ctx, statements)
	}
	hasCompany := cs.running.Add(1) > 1
	defer cs.running.Add(-1)
	if hasCompany && !cs.isPaused(call) {
		if err := cs.travel(ctx, call); !errors.Is(err, errAlone) {
			return err
		}
	}
	return cs.run(ctx, statements)
}

func (cs *convoys) isPaused(call heldCall) bool {
	until, ok := cs.pausedUntil.Get(call.checks[0].SQL)
	return ok && time.Now().Before(until)
}

// travel runs a call in a convoy, or fails with [errAlone].
func (cs *convoys) travel(ctx context.Context, call heldCall) error {
	c, leads := cs.join(&call)
	if leads {
		cs.lead(ctx, c)
	}
	select {
	case <-c.ended:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !c.arrived {
		return errAlone
	}
	return call.deliver()
}

// join adds a call to a convoy that is forming, or else starts one.
func (cs *convoys) join(call *heldCall) (_ *convoy, leads bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.forming {
		if len(c.calls) < maxConvoy && c.calls[0].readsSameTables(call) {
			c.calls = append(c.calls, call)
			return c, false
		}
	}
	c := &convoy{calls: append(make([]*heldCall, 0, maxConvoy), call), ended: make(chan struct{})}
	cs.forming = append(cs.forming, c)
	return c, true
}

// depart lets no more calls join.
func (cs *convoys) depart(c *convoy) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	i := slices.Index(cs.forming, c)
	cs.forming = slices.Delete(cs.forming, i, i+1)
}

// lead runs a convoy under its leader's context.
func (cs *convoys) lead(ctx context.Context, c *convoy) {
	defer close(c.ended)
	cs.gather()
	cs.depart(c)
	if len(c.calls) == 1 {
		return
	}
	limited, stop := context.WithTimeout(ctx, cs.timeLimit)
	defer stop()
	c.arrived = cs.run(limited, holdRows(c.calls, stop)) == nil
	if !c.arrived && !errors.Is(ctx.Err(), context.Canceled) {
		cs.pausedUntil.Add(c.calls[0].checks[0].SQL, time.Now().Add(convoyPause), 0)
	}
}
