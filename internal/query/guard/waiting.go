package guard

import (
	"container/list"
	"errors"
	"time"
)

// The calls that wait form a tree: the scheduler lists callers, each caller lists requests, and each request
// lists calls. A caller or a request is listed only while it has a call that waits.
//
// Going round alone would waste an overloaded source. With 500 requests of four calls each, all would get two
// calls answered and then run out of time. So once a request has waited for a turn, its next few calls have a head
// start: they go before the requests that have not begun.

// headStart is how many of a request's calls on one source go first, counting the one that waited in line.
const headStart = 16

func (s *scheduler) enqueue(t *turn, patience time.Duration, now time.Time) {
	request, caller := t.request, t.request.caller
	t.queued = now
	t.patience = patience
	t.decided = make(chan struct{})
	t.place = request.waiting.PushBack(t)
	if request.place == nil {
		request.place = caller.waiting.PushBack(request)
	}
	if caller.place == nil {
		caller.place = s.waiting.PushBack(caller)
	}
	s.waitingCalls++
	s.placeAmongBegun(request)
}

// placeAmongBegun lists a request in scheduler.begun while it has both a head start and a call that waits.
func (s *scheduler) placeAmongBegun(request *requestState) {
	belongs := false
	if request.id != nil && request.waiting.Len() > 0 {
		given := request.id.turnsAwaited(s)
		belongs = given > 0 && given < headStart
	}
	switch {
	case belongs && request.begunPlace == nil:
		request.begunPlace = s.begun.PushBack(request)
	case !belongs && request.begunPlace != nil:
		s.begun.Remove(request.begunPlace)
		request.begunPlace = nil
	}
}

func (s *scheduler) dequeue(t *turn, now time.Time) {
	request, caller := t.request, t.request.caller
	request.waiting.Remove(t.place)
	t.place = nil
	if request.waiting.Len() == 0 {
		caller.waiting.Remove(request.place)
		request.place = nil
	}
	if caller.waiting.Len() == 0 {
		s.waiting.Remove(caller.place)
		caller.place = nil
	}
	s.waitingCalls--
	s.waited += now.Sub(t.queued)
	s.noteWait(t, now)
	s.placeAmongBegun(request)
}

// dispatch starts every waiting call that may start. Each sends its caller and its request to the back.
func (s *scheduler) dispatch(now time.Time) {
	for s.all.running < s.capacity.turns() {
		t := s.next(now)
		if t == nil {
			return
		}
		request, caller := t.request, t.request.caller
		caller.waiting.MoveToBack(request.place)
		s.waiting.MoveToBack(caller.place)
		if request.id != nil {
			request.id.addTurnAwaited(s)
		}
		s.dequeue(t, now)
		if t.table.stalled {
			// Only here does waiting count against the timeout, so that a table that hangs costs about one.
			t.timeout = max(s.timeout-now.Sub(t.queued), s.timeout/patienceShare)
		}
		s.start(t, now)
		close(t.decided)
	}
}

// next returns the first call that may start, or nil. A request's own calls start in order.
func (s *scheduler) next(now time.Time) *turn {
	if t := s.firstOf(&s.begun, now); t != nil {
		return t
	}
	if now.Before(s.overloadedUntil) {
		return s.nextByRank(now)
	}
	for c := s.waiting.Front(); c != nil; c = c.Next() {
		if t := s.firstOf(&c.Value.(*callerState).waiting, now); t != nil {
			return t
		}
	}
	return nil
}

func (s *scheduler) firstOf(requests *list.List, now time.Time) *turn {
	for r := requests.Front(); r != nil; r = r.Next() {
		t := r.Value.(*requestState).waiting.Front().Value.(*turn)
		if s.mayStart(t, now) {
			return t
		}
	}
	return nil
}

// refuse ends a call's wait with an error.
func (s *scheduler) refuse(t *turn, err error, now time.Time) {
	s.dequeue(t, now)
	s.forgetIfIdle(t.request)
	s.releaseShape(t.shape)
	if errors.Is(err, errShed) {
		s.shed++
	}
	t.refusal = err
	close(t.decided)
}

// shedReaders refuses the calls that have waited for most of a timeout on a stalled table. Otherwise a hundred
// aliases of a locked table would time out two at a time.
func (s *scheduler) shedReaders(table *tableState, now time.Time) {
	var late []*turn
	for c := s.waiting.Front(); c != nil; c = c.Next() {
		for r := c.Value.(*callerState).waiting.Front(); r != nil; r = r.Next() {
			for call := r.Value.(*requestState).waiting.Front(); call != nil; call = call.Next() {
				t := call.Value.(*turn)
				if t.table == table && now.Sub(t.queued) >= s.timeout-s.timeout/patienceShare {
					late = append(late, t)
				}
			}
		}
	}
	for _, t := range late {
		s.refuse(t, errStalled, now)
	}
	s.dispatch(now) // their requests may have calls for other tables
}

// abandon ends the wait of a call whose context has ended, unless the call has just been decided.
func (s *scheduler) abandon(t *turn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.place != nil {
		s.withdraw(t, err, time.Now())
	}
}

// losePatience sheds a call that has waited too long, or returns how much longer it may wait. With no deadline,
// it waits for as long as its request's other calls are being answered. A request that got its first turn
// just in time has some grace, or that turn would be wasted.
func (s *scheduler) losePatience(t *turn, hasDeadline bool, grace time.Duration) (more time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.place == nil {
		return 0
	}
	now := time.Now()
	sinceAnswer := now.Sub(t.request.answered)
	switch {
	case grace > 0 && t.request.begunPlace != nil:
		return grace
	case !hasDeadline && sinceAnswer < longestWait*s.timeout:
		return longestWait*s.timeout - sinceAnswer
	case t.request.running > 0 && sinceAnswer < s.timeout:
		s.withdraw(t, errTooMany, now)
	default:
		s.withdraw(t, errBusy, now)
	}
	return 0
}

// withdraw refuses one call. If it was its request's first, the one behind it may be able to start.
func (s *scheduler) withdraw(t *turn, err error, now time.Time) {
	uncovers := t.place.Prev() == nil && t.place.Next() != nil
	s.refuse(t, err, now)
	if uncovers {
		s.dispatch(now)
	}
}
