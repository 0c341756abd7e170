package guard

import (
	"context"
	"errors"
)

// failedPing is the latest ping, if it failed.
type failedPing struct {
	err error
	// answers is the count of the source's answers when the ping began. One more shows that the source is up.
	answers uint64
}

// Ping reports whether the source can be used now. It takes no turn, so in a full pool it gets the next free
// connection.
func (s *Source) Ping(ctx context.Context) error {
	if s.pinger != nil {
		patience := s.timeout
		if s.full() {
			patience += s.timeout // a connection is free by then
		}
		if err := s.shared(ctx, "ping", patience, s.pingAndRemember); err != nil {
			return err
		}
	}
	return s.verifiedInTime(ctx)
}

func (s *Source) pingAndRemember(ctx context.Context) error {
	answers := s.answers.Load()
	err := s.pinger.Ping(ctx)
	if err == nil {
		s.failedPing.Store(nil)
	} else {
		s.failedPing.Store(&failedPing{err: err, answers: answers})
	}
	return err
}

// ready is Ping for a health probe, to which a source that is only busy is up.
func (s *Source) ready(ctx context.Context) error {
	answers := s.answers.Load()
	if !s.full() {
		err := s.Ping(ctx)
		if errors.Is(err, context.DeadlineExceeded) && s.answers.Load() != answers {
			return nil
		}
		return err
	}
	// A ping would wait for a connection. So this probe takes the last verdict, and sets off the next.
	go func() { _ = s.Ping(context.WithoutCancel(ctx)) }() // failedPing gets its error
	if last := s.failedPing.Load(); last != nil && last.answers == answers {
		return last.err
	}
	return s.verifiedInTime(ctx)
}

// full reports whether every turn is taken, or every connection: an application also uses its pool itself.
func (s *Source) full() bool {
	if s.pool != nil {
		_, inUse, limit := s.pool.Stats()
		if limit > 0 && inUse >= limit {
			return true
		}
	}
	usage := s.scheduler.usage()
	return usage.Running >= usage.Turns
}

func (s *Source) verifiedInTime(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.verified(ctx)
}
