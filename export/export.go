// Package export runs a function of yours over every row of a connection, in batches, and picks up where it
// left off after a crash. It is for backfills, and for exports to places that riffle export does not write to.
//
// Fill in a [Job] and call [Job.Run]. The rows, their order and their spelling are those that the API serves.
// Directives that are the application's own, such as @auth, do not run.
//
// A batch is recorded as started before the function gets it, and as done once the function returns nil.
// So the function gets each batch at least once, and only the one that was under way comes again. To apply it
// exactly once, store [Batch.Number] in the same transaction as its effects.
package export

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// ErrNoResume is wrapped by the error of a job whose checkpoint is damaged, or is from a job with other
// criteria. Delete the checkpoint to start again.
var ErrNoResume = batch.ErrNoResume

// Job is a walk over a connection. The first four fields are required.
type Job struct {
	Catalog *catalog.Catalog
	Sources map[string]connection.Source
	// Connection is the name of a connection at the root, such as "orders".
	Connection string
	// Checkpoint is the path of the file that records progress. One job uses it at a time.
	Checkpoint string

	// Args holds the order and the filters, as they would be in a query's variables.
	Args map[string]any
	// Fields are those to read. The default is all that show a column, with id, and in a merge __typename.
	Fields []string
	// A type with @restrict, or in a source with a session, needs either the Claims of a caller, or Unrestricted to
	// read all of its rows. Such a source is then read as its login role.
	Claims       map[string]any
	Unrestricted bool
	// IDs encodes global IDs. The default is [globalid.Standard].
	IDs globalid.Codec
	// BatchSize is the most rows in a batch: 10,000 by default, and at most 100,000. A batch also ends at 4 MiB.
	BatchSize int
}

// Batch is a stretch of the connection.
type Batch struct {
	// Number counts from 1. It stands for the same stretch of the order in every process that runs the job.
	Number int
	// Replay is true if an earlier process started the batch, and may have applied it. If the sources
	// have changed since, it has the rows that are in its stretch now, which may be none.
	Replay bool
	Rows   []Row
}

// Row is a row of the connection. It may be kept.
type Row struct {
	plan *batch.Plan
	edge connection.Edge
}

// Type returns the name of the row's type.
func (r Row) Type() string { return r.plan.Layout.Parts[r.edge.Part].Type.Name }

// Value returns one of the job's fields as clients see it: an enum by its name, and a list as JSON.
// It is NULL where the row's type lacks the field.
func (r Row) Value(field string) (connection.Value, error) {
	i := slices.Index(r.plan.Fields, field)
	if i < 0 {
		return connection.Value{}, fmt.Errorf("the job does not read %q; add it to Fields", field)
	}
	return r.plan.Show(r.edge, i)
}

// MarshalJSON returns the object that the API gives for the job's fields.
func (r Row) MarshalJSON() ([]byte, error) { return r.plan.AppendJSON(nil, r.edge) }

// Run calls apply for each batch that is not done, one at a time and in order, and stops at its first error.
// It leaves out rows that were added after the job first started. Once the job has finished, Run does nothing.
func (j *Job) Run(ctx context.Context, apply func(context.Context, Batch) error) error {
	return j.with(ctx, func(p *batch.Plan, journal *batch.Journal) error {
		if err := journal.Begin(ctx, p); err != nil {
			return err
		}
		return journal.Run(ctx, p, func(b *batch.Batch) error {
			rows := make([]Row, len(b.Rows))
			for i, e := range b.Rows {
				rows[i] = Row{p, e}
			}
			return apply(ctx, Batch{b.Number, b.Replay, rows})
		})
	})
}

// Drift is a batch whose rows have changed since it was done.
type Drift struct {
	Batch int
	// Was and Now count its rows. They are equal if only values have changed.
	Was, Now int
}

// Verify reads again the batches that are done, and returns those that have changed.
func (j *Job) Verify(ctx context.Context) (drifted []Drift, err error) {
	if _, err := os.Stat(j.Checkpoint); err != nil {
		return nil, fmt.Errorf("there is no checkpoint to verify; run the job first: %w", err)
	}
	err = j.with(ctx, func(p *batch.Plan, journal *batch.Journal) error {
		return journal.Verify(ctx, p, func(d batch.Drift) { drifted = append(drifted, Drift{d.Number, d.Count, d.Now}) })
	})
	return drifted, err
}

func (j *Job) with(ctx context.Context, work func(*batch.Plan, *batch.Journal) error) (err error) {
	if j.Catalog == nil || j.Catalog.Model().Public == nil || j.Checkpoint == "" {
		return errors.New("a job needs a Catalog that loaded without mistakes, and the path of a Checkpoint")
	}
	f, err := batch.Connection(j.Catalog.Model(), j.Connection)
	if err != nil {
		return err
	}
	p, err := batch.New(ctx, batch.Request{
		Schema: j.Catalog.Model(), Field: f, Sources: j.Sources, Args: j.Args, Fields: j.Fields,
		Claims: j.Claims, Unrestricted: j.Unrestricted, IDs: j.IDs, Size: j.BatchSize,
	})
	if errors.Is(err, batch.ErrRestricted) {
		return fmt.Errorf("%w; set Claims, or Unrestricted for every row", err)
	} else if err != nil {
		return err
	}
	defer p.Close()
	journal, err := batch.OpenJournal(j.Checkpoint)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	if err := journal.Load(); err != nil {
		return err
	}
	return work(p, journal)
}
