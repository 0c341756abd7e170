package compose

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// The sizes of a stream's reads.
const (
	// A page of up to wholePage rows is asked of every branch in full, so that one call answers it.
	wholePage = 250
	// A larger limit is shared out, as if the rows were in this many of the branches.
	likelyBranches = 4
	// Each further read of a stream is growth times as large as the last, up to maxStep.
	growth  = 4
	maxStep = 10_000
	// Very many streams get smaller steps, down to minStep, so that one call does not bring too many rows.
	minStep = 25
)

// merge answers one read from its branches.
type merge struct {
	read    connection.Read
	streams []*stream
	// rows holds the rows found so far. After [merge.unfinished] they are in order, each once, and within the limit.
	rows   [][]connection.Value
	opaque int
	// direct is the source's own answer, where a single plain read says all that the read does.
	direct *connection.Rows
}

// stream reads one branch, a step at a time.
type stream struct {
	plainQuery
	merge *merge
	step  int
	// last holds the keys of the last row read, whether or not it passed the residual.
	last  []connection.Value
	ended bool
}

func newMerge(read connection.Read, queries []plainQuery) *merge {
	m := &merge{read: read}
	for _, q := range queries {
		share := min(read.Limit, maxStep) * likelyBranches / len(queries)
		m.streams = append(m.streams, &stream{plainQuery: q, merge: m, step: min(read.Limit, max(wholePage, share), maxStep)})
	}
	return m
}

func (m *merge) isDirect() bool { return len(m.streams) == 1 && m.streams[0].passes == nil }

func (m *merge) isFull() bool { return len(m.rows) >= m.read.Limit }

// unfinished puts the rows in order, and returns the streams that may still have one that belongs among them.
func (m *merge) unfinished() []*stream {
	q := m.read.Query
	if len(m.streams) > 1 {
		slices.SortFunc(m.rows, q.Compare)
		m.rows = slices.CompactFunc(m.rows, func(a, b []connection.Value) bool { return q.Compare(a, b) == 0 })
	}
	m.rows = m.rows[:min(len(m.rows), m.read.Limit)]

	var streams []*stream
	for _, s := range m.streams {
		// Once the answer is full, a stream matters only until it has passed the answer's last row.
		if m.isFull() && (len(m.streams) == 1 || q.Compare(s.last, m.rows[len(m.rows)-1]) >= 0) {
			s.ended = true
		}
		if !s.ended {
			streams = append(streams, s)
		}
	}
	return streams
}

func (m *merge) answer() connection.Rows {
	if m.direct != nil {
		return *m.direct
	}
	answer := connection.Rows{Len: len(m.rows), Opaque: m.opaque}
	if !m.read.CountOnly {
		answer.Cells = make([]connection.Value, 0, len(m.rows)*m.read.Query.Width())
		for _, row := range m.rows {
			answer.Cells = append(answer.Cells, row[:m.read.Query.Width()]...)
		}
	}
	return answer
}

// nextRead returns the stream's next step. share is the stream's part of the rows that one call should ask for.
func (s *stream) nextRead(share int) connection.Read {
	m := s.merge
	read := m.read
	read.Query = s.query
	if m.isDirect() {
		return read
	}
	read.CountOnly, read.Limit = false, min(s.step, max(share, minStep))
	if s.last != nil {
		read.After = connection.Bound{Values: s.last}
	}
	if m.isFull() {
		read.Before = connection.Bound{Values: s.keysOf(m.rows[len(m.rows)-1])}
	}
	s.step = min(s.step*growth, maxStep)
	return read
}

func (s *stream) keysOf(row []connection.Value) []connection.Value {
	return slices.Clip(row[:len(s.query.Order)])
}

// take adds the rows of an answer to the merge, and returns how many of them failed the residual.
func (s *stream) take(read connection.Read, answer connection.Rows) (rejected int, err error) {
	m := s.merge
	if m.isDirect() {
		m.direct, s.ended = &answer, true
		return 0, nil
	}
	if err := s.check(read, answer); err != nil {
		return 0, err
	}
	m.opaque = max(m.opaque, answer.Opaque)
	width := s.query.Width()
	for i := range answer.Len {
		row := answer.Cells[i*width : (i+1)*width]
		// The engine checks the order of what it is given, but sorting would hide a fault from it.
		if len(s.last) > 0 && answer.Opaque == 0 && s.query.Compare(s.last, row) >= 0 {
			return 0, connection.Errorf(connection.SourceUnavailable, "it gave rows out of order, or the same key twice")
		}
		s.last = s.keysOf(row)
		if s.passes == nil || s.passes(row) {
			m.rows = append(m.rows, slices.Clone(row)) // a copy, so that the rest of the answer can be freed
		} else {
			rejected++
		}
	}
	// A query with no order is a look-up of at most one row.
	s.ended = answer.Len < read.Limit || len(s.query.Order) == 0
	return rejected, nil
}

// check refuses an answer that is malformed, or whose keys Go would have to compare in the source's own way.
func (s *stream) check(read connection.Read, answer connection.Rows) error {
	known := len(s.query.Order) - answer.Opaque
	switch {
	case answer.Len < 0 || answer.Len > read.Limit || len(answer.Cells) != answer.Len*s.query.Width():
		return connection.Errorf(connection.SourceUnavailable, "it gave %d values in %d rows, where the limit was %d rows of %d",
			len(answer.Cells), answer.Len, read.Limit, s.query.Width())
	case answer.Opaque > 0 && (len(s.merge.streams) > 1 || s.lastTested >= known):
		return connection.Errorf(connection.SourceUnavailable,
			"it sorts by a collation of its own, so Riffle cannot make up this filter from its reads; choose another sort, or give the column a binary collation")
	}
	return nil
}
