package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/compose"
)

// FirstContact is the least time that a source gets to answer at start-up, when it may be waking.
const FirstContact = 10 * time.Second

// Options configure a [Set].
type Options struct {
	// Timeout bounds each call to a source, unless Timeouts has one for its name.
	Timeout  time.Duration
	Timeouts map[string]time.Duration
	// StartDegraded starts without the sources that cannot be reached, and checks each before its first use.
	StartDegraded bool
	// Logger and Observer may be nil.
	Logger   *slog.Logger
	Observer Observer
}

// Set is the guarded sources of a schema, by name. Servers, applications and exports all read through one.
type Set struct {
	options Options
	guards  map[string]*Source
	all     map[string]connection.Source // the same, as the engine takes them

	// joining is held while a source that was down is checked, and protects unchecked.
	joining sync.Mutex
	// unchecked holds the sources that a degraded start did without, until they have passed.
	unchecked map[string]bool
}

// NewSet guards the sources that have these names. It passes over a name that has none.
func NewSet(names []string, sources map[string]connection.Source, options Options) *Set {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Observer == nil {
		options.Observer = unobserved{}
	}
	s := &Set{options: options, guards: map[string]*Source{}, all: map[string]connection.Source{}, unchecked: map[string]bool{}}
	for _, name := range names {
		if source := sources[name]; source != nil {
			s.guards[name] = newSource(name, source, cmp.Or(options.Timeouts[name], options.Timeout), options.Observer)
			s.all[name] = compose.Wrap(s.guards[name])
		}
	}
	return s
}

type unobserved struct{}

func (unobserved) Fetch(ctx context.Context, _ string) (context.Context, func(int, error)) {
	return ctx, func(int, error) {}
}

func (unobserved) Breaker(string, bool) {}

// All returns the guarded sources. The caller must not change the map.
func (s *Set) All() map[string]connection.Source { return s.all }

// Check compares a schema with all the sources but those in skip. joining names a source that is back after a
// degraded start, and is empty at start-up.
type Check func(ctx context.Context, joining string, skip []string) error

// Start pings the sources and checks those that answer. In a degraded start, each of the others fails its
// reads until it is back and has passed the check.
func (s *Set) Start(ctx context.Context, check Check) error {
	patience := FirstContact
	if s.options.StartDegraded {
		patience = 0
	}
	failures := s.each(func(g *Source) error { return g.contact(ctx, patience) })
	var fatal []error
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		switch err := failures[name]; {
		case errors.Is(err, connection.ErrMisconfigured):
			fatal = append(fatal, fmt.Errorf("source %q: %w", name, err))
		case !s.options.StartDegraded:
			fatal = append(fatal, fmt.Errorf("cannot reach the source %q: %w; check its URL, or start degraded to go on without it", name, err))
		default:
			s.options.Logger.Warn("starting without a source that cannot be reached; it is checked when it is back", "source", name, "error", err)
			s.unchecked[name] = true
			s.guards[name].hold(func(ctx context.Context) error { return s.join(ctx, name, check) })
		}
	}
	if len(fatal) > 0 {
		return errors.Join(fatal...)
	}
	return check(ctx, "", slices.Collect(maps.Keys(s.unchecked)))
}

// Contact pings the sources, and returns the failures by name. It waits long enough for a source that is waking.
func (s *Set) Contact(ctx context.Context) map[string]error {
	return s.each(func(g *Source) error { return g.contact(ctx, FirstContact) })
}

// contact pings the source itself, even if it is held back. It waits for the source's timeout, or for
// patience if that is longer.
func (s *Source) contact(ctx context.Context, patience time.Duration) error {
	if s.pinger == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(s.timeout, patience))
	defer cancel()
	return s.pinger.Ping(ctx)
}

// join checks a source that is back, together with those that are in use and up. Sources join one at a time,
// so that if two return together, the second is checked against the first.
func (s *Set) join(ctx context.Context, name string, check Check) error {
	if err := s.guards[name].contact(ctx, 0); err != nil {
		return err
	}
	s.joining.Lock()
	defer s.joining.Unlock()
	absent := s.each(func(other *Source) error {
		switch {
		case other.name == name:
			return nil
		case s.unchecked[other.name]:
			return errors.New("not yet checked")
		}
		return other.contact(ctx, 0)
	})
	if err := check(ctx, name, slices.Collect(maps.Keys(absent))); err != nil {
		return fmt.Errorf("it does not match the schema: %w", err)
	}
	delete(s.unchecked, name)
	s.options.Logger.Info("the source is back, and matches the schema", "source", name)
	return nil
}

// Ready fails if a source cannot be used, which a busy one can. After a degraded start, it fails only if none can.
func (s *Set) Ready(ctx context.Context) error {
	// The pings get half of the time, so that the answer is in time even if a source hangs.
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	failures := s.each(func(g *Source) error { return g.ready(ctx) })
	if len(failures) == 0 || s.options.StartDegraded && len(failures) < len(s.guards) {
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

// each calls a function for every source in parallel, and returns the failures by name.
func (s *Set) each(try func(*Source) error) map[string]error {
	var mu sync.Mutex
	var group sync.WaitGroup
	failures := map[string]error{}
	for name, guarded := range s.guards {
		group.Go(func() {
			if err := try(guarded); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[name] = err
			}
		})
	}
	group.Wait()
	return failures
}
