package exporttable

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
)

// Readers queue behind a swap that waits for a slow one, so it waits only briefly, and tries again.
const (
	swapWait  = 200 * time.Millisecond
	swapTries = 150
)

var errOvertaken = errors.New("another export has taken over this run; let it finish")

// Build fills a new table, or carries on with one that is partly filled, indexes it and swaps it in.
// With restart it drops one that is partly filled. The live table is served until the swap.
func (t *Table) Build(ctx context.Context, restart bool, observer batch.Observer) error {
	if err := t.claim(ctx, "building"); err != nil {
		return err
	}
	h, at, err := t.begin(ctx, restart)
	if err != nil {
		return err
	}
	observer.Begin(h, at)
	w := newRowWriter(t.plan, t.layout)
	err = t.plan.Walk(ctx, h, at, func(b *batch.Batch) error {
		if err := t.apply(ctx, w, b); err != nil {
			return err
		}
		observer.Advance(b.Count)
		return nil
	})
	if err == nil {
		err = t.index(ctx)
	}
	if err == nil {
		// At a stricter level, the swap would miss a policy that was added while it waited for its lock.
		options := pgx.TxOptions{IsoLevel: pgx.ReadCommitted}
		err = pgx.BeginTxFunc(ctx, t.conn, options, func(tx pgx.Tx) error { return t.swap(ctx, tx) })
	}
	if err == nil {
		_, err = t.conn.Exec(ctx, "SELECT pg_advisory_unlock(hashtextextended($1, 0))", "riffle building "+t.table)
	}
	return err
}

func (t *Table) begin(ctx context.Context, restart bool) (h *batch.Header, at batch.Progress, err error) {
	exists, err := t.exists(ctx, t.next)
	if err != nil {
		return nil, at, err
	}
	r, err := t.load(ctx, building)
	if err != nil {
		return nil, at, err
	}
	if r != nil && exists && !restart {
		if at, err = t.progress(ctx, building); err != nil {
			return nil, at, err
		}
		if err := t.plan.Resumes(r.header.Header, at); err != nil {
			return nil, at, err
		}
		return r.header.Header, at, pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error { return t.hideNext(ctx, tx) })
	}
	logs := t.presentPositions(ctx)
	if h, err = t.plan.Start(ctx); err != nil {
		return nil, at, err
	}
	var comment string
	if err := t.conn.QueryRow(ctx, "SELECT quote_literal($1::text)", t.comment()).Scan(&comment); err != nil {
		return nil, at, err
	}
	return h, at, pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		var b pgx.Batch
		b.Queue("DELETE FROM "+t.runs+" WHERE name = $1 AND role = $2", t.name, building)
		b.Queue("DELETE FROM "+t.batches+" WHERE name = $1 AND role = $2", t.name, building)
		b.Queue("INSERT INTO "+t.runs+" VALUES ($1, $2, $3, 0, NULL)", t.name, building, header{h, logs, time.Now()})
		if err := tx.SendBatch(ctx, &b).Close(); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, fmt.Sprintf("DROP TABLE IF EXISTS %[1]s; CREATE TABLE %[1]s (%s); COMMENT ON TABLE %[1]s IS %[3]s", t.next, t.columns, comment))
		if err != nil {
			return err
		}
		return t.hideNext(ctx, tx)
	})
}

// apply commits a batch and its record together. The run's count of batches moves only from the number
// before, so a batch cannot be applied twice, even by a process that has lost its claim.
func (t *Table) apply(ctx context.Context, w *rowWriter, b *batch.Batch) error {
	for _, e := range b.Rows {
		if err := w.add(e); err != nil {
			return err
		}
	}
	b.State = batch.Done
	return pgx.BeginFunc(ctx, t.conn, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `WITH run AS (UPDATE `+t.runs+` SET batches = $3 WHERE name = $1 AND role = $2 AND batches = $3 - 1 RETURNING name, role, batches)
			INSERT INTO `+t.batches+` SELECT *, $4::json FROM run`, t.name, building, b.Number, b.Record)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return errOvertaken
		}
		return w.copyTo(ctx, tx, t.next)
	})
}

