package guard

import (
	"container/list"
	"context"
	"errors"
	"math"
	"sync"
	"time"
)

const (
	// leastCalls may always run at once. No default pool is larger.
	leastCalls = 32
	// longestWait is the most timeouts that a call waits for its turn.
	longestWait = 4
)

var errBusy = errors.New("it is too slow for the calls that are waiting")

// queue keeps an overloaded source useful. Sent everything at once, such a source starts on each call just
// before its timeout, and finishes none. So each call that takes over half of the timeout lets one fewer
// run at once, and each quicker one lets one more. The rest wait here, where they cost the source nothing.
type queue struct {
	timeout time.Duration

	mu             sync.Mutex
	running, limit int
	waiting        list.List // of chan struct{}
	answered       time.Time
}

func newQueue(timeout time.Duration) *queue { return &queue{timeout: timeout, limit: math.MaxInt32} }

// enter waits for a turn, and returns what is left of the timeout. Each answer to another call starts that
// again, so a source that is busy gets longer, and one that hangs does not. Both fit in the budget.
func (q *queue) enter(ctx context.Context, budget time.Duration) (left time.Duration, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running < q.limit {
		q.running++
		return min(q.timeout, budget), nil
	}
	start, turn := time.Now(), make(chan struct{})
	place := q.waiting.PushBack(turn)
	for {
		waited := time.Since(start)
		left = min(q.timeout-min(waited, time.Since(q.answered)), budget-waited)
		select {
		case <-turn:
			return left, nil
		default:
		}
		patience := min(left, longestWait*q.timeout-waited, budget-budget/4-waited) // a later turn would be wasted
		if patience <= 0 || ctx.Err() != nil {
			q.waiting.Remove(place)
			return 0, errBusy
		}
		q.mu.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
		case <-time.After(patience):
		}
		q.mu.Lock()
	}
}

// leave ends a turn that began at a time.
func (q *queue) leave(began time.Time, answered bool) {
	now := time.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	if answered {
		q.answered = now
	}
	if now.Sub(began) > q.timeout/2 {
		q.limit = max(min(q.limit, q.running)-1, leastCalls)
	} else if answered && q.limit < math.MaxInt32 {
		q.limit++
	}
	for q.running--; q.running < q.limit && q.waiting.Len() > 0; q.running++ {
		close(q.waiting.Remove(q.waiting.Front()).(chan struct{}))
	}
}
