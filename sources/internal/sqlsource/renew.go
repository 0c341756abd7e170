package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// outdated is the error of a Fetch whose tables must be described anew: they have changed, or have no versions yet.
type outdated []*Table

func (o outdated) Error() string {
	return fmt.Sprintf("the definition of %q kept changing while it was read; try again", o[0].Info.Name)
}

func (o outdated) has(t *Table) bool { return slices.Contains(o, t) }

// renew replaces the description that is cached under a name, and gives it versions.
// Callers that find the same one outdated share the work.
func (s *Source) renew(ctx context.Context, name string, old *Table) error {
	if !s.serial { // a snapshot must not wait for a caller that needs its connection
		select {
		case old.renewing <- struct{}{}:
			defer func() { <-old.renewing }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if cached, _ := s.tables.get(name); cached != old {
		return nil
	}
	// The versions come first. If the table changes in between, they are too old, which only costs another try.
	versions, err := s.takeVersions(ctx, old)
	if errors.Is(err, ErrStale) { // the name may lead to another table, or to none
		s.tables.forget(name)
	}
	if err != nil {
		return err
	}
	t, err := s.describeOne(ctx, name)
	if errors.Is(err, connection.ErrNoTable) {
		s.tables.forget(name)
	}
	if err != nil {
		return err
	}
	if t.SQL == old.SQL && t.Info.View == old.Info.View { // otherwise they are the versions of something else
		t.versions = versions
	}
	s.tables.put(name, t)
	return nil
}

// lifetime is how long a description lasts. It bounds how long a change that only matters to plans goes
// unnoticed, such as a new index.
const lifetime = time.Minute

var started = time.Now()

func nextExpiry() int64 { return int64(time.Since(started) + lifetime) }

// refreshIfOld renews an expired description in the background, while reads go on with it.
func (s *Source) refreshIfOld(ctx context.Context, name string, t *Table) {
	expires := t.expires.Load()
	if s.serial || int64(time.Since(started)) <= expires {
		return
	}
	if !t.expires.CompareAndSwap(expires, nextExpiry()) {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanUpTime)
		defer cancel()
		_ = s.renew(ctx, name, t) // if that fails, the old one stays
	}()
}
