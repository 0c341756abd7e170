// Package guard stands between the engine and a source. It adds a timeout and a circuit breaker, makes
// requests take turns (scheduler.go), and holds back a source that has not yet been checked against the schema.
package guard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/singleflight"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/fault"
)

const (
	// The breaker opens after this many failures in a row, and lets one call try again after openFor.
	failuresToOpen = 3
	openFor        = 2 * time.Second
	// patienceShare divides the timeout into what a source that is up should need for a ping.
	patienceShare = 8

	verifyTimeout = time.Minute
)

// Observer hears of each call to a source, and of its breaker.
type Observer interface {
	Fetch(ctx context.Context, source string) (context.Context, func(rows int, err error))
	Breaker(source string, open bool)
}

// TurnObserver is an [Observer] that also watches the turns on each source.
type TurnObserver interface {
	Turns(source string, usage func() Usage)
}

// Source is a guarded [connection.Source].
type Source struct {
	name     string
	inner    connection.Source
	pinger   connection.Pinger // nil if inner is none
	timeout  time.Duration
	observer Observer

	pool      pool // nil if inner is none
	scheduler *scheduler

	breaker    *gobreaker.TwoStepCircuitBreaker[struct{}]
	open       atomic.Bool   // true while half open too
	answers    atomic.Uint64 // counts the calls that the source has answered
	failedPing atomic.Pointer[failedPing]

	verify  atomic.Pointer[func(context.Context) error] // nil once it has passed
	flights singleflight.Group
}

// newSource guards a source.
func newSource(name string, inner connection.Source, timeout time.Duration, observer Observer) *Source {
	s := &Source{name: name, inner: inner, timeout: timeout, observer: observer}
	s.pinger, _ = inner.(connection.Pinger)
	s.pool, _ = inner.(pool)
	s.scheduler = newScheduler(timeout, s.pool)
	if watcher, ok := observer.(TurnObserver); ok {
		watcher.Turns(name, s.scheduler.usage)
	}
	s.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     openFor,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failuresToOpen },
		IsExcluded:  func(err error) bool { return errors.Is(err, context.Canceled) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if open := to != gobreaker.StateClosed; s.open.Swap(open) != open {
				observer.Breaker(name, open)
			}
		},
	})
	return s
}

// Capabilities implements [connection.Capable]. Every query reaches the inner source as it is.
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	return s, connection.CapabilitiesOf(s.inner)
}

// hold makes the source fail until verify has passed once.
func (s *Source) hold(verify func(context.Context) error) { s.verify.Store(&verify) }

// guarded is a call that no interceptor has taken.
func (s *Source) guarded(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	done, err := s.admit(ctx)
	if err != nil {
		return nil, err
	}
	traced, observed := s.observer.Fetch(ctx, s.name)
	request := requestOf(ctx)
	offered := ahead.Offered(ctx)
	turn, err := s.scheduler.enter(ctx, request, keyOf(reads).readingAhead(offered.FirstBelow()))
	if err != nil {
		observed(0, report(ctx, reads, err))
		done(context.Canceled) // the source never saw this call, so the breaker does not count it
		return nil, err
	}
	start, answers := time.Now(), s.answers.Load()
	rows, err := s.fetch(traced, reads, min(turn.timeout, budget(ctx)))
	work := s.scheduler.leave(turn, outcomeOf(err))
	if request != nil && chargeable(ctx, err) {
		request.addWork(work)
	}
	total := offered.RowsBelow()
	for i := range rows {
		if !reads[min(i, len(reads)-1)].CountOnly {
			total += max(rows[i].Len, 0)
		}
	}
	left := err != nil && errors.Is(ctx.Err(), context.Canceled)
	if left {
		err = context.Canceled // whatever the driver calls it
	}
	observed(total, report(ctx, reads, err))

	// The breaker is for a source that is down. One that answers other calls or a ping is not, so a
	// client's slow or bad query cannot close it to the others.
	_, refused := errors.AsType[*connection.Error](err)
	switch {
	case err == nil || refused:
		s.answers.Add(1)
		done(nil)
	case s.pinger == nil || left && time.Since(start) < s.timeout/patienceShare:
		done(err)
	default:
		go func() {
			var down error
			if s.answers.Load() == answers {
				down = s.Ping(context.WithoutCancel(ctx))
			}
			if s.answers.Load() != answers {
				down = nil
			}
			done(down)
		}()
	}
	return rows, err
}

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return answered
	case errors.Is(err, context.DeadlineExceeded):
		return timedOut
	}
	return failed
}

