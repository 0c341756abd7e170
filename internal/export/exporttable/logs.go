package exporttable

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/batch"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// maxEntries is how many entries of a log one round takes. A PostgreSQL transaction with more leads to a full pass.
const maxEntries = 100_000

// logs holds the change logs of a plan's sources, and what one round has read of them.
type logs struct {
	bySource map[string]*sourceLog
	behind   bool
}

type sourceLog struct {
	*changelog.Log
	status  *changelog.Status
	changes map[string]*changelog.Changes
}

func (t *Table) inspectLogs(ctx context.Context) (*logs, error) {
	all := &logs{bySource: map[string]*sourceLog{}}
	for _, table := range t.plan.Tables() {
		log := changelog.Of(t.plan.Schema, table.Source, t.plan.Sources[table.Source])
		if log == nil || all.bySource[table.Source] != nil {
			continue
		}
		log.Exhaustive = true
		status, err := log.Inspect(ctx)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", table.Source, err)
		}
		all.bySource[table.Source] = &sourceLog{Log: log, status: status}
	}
	return all, nil
}

// readLogs reads each log from a header's position, and moves that along.
func (t *Table) readLogs(ctx context.Context, h *header) (*logs, error) {
	all, err := t.inspectLogs(ctx)
	if err != nil {
		return nil, err
	}
	positions := map[string]*changelog.Position{}
	for name, log := range all.bySource {
		from := h.Logs[name]
		read, err := log.Read(ctx, log.status, from, maxEntries)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", name, err)
		}
		log.changes = read.Tables
		if read.Next != nil {
			positions[name] = read.Next
		}
		// A reader that only waits for gaps to close gains nothing by reading again at once.
		all.behind = all.behind || read.Behind && from != nil && read.Next.Seq > from.Seq
	}
	h.Logs = positions
	return all, nil
}

// presentPositions returns where following should start, for a build that is about to read its rows. With
// none, its first round is a full pass, so a log that cannot be read need not stop the build.
func (t *Table) presentPositions(ctx context.Context) map[string]*changelog.Position {
	var h header
	if !t.plan.Snapshot { // which has begun already
		_, _ = t.readLogs(ctx, &h)
	}
	return h.Logs
}

func (l *logs) statusOf(table model.Table) changelog.TableStatus {
	if log := l.bySource[table.Source]; log != nil {
		return log.status.Tables[table.Name]
	}
	return changelog.TableStatus{}
}

// changes is what the logs say of some parts of one type.
type changes struct {
	all  bool
	keys [][]connection.Value
	// unlogged lists the parts that have no log.
	unlogged []int
}

func (l *logs) changesOf(p *batch.Plan, parts []int) changes {
	var found changes
	for _, part := range parts {
		table, typ := p.Tables()[part], p.Layout.Parts[part].Type
		if !l.statusOf(table).Logs() {
			found.unlogged = append(found.unlogged, part)
		}
		log := l.bySource[table.Source]
		if log == nil || log.changes[table.Name] == nil {
			continue
		}
		found.all = found.all || log.changes[table.Name].All
		for _, row := range log.changes[table.Name].Rows {
			found.keys = append(found.keys, row.Values(typ.ColumnsAt(typ.Key)))
		}
	}
	return found
}

// caveat says which changes to a part's table following will not see at once, or is empty.
func (t *Table) caveat(part int, status changelog.TableStatus, marked bool) string {
	table := t.plan.Tables()[part]
	waitFor := "a rebuild; see riffle triggers and --repair"
	if t.Repair > 0 {
		waitFor = "the next repair"
	}
	name := table.Source + "." + table.Name
	switch {
	case status.Coverage == changelog.Whole:
		if sql := t.sqlBeyondItsRow(part); sql != "" {
			return fmt.Sprintf("Of %s, %q may depend on more than the row, and so change with no entry in the log. Such changes need %s.", name, sql, waitFor)
		}
		return ""
	case status.Coverage == changelog.Partial:
		return fmt.Sprintf("Of %s, %s. Such changes need %s.", name, status.Reason, waitFor)
	case marked:
		return fmt.Sprintf("The triggers of %s are %s, so its updates and deletes need %s.", name, status.Coverage, waitFor)
	}
	return fmt.Sprintf("The triggers of %s are %s, so its changes need %s.", name, status.Coverage, waitFor)
}

// sqlBeyondItsRow returns a condition or a column of a part that may read another table or the clock, or "".
func (t *Table) sqlBeyondItsRow(part int) string {
	written := []string{t.plan.Tables()[part].Where, t.plan.Field.Connection.Where.String()}
	for _, column := range t.plan.Layout.Parts[part].Type.Columns {
		written = append(written, column.SQL)
	}
	if at := slices.IndexFunc(written, changelog.LooksBeyondItsRow); at >= 0 {
		return written[at]
	}
	return ""
}
