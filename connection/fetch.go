package connection

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

type purpose uint8

const (
	forLookup purpose = iota
	forRows
	forBehind
	forCount
)

// task is one read of one part, and then its answer.
type task struct {
	part    int
	purpose purpose
	read    Read
	rows    Rows
	// The merge has taken this many of the rows, and had reached this length when it took the last.
	taken, reached int
}

func (t *task) edge(i int) Edge {
	width := t.read.Query.Width()
	return Edge{Part: t.part, Row: t.rows.Cells[i*width : (i+1)*width : (i+1)*width]}
}

// fetch answers the tasks with one call to each source, in parallel. It notes the sources that fail,
// and returns an error unless the request can do without them.
func (w *pager) fetch(ctx context.Context, tasks []task) error {
	if len(tasks) == 0 {
		return nil
	}
	counts := make([]int, len(w.list.sources))
	for i := range tasks {
		counts[w.list.parts[tasks[i].part].source]++
	}
	own, errs := w.list.parts[tasks[0].part].source, make([]error, len(counts))
	var others sync.WaitGroup
	for source, n := range counts {
		if n > 0 && source != own {
			others.Go(func() { errs[source] = w.list.call(ctx, source, n, tasks) })
		}
	}
	errs[own] = w.list.call(ctx, own, counts[own], tasks)
	others.Wait()
	// A request that is out of memory has cancelled its own calls. No source failed, so no page is partial.
	if err := budget.From(ctx).Err(); err != nil {
		return err
	}

	for source, err := range errs {
		if err == nil {
			continue
		}
		if refused, ok := errors.AsType[*Error](err); ok && (refused.Code == BadUserInput || refused.Code == CursorMismatch || refused.Code == QueryTooCostly || refused.Code == Unauthenticated) {
			return refused
		}
		if w.failures == nil {
			w.failures = map[int]error{}
		}
		w.failures[source] = err
		w.failed.add(source)
	}
	if !w.failed.empty() && (!w.request.AllowPartial || w.skip > 0) {
		return w.unavailable(w.failed)
	}
	return nil
}

// call answers the n tasks that belong to one source.
func (l *Listing) call(ctx context.Context, source, n int, tasks []task) (err error) {
	defer func() {
		// On a goroutine of its own, a source's panic would end the process.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	var store Source
	reads := make([]Read, 0, n)
	for i := range tasks {
		if p := &l.parts[tasks[i].part]; p.source == source {
			store = p.Source
			reads = append(reads, tasks[i].read)
		}
	}
	if err := checkCapabilities(store, reads); err != nil {
		return err
	}
	answers, err := fetchCharged(ctx, store, reads)
	if err != nil {
		return err
	}
	if len(answers) != n {
		return Errorf(SourceUnavailable, "it answered %d of %d reads", len(answers), n)
	}
	for i := range tasks {
		if t := &tasks[i]; l.parts[t.part].source == source {
			t.rows, answers = answers[0], answers[1:]
			if fault := l.fault(t); fault != "" {
				return Errorf(SourceUnavailable, "for %s it %s", l.parts[t.part].Type, fault)
			}
		}
	}
	return nil
}

// fetchCharged calls a source, and leaves the request charged with the rows that it gave.
func fetchCharged(ctx context.Context, source Source, reads []Read) ([]Rows, error) {
	ctx, call := budget.StartCall(ctx)
	answers, err := source.Fetch(ctx, reads)
	size := 0
	for i := range answers {
		size += answers[i].size()
	}
	if failure := call.End(size); failure != nil {
		return nil, failure
	}
	return answers, err
}

// size returns the bytes of memory that the rows take.
func (r *Rows) size() (bytes int) {
	for i := range r.Cells {
		bytes += r.Cells[i].Size()
	}
	return bytes
}

// fault says what is wrong with an answer. A source can disagree with us in production, and a wrong
// page is worse than none.
func (l *Listing) fault(t *task) string {
	r, rows := &t.read, &t.rows
	switch {
	case rows.Len < 0 || rows.Len > r.Limit:
		return fmt.Sprintf("gave %d rows where the limit was %d", rows.Len, r.Limit)
	case r.CountOnly || rows.Len == 0:
		return ""
	case len(rows.Cells) != rows.Len*r.Query.Width():
		return fmt.Sprintf("gave %d values for %d rows of %d", len(rows.Cells), rows.Len, r.Query.Width())
	case t.purpose == forLookup:
		return ""
	}
	known := max(len(r.Query.Order)-max(rows.Opaque, 0), 0)
	exact := known == len(r.Query.Order)
	if len(l.parts) > 1 && (known < l.sorted || !exact && l.keySpaces[l.parts[t.part].keySpace].parts > 1) {
		return "sorts by a collation of its own, which cannot be merged"
	}
	key := func(i int) []Value { return t.edge(i).Row[:known] }
	for i := 1; i < rows.Len; i++ {
		if order := r.Query.Compare(key(i-1), key(i)); order > 0 || order == 0 && exact {
			return "gave rows out of order, or the same key twice"
		}
	}
	if r.After.excludes(r.Query, key(0), -1) || r.Before.excludes(r.Query, key(rows.Len-1), 1) {
		return "gave rows outside the bounds that it was asked for"
	}
	return ""
}

// excludes reports whether a row with these leading keys is surely on the given side of the bound.
func (b Bound) excludes(q *Query, key []Value, side int) bool {
	if len(b.Values) == 0 {
		return false
	}
	for i := range min(len(key), len(b.Values)) {
		limit, ok := b.Values[i].Convert(key[i].kind)
		if !ok {
			return false
		}
		if order := q.Order[i].Compare(key[i], limit); order != 0 {
			return order*side > 0
		}
	}
	return !b.Inclusive && len(key) >= len(b.Values)
}

func (w *pager) unavailable(sources sourceSet) *Error {
	var failures []failure
	for i, name := range w.list.sources {
		if sources.has(i) {
			failures = append(failures, failure{name, w.failures[i]})
		}
	}
	return unavailable(failures)
}
