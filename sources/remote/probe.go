package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// ErrInconclusive marks what [Source.Probe] could not tell, because the table has too few rows or
// keeps changing. It is no fault of the service.
var ErrInconclusive = errors.New("inconclusive")

const (
	windowRows = 100
	// largeLimit is above the caps that services commonly put on a page.
	largeLimit = 10_001
)

// Probe reads a live service in the order of q and in its reverse, and returns what the service gets
// wrong: at most one error for each topic, such as "ties" or "precision".
//
// It judges by the service's own rows at each end of the order. The columns of q.Match, and the columns
// and ops of q.Where, are tried with values from those rows; the values in q are ignored. Of the protocol's
// features, it tries those that the service declares.
func (s *Source) Probe(ctx context.Context, q *connection.Query) []error {
	if err := s.Ping(ctx); err != nil {
		return []error{withCause(err)}
	}
	service := cmp.Or(s.service.Load(), &description{})
	p := &prober{source: s, given: q, timeDigits: service.timeDigits(), features: service.Features}
	if len(q.Order) == 0 {
		return []error{fmt.Errorf("%w: a probe needs an order", ErrInconclusive)}
	}
	plain := &connection.Query{Table: q.Table, Order: q.Order, Columns: slices.Concat(q.Columns, q.Match)}
	for _, c := range q.Where {
		plain.Columns = append(plain.Columns, c.Column)
	}
	forward, backward := &window{query: plain}, &window{query: plain.Reversed()}
	if !p.open(ctx, forward, "order") {
		return p.faults
	}
	p.checkEnd(ctx, plain)
	if len(p.faults) > 0 && len(forward.rows) < windowRows {
		// The service's cap has cut the window short. Judged by that, right answers would look wrong.
		return p.faults
	}
	p.trials(ctx, forward)
	if p.open(ctx, backward, "direction") {
		p.trials(ctx, backward)
	}
	if len(forward.rows) < 3 {
		p.fail("rows", fmt.Errorf("%w: table %q has fewer than 3 rows to try", ErrInconclusive, q.Table))
	}
	return p.faults
}

type prober struct {
	source     *Source
	given      *connection.Query
	timeDigits int
	features   features
	topics     []string
	faults     []error
}

func (p *prober) fail(topic string, err error) {
	if !slices.Contains(p.topics, topic) {
		p.topics = append(p.topics, topic)
		p.faults = append(p.faults, fmt.Errorf("%s: %w", topic, withCause(err)))
	}
}

// withCause adds an error's cause to its message. Clients are not shown that, but whoever runs a probe needs it.
func withCause(err error) error {
	if e, ok := errors.AsType[*connection.Error](err); ok && e.Cause != nil {
		return fmt.Errorf("%w (%w)", err, e.Cause)
	}
	return err
}

// window is the first rows of an order. The right answer to any read is known as far as they reach.
type window struct {
	query *connection.Query
	rows  [][]connection.Value
}

func (p *prober) rows(ctx context.Context, read connection.Read) ([][]connection.Value, error) {
	answers, err := p.source.fetch(ctx, []connection.Read{read})
	if err != nil {
		return nil, err
	}
	return split(read.Query, answers[0]), nil
}

func split(q *connection.Query, rows connection.Rows) [][]connection.Value {
	return slices.Collect(slices.Chunk(rows.Cells, q.Width()))
}

// open fills a window, and reports whether its rows are in order.
func (p *prober) open(ctx context.Context, w *window, topic string) bool {
	var err error
	w.rows, err = p.rows(ctx, connection.Read{Query: w.query, Limit: windowRows})
	if err != nil {
		p.fail("reply", err)
		return false
	}
	for i := 1; i < len(w.rows); i++ {
		a, b := w.key(i-1), w.key(i)
		if w.query.Compare(a, b) < 0 {
			continue
		}
		if w.query.Compare(a[:1], b) == 0 {
			topic = "ties"
		}
		p.fail(topic, fmt.Errorf("%v came before %v in the order %s; sort by every key, and text byte by byte", a, b, spellOrder(w.query)))
		return false
	}
	return true
}

func (w *window) key(i int) []connection.Value { return w.rows[i][:len(w.query.Order)] }

func spellOrder(q *connection.Query) string {
	var keys []wireKey
	for _, key := range q.Order {
		keys = append(keys, wireKey{key.Column.String(), key.Descending, key.NullsFirst})
	}
	return string(marshal(keys))
}

// trial is reads that test one duty of a service, and advice for when they fail.
type trial struct {
	topic, advice string
	reads         []connection.Read
	// mayRefuse lets the service answer with status 400, because the schema may never make such reads.
	mayRefuse bool
}