// chargeable reports whether a call's time is its request's doing. An outage must not use up callers' rates.
func chargeable(ctx context.Context, err error) bool {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return true
	}
	_, lasting := errors.AsType[*fault.Lasting](err)
	_, refused := errors.AsType[*connection.Error](err)
	return lasting || refused
}

// admit asks the breaker. Its trial is a ping, which goes on after the call has lost patience: were it the
// call itself, a source that hangs would cost a quiet server the whole timeout on every page.
func (s *Source) admit(ctx context.Context) (func(error), error) {
	done, err := s.breaker.Allow()
	if err != nil || s.pinger == nil || !s.open.Load() {
		return done, err
	}
	verdict := make(chan error, 1)
	go func() {
		err := s.Ping(context.WithoutCancel(ctx))
		done(err)
		verdict <- err
	}()
	select {
	case err := <-verdict:
		if err != nil {
			return nil, err
		}
		return s.breaker.Allow()
	case <-time.After(s.timeout / patienceShare):
		return nil, gobreaker.ErrOpenState
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Source) fetch(ctx context.Context, reads []connection.Read, timeout time.Duration) (rows []connection.Rows, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err // the request ended as its turn came
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer survive(&err)
	if err := s.verified(ctx); err != nil {
		return nil, err
	}
	wasUp := s.pingNearDeadline(ctx, timeout)
	rows, err = s.fetchWatched(ctx, reads)
	up := wasUp()
	if err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return rows, err
	}
	timeout = timeout.Round(time.Millisecond)
	err = fmt.Errorf("no answer within %v: %w", timeout, ctx.Err())
	if up {
		err = fault.Mark(err, fmt.Sprintf("it is up, but this query took more than %v; %s", timeout, fault.AskForLess))
	}
	return rows, err
}

// pingNearDeadline tells a slow query from a source that hangs: it pings the source if the call is still
// running shortly before its timeout. The function that it returns reports whether that ping was answered.
// A call that was left little of the usual timeout says nothing about its query, and gets no ping.
func (s *Source) pingNearDeadline(ctx context.Context, timeout time.Duration) (wasUp func() bool) {
	if s.pinger == nil || timeout < s.timeout/2 {
		return func() bool { return false }
	}
	var up atomic.Bool
	timer := time.AfterFunc(timeout-timeout/patienceShare, func() { up.Store(s.Ping(ctx) == nil) })
	return func() bool {
		timer.Stop()
		return up.Load()
	}
}

// budget returns the most that a call may take of its request's time. What is left over serves a partial
// page, or at least names the source.
func budget(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline) / 10 * 9
	}
	return math.MaxInt64
}

func (s *Source) verified(ctx context.Context) error {
	verify := s.verify.Load()
	if verify == nil {
		return nil
	}
	return s.shared(ctx, "verify", verifyTimeout, func(ctx context.Context) error {
		err := (*verify)(ctx)
		if err == nil {
			s.verify.Store(nil)
		}
		return err
	})
}

// shared runs work once for all who ask meanwhile. It goes on when they leave, so that work which takes
// longer than any of them can wait still gets done.
func (s *Source) shared(ctx context.Context, name string, timeout time.Duration, work func(context.Context) error) error {
	flight := s.flights.DoChan(name, func() (_ any, err error) {
		defer survive(&err)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return nil, work(ctx)
	})
	select {
	case result := <-flight:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// survive turns a source's panic into an error, since the breaker waits for the outcome of each call.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}
