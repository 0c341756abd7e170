package guard

import (
	"container/list"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

const (
	// However large the pool, a request runs at most mostPerRequest calls at once, and mostSlowPerRequest slow ones.
	mostPerRequest, mostSlowPerRequest = 64, 8
	// A table is expected to be slow after this many slow calls in a row. One may be a pause of the machine.
	slowCallsOfASlowTable = 3
	// While several tables have been read within spareTurnFor, a pool of leastWithSpareTurn or more keeps its
	// last turn from a table that has all the others.
	spareTurnFor       = 10 * time.Second
	leastWithSpareTurn = 4
)

// held counts the turns of a request, a caller, a table or the whole source.
type held struct {
	running int
	slow    int // of those running
}

// tableKey names what a call reads. A merge or a relation through a link table has a key of its own, so that
// a lock on its second table is not blamed on its first.
type tableKey struct{ first, last, link string }

func keyOf(reads []connection.Read) tableKey {
	if len(reads) == 0 {
		return tableKey{}
	}
	query := reads[0].Query
	key := tableKey{first: query.Table, last: reads[len(reads)-1].Query.Table}
	if query.Through != nil {
		key.link = query.Through.Table
	}
	return key
}

// tableState is what a scheduler knows of a table.
type tableState struct {
	held
	slowInARow int
	// stalled is true from when a call times out until one is answered.
	stalled bool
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
}

// expectedSlow reports whether a call counts as slow from its start.
func (t *turn) expectedSlow() bool {
	return t.request.lastWasSlow || t.table.slowInARow >= slowCallsOfASlowTable
}

// mayStart holds all the rules of sharing. With a pool of 8:
//
//	                                   may run
//	one request                        4 calls, and no more once 2 are slow
//	the readers of one table           8 calls, and no more once 4 are slow
//	one caller                         8 calls, and only quick ones once 4 are slow
//	all together                       8 calls, and only quick ones once 6 are slow
//
// Every share is at least one turn, so a call that waits always has a running one to wait for.
func (s *scheduler) mayStart(t *turn, now time.Time) bool {
	turns := s.capacity.turns()
	half, quarter := max(turns/2, 1), max(turns/4, 1)
	request, caller, table := t.request, t.request.caller, t.table
	switch {
	case s.all.running >= turns:
		return false
	case request.running >= min(half, mostPerRequest), request.slow >= min(quarter, mostSlowPerRequest):
		return false
	case table.slow >= half:
		return false
	case turns >= leastWithSpareTurn && table.running >= turns-1 && now.Sub(s.tableChanged) < spareTurnFor:
		// If a busy table is locked, its readers take every turn that they may before any looks slow.
		return false
	}
	// One address may be many people, so a caller's slow calls do not hold up its quick ones.
	mayBeSlow := t.expectedSlow() || table.slow > 0
	if !mayBeSlow {
		return true
	}
	if caller.id != (Caller{}) && caller.slow >= half {
		return false
	}
	return s.all.slow < max(turns-quarter, 1)
}
