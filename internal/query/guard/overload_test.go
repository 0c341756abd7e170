package guard

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
)

// A full server's queue is longer than a request's deadline here. If each call went to the back of it, requests
// would use the source for their first calls and run out of time before their last.
func TestAnOverloadedSourceFinishesTheRequestsThatItBegins(t *testing.T) {
	const (
		pool, inFlight = 2, 60
		each           = 20 * time.Millisecond
		deadline       = 2 * time.Second
		lasts          = 5 * deadline
	)
	for _, c := range []struct{ levels, calls, callers, leastPercent int }{
		{4, 1, 1, 90}, {1, 6, 1, 90}, {3, 2, 20, 90}, {4, 1, 1000, 90},
		{2, 10, 1, 50}, // more calls than a head start covers
	} {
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
			if percent := 100 * int(served.Load()) / capacity; percent < c.leastPercent {
				t.Errorf("%+v: served %d%% of capacity", c, percent)
			}
		})
	}
}

// A merge needs an answer from every shard. Left to themselves, overloaded shards would each serve a different
// part of the requests.
func TestOverloadedShardsServeTheSameRequests(t *testing.T) {
	const (
		shards, pool, inFlight = 4, 1, 100
		each                   = 20 * time.Millisecond // on average
		deadline               = time.Second
		lasts                  = 6 * deadline
	)
	for _, callers := range []int{1, 10, 10000} {
		synctest.Test(t, func(t *testing.T) {
			var sources []*Source
			for range shards {
				sources = append(sources, newSource("shard", &database{connections: make(chan struct{}, pool)}, timeout, &changes{}))
			}
			var running, served atomic.Int64
			request := func(caller string, milliseconds []int) {
				defer running.Add(-1)
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				defer cancel()
				request := NewRequest(ctx, Caller{Subject: caller})
				var calls errgroup.Group
				for i, source := range sources {
					calls.Go(func() error {
						_, err := source.Fetch(request, []connection.Read{{Query: &connection.Query{Table: "posts"}, Limit: milliseconds[i]}})
						return err
					})
				}
				if calls.Wait() == nil {
					served.Add(1)
				}
			}
			var clients sync.WaitGroup
			random := rand.New(rand.NewPCG(1, 1))
			const capacity = int(lasts / each * pool)
			for i := range 10 * capacity {
				time.Sleep(each / pool / 10)
				if running.Load() >= inFlight {
					continue
				}
				milliseconds := make([]int, shards)
				for shard := range milliseconds {
					milliseconds[shard] = 16 + random.IntN(9)
				}
				running.Add(1)
				clients.Go(func() { request(fmt.Sprint(i%callers), milliseconds) })
			}
			percent := 100 * int(served.Load()) / capacity
			clients.Wait()
			time.Sleep(time.Minute)
			if percent < 85 {
				t.Errorf("%d callers: served %d%% of capacity", callers, percent)
			}
		})
	}
}

func TestOneTimeoutOnATableThatAnswersShedsNobody(t *testing.T) {
	withPool(t, 8, func(s *site) {
		s.ask("ada", "posts", 1, quick)
		s.clients.Go(func() { s.ask("bob", "posts", 1, locked) })
		if r := s.ask("ada", "posts", 80, scan); r.err != nil || r.took < timeout {
			t.Errorf("took %v and gave %.200v", r.took, r.err)
		}
	})
}

// lottery is a source that serves 100 calls a second in no order, as a pool of database/sql does. So some calls
// take several times as long as the mean.
type lottery struct {
	mu      sync.Mutex
	random  *rand.Rand
	running int
}

func (l *lottery) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	l.mu.Lock()
	l.running++
	takes := time.Duration(l.random.ExpFloat64() * float64(l.running) * float64(10*time.Millisecond))
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running--
	}()
	select {
	case <-time.After(takes):
		return make([]connection.Rows, len(reads)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*lottery) Ping(context.Context) error { return nil }

func TestFewCallsTimeOutOnAnOverloadedServiceThatKeepsNoOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newSource("main", &lottery{random: rand.New(rand.NewPCG(1, 1))}, timeout, &changes{}), time.Now()
		var calls, failures atomic.Int64
		var clients sync.WaitGroup
		for range 400 {
			clients.Go(func() {
				for time.Since(start) < crowdFor {
					calls.Add(1)
					if _, err := read(t.Context(), s, "rows"); err != nil {
						failures.Add(1)
					}
				}
			})
		}
		clients.Wait()
		time.Sleep(time.Minute)
		if failures.Load() > calls.Load()/10 {
			t.Errorf("%d of %d calls failed", failures.Load(), calls.Load())
		}
	})
}
