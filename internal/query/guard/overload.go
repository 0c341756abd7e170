package guard

import (
	"sync/atomic"
	"time"
)

// A source is overloaded when calls wait so long that some will get no turn. Serving them in order would then
// waste the other sources: each shard of a merge would answer a different part of the requests, and few requests
// would get all their answers. So an overloaded source serves requests by rank, on which all sources agree.

// mostCallersInRotation is how many waiting callers an overloaded source still goes round, so that one caller's
// excess costs the others nothing. With more, each has too few requests for their ranks to decide much.
const mostCallersInRotation = 32

var requestsRanked atomic.Uint32

// nextRank returns ranks that are spread evenly over any run of requests. The lowest goes first.
func nextRank() uint32 {
	const goldenRatio = 0x9e3779b9 // of 1<<32
	return requestsRanked.Add(1) * goldenRatio
}

// rank is 0 for a call outside any request, which needs no other source.
func (r *requestState) rank() uint32 {
	if r.id == nil {
		return 0
	}
	return r.id.rank
}

// noteWait marks the source as overloaded if a call has used up two thirds of its patience.
func (s *scheduler) noteWait(t *turn, now time.Time) {
	if waited := now.Sub(t.queued); waited >= t.patience/3*2 {
		s.overloadedUntil = now.Add(min(t.patience, waited))
	}
}

// nextByRank returns the call that may start whose request has the lowest rank, or nil.
func (s *scheduler) nextByRank(now time.Time) (best *turn) {
	inRotation := s.waiting.Len() <= mostCallersInRotation
	for c := s.waiting.Front(); c != nil; c = c.Next() {
		for r := c.Value.(*callerState).waiting.Front(); r != nil; r = r.Next() {
			request := r.Value.(*requestState)
			if best != nil && request.rank() >= best.request.rank() {
				continue
			}
			if t := request.waiting.Front().Value.(*turn); s.mayStart(t, now) {
				best = t
			}
		}
		if best != nil && inRotation {
			break
		}
	}
	return best
}
