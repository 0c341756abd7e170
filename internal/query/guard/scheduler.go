package guard

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/fault"
)

// longestWait is the most timeouts that a call with no deadline waits, while its request gets no answer.
const longestWait = 8

var (
	errShed    = errors.New("the call got no turn")
	errBusy    = fmt.Errorf("%w: the source is too slow for the calls that are waiting", errShed)
	errStalled = fmt.Errorf("%w: the calls before it on its table timed out", errShed)
	errTooMany = fault.Mark(fmt.Errorf("%w: its request's other calls used up the time", errShed),
		"it is up, but this query needs more reads than there was time for; "+fault.AskForLess)
)

// scheduler gives out the turns on one source. There are as many as the source can serve at once, so calls
// wait here, where they cost nothing and can be reordered, and not in a pool.
//
// A call starts at once if the shares allow it (shares.go). A turn that becomes free goes round the callers who
// wait, and round each caller's requests (waiting.go). So a request of a single call does not wait for one of 500.
type scheduler struct {
	timeout time.Duration

	mu       sync.Mutex
	capacity capacity
	all      held
	young    []*turn // running and not yet slow, oldest first
	tables   map[tableKey]*tableState
	shapes   map[uint64]*shapeState
	callers  map[Caller]*callerState
	requests map[*Request]*requestState
	waiting  list.List // of *callerState
	begun    list.List // of *requestState that have a head start

	lastTable    *tableState
	tableChanged time.Time // when a call last read another table than the call before

	overloadedUntil time.Time

	waitingCalls int
	waited       time.Duration
	shed         int

	spareTurns    spares[turn]
	spareShapes   spares[shapeState]
	spareCallers  spares[callerState]
	spareRequests spares[requestState]
}

// turn is one call's use of the source, or its wait for that.
type turn struct {
	request *requestState
	table   *tableState
	shape   *shapeState
	began   time.Time
	slow    bool
	// timeout is how long the call may run.
	timeout time.Duration

	// These are for a call that waits.
	queued   time.Time
	patience time.Duration
	place    *list.Element // in requestState.waiting, or nil once the wait is over
	decided  chan struct{} // closed when the call has started, or has a refusal
	refusal  error
}

// outcome is how a call ended.
type outcome uint8

const (
	answered outcome = iota
	timedOut
	failed // or was cancelled
)

// newScheduler takes a nil pool for a source that has none.
func newScheduler(timeout time.Duration, p pool) *scheduler {
	return &scheduler{
		timeout:  timeout,
		capacity: capacity{timeout: timeout, pool: p, window: firstWindow},
		tables:   map[tableKey]*tableState{},
		shapes:   map[uint64]*shapeState{},
		callers:  map[Caller]*callerState{},
		requests: map[*Request]*requestState{},
	}
}

// enter returns a turn, which must be given to leave. The request may be nil.
func (s *scheduler) enter(ctx context.Context, request *Request, key callKey) (*turn, error) {
	t, started := s.arrive(ctx, request, key)
	if started {
		return t, nil
	}
	_, hasDeadline := ctx.Deadline()
	var grace time.Duration
	if hasDeadline {
		grace = t.patience / 4
	}
	timer := time.NewTimer(t.patience)
	defer timer.Stop()
	for {
		select {
		case <-t.decided:
			if t.refusal != nil {
				return nil, t.refusal
			}
			return t, nil
		case <-ctx.Done():
			s.abandon(t, ctx.Err())
			<-t.decided
		case <-timer.C:
			if more := s.losePatience(t, hasDeadline, grace); more > 0 {
				grace = 0
				timer.Reset(more)
			}
		}
	}
}

// patience returns how long a call may wait. A later turn would leave its request too little time.
func (s *scheduler) patience(ctx context.Context) time.Duration {
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		return budget(ctx) / 4 * 3
	}
	return longestWait * s.timeout
}

// arrive starts a call or queues it. Nobody who waits may start, so a call that may passes nobody unfairly.
func (s *scheduler) arrive(ctx context.Context, request *Request, key callKey) (t *turn, started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	before := s.capacity.turns()
	s.capacity.checkPool(now)
	s.markSlow(now)
	if s.capacity.turns() > before {
		s.dispatch(now)
	}

	t = s.spareTurns.take()
	t.request = s.requestState(request)
	t.table = s.tableState(key.table, now)
	t.shape = s.holdShape(key.shape)
	t.timeout = s.timeout
	if s.mayStart(t, now) {
		s.start(t, now)
		return t, true
	}
	s.enqueue(t, s.patience(ctx), now)
	return t, false
}

// leave ends a turn. It returns how much longer than a round trip the call took.
func (s *scheduler) leave(t *turn, how outcome) (work time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	took, table := now.Sub(t.began), t.table
	s.learn(t, how, now)

	for _, h := range s.holders(t) {
		h.running--
		if t.slow {
			h.slow--
		}
	}
	if i := slices.Index(s.young, t); i >= 0 {
		s.young = slices.Delete(s.young, i, i+1)
	}
	s.forgetIfIdle(t.request)
	s.releaseShape(t.shape)
	s.spareTurns.give(t)

	s.markSlow(now)
	s.dispatch(now)
	if how == timedOut && table.stalled {
		s.shedReaders(table, now)
	}
	return took - s.capacity.roundTrip()
}

