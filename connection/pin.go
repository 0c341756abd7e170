package connection

import (
	"context"
	"slices"
)

// pin is the highest value that a part's Pin column had on the first page of a walk: NULL if it had no rows.
type pin struct {
	part digest
	mark Value
}

// pin narrows the walk to the rows at or below its marks, and reads them first if no cursor brought them.
func (w *pager) pin(ctx context.Context) error {
	if len(w.stamp.pins) == 0 {
		if err := w.readMarks(ctx); err != nil {
			return err
		}
	}
	narrow := make([]Narrowing, len(w.list.parts))
	copy(narrow, w.narrow)
	for i := range narrow {
		p, n := &w.list.parts[i], &narrow[i]
		if mark := w.markOf(p); mark.IsNull() {
			n.Exclude = true
		} else {
			n.Where = append(slices.Clip(n.Where), Condition{Column: p.Pin, Op: Lte, Values: []Value{mark}})
		}
	}
	w.narrow = narrow
	return nil
}

func (w *pager) readMarks(ctx context.Context) error {
	var tasks []task
	for i, p := range w.list.parts {
		if len(w.narrow) == 0 || !w.narrow[i].Exclude {
			highest := &Query{Table: p.Query.Table, Order: []Key{{p.Pin, Direction{Descending: true}}}}
			tasks = append(tasks, task{part: i, read: Read{Query: highest, Limit: 1}})
		}
	}
	if err := w.fetch(ctx, tasks); err != nil {
		return err
	}
	if !w.failed.empty() {
		return w.unavailable(w.failed)
	}
	for _, t := range tasks {
		p := pin{part: w.list.parts[t.part].id}
		if t.rows.Len > 0 {
			p.mark = t.rows.Cells[0]
		}
		w.stamp.pins = append(w.stamp.pins, p)
	}
	return nil
}

// markOf returns a part's mark. A shard that was empty or absent at the start may hold rows that moved to
// it since, so it takes the highest mark among the other parts of its key space and the parts that have gone.
func (w *pager) markOf(p *part) Value {
	if i := slices.IndexFunc(w.stamp.pins, func(pin pin) bool { return pin.part == p.id }); i >= 0 && !w.stamp.pins[i].mark.IsNull() {
		return w.stamp.pins[i].mark
	}
	var highest Value
	for _, pin := range w.stamp.pins {
		i := slices.IndexFunc(w.list.parts, func(other part) bool { return other.id == pin.part })
		related := i < 0 || w.list.parts[i].keySpace == p.keySpace
		if related && !pin.mark.IsNull() && (highest.IsNull() || Compare(pin.mark, highest) > 0) {
			highest = pin.mark
		}
	}
	return highest
}
