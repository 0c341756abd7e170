package guard

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

// A full server's queue is longer than a request's deadline here. If each call went to the back of it, requests
// would use the source for their first calls and run out of time before their last.
func TestAnOverloadedSourceFinishesTheRequestsThatItBegins(t *testing.T) {
	const (
		pool, inFlight = 2, 200
		each           = 20 * time.Millisecond
		deadline       = 4 * time.Second
		lasts          = 5 * deadline
	)
	for _, c := range []struct{ levels, calls, callers int }{{4, 1, 1}, {1, 6, 1}, {3, 2, 20}, {4, 1, 1000}} {
		withPool(t, pool, func(s *site) {
			var running, served atomic.Int64
			request := func(caller string) {
				defer running.Add(-1)
				ctx, cancel := context.WithTimeout(s.ctx, deadline)
				defer cancel()
				request := NewRequest(ctx, Caller{Subject: caller})
				for range c.levels {
					if s.call(request, "posts", c.calls, each) != nil {
						return
					}
				}
				served.Add(1)
			}
			interval := each * time.Duration(c.levels*c.calls) / pool // between requests, at capacity
			capacity := int(lasts / interval)
			for i := range 10 * capacity {
				time.Sleep(interval / 10)
				if running.Load() < inFlight {
					running.Add(1)
					s.clients.Go(func() { request(fmt.Sprint(i % c.callers)) })
				}
			}
			if percent := 100 * int(served.Load()) / capacity; percent < 90 {
				t.Errorf("%+v: served %d%% of capacity", c, percent)
			}
		})
	}
}
