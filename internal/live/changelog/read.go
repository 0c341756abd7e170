package changelog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Batch is what has changed since a position.
type Batch struct {
	// Tables has an entry for each table with changes, by its name in the schema.
	Tables map[string]*Changes
	// Next is where to read from next. It is nil if no table has triggers.
	Next *Position
	// Behind is true if the log has more that this read could not take.
	Behind bool
}

// Changes is what has changed in one table.
type Changes struct {
	// All is true if any row may have changed. Rows is then empty.
	All  bool
	Rows []Row
}

// entry is a row of the log.
type entry struct {
	seq, written int64
	label        string
	// key is empty if the entry stands for all rows.
	key   string
	isNew bool
}

// head is what a read learns of the log as a whole.
type head struct {
	oldest int64
	newest entry
	// anchor is the time of the entry at the reader's position, or 0 if there is none.
	anchor int64
	now    int64
	server string
}

var errEmpty = errors.New("the change log has been emptied; run the script of riffle triggers again")

// Read returns the changes after a position, from about limit entries. With no position, it returns the present one.
//
// A table whose version is not the position's may have changed in any way. Read its rows after this call,
// and the batches that follow will cover all that happens to it from then on.
func (l *Log) Read(ctx context.Context, status *Status, from *Position, limit int) (*Batch, error) {
	batch := &Batch{Tables: map[string]*Changes{}}
	versions := status.versions()
	if len(versions) > 0 {
		if err := l.fill(ctx, batch, status, from, limit); err != nil {
			return nil, fmt.Errorf("cannot read the change log: %w", err)
		}
		batch.Next.Versions = versions
	}
	var before map[string]string
	if from != nil {
		before = from.Versions
	}
	for name := range l.keys {
		if before[name] != versions[name] {
			batch.Tables[name] = &Changes{All: true}
		}
	}
	return batch, nil
}

func (l *Log) fill(ctx context.Context, batch *Batch, status *Status, from *Position, limit int) error {
	if from == nil {
		from = &nowhere
	}
	h, entries, err := l.query(ctx, from, limit)
	if err != nil {
		return err
	}
	if !from.isIn(h) {
		if l.Exhaustive {
			if err := l.dialect.checkFirstGaps(ctx, l.db, h); err != nil {
				return err
			}
		}
		batch.markAll(status)
		from = &Position{Seq: h.newest.seq, Written: h.newest.written, Gaps: l.dialect.firstGaps(h)}
		// This finds which of those gaps are real.
		if h, entries, err = l.query(ctx, from, limit); err != nil {
			return err
		}
	}
	return l.advance(ctx, batch, status, from, h, entries, limit)
}

// advance adds entries to a batch, and sets its next position.
func (l *Log) advance(ctx context.Context, batch *Batch, status *Status, from *Position, h head, entries []entry, limit int) error {
	readUpTo := int64(math.MaxInt64)
	batch.Behind = len(entries) == limit
	if batch.Behind {
		// The last number may have more entries, as all of a PostgreSQL transaction's share one.
		if whole := below(entries, entries[limit-1].seq); len(whole) > 0 {
			entries = whole
		} else {
			batch.markAll(status)
		}
		readUpTo = entries[len(entries)-1].seq
	}
	gaps, err := l.closeGaps(ctx, h, from.gapsAfter(entries), readUpTo)
	if err != nil {
		return err
	}
	if len(gaps) > maxGaps {
		end := max(gaps[maxGaps].From, from.Seq+1)
		entries, batch.Behind = below(entries, end), true
		gaps = slices.DeleteFunc(gaps, func(g Gap) bool { return g.From > highest(from, entries).seq })
	}
	last := highest(from, entries)
	batch.Next = &Position{Seq: last.seq, Written: last.written, Gaps: gaps}
	batch.add(status, entries)
	return nil
}

// below returns the entries whose numbers are under end.
func below(entries []entry, end int64) []entry {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.seq >= end }); i >= 0 {
		return entries[:i]
	}
	return entries
}

// highest returns the highest entry that a reader has seen, once it has seen some more.
func highest(from *Position, entries []entry) entry {
	if n := len(entries); n > 0 && entries[n-1].seq > from.Seq {
		return entries[n-1]
	}
	return entry{seq: from.Seq, written: from.Written}
}

// closeGaps drops the gaps that will stay empty, among those that have just been read.
func (l *Log) closeGaps(ctx context.Context, h head, gaps []Gap, readUpTo int64) ([]Gap, error) {
	read := slices.IndexFunc(gaps, func(g Gap) bool { return g.From > readUpTo })
	if read < 0 {
		read = len(gaps)
	}
	open, err := l.dialect.stillOpen(ctx, l.db, h, gaps[:read])
	return append(open, gaps[read:]...), err
}

// query reads the head and the entries in one statement, so that they agree.
func (l *Log) query(ctx context.Context, from *Position, limit int) (head, []entry, error) {
	names := l.dialect.names()
	ranges := from.unread()
	entriesSQL, args := l.dialect.entries(ranges, limit)
	rows, err := l.db.Query(ctx, fmt.Sprintf(`SELECT h.*, e.seq, e.written, e.table_name, e.row_key, e.is_new FROM (
	SELECT (SELECT min(seq) FROM %[1]s) AS oldest, seq AS newest, written AS newest_written,
		(SELECT written FROM %[1]s WHERE seq = %[2]s LIMIT 1) AS anchor, %[3]s AS present, %[4]s AS server_state
	FROM %[1]s ORDER BY seq DESC LIMIT 1) h
LEFT JOIN (%[5]s) e ON true ORDER BY e.seq`, names.changes, names.firstParameter, names.now, names.server, entriesSQL),
		append([]connection.Value{connection.IntValue(from.Seq)}, args...)...)
	if err != nil {
		return head{}, nil, err
	}
	if len(rows) == 0 {
		return head{}, nil, errEmpty
	}
	first := rows[0]
	h := head{
		oldest: first[0].Int(), newest: entry{seq: first[1].Int(), written: first[2].Int()},
		anchor: first[3].Int(), now: first[4].Int(), server: first[5].String(),
	}
	var entries []entry
	for _, row := range rows {
		if !row[6].IsNull() {
			entries = append(entries, entry{row[6].Int(), row[7].Int(), row[8].String(), textOf(row[9]), row[10].Int() != 0})
		}
	}
	return h, entries, l.dialect.checkHead(h)
}

func textOf(v connection.Value) string {
	if v.IsNull() {
		return ""
	}
	return v.String()
}

func (b *Batch) markAll(status *Status) {
	for name := range status.versions() {
		b.Tables[name] = &Changes{All: true}
	}
}

// add sorts entries by table, with each row once.
func (b *Batch) add(status *Status, entries []entry) {
	type tableRow struct{ table, key string }
	places := map[tableRow]int{}
	for _, e := range entries {
		for _, name := range status.byLabel[e.label] {
			if b.Tables[name] == nil {
				b.Tables[name] = new(Changes)
			}
			changes := b.Tables[name]
			if changes.All {
				continue
			}
			if at, seen := places[tableRow{name, e.key}]; seen {
				changes.Rows[at].New = changes.Rows[at].New && e.isNew
			} else if key, ok := parseKey(e.key, status.Tables[name].key); ok {
				places[tableRow{name, e.key}] = len(changes.Rows)
				changes.Rows = append(changes.Rows, Row{Key: key, New: e.isNew})
			} else {
				*changes = Changes{All: true}
			}
		}
	}
}
