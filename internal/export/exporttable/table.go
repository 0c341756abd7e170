// Package exporttable builds, swaps in and follows a read model in PostgreSQL.
//
// Checkpoints are in two tables beside it. riffle_runs has a record for the table that is being built and one
// for the table that is live, and riffle_batches has their batches. Every write locks its run's record first.
package exporttable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const (
	// maxName is PostgreSQL's limit on a name, in bytes.
	maxName    = 63
	nextSuffix = "_riffle_next"

	building, live = "building", "live"

	// lockWait lets the server notice that a killed process has gone.
	lockWait = 3 * time.Second
)

// Table is a read model, and the connection that writes it.
type Table struct {
	// Window is how long a row may take to commit, and still be caught by following.
	Window time.Duration
	// Repair, if set, is how often following compares the whole table with its sources.
	Repair time.Duration

	conn    *pgx.Conn
	plan    *batch.Plan
	layout  *readmodel.Table
	columns string
	indexes []string
	name    string
	// These are quoted, with their schema.
	table, next, runs, batches string
}

// Open lays out the read model of a plan, which must be Whole, at a table of the source that conn leads to.
// It has the indexes for the plan's connection and for all that the schema points at it.
func Open(ctx context.Context, conn *pgx.Conn, p *batch.Plan, at model.Table) (t *Table, err error) {
	t = &Table{conn: conn, plan: p, layout: readmodel.Of(p.Field)}
	readers := []*model.Field{p.Field}
	for f := range p.Schema.ReadModels() {
		if own := f.Connection.ReadModel; own.Source == at.Source && own.Name == at.Name && f != p.Field {
			readers = append(readers, f)
		}
	}
	for _, f := range readers {
		if err := t.serve(ctx, f); err != nil {
			return nil, err
		}
	}
	if t.columns, err = defineColumns(ctx, p, t.layout); err != nil {
		return nil, err
	}
	p.Criteria["read model"] = t.columns
	return t, t.locate(ctx, at.Name)
}

func (t *Table) serve(ctx context.Context, f *model.Field) error {
	if refusal := readmodel.Refusal(f); refusal != "" {
		return errors.New(refusal + "; export to a file instead")
	}
	if lacking := readmodel.Of(f).Lacks(t.comment()); lacking != "" {
		return fmt.Errorf("%s is pointed at this table too, and needs %s; give it a read model of its own", f.Path(), lacking)
	}
	if err := checkOrders(ctx, t.plan, f); err != nil {
		return err
	}
	indexes, err := defineIndexes(ctx, t.plan, f)
	for _, keys := range indexes {
		if keys != indexKeys(nil, new(model.Sort)) && !slices.Contains(t.indexes, keys) { // that is the primary key
			t.indexes = append(t.indexes, keys)
		}
	}
	return err
}

func (t *Table) comment() string { return strings.Join(t.layout.Contents(), "\n") }

// locate finds the table's schema: the one named, the one in which readers find the table, or the default.
func (t *Table) locate(ctx context.Context, name string) error {
	schema, bare, qualified := strings.Cut(name, ".")
	if !qualified {
		bare = name
		err := t.conn.QueryRow(ctx, `SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE c.oid = to_regclass($1)), current_schema(), 'public')`, readmodel.Quote(name)).Scan(&schema)
		if err != nil {
			return err
		}
	}
	if bare == "" || len(bare+nextSuffix) > maxName {
		return fmt.Errorf("the table's name has %d bytes; give it from 1 to %d", len(bare), maxName-len(nextSuffix))
	}
	in := func(name string) string { return pgx.Identifier{schema, name}.Sanitize() }
	t.name = bare
	t.table = in(bare)
	t.next = in(bare + nextSuffix)
	t.runs = in("riffle_runs")
	t.batches = in("riffle_batches")
	return nil
}

// exists reports whether there is a read model, and fails if there is another table of its name.
func (t *Table) exists(ctx context.Context, table string) (exists bool, _ error) {
	var comment string
	err := t.conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL, coalesce(obj_description(to_regclass($1), 'pg_class'), '')", table).Scan(&exists, &comment)
	if err == nil && exists && !strings.HasPrefix(comment, readmodel.Heading) {
		err = fmt.Errorf("%s is there already, and is not a read model; name another table", table)
	}
	return exists, err
}

