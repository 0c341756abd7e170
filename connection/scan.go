package connection

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// Position is the place of a row in a list. Unlike a cursor it is neither sealed nor bound to a query,
// so it is for an operator's own records and never for clients.
type Position struct {
	Type, Shard string
	// Values are the row's sort values, then the columns of its key that are not among them.
	Values []Value
}

// PositionOf returns the position of a row.
func (l *Listing) PositionOf(e Edge) Position {
	p := &l.parts[e.Part]
	return Position{p.Type, p.Shard, slices.Clone(e.Row[:len(p.Query.Order)])}
}

// Span is a stretch of a list.
type Span struct {
	// Narrow is empty, or has an entry for each part of the list.
	Narrow []Narrowing
	// From and To are the first and last positions, in the direction of travel. Nil is the list's own end.
	From, To *Position
	// Past leaves out the row at From.
	Past     bool
	Backward bool
	// Limit, if set, is the most rows.
	Limit int
}

// A scan's reads start small, and grow until all its tables together hold about scanRows rows or scanBytes
// bytes. Rows can be far larger than those before them, so a source also counts bytes as they arrive, and gives
// up a read that is several times too large. The scan then asks again for fewer.
const (
	leastRead, mostRead = 16, 4096
	scanRows            = 32768
	scanBytes           = 4 << 20
)

// longScan is the number of rows from which a table is worth a read past the end of the span.
const longScan = 4 * mostRead

// chunk is one read of a scan, or its failure.
type chunk struct {
	task
	err error
	// pause marks a chunk with nothing in it. Sending one keeps a reader waiting until its rows are used up.
	pause bool
}

// stream is a table of a scan: the read that is being merged, and those to come.
type stream struct {
	chunk
	head Edge
	next chan chunk
}

// advance moves to the next row, and reports whether there is one.
func (s *stream) advance() bool {
	if s.taken == s.rows.Len {
		s.chunk = <-s.next
		if s.pause {
			s.chunk = <-s.next
		}
		if s.rows.Len == 0 {
			return false
		}
	}
	s.head = s.edge(s.taken)
	s.taken++
	return true
}

// Scan yields the rows of a span, which the caller may keep. Where pages read each table afresh, a scan
// reads every row once, one read ahead of the merge. Its errors name their causes, so they are not for clients.
func (l *Listing) Scan(ctx context.Context, span Span) iter.Seq2[Edge, error] {
	return func(yield func(Edge, error) bool) {
		w, err := l.pagerOf(span)
		if err != nil {
			yield(Edge{}, err)
			return
		}
		// Cancelling a read can cost its connection, and a snapshot with it, so the last ones are waited for.
		var readers sync.WaitGroup
		stop := make(chan struct{})
		defer readers.Wait()
		defer close(stop)
		var streams []*stream
		for i, q := range w.queries() {
			if q.rows != nil {
				s := &stream{next: make(chan chunk)}
				streams = append(streams, s)
				readers.Go(func() { w.readAhead(ctx, i, q.rows, s.next, stop) })
			}
		}
		w.mergeStreams(streams, yield)
	}
}

func (l *Listing) pagerOf(span Span) (w *pager, err error) {
	w = &pager{list: l, window: window{sign: 1, size: span.Limit}, narrow: span.Narrow}
	if span.Backward {
		w.sign = -1
	}
	side := -w.sign
	if span.Past && span.From != nil {
		side = w.sign
	}
	w.near.gap, err = l.gapBeside(span.From, side)
	if err != nil {
		return nil, err
	}
	w.far.gap, err = l.gapBeside(span.To, w.sign)
	return w, err
}

func (l *Listing) gapBeside(p *Position, side int) (gap, error) {
	if p == nil {
		return listEdge(side), nil
	}
	space := l.keySpaceOf(digestOf(p.Type, p.Shard))
	if space < 0 || l.keySpaces[space].width != len(p.Values) {
		return gap{}, fmt.Errorf("%s has no place for %s %v", l.name, p.Type, p.Values)
	}
	return gap{values: p.Values, keySpace: space, side: side}, nil
}