func (p *prober) trials(ctx context.Context, w *window) {
	if len(w.rows) == 0 {
		return
	}
	trials := slices.Concat(w.limitTrials(), w.boundTrials(), w.precisionTrials(p.timeDigits), w.conditionTrials(p.given), w.featureTrials(p.features))
	for _, t := range trials {
		if slices.Contains(p.topics, t.topic) {
			continue
		}
		err := p.try(ctx, w, t)
		if status, ok := errors.AsType[*statusError](err); ok && t.mayRefuse && status.status == http.StatusBadRequest {
			continue
		}
		if err != nil {
			p.fail(t.topic, err)
		}
	}
}

// try runs a trial. After a wrong answer it reads the window again, since a write may be the cause. It blames
// the service only if the window has not changed.
func (p *prober) try(ctx context.Context, w *window, t trial) error {
	for range 3 {
		answers, err := p.source.fetch(ctx, t.reads)
		if err != nil {
			return err
		}
		fault := p.judge(w, t.reads, answers)
		if fault == "" {
			return nil
		}
		before := w.rows
		w.rows, err = p.rows(ctx, connection.Read{Query: w.query, Limit: windowRows})
		if err != nil || len(w.rows) == 0 {
			w.rows = before
			return cmp.Or(err, ErrInconclusive)
		}
		if slices.EqualFunc(before, w.rows, slices.Equal) {
			return fmt.Errorf("%s; %s", fault, t.advice)
		}
	}
	return fmt.Errorf("%w: the rows kept changing", ErrInconclusive)
}

func (p *prober) judge(w *window, reads []connection.Read, answers []connection.Rows) string {
	for i, read := range reads {
		if fault := w.judge(read, answers[i]); fault != "" {
			q, _ := newQuestion(read, p.timeDigits) // it cannot fail, or the read would not have been sent
			return fmt.Sprintf("it %s for the read %s", fault, q.body)
		}
	}
	return ""
}

// judge says how an answer differs from the one that follows from the window, or returns "".
func (w *window) judge(read connection.Read, answer connection.Rows) string {
	q, keys := w.query, len(w.query.Order)
	whole := len(w.rows) < windowRows // the table has no other rows
	want := slices.DeleteFunc(slices.Clone(w.rows), func(row []connection.Value) bool { return !admits(read, row) })
	want = want[:min(len(want), read.Limit)]
	if read.CountOnly {
		if answer.Len < len(want) || whole && answer.Len > len(want) {
			return fmt.Sprintf("counted %d rows, not %d,", answer.Len, len(want))
		}
		return ""
	}
	got := split(q, answer)
	for i, row := range want {
		if i == len(got) || q.Compare(row, got[i]) < 0 {
			return fmt.Sprintf("left out the row %v", row[:keys])
		}
		if q.Compare(row, got[i]) > 0 {
			return fmt.Sprintf("wrongly sent the row %v", got[i][:keys])
		}
	}
	for _, row := range got[len(want):] {
		if whole || !admits(read, row) || q.Compare(row, w.rows[len(w.rows)-1]) <= 0 {
			return fmt.Sprintf("wrongly sent the row %v", row[:keys])
		}
	}
	return ""
}

// admits reports whether a row is within the bounds of a read, and passes its tests.
func admits(read connection.Read, row []connection.Value) bool {
	q := read.Query
	within := func(bound connection.Bound, side int) bool {
		order := q.Compare(row, bound.Values) * side
		return len(bound.Values) == 0 || order > 0 || order == 0 && bound.Inclusive
	}
	if !within(read.After, 1) || !within(read.Before, -1) {
		return false
	}
	passes := predicate.Compile(predicate.OfQuery(q), func(c connection.Column) int { return slices.Index(columnsOf(q), c) })
	return passes(row)
}

// checkEnd looks for a cap on the limit that the service does not declare. Riffle would take a page that was
// cut short for the end of the list.
func (p *prober) checkEnd(ctx context.Context, plain *connection.Query) {
	q := &connection.Query{Table: plain.Table, Order: plain.Order}
	var sizes [2]int
	for i := range sizes { // twice, since rows may be added at the end meanwhile
		rows, err := p.rows(ctx, connection.Read{Query: q, Limit: largeLimit})
		if err != nil {
			p.fail("limits", fmt.Errorf("with a limit of %d: %w; declare maxRows if that is too many", largeLimit, err))
		}
		sizes[i] = len(rows)
		if len(rows) == 0 || len(rows) == largeLimit {
			return
		}
		last := rows[len(rows)-1]
		// If this fails, the trials of bounds report it.
		rest, _ := p.rows(ctx, connection.Read{Query: q, After: connection.Bound{Values: last}, Limit: 1})
		if len(rest) == 0 || q.Compare(rest[0], last) <= 0 {
			return
		}
	}
	if sizes[0] == sizes[1] {
		p.fail("limits", fmt.Errorf("it sent %d rows for a limit of %d, though more remain; declare maxRows in its description", sizes[0], largeLimit))
	}
}
