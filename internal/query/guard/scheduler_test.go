package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/fault"
)

const (
	quick  = time.Millisecond
	scan   = 100 * time.Millisecond
	locked = time.Hour
)

// database has a pool that serves calls and pings in order. A read takes as many milliseconds as its limit.
type database struct {
	connections chan struct{}
	hangs       atomic.Bool
}

func (d *database) use(ctx context.Context, takes time.Duration) error {
	select {
	case d.connections <- struct{}{}:
		defer func() { <-d.connections }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.hangs.Load() {
		takes = locked
	}
	select {
	case <-time.After(takes):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *database) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	return make([]connection.Rows, len(reads)), d.use(ctx, time.Duration(reads[0].Limit)*time.Millisecond)
}

func (d *database) Ping(ctx context.Context) error { return d.use(ctx, quick) }

func (d *database) Stats() (open, inUse, limit int) {
	return cap(d.connections), len(d.connections), cap(d.connections)
}

// site is a guarded database, and the clients that a test has started on it.
type site struct {
	*database
	t       *testing.T
	ctx     context.Context
	set     *Set
	source  *Source
	breaker *changes
	clients sync.WaitGroup
}

// withPool runs a test, ends its clients, and checks that they left nothing in the scheduler.
func withPool(t *testing.T, size int, test func(*site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		s := &site{database: &database{connections: make(chan struct{}, size)}, t: t, ctx: ctx, breaker: &changes{}}
		s.set = NewSet([]string{"main"}, map[string]connection.Source{"main": s.database}, Options{Timeout: timeout, Observer: s.breaker})
		s.source = s.set.guards["main"]
		test(s)

		cancel()
		ended := time.Now()
		s.clients.Wait()
		if waited := time.Since(ended); waited > 0 {
			t.Errorf("calls outlived their requests by %v", waited)
		}
		time.Sleep(time.Minute)
		left := s.source.scheduler
		if u := left.usage(); u.Running+u.Slow+u.Waiting+len(left.young)+len(left.callers)+len(left.requests)+left.waiting.Len()+left.begun.Len() != 0 {
			t.Errorf("pool of %d: left %+v, %d callers and %d requests", size, u, len(left.callers), len(left.requests))
		}
		for _, shape := range left.shapes {
			if shape.calls != 0 || shape.slowInARow == 0 {
				t.Errorf("pool of %d: left the shape %+v", size, shape)
			}
		}
		s.breaker.mu.Lock()
		defer s.breaker.mu.Unlock()
		if len(s.breaker.open) > 0 && !s.hangs.Load() {
			t.Errorf("pool of %d: the breaker opened", size)
		}
	})
}

// reply is how a request went. Its error is that of any one call.
type reply struct {
	took, work time.Duration
	err        error
}

// ask makes a request of so many calls at once, with the server's deadline.
func (s *site) ask(caller, table string, calls int, each time.Duration) reply {
	ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
	defer cancel()
	return s.askUnder(ctx, caller, table, calls, each)
}

func (s *site) askUnder(ctx context.Context, caller, table string, calls int, each time.Duration) reply {
	request, start := NewRequest(ctx, Caller{Subject: caller}), time.Now()
	err := s.call(request, table, calls, each)
	return reply{took: time.Since(start), work: request.Work(), err: err}
}