// readAhead sends the reads of one table, until they end or fail or the scan stops.
func (w *pager) readAhead(ctx context.Context, part int, q *Query, out chan<- chunk, stop <-chan struct{}) {
	defer close(out)
	send := func(c chunk) bool {
		select {
		case out <- c:
			return true
		case <-stop:
			return false
		}
	}
	l, p := w.list, &w.list.parts[part]
	sizes := newReadSizes(len(l.parts))
	near, total, exact := w.near.gap, 0, false
	for w.size == 0 || total < w.size {
		r, ok := l.between(near, w.far.gap, p, w.sign)
		if !ok {
			return
		}
		r.Query, r.Limit = q, sizes.rows
		if w.size > 0 {
			r.Limit = min(r.Limit, w.size-total)
		}
		// A database tests the far bound on every row. In a long scan it is cheaper to read past it once.
		var far Bound
		if exact && total >= longScan {
			far, r.Before = r.Before, Bound{}
		}
		c, fits := l.readChunk(ctx, part, r, sizes.mostBytes())
		if !fits {
			sizes.overran(r.Limit)
			continue
		}
		exact = c.rows.Opaque == 0
		for c.rows.Len > 0 && far.excludes(q, c.edge(c.rows.Len - 1).Row[:len(q.Order)], 1) {
			c.rows.Len--
		}
		if !send(c) || c.rows.Len < r.Limit {
			return
		}
		bytes := c.rows.size()
		near = l.gapAt(c.edge(c.rows.Len-1), w.sign)
		total += c.rows.Len
		sizes.read(c.rows.Len, bytes)
		// With many tables of large rows, reading ahead would double what the merge must hold.
		if bytes > sizes.mostBytes() && !send(chunk{pause: true}) {
			return
		}
	}
}

// readChunk makes one read of a scan. It reports false if the source gave up because the rows passed mostBytes.
// A read of one row always fits.
func (l *Listing) readChunk(ctx context.Context, part int, r Read, mostBytes int) (c chunk, fits bool) {
	if r.Limit == 1 {
		mostBytes = math.MaxInt
	}
	ctx, ceiling := budget.WithCeiling(ctx, mostBytes)
	p := &l.parts[part]
	tasks := []task{{part: part, purpose: forRows, read: r}}
	err := l.call(ctx, p.source, 1, tasks)
	switch {
	case ceiling.Passed():
		return chunk{}, false
	case err != nil:
		return chunk{err: fmt.Errorf("cannot read %q of the source %q: %w", r.Query.Table, p.SourceName, err)}, true
	}
	return chunk{task: tasks[0]}, true
}

// readSizes chooses how many rows each read of one table asks for.
type readSizes struct {
	rows int
	// The table's share of scanRows and scanBytes.
	usualRows, usualBytes int
	// After a read that was too large, the large rows are somewhere among the next wary rows. Until those have
	// been read, a read asks for at most waryLimit.
	wary, waryLimit int
}

func newReadSizes(tables int) *readSizes {
	return &readSizes{rows: leastRead, usualRows: min(max(scanRows/tables, leastRead), mostRead), usualBytes: scanBytes / tables}
}

// mostBytes is the size at which a read is given up.
func (s *readSizes) mostBytes() int { return max(4*s.usualBytes, 128<<10) }

// read sizes the next read by the last.
func (s *readSizes) read(rows, bytes int) {
	s.rows = min(4*s.rows, s.usualRows, s.usualBytes*rows/max(bytes, 1))
	s.wary -= rows
	if s.wary > 0 {
		s.rows = min(s.rows, s.waryLimit)
	}
	s.rows = max(s.rows, 1)
}

// overran starts again from one row, after a read of some rows was given up.
func (s *readSizes) overran(rows int) {
	s.rows = 1
	s.wary = rows
	s.waryLimit = rows / 8
}

func (w *pager) mergeStreams(streams []*stream, yield func(Edge, error) bool) {
	l := w.list
	order := func(a, b *stream) int { return l.compare(a.head, l.gapAt(b.head, 0)) * w.sign }
	var heads []*stream // sorted by their next row
	for _, s := range streams {
		if s.advance() {
			heads = append(heads, s)
		} else if s.err != nil {
			yield(Edge{}, s.err)
			return
		}
	}
	slices.SortFunc(heads, order)
	var last Edge
	for given := 0; len(heads) > 0 && (w.size == 0 || given < w.size); {
		s := heads[0]
		if given == 0 || !l.sameRow(last, s.head) {
			last = s.head
			given++
			if !yield(last, nil) {
				return
			}
		}
		more := s.advance()
		switch {
		case s.err != nil:
			yield(Edge{}, s.err)
			return
		case !more:
			heads = heads[1:]
		case len(heads) > 1 && order(s, heads[1]) > 0:
			i, _ := slices.BinarySearchFunc(heads[2:], s, order)
			copy(heads, heads[1:i+2])
			heads[i+1] = s
		}
	}
}

// Count returns the number of rows in the list, counting at most limit in each table.
func (l *Listing) Count(ctx context.Context, narrow []Narrowing, limit int) (total int, _ error) {
	w := &pager{list: l, window: window{sign: 1}, request: &Request{}, narrow: narrow}
	var tasks []task
	for i, q := range w.queries() {
		if q.count != nil {
			tasks = append(tasks, task{part: i, purpose: forCount, read: Read{Query: q.count, Limit: limit, CountOnly: true}})
		}
	}
	err := w.fetch(ctx, tasks)
	for _, t := range tasks {
		total += t.rows.Len
	}
	return total, err
}
