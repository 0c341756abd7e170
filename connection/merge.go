package connection

import "slices"

// merge returns the first rows, up to the window's limit, of what the sources that answered gave for one
// page. Each table's rows are in order, which fetch has checked. It sets each task's taken and reached.
func (w *pager) merge(tasks []task) []Edge {
	l := w.list
	order := func(a, b *task) int { return l.compare(a.edge(a.taken), l.gapAt(b.edge(b.taken), 0)) * w.sign }

	// heads holds the tables that have rows left, sorted by their next row.
	heads, total := make([]*task, 0, 8), 0
	for i := range tasks {
		t := &tasks[i]
		t.taken = 0
		if t.purpose == forRows && t.rows.Len > 0 && !w.failed.has(l.parts[t.part].source) {
			heads = append(heads, t)
			total += t.rows.Len
		}
	}
	slices.SortFunc(heads, order)

	rows := make([]Edge, 0, min(total, w.limit()))
	if len(heads) == 1 { // most lists have one table, and then there is nothing to compare
		t := heads[0]
		for ; t.taken < cap(rows); t.taken++ {
			rows = append(rows, t.edge(t.taken))
		}
		if t.taken == t.rows.Len {
			t.reached = len(rows)
		}
		return rows
	}
	for len(heads) > 0 && len(rows) < w.limit() {
		t := heads[0]
		if e := t.edge(t.taken); len(rows) == 0 || !l.sameRow(rows[len(rows)-1], e) {
			rows = append(rows, e)
		}
		t.taken++
		if t.taken == t.rows.Len {
			heads, t.reached = heads[1:], len(rows)
		} else if len(heads) > 1 {
			i, _ := slices.BinarySearchFunc(heads[1:], t, order)
			copy(heads, heads[1:i+1])
			heads[i] = t
		}
	}
	return rows
}

// sameRow reports whether two edges are one row, on two shards while it moves.
func (l *Listing) sameRow(a, b Edge) bool {
	return a.Part != b.Part && l.parts[a.Part].keySpace == l.parts[b.Part].keySpace && l.parts[a.Part].Query.Compare(a.Row, b.Row) == 0
}
