package guard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// These tests run on synctest's clock, so their times are exact.
const timeout = 2 * time.Second

// store hangs when it is down, and on the table "slow".
type store struct {
	down, pingHangs, pingPanics atomic.Bool
	fetches                     atomic.Int64
}

func (s *store) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	s.fetches.Add(1)
	if s.down.Load() || reads[0].Query.Table == "slow" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return make([]connection.Rows, len(reads)), nil
}

func (s *store) Ping(ctx context.Context) error {
	if s.pingPanics.Load() {
		panic("broken")
	}
	if s.down.Load() || s.pingHangs.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

type changes struct {
	mu   sync.Mutex
	open []bool
}

func (*changes) Fetch(ctx context.Context, _ string) (context.Context, func(int, error)) {
	return ctx, func(int, error) {}
}

func (c *changes) Breaker(_ string, open bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, open)
}

// guarded runs a test, and then checks how the breaker changed. synctest fails it if a goroutine is left.
func guarded(t *testing.T, want []bool, test func(*testing.T, *Source, *store)) {
	synctest.Test(t, func(t *testing.T) {
		inner, seen := &store{}, &changes{}
		test(t, newSource("main", inner, timeout, seen), inner)
		time.Sleep(2 * verifyTimeout)
		seen.mu.Lock()
		defer seen.mu.Unlock()
		if !slices.Equal(seen.open, want) {
			t.Errorf("the breaker was open: %v, want %v", seen.open, want)
		}
	})
}

func read(ctx context.Context, s *Source, table string) (time.Duration, error) {
	start := time.Now()
	_, err := s.Fetch(ctx, []connection.Read{{Query: &connection.Query{Table: table}, Limit: 1}})
	return time.Since(start), err
}

func TestADeadSourceStopsCostingItsTimeout(t *testing.T) {
	for _, pause := range []time.Duration{10 * time.Millisecond, time.Second, time.Minute} {
		guarded(t, []bool{true, false}, func(t *testing.T, s *Source, inner *store) {
			inner.down.Store(true)
			for i := range 50 {
				took, err := read(t.Context(), s, "rows")
				if err == nil || i > failuresToOpen && took > timeout/patienceShare {
					t.Fatalf("with pauses of %v, call %d took %v and gave %v", pause, i, took, err)
				}
				time.Sleep(pause)
			}
			inner.down.Store(false)
			time.Sleep(timeout + openFor + time.Millisecond)
			if _, err := read(t.Context(), s, "rows"); err != nil {
				t.Errorf("the first call after the outage: %v", err)
			}
		})
	}
}

func TestClientsThatGiveUpOnADeadSourceOpenTheBreaker(t *testing.T) {
	guarded(t, []bool{true}, func(t *testing.T, s *Source, inner *store) {
		inner.down.Store(true)
		for range 10 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(timeout/2, cancel)
			if _, err := read(ctx, s, "rows"); err == nil {
				t.Fatal("no error")
			}
		}
	})
}

func TestSlowQueriesLeaveTheBreakerClosed(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, _ *store) {
		for range 10 {
			if took, err := read(t.Context(), s, "slow"); took != timeout || !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("took %v and gave %v", took, err)
			}
		}
	})
}

// A ping can starve in a busy pool's queue while other calls get through.
func TestASourceThatAnswersOthersIsNotDown(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, inner *store) {
		inner.pingHangs.Store(true)
		for range 10 {
			go read(t.Context(), s, "slow") //nolint:errcheck // it times out
		}
		for range 20 {
			time.Sleep(timeout / 3)
			if _, err := read(t.Context(), s, "rows"); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestTheTimeoutLeavesTheRequestTimeToAnswer(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, _ *store) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if took, err := read(ctx, s, "slow"); took != 900*time.Millisecond || err == nil {
			t.Errorf("took %v and gave %v", took, err)
		}
	})
}

func TestAHeldSourceGetsNoReadUntilItPasses(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, inner *store) {
		var checks atomic.Int64
		s.hold(func(context.Context) error {
			checks.Add(1)
			time.Sleep(timeout * 3 / 2) // longer than a call can wait
			return nil
		})
		if _, err := read(t.Context(), s, "rows"); err == nil || inner.fetches.Load() > 0 {
			t.Fatalf("%d reads, and the error %v", inner.fetches.Load(), err)
		}
		if _, err := read(t.Context(), s, "rows"); err != nil || checks.Load() != 1 {
			t.Errorf("%d checks, and the error %v", checks.Load(), err)
		}
	})
}

func TestAPanicInAPingIsAnError(t *testing.T) {
	guarded(t, nil, func(t *testing.T, s *Source, inner *store) {
		inner.pingPanics.Store(true)
		if s.Ping(t.Context()) == nil {
			t.Error("no error")
		}
	})
}
