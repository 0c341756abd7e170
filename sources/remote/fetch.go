package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// parallel is the most requests that one Fetch has open at once.
const parallel = 8

// requestCopies counts the reads of a request, the checks that are made from them, and its body.
const requestCopies = 3

// maxReadsBytes leaves room in a request for what surrounds the reads.
const maxReadsBytes = maxRequestBytes - 128

// fetch sends reads as they are. It fails with errFeature if one needs a feature that the service does not declare.
func (s *Source) fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	service, err := s.knownDescription(ctx)
	if err != nil {
		return nil, err
	}
	answers := make([]connection.Rows, len(reads))
	sendCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, groupCtx := errgroup.WithContext(sendCtx)
	group.SetLimit(parallel)
	call := budget.CallOf(ctx)
	// Go waits for a free place, so only a few batches are in memory at once.
	unsent := pack(groupCtx, reads, service, func(b *batch) {
		group.Go(func() error {
			defer call.Release(b.bytes * requestCopies)
			if err := call.Charge(b.bytes * requestCopies); err != nil {
				return err
			}
			rows, err := s.answer(groupCtx, b, service)
			for i := range rows {
				answers[b.places[i]] = rows[i]
			}
			return err
		})
	})
	if unsent != nil && groupCtx.Err() == nil {
		cancel()
		_ = group.Wait() // its answers are of no use now
		return nil, unsent
	}
	if err := cmp.Or(group.Wait(), unsent); err != nil {
		if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
			s.service.Store(nil) // ask again next time, in case another version has been deployed
		}
		return nil, err
	}
	return answers, nil
}

// knownDescription returns the service's description, and asks for it only if there is none.
func (s *Source) knownDescription(ctx context.Context) (*description, error) {
	if service := s.service.Load(); service != nil {
		return service, nil
	}
	return s.describe(ctx)
}

// batch is the reads of one request.
type batch struct {
	questions   []*question
	places      []int // the index of each question among the reads of the Fetch
	rows, bytes int
}

func (b *batch) hasRoom(q *question, service *description) bool {
	return len(b.questions) < service.MaxReads && b.bytes+len(q.body) <= maxReadsBytes &&
		(service.MaxRows == 0 || q.read.Limit <= service.MaxRows-b.rows)
}

// pack groups reads into requests that are within the service's limits, and hands each over as soon as it is full.
// It leaves out the reads that no row can match. A read whose limit is above maxRows gets a batch to itself.
func pack(ctx context.Context, reads []connection.Read, service *description, send func(*batch)) error {
	b := &batch{}
	for i, read := range reads {
		if err := ctx.Err(); err != nil {
			return err
		}
		q, err := newQuestion(read, service.timeDigits())
		if err != nil {
			return err
		}
		if q.body == nil {
			continue
		}
		if !service.Features.hasAll(q.uses) {
			return errFeature
		}
		if len(b.questions) > 0 && !b.hasRoom(q, service) {
			send(b)
			b = &batch{}
		}
		b.questions = append(b.questions, q)
		b.places = append(b.places, i)
		b.rows += read.Limit
		b.bytes += len(q.body) + len(",")
	}
	if len(b.questions) > 0 {
		send(b)
	}
	return nil
}

func (s *Source) answer(ctx context.Context, b *batch, service *description) ([]connection.Rows, error) {
	if service.MaxRows == 0 || b.rows <= service.MaxRows {
		return s.post(ctx, b.questions...)
	}
	rows, err := s.walk(ctx, b.questions[0].read, service)
	return []connection.Rows{rows}, err
}

// walk answers a read in steps of maxRows, each from the last row of the one before.
func (s *Source) walk(ctx context.Context, read connection.Read, service *description) (connection.Rows, error) {
	var all connection.Rows
	query, step := *read.Query, read
	if read.CountOnly && len(query.Order) > 0 {
		query.Columns = nil
	}
	step.Query, step.CountOnly = &query, false
	for all.Len < read.Limit {
		step.Limit = min(read.Limit-all.Len, service.MaxRows)
		q, err := newQuestion(step, service.timeDigits())
		if err != nil {
			return all, err
		}
		answers, err := s.post(ctx, q)
		if err != nil {
			return all, err
		}
		rows := answers[0]
		// A service that ignores the bound sends the same rows again. The engine would not notice that in a
		// count, whose rows it never sees.
		if all.Len > 0 && rows.Len > 0 && query.Compare(rows.Cells, step.After.Values) <= 0 {
			return all, badReply("it gave rows outside the bounds that it was asked for")
		}
		all.Len += rows.Len
		if !read.CountOnly {
			all.Cells = append(all.Cells, rows.Cells...)
		}
		if rows.Len < step.Limit || len(query.Order) == 0 {
			break
		}
		lastRow := rows.Cells[len(rows.Cells)-query.Width():]
		step.After = connection.Bound{Values: slices.Clip(lastRow[:len(query.Order)])}
	}
	return all, nil
}

func (s *Source) post(ctx context.Context, questions ...*question) (answers []connection.Rows, _ error) {
	body := fmt.Appendf(nil, `{"version":%d,`, version)
	if used := featuresOf(questions); len(used) > 0 {
		body = fmt.Appendf(body, `"features":%s,`, marshal(used))
	}
	body = append(body, `"reads":[`...)
	for i, q := range questions {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, q.body...)
	}
	body = append(body, "]}"...)
	start := time.Now()
	defer func() { noteRequest(ctx, body, questions, answers, start) }()
	meter := budget.NewMeter(ctx)
	reply := buffer.Get()
	defer buffer.Put(reply)
	if err := s.send(ctx, http.MethodPost, body, reply, meter); err != nil {
		return nil, err
	}
	answers, err := decodeReply(reply.Bytes(), questions)
	if err != nil {
		return nil, err
	}
	kept := 0
	for _, rows := range answers {
		for _, cell := range rows.Cells {
			kept += cell.Size()
		}
	}
	return answers, meter.Settle(kept)
}

// featuresOf returns the features that a request uses.
func featuresOf(questions []*question) features {
	var used features
	for _, q := range questions {
		used = featuresAmong(append(used, q.uses...))
	}
	return used
}
