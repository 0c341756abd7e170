package connection

import (
	"context"
	"math"
	"slices"
)

// twoRoundsFrom is the number of tables from which a page asks each for a quota, and then asks again
// where that was too little. Below it, a second round trip costs more than the rows that it saves.
const twoRoundsFrom = 5

// fill reads and finishes the pages.
func (w *pager) fill(ctx context.Context, pages []*Page) error {
	if w.request.Pinned && w.request.Want != (Want{}) {
		if err := w.pin(ctx); err != nil {
			return err
		}
	}
	queries := w.queries()
	quota := w.quota(queries, len(pages))
	tasks, ends := make([]task, 0, len(pages)*len(queries)), make([]int, len(pages))
	for i, p := range pages {
		tasks = w.plan(tasks, queries, p.parent, quota)
		ends[i] = len(tasks)
	}
	if err := w.fetch(ctx, tasks); err != nil {
		return err
	}
	var guesses estimates
	start := 0
	for i, p := range pages {
		own := tasks[start:ends[i]]
		rows, err := w.rows(ctx, own, quota)
		if err != nil {
			return err
		}
		w.finish(p, rows, own)
		if w.request.Want.Estimate {
			guesses.add(p, own)
		}
		start = ends[i]
	}
	guesses.read(ctx, w)
	return nil
}

// partQueries are a part's queries for one request. They are nil if the request rules the part out.
type partQueries struct{ rows, count *Query }

func (w *pager) queries() []partQueries {
	queries := make([]partQueries, len(w.list.parts))
	for i := range queries {
		p := &w.list.parts[i]
		q := partQueries{p.Query, p.counting}
		if w.sign < 0 {
			q.rows = p.reversed
		}
		if len(w.narrow) > 0 {
			if w.narrow[i].Exclude {
				continue
			}
			q = partQueries{w.narrow[i].apply(q.rows), w.narrow[i].apply(q.count)}
		}
		queries[i] = q
	}
	return queries
}

// quota returns how many rows to ask of each table at first: its part of an evenly spread page,
// plus three standard deviations. Nested pages ask for all at once, to keep to one call for each source.
func (w *pager) quota(queries []partQueries, pages int) int {
	tables := 0
	for _, q := range queries {
		if q.rows != nil {
			tables++
		}
	}
	if pages > 1 || tables < twoRoundsFrom || w.list.sorted == 0 && len(w.list.keySpaces) > 1 {
		return w.limit()
	}
	mean := float64(w.limit()) / float64(tables)
	return min(int(math.Ceil(mean+3*math.Sqrt(mean)))+2, w.limit())
}

// plan appends the reads of one page.
func (w *pager) plan(tasks []task, queries []partQueries, parent Parent, quota int) []task {
	_, wantBehind := w.flags()
	for i, q := range queries {
		p, equal := &w.list.parts[i], parent.Equal
		switch {
		case q.rows == nil:
			continue
		case parent.Narrow != nil:
			own := &parent.Narrow[i]
			if own.Exclude {
				continue
			}
			q, equal = partQueries{own.apply(q.rows), own.apply(q.count)}, nil
		case !parent.reaches(p):
			continue
		}
		add := func(purpose purpose, r Read, query *Query, limit int) {
			r.Query = query
			r.Equal = equal
			r.Limit = limit
			r.CountOnly = purpose == forCount
			tasks = append(tasks, task{part: i, purpose: purpose, read: r})
		}
		near := w.near.of(p.source)
		if r, ok := w.list.between(near, w.far.of(p.source), p, w.sign); ok && w.needsRows() {
			add(forRows, r, q.rows, quota)
		}
		if r, ok := w.list.between(listEdge(-w.sign), near, p, w.sign); ok && wantBehind && w.last < 0 {
			add(forBehind, r, q.rows, 1)
		}
		if w.request.Want.Count {
			add(forCount, Read{}, q.count, w.request.Limits.CountCap+1)
		}
	}
	return tasks
}

