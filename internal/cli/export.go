package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/exportfile"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// exporter is one run of the export command.
type exporter struct {
	exportOptions
	plan     *batch.Plan
	opened   sources
	out, log io.Writer
	progress *progress
}

func export(ctx context.Context, cmd *cli.Command) error {
	options, err := readExportOptions(cmd)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	defer limitMemory(exportMemory)()
	e := &exporter{exportOptions: options, out: cmd.Root().Writer, log: cmd.Root().ErrWriter}
	defer func() { e.opened.close() }()
	if err := e.prepare(ctx, cmd); err != nil {
		return err
	}
	defer e.plan.Close()
	e.progress = &progress{ctx: ctx, plan: e.plan, log: e.log, bar: telemetry.IsTerminal(e.log) && (e.target() != "" || !telemetry.IsTerminal(e.out))}
	defer e.progress.stop()
	if e.into.Name != "" {
		err = e.toTable(ctx)
	} else {
		err = e.toFile(ctx)
	}
	return e.explain(ctx, err)
}

// prepare checks the schema against the sources that the connection reads, and plans the walk.
func (e *exporter) prepare(ctx context.Context, cmd *cli.Command) error {
	c, err := config.Load(cmd, checkSettings)
	if err != nil {
		return err
	}
	loaded, err := loadSchema(c, false)
	if err != nil {
		return err
	}
	r := e.request
	r.Schema = loaded.Model()
	if r.Field, err = batch.Connection(r.Schema, cmd.Args().First()); err != nil {
		return err
	}
	if e.opened, err = openSources(ctx, c.Sources, nil); err != nil {
		return err
	}
	r.Sources = e.opened
	if err := r.CheckSessions(); err != nil {
		return askForCaller(err, r)
	}
	known, used := maps.Clone(e.opened), sources{}
	for _, name := range batch.SourcesOf(r.Field, r.Args) {
		if r.Unrestricted && known[name] != nil {
			known[name] = caller.Unrestricted(known[name])
		}
		used[name] = known[name]
	}
	if down := used.ping(ctx); len(down) > 0 {
		return down[slices.Min(slices.Collect(maps.Keys(down)))]
	}
	// The other sources need be neither up nor given.
	options := catalog.CheckOptions{AllowMissingIndex: c.MissingIndex == config.Warn, SkipReadModels: true}
	for _, name := range loaded.Sources() {
		if _, ok := used[name]; !ok {
			options.Skip = append(options.Skip, name)
			known[name] = nil
		}
	}
	if report := loaded.Check(ctx, known, options); len(report.Errors) > 0 {
		if r.Unrestricted && len(caller.SessionsOf(e.opened)) > 0 {
			return fmt.Errorf("%w\nWith --unrestricted, a source with a session is read as its login role; "+
				"give one that may read every row, with --source NAME=URL", report.Errors)
		}
		return report.Errors
	}
	e.plan, err = batch.New(ctx, r)
	return askForCaller(err, r)
}

// askForCaller adds the flags that would help to the failure of an export of restricted rows.
func askForCaller(err error, r batch.Request) error {
	switch {
	case errors.Is(err, batch.ErrRestricted) && r.Whole:
		return fmt.Errorf("%w; give --unrestricted, since a read model holds every row and restricts them when it is read", err)
	case errors.Is(err, batch.ErrRestricted):
		return fmt.Errorf(`%w; give a caller's claims, as in --claims '{"sub": "7"}', or --unrestricted for every row`, err)
	}
	return err
}

func (e *exporter) toFile(ctx context.Context) error {
	file := exportfile.File{Plan: e.plan, Path: e.path, Format: e.format}
	switch {
	case e.verify:
		return e.check(func(report func(batch.Drift)) (batch.Progress, error) { return file.Verify(ctx, report) })
	case e.path == "":
		fmt.Fprintln(e.log, "An export to standard output cannot resume; give --out FILE for one that can.")
		return e.progress.end(exportfile.Stream(ctx, e.plan, e.format, e.out, e.progress), "standard output")
	}
	return e.progress.end(file.Write(ctx, e.restart, e.progress), e.path)
}

// check prints the batches that have drifted, and fails if there are any.
func (e *exporter) check(verify func(func(batch.Drift)) (batch.Progress, error)) error {
	drifted := 0
	at, err := verify(func(d batch.Drift) {
		drifted++
		fmt.Fprintln(e.out, d)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(e.out, "Batches that have drifted: %d of %d.\n", drifted, at.Next()-1)
	if !at.Finished {
		fmt.Fprintln(e.out, "The export is not finished; run it without --verify to go on.")
	}
	if drifted > 0 {
		return errReported
	}
	return nil
}

// explain says what to do about a failure.
func (e *exporter) explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	switch {
	case err == nil || errors.Is(err, errReported):
		return err
	case errors.Is(err, batch.ErrNoResume) && e.verify:
		return fmt.Errorf("%w\nGive --verify the same arguments as the export, or export again with --restart", err)
	case errors.Is(err, batch.ErrNoResume):
		return fmt.Errorf("%w\nNothing was changed. Give --restart to export to %s from the start", err, e.target())
	case !e.progress.begun:
		return err
	case e.target() == "" || e.request.Snapshot:
		return fmt.Errorf("%w\nThe export to %s is incomplete, and cannot resume", err, cmp.Or(e.target(), "standard output"))
	}
	return fmt.Errorf("%w\nRun the same command again to resume", err)
}
