package cli

import (
	"context"
	"errors"
	"fmt"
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
	switch table.Window = e.window; {
	case e.verify:
		return e.check(func(report func(batch.Drift)) (batch.Progress, error) { return table.Verify(ctx, report) })
	case !e.follow:
		return e.progress.end(table.Build(ctx, e.restart, e.progress), e.target())
	}
	if err := e.progress.end(table.StartFollowing(ctx, e.restart, e.progress), e.target()); err != nil {
		return err
	}
	e.plan.Close()
	fmt.Fprintf(e.log, "Following into %s. Updates and deletes need a rebuild.\n", e.target())
	for {
		switch added, err := table.Follow(ctx); {
		case ctx.Err() != nil:
		case err != nil && (conn.IsClosed() || errors.Is(err, batch.ErrNoResume)):
			return err
		case err != nil:
			fmt.Fprintf(e.log, "%s This round failed, and the next will make up for it: %v\n", time.Now().Format(time.DateTime), err)
		case added > 0:
			fmt.Fprintf(e.log, "%s Added %s.\n", time.Now().Format(time.DateTime), counted(int(added), "row"))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(e.interval):
		}
	}
}
