package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
)

// firstContact is the least time that a source gets to answer at start-up, when it may be waking.
const firstContact = 10 * time.Second

// each calls a function for every source in parallel, and returns the failures by name.
func (s *service) each(try func(name string) error) map[string]error {
	var mu sync.Mutex
	var group sync.WaitGroup
	failures := map[string]error{}
	for name := range s.guards {
		group.Go(func() {
			if err := try(name); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[name] = err
			}
		})
	}
	group.Wait()
	return failures
}

func (s *service) ping(ctx context.Context, name string, timeout time.Duration) error {
	pinger, ok := s.config.Sources[name].(connection.Pinger)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return pinger.Ping(ctx)
}

// contact pings the sources, and holds back those that a degraded start does without.
func (s *service) contact(ctx context.Context) error {
	failures := s.each(func(name string) error {
		if s.config.StartDegraded {
			return s.ping(ctx, name, s.timeout(name))
		}
		return s.ping(ctx, name, max(s.timeout(name), firstContact))
	})
	var fatal []error
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		switch err := failures[name]; {
		case errors.Is(err, connection.ErrMisconfigured):
			fatal = append(fatal, fmt.Errorf("source %q: %w", name, err))
		case !s.config.StartDegraded:
			fatal = append(fatal, fmt.Errorf("cannot reach the source %q: %w; check its URL, or start degraded to go on without it", name, err))
		default:
			s.config.Logger.Warn("starting without a source that cannot be reached; it is checked when it is back", "source", name, "error", err)
			s.unchecked[name] = true
			s.guards[name].Hold(func(ctx context.Context) error { return s.join(ctx, name) })
		}
	}
	return errors.Join(fatal...)
}

// join checks a source that is back, with those that are in use and up. Sources join one at a time, so
// that of two which return together, the second is checked against the first.
func (s *service) join(ctx context.Context, name string) error {
	if err := s.ping(ctx, name, s.timeout(name)); err != nil {
		return err
	}
	s.joining.Lock()
	defer s.joining.Unlock()
	absent := s.each(func(other string) error {
		switch {
		case other == name:
			return nil
		case s.unchecked[other]:
			return errors.New("not yet checked")
		}
		return s.ping(ctx, other, s.timeout(other))
	})
	if err := s.check(ctx, name, slices.Collect(maps.Keys(absent))); err != nil {
		return fmt.Errorf("it does not match the schema: %w", err)
	}
	delete(s.unchecked, name)
	s.config.Logger.Info("the source is back, and matches the schema", "source", name)
	return nil
}

// check compares the schema with the sources. If one is joining, it logs only the warnings about that one.
func (s *service) check(ctx context.Context, joining string, skip []string) error {
	options := catalog.CheckOptions{AllowMissingIndex: s.config.AllowMissingIndex, Skip: skip}
	report := s.catalog.Check(ctx, s.config.Sources, options)
	if len(report.Errors) > 0 {
		return report.Errors
	}
	for _, warning := range report.Warnings {
		if joining == "" || strings.Contains(warning.Message, joining) {
			s.config.Logger.Warn(warning.String())
		}
	}
	return nil
}

// ready fails if a source cannot be used. After a degraded start, it fails only if none can.
func (s *service) ready(ctx context.Context) error {
	// Half of the time, so that the others are heard when one hangs.
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	failures := s.each(func(name string) error { return s.guards[name].Ping(ctx) })
	if len(failures) == 0 || s.config.StartDegraded && len(failures) < len(s.guards) {
		return nil
	}
	names := slices.Sorted(maps.Keys(failures))
	err := connection.Errorf(connection.SourceUnavailable, "these sources are unavailable: %s", strings.Join(names, ", "))
	err.Sources = names
	for _, name := range names {
		err.Cause = errors.Join(err.Cause, fmt.Errorf("source %q: %w", name, failures[name]))
	}
	return err
}
