package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/exporttable"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

func (e *exporter) toTable(ctx context.Context) error {
	database, ok := e.opened[e.into.Source].(*postgres.Source)
	if !ok {
		return fmt.Errorf("there is no PostgreSQL source %q for the read model; add it with --source %[1]s=postgres://…", e.into.Source)
	}
	if caller.HasSession(database) {
		return fmt.Errorf("the source %q has a session, and a read model is not read as the caller; keep it in a source that has none", e.into.Source)
	}
	reach, cancel := context.WithTimeout(ctx, guard.FirstContact)
	defer cancel()
	conn, err := database.Connect(reach)
	if err != nil {
		return fmt.Errorf("cannot use the source %q: %w", e.into.Source, err)
	}
	defer conn.Close(ctx)
	table, err := exporttable.Open(ctx, conn, e.plan, e.into)
	if err != nil {
		return err
	}
	table.Window, table.Repair = e.window, e.repair
	switch {
	case e.verify:
		return e.check(func(report func(batch.Drift)) (batch.Progress, error) { return table.Verify(ctx, report) })
	case !e.follow:
		return e.progress.end(table.Build(ctx, e.restart, e.progress), e.target())
	}
	return e.followInto(ctx, table, conn.IsClosed)
}

// followInto keeps a read model current until ctx ends, or until its database is lost.
func (e *exporter) followInto(ctx context.Context, table *exporttable.Table, lost func() bool) error {
	caveats, err := table.StartFollowing(ctx, e.restart, e.progress)
	if err := e.progress.end(err, e.target()); err != nil {
		return err
	}
	e.plan.Close()
	fmt.Fprintf(e.log, "Following into %s.\n", e.target())
	for _, caveat := range caveats {
		fmt.Fprintln(e.log, caveat)
	}
	for {
		round, err := table.Follow(ctx)
		now := time.Now().Format(time.DateTime)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // a signal is how following ends
		case err != nil && (lost() || errors.Is(err, batch.ErrNoResume)):
			return err
		case err != nil:
			fmt.Fprintf(e.log, "%s This round failed, and the next will make up for it: %v\n", now, err)
		case round.Updated > 0 || round.Removed > 0:
			fmt.Fprintf(e.log, "%s Added %s, updated %d, and removed %d.\n", now, counted(int(round.Added), "row"), round.Updated, round.Removed)
		case round.Added > 0:
			fmt.Fprintf(e.log, "%s Added %s.\n", now, counted(int(round.Added), "row"))
		}
		if err == nil {
			for _, caveat := range round.Caveats {
				if !slices.Contains(caveats, caveat) {
					fmt.Fprintln(e.log, now, caveat)
				}
			}
			caveats = round.Caveats
		}
		if err == nil && round.Behind {
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(e.interval):
		}
	}
}
