package postgres

import (
	"errors"
	"slices"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

const (
	// maxExamined is the most rows that one call of a convoy may examine. It admits a page, its relations and a count up to the default cap.
	maxExamined = 2048
	// maxHeldBytes is the most that a convoy keeps of one call's rows. No budget counts them until the call takes them.
	maxHeldBytes = 256 << 10
)

var errTooLargeToHold = errors.New("the rows are too large for a convoy")

// heldCall is a call in a convoy, whose rows are kept until all of the convoy's have come.
type heldCall struct {
	// statements ends with checks, which are those of the versions of its tables.
	statements, checks []sqlsource.Statement
	rows               *heldRows
}

// heldRows is the rows of a call's statements, in the order in which they came.
type heldRows struct {
	cells []connection.Value
	rows  []heldRow
	bytes int
}

// heldRow is one row, whose cells follow those of the row before.
type heldRow struct{ statement, width int }

var spareRows = sync.Pool{New: func() any { return new(heldRows) }}

// holdCall reports false unless a call is fit for a convoy: reads that examine few rows, and then checks.
func holdCall(statements []sqlsource.Statement) (_ heldCall, fit bool) {
	reads := len(statements)
	for reads > 0 && statements[reads-1].Signal != "" {
		reads--
	}
	examined := 0
	for _, st := range statements[:reads] {
		if st.MostRows == 0 {
			return heldCall{}, false
		}
		examined += st.MostRows
	}
	return heldCall{statements: statements, checks: statements[reads:]}, reads > 0 && reads < len(statements) && examined <= maxExamined
}

func (c *heldCall) firstCheck() int { return len(c.statements) - len(c.checks) }

func (c *heldCall) readsSameTables(other *heldCall) bool {
	return slices.EqualFunc(c.checks, other.checks, func(a, b sqlsource.Statement) bool { return a.SQL == b.SQL })
}

// holdRows returns the statements of a convoy, which keep their rows: the reads of all of its calls, and then their checks
// once. They call stop if the rows are too large, since the driver would read on to the end.
func holdRows(calls []*heldCall, stop func()) []sqlsource.Statement {
	all := make([]sqlsource.Statement, 0, len(calls)*len(calls[0].statements))
	for _, c := range calls {
		c.rows = spareRows.Get().(*heldRows)
		for i, st := range c.statements[:c.firstCheck()] {
			st.Row = func(row []connection.Value) error {
				c.rows.add(i, row)
				if c.rows.bytes > maxHeldBytes {
					stop()
					return errTooLargeToHold
				}
				return nil
			}
			all = append(all, st)
		}
	}
	for i, st := range calls[0].checks {
		st.Row = func(row []connection.Value) error {
			for _, c := range calls {
				c.rows.add(c.firstCheck()+i, row)
			}
			return nil
		}
		all = append(all, st)
	}
	return all
}

func (h *heldRows) add(statement int, row []connection.Value) {
	h.cells = append(h.cells, row...)
	h.rows = append(h.rows, heldRow{statement, len(row)})
	for i := range row {
		h.bytes += row[i].Size()
	}
}

// deliver gives the call's statements their rows.
func (c *heldCall) deliver() error {
	defer c.rows.release()
	cells := c.rows.cells
	for _, row := range c.rows.rows {
		if err := c.statements[row.statement].Row(cells[:row.width:row.width]); err != nil {
			return err
		}
		cells = cells[row.width:]
	}
	return nil
}

// release lets another call have the memory. A statement's Row keeps no slice of it.
func (h *heldRows) release() {
	clear(h.cells)
	*h = heldRows{cells: h.cells[:0], rows: h.rows[:0]}
	spareRows.Put(h)
}
