package guard

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// workers is a source that takes calls in turn, and loses the work of those that are cancelled.
type workers struct {
	free chan struct{}
	work time.Duration
}

func (w workers) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	select {
	case w.free <- struct{}{}:
		defer func() { <-w.free }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-time.After(w.work):
		return make([]connection.Rows, len(reads)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (workers) Ping(context.Context) error { return nil }

const crowdFor = 20 * time.Second

// crowd has clients call again and again, and returns the answers a second and the longest call.
func crowd(t *testing.T, inner connection.Source, clients int) (rate float64, longest time.Duration) {
	s, start := newSource("main", inner, timeout, &changes{}), time.Now()
	var answers atomic.Int64
	var group sync.WaitGroup
	var mu sync.Mutex
	for i := range clients {
		group.Go(func() {
			time.Sleep(timeout * time.Duration(i) / time.Duration(clients))
			for time.Since(start) < crowdFor {
				took, err := read(t.Context(), s, "rows")
				if err == nil && time.Since(start) < crowdFor {
					answers.Add(1)
				}
				mu.Lock()
				longest = max(longest, took)
				mu.Unlock()
			}
		})
	}
	group.Wait()
	return float64(answers.Load()) / crowdFor.Seconds(), longest
}

func TestASourceWithNoPoolIsKeptAtItsCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		workers      int
		work         time.Duration
		least        float64
		longestWaits time.Duration
	}{
		"overloaded":       {8, 80 * time.Millisecond, 90, 4 * timeout},
		"distant but able": {512, 900 * time.Millisecond, 480, 2 * timeout},
		"hanging":          {512, time.Hour, 0, 2 * timeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			rate, longest := crowd(t, workers{make(chan struct{}, c.workers), c.work}, 512)
			if rate < c.least || longest > c.longestWaits {
				t.Errorf("%s: %.0f answers a second, and a call took %v", name, rate, longest)
			}
		})
	}
}