func (parent Parent) reaches(p *part) bool {
	return (parent.Shard == "" || p.Shard == "" || parent.Shard == p.Shard) && !slices.ContainsFunc(parent.Equal, Value.IsNull)
}

// rows merges a page's rows. If the first round asked for only a quota, it first reads on in the tables
// that gave all of it, up to the last row that the page has so far: nothing past that row can be on it.
func (w *pager) rows(ctx context.Context, tasks []task, quota int) ([]Edge, error) {
	for {
		rows := w.merge(tasks)
		if quota == w.limit() {
			return rows, nil
		}
		var more []task
		var usedUp []*task
		for i := range tasks {
			if next, ok := w.readOn(&tasks[i], rows); ok {
				more = append(more, next)
				usedUp = append(usedUp, &tasks[i])
			}
		}
		if len(more) == 0 {
			return rows, nil
		}
		failed := w.failed
		if err := w.fetch(ctx, more); err != nil {
			return nil, err
		}
		if w.failed != failed {
			continue // the bound may have come from a source that now gives nothing
		}
		for i, t := range usedUp {
			t.rows.Len += more[i].rows.Len
			t.rows.Cells = slices.Concat(t.rows.Cells, more[i].rows.Cells)
		}
		return w.merge(tasks), nil
	}
}

// readOn returns the second read of a table whose first was used up before the page was full. What the
// merge had by then comes before all of the table's other rows, so only the rest of the page is open to them.
func (w *pager) readOn(t *task, rows []Edge) (task, bool) {
	p := &w.list.parts[t.part]
	if t.purpose != forRows || w.failed.has(p.source) || t.rows.Len < t.read.Limit || t.taken < t.rows.Len || t.reached == w.limit() {
		return task{}, false
	}
	far := w.far.of(p.source)
	if len(rows) == w.limit() {
		if last := rows[len(rows)-1]; w.list.compare(last, far)*w.sign < 0 || len(far.values) == 0 {
			far = w.list.gapAt(last, -w.sign)
		}
	}
	r, ok := w.list.between(w.list.gapAt(t.edge(t.rows.Len-1), w.sign), far, p, w.sign)
	r.Query = t.read.Query
	r.Equal = t.read.Equal
	r.Limit = w.limit() - t.reached
	return task{part: t.part, purpose: forRows, read: r}, ok
}

// Found answers a look-up. Row is nil if there is none.
type Found struct {
	Edge
	Err error
}

// Find returns a row for each parent, from the first part that has one, with one call to each source.
// A source that fails matters only to the look-ups that the others did not answer.
func (l *Listing) Find(ctx context.Context, parents []Parent, narrow []Narrowing) []Found {
	w := &pager{list: l, window: window{sign: 1}, request: &Request{Paging: Paging{AllowPartial: true}}, narrow: narrow}
	queries := w.queries()
	tasks, ends := make([]task, 0, len(parents)*len(queries)), make([]int, len(parents))
	for i, parent := range parents {
		for j, q := range queries {
			if q.rows != nil && parent.reaches(&l.parts[j]) && (parent.Type == "" || parent.Type == l.parts[j].Type) {
				tasks = append(tasks, task{part: j, read: Read{Query: q.rows, Equal: parent.Equal, Limit: 1}})
			}
		}
		ends[i] = len(tasks)
	}
	err := w.fetch(ctx, tasks)
	found, start := make([]Found, len(parents)), 0
	for i, end := range ends {
		found[i].Err = err
		if err == nil {
			found[i] = w.first(tasks[start:end])
		}
		start = end
	}
	return found
}

func (w *pager) first(tasks []task) Found {
	var missing sourceSet
	for i := range tasks {
		if source := w.list.parts[tasks[i].part].source; w.failed.has(source) {
			missing.add(source)
		} else if tasks[i].rows.Len > 0 {
			return Found{Edge: tasks[i].edge(0)}
		}
	}
	if missing.empty() {
		return Found{}
	}
	return Found{Err: w.unavailable(missing)}
}