// call makes so many calls at once. "posts.title" reads posts with a filter on title.
func (s *site) call(request *Request, table string, calls int, each time.Duration) error {
	table, column, filtered := strings.Cut(table, ".")
	query := &connection.Query{Table: table}
	if filtered {
		query.Where = []connection.Condition{{Column: connection.Column{Name: column}}}
	}
	errs := make([]error, calls)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() {
			_, errs[i] = s.source.Fetch(request, []connection.Read{{Query: query, Limit: int(each / time.Millisecond)}})
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// repeat starts clients that each send one request after another, and returns the count of those served.
func (s *site) repeat(clients int, caller, table string, calls int, each time.Duration) *atomic.Int64 {
	var served atomic.Int64
	for range clients {
		s.clients.Go(func() {
			for s.ctx.Err() == nil {
				if s.ask(caller, table, calls, each).err == nil {
					served.Add(1)
				}
			}
		})
	}
	return &served
}

// staysQuick checks small pages for three timeouts.
func (s *site) staysQuick(caller, table string, within time.Duration) {
	s.t.Helper()
	for range 30 {
		time.Sleep(timeout / 10)
		if r := s.ask(caller, table, 1, quick); r.err != nil || r.took > within {
			s.t.Errorf("a small page took %v, want at most %v, and gave %v", r.took, within, r.err)
			return
		}
	}
}

func (s *site) probe() (time.Duration, error) {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Second)
	defer cancel()
	start := time.Now()
	err := s.set.Ready(ctx)
	return time.Since(start), err
}

func TestOneCallerOnOneTableGetsTheWholePool(t *testing.T) {
	for _, size := range []int{1, 2, 8, 32} {
		for _, each := range []time.Duration{quick, 80 * time.Millisecond} { // near, and distant
			withPool(t, size, func(s *site) {
				served := s.repeat(64, "proxy", "posts", 1, each)
				time.Sleep(50*each + each/2)
				if got := served.Load(); got != int64(50*size) {
					t.Errorf("a pool of %d served %d calls of %v, want %d", size, got, each, 50*size)
				}
			})
		}
	}
}

func TestARequestsScansRunFewAtATime(t *testing.T) {
	withPool(t, 8, func(s *site) {
		s.ask("proxy", "posts", 1, quick)
		s.repeat(1, "proxy", "posts", 500, scan)
		time.Sleep(scan / 2)
		if n := len(s.connections); n != 4 {
			t.Errorf("at first it holds %d connections, want 4", n)
		}
		time.Sleep(scan)
		if n := len(s.connections); n != 2 {
			t.Errorf("then it holds %d connections, want 2", n)
		}
		s.staysQuick("proxy", "posts", quick)
	})
}

func TestOneCallersSlowRequestsLeaveHalfOfThePool(t *testing.T) {
	withPool(t, 8, func(s *site) {
		s.ask("ada", "users", 1, quick)
		for i := range 5 {
			s.repeat(4, "bob", fmt.Sprint("table", i), 10, scan)
		}
		time.Sleep(2*timeout + scan/2)
		s.staysQuick("ada", "users", scan)
		if u := s.source.scheduler.usage(); u.Slow > 4 || u.Waiting == 0 {
			t.Errorf("%+v", u)
		}
	})
}

func TestScansOfATableLeaveItsQuickPages(t *testing.T) {
	for _, size := range []int{4, 8, 32} {
		for _, bystander := range []string{"ada", "bob"} {
			for _, aliases := range []int{1, 50} {
				withPool(t, size, func(s *site) {
					s.ask(bystander, "posts", 1, quick)
					s.repeat(40, "bob", "posts.score", aliases, timeout/2)
					time.Sleep(2 * timeout)
					s.staysQuick(bystander, "posts", quick)
				})
			}
		}
	}
}

func TestScansOfEverNewShapesLeaveATurnForOtherCallers(t *testing.T) {
	withPool(t, 8, func(s *site) {
		s.ask("ada", "posts", 1, quick)
		var shapes atomic.Int64
		for range 40 {
			s.clients.Go(func() {
				for s.ctx.Err() == nil {
					s.ask("bob", fmt.Sprint("posts.c", shapes.Add(1)), 1, scan)
				}
			})
		}
		time.Sleep(15 * timeout)
		if n := len(s.connections); n > 5 {
			t.Errorf("they hold %d connections", n)
		}
		s.staysQuick("ada", "posts", quick)
		s.source.scheduler.mu.Lock()
		defer s.source.scheduler.mu.Unlock()
		if kept := len(s.source.scheduler.shapes); shapes.Load() < mostShapes+100 || kept > mostShapes+41 {
			t.Errorf("%d of %d shapes are kept", kept, shapes.Load())
		}
	})
}

func TestCallersTakeTurnsHoweverManyRequestsTheySend(t *testing.T) {
	withPool(t, 2, func(s *site) {
		s.repeat(100, "bob", "posts", 3, 10*quick)
		s.staysQuick("ada", "posts", 41*quick) // two of bob's requests may have begun
	})
}

func TestALockedTableLeavesTheRest(t *testing.T) {
	withPool(t, 8, func(s *site) {
		s.ask("proxy", "users", 1, quick)
		s.repeat(100, "proxy", "posts", 1, locked) // all come before any looks slow
		s.staysQuick("proxy", "users", quick)
		if u := s.source.scheduler.usage(); u.Running > 4 || u.Shed == 0 || u.Waited == 0 {
			t.Errorf("%+v", u)
		}
	})
}

func TestAliasesOfALockedTableFailTogether(t *testing.T) {
	withPool(t, 8, func(s *site) {
		if r := s.ask("ada", "posts", 100, locked); r.err == nil || r.took > timeout+timeout/patienceShare {
			t.Errorf("took %v", r.took)
		}
		if r := s.ask("ada", "posts", 100, quick); r.err != nil || r.took > 30*quick {
			t.Errorf("once the lock is gone, took %v and gave %v", r.took, r.err)
		}
	})
}

func TestWaitingBehindOwnCallsDoesNotUseUpTheTimeout(t *testing.T) {
	for _, size := range []int{1, 2, 8} {
		withPool(t, size, func(s *site) {
			if r := s.ask("ada", "posts", 6, timeout*3/4); r.err != nil {
				t.Errorf("pool of %d: %v", size, r.err)
			}
			if r := s.askUnder(s.ctx, "ada", "posts", 100, timeout*3/4); r.err != nil || r.took < longestWait*timeout {
				t.Errorf("pool of %d, with no deadline: took %v and gave %v", size, r.took, r.err)
			}
		})
	}
}

func TestARequestWithTooManyReadsIsToldToAskForLess(t *testing.T) {
	withPool(t, 2, func(s *site) {
		r := s.ask("ada", "posts", 500, scan)
		if _, lasting := errors.AsType[*fault.Lasting](r.err); !lasting || r.took >= 15*time.Second {
			t.Errorf("took %v, and the error is lasting: %v", r.took, lasting)
		}
	})
}

func TestABusySourceIsReadyAndOneThatHangsIsNot(t *testing.T) {
	for _, size := range []int{1, 2, 8} {
		withPool(t, size, func(s *site) {
			s.repeat(20, "ada", "posts", 1, locked)
			for range 40 {
				time.Sleep(timeout / 7)
				if took, err := s.probe(); err != nil || took > 2*quick {
					t.Errorf("pool of %d: a probe took %v and gave %v", size, took, err)
				}
			}
		})
		withPool(t, size, func(s *site) {
			s.hangs.Store(true)
			for range 20 {
				s.clients.Go(func() { s.ask("ada", "posts", 1, quick) })
			}
			time.Sleep(3 * timeout)
			if _, err := s.probe(); err == nil {
				t.Errorf("pool of %d: a source that hangs is ready", size)
			}
		})
	}
}

func TestWorkIsTheTimeThatARequestCausedOnTheSource(t *testing.T) {
	withPool(t, 8, func(s *site) {
		const roundTrip = 40 * time.Millisecond
		if got := s.ask("ada", "posts", 300, roundTrip).work; got != 300*leastWork {
			t.Errorf("300 cheap calls are %v of work", got)
		}
		if got := s.ask("ada", "posts", 10, roundTrip+scan).work; got != 10*scan {
			t.Errorf("10 scans are %v of work", got)
		}
		if got := s.ask("ada", "posts", 1, locked).work; got != timeout-roundTrip {
			t.Errorf("a query that times out is %v of work", got)
		}
		s.hangs.Store(true)
		if got := s.ask("ada", "posts", 1, quick).work; got != 0 {
			t.Errorf("an outage is %v of work", got)
		}
	})
}

func TestACallThatNeedNotWaitAllocatesNothing(t *testing.T) {
	s := newScheduler(timeout, &database{connections: make(chan struct{}, 8)})
	request := NewRequest(t.Context(), Caller{Subject: "ada"})
	reads := []connection.Read{{Query: &connection.Query{Table: "posts"}}}
	allocations := testing.AllocsPerRun(100, func() {
		turn, err := s.enter(request, requestOf(request), keyOf(reads))
		if err != nil {
			t.Fatal(err)
		}
		s.leave(turn, answered)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
