package exporttable

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/batch"
)

const (
	staging = "pg_temp.riffle_staged"
	// sameRow joins the read model m to the staged rows s.
	sameRow = "(m.__typename, m.__shard, m.__rank) = (s.__typename, s.__shard, s.__rank)"
	// copySize is how much of a round is held in memory.
	copySize = 1 << 20
	// keysAtOnce is how many rows one read looks up.
	keysAtOnce = 100
)

// mender makes a read model agree with rows as they are now. It stages them in a temporary table, and then
// writes only those that differ. Doing that twice has no more effect than once.
type mender struct {
	tx     pgx.Tx
	table  string
	plan   *batch.Plan
	writer *rowWriter
	staged int
	// removals delete the rows that were looked for and not found.
	removals []removal
}

type removal struct {
	typ, shard string
	// ranks is nil if all rows of the type and shard were looked for.
	ranks [][]byte
}

func (t *Table) startMending(ctx context.Context, tx pgx.Tx, table string, p *batch.Plan) (*mender, error) {
	_, err := tx.Exec(ctx, "CREATE TEMPORARY TABLE IF NOT EXISTS "+staging+" ("+t.columns+") ON COMMIT DELETE ROWS; DELETE FROM "+staging)
	return &mender{tx: tx, table: table, plan: p, writer: newRowWriter(p, t.layout)}, err
}

func (m *mender) stage(ctx context.Context, rows iter.Seq2[connection.Edge, error]) error {
	for e, err := range rows {
		if err == nil {
			err = m.add(ctx, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mender) add(ctx context.Context, e connection.Edge) error {
	m.staged++
	if err := m.writer.add(e); err != nil || len(m.writer.text) < copySize {
		return err
	}
	return m.writer.copyTo(ctx, m.tx, staging)
}

// stageAll reads every row of the parts of one type and shard, up to their marks.
func (m *mender) stageAll(ctx context.Context, parts []int, marks []batch.Mark) error {
	part := m.plan.Layout.Parts[parts[0]]
	m.removals = append(m.removals, removal{typ: part.Type.Name, shard: part.Shard})
	return m.stage(ctx, m.plan.Between(ctx, parts, nil, marks))
}

// stageKeys reads the rows with some keys from the parts of one type and shard.
func (m *mender) stageKeys(ctx context.Context, parts []int, keys [][]connection.Value) error {
	gone := map[string][]byte{}
	for _, key := range keys {
		rank := appendRank(nil, key)
		gone[string(rank)] = rank
	}
	for some := range slices.Chunk(keys, keysAtOnce) {
		for e, err := range m.plan.WithKeys(ctx, parts, some) {
			if err == nil {
				err = m.add(ctx, e)
			}
			if err != nil {
				return err
			}
			delete(gone, string(m.writer.rank))
		}
	}
	if part := m.plan.Layout.Parts[parts[0]]; len(gone) > 0 {
		m.removals = append(m.removals, removal{part.Type.Name, part.Shard, slices.Collect(maps.Values(gone))})
	}
	return nil
}

// apply writes the differences.
func (m *mender) apply(ctx context.Context) (round Round, err error) {
	if m.staged > 0 {
		if err := m.writer.copyTo(ctx, m.tx, staging); err != nil {
			return round, err
		}
	}
	if slices.ContainsFunc(m.removals, func(r removal) bool { return r.ranks == nil }) {
		if _, err := m.tx.Exec(ctx, "ANALYZE "+staging); err != nil { // nothing else analyzes a temporary table
			return round, err
		}
	}
	for _, r := range m.removals {
		removed, err := m.remove(ctx, r)
		if err != nil {
			return round, err
		}
		round.Removed += removed
	}
	if m.staged == 0 {
		return round, nil
	}
	// Rows are compared as text, since json has no equality.
	round.Updated, err = m.exec(ctx, "DELETE FROM "+m.table+" m USING "+staging+" s WHERE "+sameRow+" AND ROW(m.*)::text <> ROW(s.*)::text")
	if err != nil {
		return round, err
	}
	inserted, err := m.exec(ctx, "INSERT INTO "+m.table+" SELECT * FROM "+staging+" ON CONFLICT DO NOTHING")
	round.Added = inserted - round.Updated
	return round, err
}

func (m *mender) remove(ctx context.Context, r removal) (int64, error) {
	remove := "DELETE FROM " + m.table + " m WHERE __typename = $1 AND __shard = $2 AND "
	if r.ranks == nil {
		return m.exec(ctx, remove+"NOT EXISTS (SELECT FROM "+staging+" s WHERE "+sameRow+")", r.typ, r.shard)
	}
	return m.exec(ctx, remove+"__rank = ANY ($3)", r.typ, r.shard, r.ranks)
}

// exec plans each statement anew, since the staged rows may be none or millions.
func (m *mender) exec(ctx context.Context, sql string, args ...any) (rows int64, _ error) {
	tag, err := m.tx.Exec(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
	return tag.RowsAffected(), err
}
