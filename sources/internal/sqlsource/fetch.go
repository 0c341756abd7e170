package sqlsource

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/alike"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// maxFetches allows for a table's first read, a change to it, and two statements that the change broke.
const maxFetches = 5

// Fetch implements [connection.Source]. If a table is not as it was described, Fetch describes it anew and reads again.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// SQLite has no round trip to save, and compares a Match in the collation of the key that it refers to.
	if s.dialect.Batching != OneByOne && alike.IsMerged(ctx) {
		reads = alike.Unify(reads)
	}
	if level := ahead.Offered(ctx); level != nil {
		if rows, ok := s.fetchAhead(ctx, reads, level); ok {
			return rows, nil
		}
	}
	rows, err := s.fetchCurrent(ctx, reads)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return rows, err
}

func (s *Source) fetchCurrent(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	// One change can break two statements in turn, so only the same failure twice in a row is final.
	lastFailure := ""
	for try := 1; ; try++ {
		rows, err := s.fetch(ctx, reads)
		changed, isOutdated := errors.AsType[outdated](err)
		switch {
		case isOutdated && try == maxFetches:
			return nil, connection.Errorf(connection.SourceUnavailable, "%s", changed)
		case isOutdated:
			err = s.renewTables(ctx, s.tables.keysOf(changed.has))
		case errors.Is(err, ErrStale) && err.Error() != lastFailure && try < maxFetches:
			lastFailure = err.Error()
			err = s.renewTables(ctx, tableNames(reads))
		default:
			return rows, err
		}
		if err != nil {
			return nil, err
		}
	}
}

func tableNames(reads []connection.Read) []string {
	var names []string
	for i := range reads {
		if i == 0 || reads[i].Query != reads[i-1].Query {
			names = append(names, tablesOf(reads[i].Query)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// renewTables describes some tables anew.
func (s *Source) renewTables(ctx context.Context, names []string) error {
	for _, name := range names {
		if t, ok := s.tables.get(name); ok {
			// After ErrStale, the next try says what is wrong, if anything still is.
			if err := s.renew(ctx, name, t); err != nil && !errors.Is(err, ErrStale) {
				return err
			}
		}
	}
	return nil
}

func (s *Source) fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if slices.ContainsFunc(reads, asksForEstimate) {
		return s.fetchWithEstimates(ctx, reads)
	}
	for try := 1; ; try++ {
		rows, err := s.fetchOnce(ctx, reads, try <= headsTries)
		if !errors.Is(err, errHeadsMoved) {
			return rows, err
		}
	}
}

func (s *Source) fetchOnce(ctx context.Context, reads []connection.Read, headsFirst bool) ([]connection.Rows, error) {
	if err := s.watchReads(ctx, reads); err != nil {
		return nil, err
	}
	groups, err := s.group(ctx, reads)
	if err != nil {
		return nil, err
	}
	checks, err := checksOf(groups)
	if err != nil {
		return nil, err
	}
	if headsFirst {
		groups, err = s.readHeads(ctx, groups)
	}
	if err == nil {
		err = s.run(ctx, groups, checks)
	}
	if err != nil {
		return nil, s.confirmRefusal(ctx, err, checks)
	}
	if slices.ContainsFunc(groups, (*group).missedHorizon) {
		return nil, errHeadsMoved
	}
	rows := make([]connection.Rows, len(reads))
	for _, g := range groups {
		g.deliver(rows)
	}
	return rows, nil
}

func (s *Source) run(ctx context.Context, groups []*group, checks []check, lower ...*lowerRead) error {
	out := outbox{source: s, call: budget.CallOf(ctx), statements: make([]Statement, 0, len(groups)+len(lower)+len(checks))}
	meter := budget.NewMeter(ctx)
	for _, g := range groups {
		if err := g.checkBounds(); err != nil {
			return err
		}
		g.meter = meter
		if err := g.writeStatements(ctx, &out, s.dialect); err != nil {
			return err
		}
	}
	for _, r := range lower {
		r.meter = meter
		if err := r.write(ctx, &out, s.dialect); err != nil {
			return err
		}
	}
	return s.runChecked(ctx, out.statements, checks)
}

// confirmRefusal makes sure that a table has not changed before a client is told that its value or cursor is wrong.
func (s *Source) confirmRefusal(ctx context.Context, err error, checks []check) error {
	refusal, ok := errors.AsType[*connection.Error](err)
	if !ok || refusal.Code != connection.BadUserInput && refusal.Code != connection.CursorMismatch {
		return err
	}
	if changed, ok := errors.AsType[outdated](s.runChecked(ctx, nil, checks)); ok {
		return changed
	}
	return err
}