// claim keeps other processes from doing the same work on the table, until this one's session ends.
func (t *Table) claim(ctx context.Context, work string) error {
	// Without this, the server would finish a dead client's CREATE INDEX before it let go. Old servers lack it.
	_, _ = t.conn.Exec(ctx, "SET client_connection_check_interval = '500ms'")
	if _, err := t.conn.Exec(ctx, "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0"); err != nil {
		return err
	}
	err := pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", lockWait.Milliseconds())); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "SELECT pg_advisory_lock(hashtextextended($1, 0))", "riffle "+work+" "+t.table)
		return err
	})
	if hasCode(err, lockNotAvailable) {
		return fmt.Errorf("another export is %s %s; wait for it, or stop it", work, t.table)
	} else if err != nil {
		return err
	}
	if _, err := t.exists(ctx, t.table); err != nil {
		return err
	}
	return t.createRecords(ctx)
}

func (t *Table) createRecords(ctx context.Context) error {
	return pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		// IF NOT EXISTS alone fails when two race.
		_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('riffle records', 0));
			CREATE TABLE IF NOT EXISTS `+t.runs+` (name text, role text, header json NOT NULL, batches integer NOT NULL, samples json, PRIMARY KEY (name, role));
			CREATE TABLE IF NOT EXISTS `+t.batches+` (name text, role text, batch integer, record json NOT NULL, PRIMARY KEY (name, role, batch))`)
		return err
	})
}

const (
	lockNotAvailable = "55P03"
	uniqueViolation  = "23505"
	undefinedTable   = "42P01"
)

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == code
}

// run is a record of riffle_runs.
type run struct {
	header  *header
	batches int
	samples []sample // nil until the table is followed
}

// header is that of the build, with how far the table has been followed. A build replaces both together.
type header struct {
	*batch.Header
	// Logs holds the position in each source's change log that the table has reached.
	Logs map[string]*changelog.Position `json:"logs,omitempty"`
	// Compared is when all of the rows were last read.
	Compared time.Time `json:"compared,omitzero"`
}

// load returns a run's record, or nil. Inside a transaction, the record stays locked.
func (t *Table) load(ctx context.Context, role string) (*run, error) {
	r := new(run)
	err := t.conn.QueryRow(ctx, "SELECT header, batches, samples FROM "+t.runs+" WHERE name = $1 AND role = $2 FOR UPDATE", t.name, role).
		Scan(&r.header, &r.batches, &r.samples)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return r, err
}

// records yields a run's batches in order.
func (t *Table) records(ctx context.Context, role string) func(func(batch.Record, error) bool) {
	return func(yield func(batch.Record, error) bool) {
		// An error of the query comes back from rows.Err.
		rows, _ := t.conn.Query(ctx, "SELECT record FROM "+t.batches+" WHERE name = $1 AND role = $2 ORDER BY batch", t.name, role)
		defer rows.Close()
		for rows.Next() {
			var r batch.Record
			if err := json.Unmarshal(rows.RawValues()[0], &r); !yield(r, err) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(batch.Record{}, err)
		}
	}
}

func (t *Table) progress(ctx context.Context, role string) (at batch.Progress, _ error) {
	for r, err := range t.records(ctx, role) {
		if err != nil {
			return at, err
		}
		at.Add(r)
	}
	at.Finished = role == live
	return at, nil
}

// Verify reports the batches of the live table whose rows have changed in the sources since it was built.
func (t *Table) Verify(ctx context.Context, report func(batch.Drift)) (at batch.Progress, err error) {
	r, err := t.load(ctx, live)
	if err == nil && r == nil || hasCode(err, undefinedTable) {
		return at, fmt.Errorf("there is no read model %s to verify; run the export first", t.table)
	}
	if err == nil {
		at, err = t.progress(ctx, live)
	}
	if err != nil {
		return at, err
	}
	return at, t.plan.Verify(ctx, r.header.Header, at, t.records(ctx, live), report)
}