// learn notes what a call's end says of its source, its table, its shape and its request.
func (s *scheduler) learn(t *turn, how outcome, now time.Time) {
	took := now.Sub(t.began)
	switch {
	case how == answered:
		s.capacity.answered(now, took, s.all.running)
		t.table.answered = now
		t.table.stalled = false
		t.request.answered = now
	case how == timedOut && took >= s.timeout/2: // a shorter one ran into its request's deadline
		t.table.stalled = !t.table.answered.After(t.began)
		s.capacity.timedOut(now, t.table.stalled)
		t.shape.slowInARow = slowCallsToExpectMore
	}
	switch {
	case how == timedOut || took >= s.capacity.slowAfter():
		t.table.slowInARow++
		t.shape.slowInARow++
		t.request.lastWasSlow = true
	case how == answered:
		t.table.slowInARow = 0
		t.shape.slowInARow = 0
		t.request.lastWasSlow = false
	}
}

func (s *scheduler) holders(t *turn) [5]*held {
	return [5]*held{&s.all, &t.table.held, &t.shape.held, &t.request.held, &t.request.caller.held}
}

func (s *scheduler) start(t *turn, now time.Time) {
	t.began = now
	for _, h := range s.holders(t) {
		h.running++
	}
	if t.expectedSlow() {
		s.countAsSlow(t)
	} else {
		s.young = append(s.young, t)
	}
}

// markSlow finds the running calls that have become slow. It needs no timer, since that only matters when
// another call could start.
func (s *scheduler) markSlow(now time.Time) {
	slowAfter := s.capacity.slowAfter()
	for len(s.young) > 0 && now.Sub(s.young[0].began) >= slowAfter {
		s.countAsSlow(s.young[0])
		s.young = slices.Delete(s.young, 0, 1)
	}
}

func (s *scheduler) countAsSlow(t *turn) {
	t.slow = true
	for _, h := range s.holders(t) {
		h.slow++
	}
}

func (s *scheduler) tableState(key tableKey, now time.Time) *tableState {
	table := s.tables[key]
	if table == nil {
		table = &tableState{}
		s.tables[key] = table
	}
	if s.lastTable != nil && s.lastTable != table {
		s.tableChanged = now
	}
	s.lastTable = table
	return table
}

func (s *scheduler) holdShape(id uint64) *shapeState {
	shape := s.shapes[id]
	if shape == nil {
		shape = s.spareShapes.take()
		shape.id = id
		s.shapes[id] = shape
	}
	shape.calls++
	return shape
}

// releaseShape drops a shape that has no calls left, unless it was slow and there is room to remember that.
func (s *scheduler) releaseShape(shape *shapeState) {
	shape.calls--
	if shape.calls > 0 {
		return
	}
	if shape.slowInARow == 0 {
		delete(s.shapes, shape.id)
		s.spareShapes.give(shape)
		return
	}
	if len(s.shapes) > mostShapes+s.all.running+s.waitingCalls {
		maps.DeleteFunc(s.shapes, func(_ uint64, other *shapeState) bool { return other.calls == 0 })
	}
}

func (s *scheduler) requestState(id *Request) *requestState {
	if known := s.requests[id]; known != nil {
		return known
	}
	request := s.spareRequests.take()
	var who Caller
	if id != nil {
		who = id.caller
		s.requests[id] = request
	}
	caller := s.callers[who]
	if caller == nil {
		caller = s.spareCallers.take()
		caller.id = who
		s.callers[who] = caller
	}
	caller.requests++
	request.id, request.caller = id, caller
	return request
}

// forgetIfIdle drops a request that has no calls here, and its caller if that has no other.
func (s *scheduler) forgetIfIdle(request *requestState) {
	if request.running > 0 || request.waiting.Len() > 0 {
		return
	}
	caller := request.caller
	delete(s.requests, request.id)
	s.spareRequests.give(request)
	caller.requests--
	if caller.requests == 0 {
		delete(s.callers, caller.id)
		s.spareCallers.give(caller)
	}
}

// Usage is the state of the turns on a source.
type Usage struct {
	// Turns is how many calls may run at once. Slow counts some of those that are Running.
	Turns, Running, Slow, Waiting int
	// Waited and Shed are totals: the time spent waiting, and the calls that were refused a turn.
	Waited time.Duration
	Shed   int
}

func (s *scheduler) usage() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.markSlow(now)
	if s.all.running == 0 {
		s.capacity.checkPool(now)
	}
	return Usage{
		Turns: s.capacity.turns(), Running: s.all.running, Slow: s.all.slow, Waiting: s.waitingCalls,
		Waited: s.waited, Shed: s.shed,
	}
}

// mostSpares keeps a burst from holding its memory for ever.
const mostSpares = 256

// spares keeps values for reuse, so that a call which need not wait allocates nothing.
type spares[T any] []*T

// take returns a zero value.
func (s *spares[T]) take() *T {
	if len(*s) == 0 {
		return new(T)
	}
	last := len(*s) - 1
	value := (*s)[last]
	*s = (*s)[:last]
	return value
}

func (s *spares[T]) give(value *T) {
	if len(*s) < mostSpares {
		var zero T
		*value = zero
		*s = append(*s, value)
	}
}
