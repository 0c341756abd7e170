// Package guard stands between the engine and a source. It adds a timeout and a circuit breaker, and
// holds back a source that has not yet been checked against the schema.
package guard

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/singleflight"

	"github.com/riffle-graphql/riffle/connection"
)

const (
	// The breaker opens after this many failures in a row, and lets one call try again after openFor.
	failuresToOpen = 3
	openFor        = 2 * time.Second

	verifyTimeout = time.Minute
)

// Observer hears of each call to a source, and of its breaker.
type Observer interface {
	Fetch(ctx context.Context, source string) (context.Context, func(rows int, err error))
	Breaker(source string, open bool)
}

// Source is a guarded [connection.Source].
type Source struct {
	name     string
	inner    connection.Source
	timeout  time.Duration
	observer Observer
	breaker  *gobreaker.TwoStepCircuitBreaker[struct{}]

	verify  atomic.Pointer[func(context.Context) error] // nil once it has passed
	flights singleflight.Group
}

// New guards a source.
func New(name string, inner connection.Source, timeout time.Duration, observer Observer) *Source {
	return &Source{name: name, inner: inner, timeout: timeout, observer: observer,
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     openFor,
			ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failuresToOpen },
			IsExcluded:  func(err error) bool { return errors.Is(err, context.Canceled) },
			OnStateChange: func(_ string, from, to gobreaker.State) {
				if from == gobreaker.StateClosed || to == gobreaker.StateClosed {
					observer.Breaker(name, to != gobreaker.StateClosed)
				}
			},
		})}
}

// Hold makes the source fail until verify has passed once.
func (s *Source) Hold(verify func(context.Context) error) { s.verify.Store(&verify) }

// Held reports whether the source has yet to be verified.
func (s *Source) Held() bool { return s.verify.Load() != nil }

// Fetch implements [connection.Source].
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	done, err := s.breaker.Allow()
	if err != nil {
		return nil, err
	}
	traced, observed := s.observer.Fetch(ctx, s.name)
	rows, err := s.fetch(traced, reads)
	total := 0
	for i := range rows {
		if !reads[min(i, len(reads)-1)].CountOnly {
			total += max(rows[i].Len, 0)
		}
	}
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = context.Canceled // whatever the driver calls it
	}
	observed(total, err)

	// The breaker is for a source that is down. One that answers a ping is not, so a client's slow or
	// bad query cannot close it to the others.
	_, answered := errors.AsType[*connection.Error](err)
	_, pinger := s.inner.(connection.Pinger)
	switch {
	case answered:
		done(nil)
	case err == nil || !pinger || errors.Is(err, context.Canceled):
		done(err)
	default:
		go func() { done(s.Ping(context.WithoutCancel(ctx))) }()
	}
	return rows, err
}

func (s *Source) fetch(ctx context.Context, reads []connection.Read) (rows []connection.Rows, err error) {
	timeout := s.timeout
	if deadline, ok := ctx.Deadline(); ok {
		// What is left over serves a partial page, or at least names the source.
		timeout = min(timeout, time.Until(deadline)*9/10)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		// The breaker waits for the outcome of its trial call.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if err := s.verified(ctx); err != nil {
		return nil, err
	}
	if rows, err = s.inner.Fetch(ctx, reads); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v: %w", timeout.Round(time.Millisecond), ctx.Err())
	}
	return rows, err
}

// Ping reports whether the source can be used now.
func (s *Source) Ping(ctx context.Context) error {
	if pinger, ok := s.inner.(connection.Pinger); ok {
		if err := s.shared(ctx, "ping", s.timeout, pinger.Ping); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.verified(ctx)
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
	flight := s.flights.DoChan(name, func() (any, error) {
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