// index makes all the indexes or none, so that the primary key shows whether that is done.
func (t *Table) index(ctx context.Context) error {
	var done bool
	if err := t.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_index WHERE indrelid = to_regclass($1))", t.next).Scan(&done); err != nil || done {
		return err
	}
	identity := strings.Join(readmodel.Identity, ", ")
	script := "ALTER TABLE " + t.next + " ADD PRIMARY KEY (" + identity + ");"
	for _, keys := range t.indexes {
		script += "CREATE INDEX ON " + t.next + " (" + keys + ");"
	}
	script += "ANALYZE " + t.next
	_, err := t.conn.Exec(ctx, script)
	if hasCode(err, uniqueViolation) {
		// A row whose sort value changed during the walk was met twice. One copy stays.
		_, err = t.conn.Exec(ctx, fmt.Sprintf(`DELETE FROM %[1]s WHERE ctid IN (SELECT ctid FROM
			(SELECT ctid, row_number() OVER (PARTITION BY %s ORDER BY ctid DESC) n FROM %[1]s) r WHERE n > 1); %[3]s`, t.next, identity, script))
	}
	return err
}

// swap puts the new table in the place of the live one. A reader waits for the commit, and then looks the
// name up again, so it sees one table or the other, whole.
func (t *Table) swap(ctx context.Context, tx pgx.Tx) error {
	old, err := t.load(ctx, live) // which holds a follower back
	if err != nil {
		return err
	}
	built, err := t.load(ctx, building)
	if err != nil {
		return err
	} else if built == nil {
		return errOvertaken
	}
	// A table that is followed has had changes since the new one's rows were read, which must not be undone.
	for behind := old != nil && old.samples != nil; behind; {
		round, err := t.catchUp(ctx, tx, t.next, built)
		if err != nil {
			return err
		}
		behind = round.Behind
	}
	var b pgx.Batch
	b.Queue("DELETE FROM "+t.batches+" WHERE name = $1 AND role = $2", t.name, live)
	b.Queue("UPDATE "+t.batches+" SET role = $2 WHERE name = $1", t.name, live)
	b.Queue("DELETE FROM "+t.runs+" WHERE name = $1 AND role = $2", t.name, building)
	b.Queue("INSERT INTO "+t.runs+` VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name, role)
		DO UPDATE SET header = excluded.header, batches = excluded.batches, samples = excluded.samples`, t.name, live, built.header, built.batches, built.samples)
	if err := tx.SendBatch(ctx, &b).Close(); err != nil {
		return err
	}
	return t.replace(ctx, tx)
}

// replace puts the new table in place as soon as the live one is free.
func (t *Table) replace(ctx context.Context, tx pgx.Tx) error {
	for range swapTries {
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return t.tryReplace(ctx, tx) })
		if !hasCode(err, lockNotAvailable) {
			return err
		}
		time.Sleep(swapWait)
	}
	return fmt.Errorf("a long transaction is using %s, so the new table cannot take its place; end that, and run the same command again", t.table)
}

// tryReplace drops the live table, and gives the new one its name and its access.
func (t *Table) tryReplace(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", swapWait.Milliseconds())); err != nil {
		return err
	}
	exists, err := t.exists(ctx, t.table)
	if err != nil {
		return err
	}
	rename := "ALTER TABLE " + t.next + " RENAME TO " + readmodel.Quote(t.name)
	if !exists {
		_, err := tx.Exec(ctx, rename)
		return err
	}
	if _, err := tx.Exec(ctx, "LOCK TABLE "+t.table); err != nil {
		return err
	}
	old, err := t.readAccess(ctx, tx)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "DROP TABLE "+t.table+"; "+rename); err != nil {
		return err
	}
	return t.restoreAccess(ctx, tx, old)
}
