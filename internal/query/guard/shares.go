package guard

import (
	"container/list"
	"time"
)

const (
	// However large the pool, a request runs at most mostPerRequest calls at once, and mostSlowPerRequest slow ones.
	mostPerRequest, mostSlowPerRequest = 64, 8
	// A shape or a table is expected to be slow after this many slow calls in a row. One may be a pause of the machine.
	slowCallsToExpectMore = 3
	// mostShapes bounds the slow shapes that are remembered with no call, since clients can make up new ones.
	mostShapes = 1024
	// While several tables have been read within spareTurnFor, a pool of leastWithSpareTurn or more keeps its
	// last turn from a table that has all the others.
	spareTurnFor       = 10 * time.Second
	leastWithSpareTurn = 4
)

// held counts the turns of a request, a caller, a table, a shape or the whole source.
type held struct {
	running int
	slow    int // of those running
}

// tableState is what a scheduler knows of a table.
type tableState struct {
	held
	slowInARow int
	answered   time.Time
	// stalled is true from when a call times out, and the table answered no other meanwhile, until one is answered.
	stalled bool
}

// shapeState is a shape that has calls running or waiting, or whose last call was slow.
type shapeState struct {
	held
	id         uint64
	calls      int // running or waiting
	slowInARow int
}

// callerState is a caller who has calls running or waiting.
type callerState struct {
	held
	id       Caller
	requests int
	waiting  list.List     // of *requestState
	place    *list.Element // in scheduler.waiting
}

// requestState is a request that has calls running or waiting.
type requestState struct {
	held
	id          *Request // nil for a call outside any request
	caller      *callerState
	lastWasSlow bool
	answered    time.Time
	waiting     list.List     // of *turn
	place       *list.Element // in callerState.waiting
	begunPlace  *list.Element // in scheduler.begun
}

// expectedSlow reports whether a call counts as slow from its start.
func (t *turn) expectedSlow() bool {
	return t.request.lastWasSlow || t.shape.slowInARow >= slowCallsToExpectMore
}

// mayStart holds all the rules of sharing. With a pool of 8:
//
//	one request                runs 4 calls, and no more once 2 are slow
//	the readers of one table   run 8 calls, and only quick ones once 4 are slow
//	one caller                 runs 8 calls, and only quick ones once 4 are slow
//	all together               run 8 calls, and only quick ones once 6 are slow
//
// Every limit is at least one turn, so a call that waits always has a running one to wait for.
func (s *scheduler) mayStart(t *turn, now time.Time) bool {
	turns := s.capacity.turns()
	half, quarter := max(turns/2, 1), max(turns/4, 1)
	threeQuarters := max(turns-quarter, 1)
	request, caller, table := t.request, t.request.caller, t.table
	known := caller.id != Caller{}
	switch {
	case s.all.running >= turns:
		return false
	case request.running >= min(half, mostPerRequest), request.slow >= min(quarter, mostSlowPerRequest):
		return false
	case turns >= leastWithSpareTurn && table.running >= turns-1 && now.Sub(s.tableChanged) < spareTurnFor:
		// If a busy table is locked, its readers take every turn that they may before any looks slow.
		return false
	case t.expectedSlow() || t.shape.slow > 0:
		callerHasRoom := !known || caller.slow < half
		return table.slow < half && callerHasRoom && s.all.slow < threeQuarters
	case table.slow > 0 || table.slowInARow >= slowCallsToExpectMore:
		// This call is unlike the table's slow ones, and should not wait for them. It may yet prove slow, since the
		// table may be locked, or a client may vary its scans. So it too has a limit, whose last turn is kept
		// for a caller who has none.
		limit := threeQuarters
		if known && caller.running > 0 && limit > half+1 {
			limit--
		}
		return table.running < limit && s.all.slow < threeQuarters
	}
	return true
}
