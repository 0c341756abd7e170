package live

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// maxRemembered is about the most bytes of reads that a page keeps for probes.
const maxRemembered = 16 << 10

// question is a call that a page's last read made.
type question struct {
	kind     callKind
	identity *caller.Identity
	reads    []connection.Read
	fetch    guard.FetchFunc
	// asked is the digest of the reads.
	asked uint64
}

// remembered copies reads so that they keep none of the rows alive that their values came from.
func remembered(reads []connection.Read) []connection.Read {
	kept := slices.Clone(reads)
	for i := range kept {
		read := &kept[i]
		read.Equal = slices.Clone(read.Equal)
		read.After.Values = slices.Clone(read.After.Values)
		read.Before.Values = slices.Clone(read.Before.Values)
	}
	return kept
}

// probe polls a quiet page without running its query. It asks the questions of the last read again, all levels at
// once. A query does only what its answers lead it to, so if those are the same, so is the page.
type probe struct {
	page *Page
	// reader sums up the answers, of which unanswered are still to come.
	reader     reader
	unanswered atomic.Int64
}

// probeCall is one question of a probe.
type probeCall struct {
	*probe
	*question
}

// startProbes probes some pages together, under the hub's lock.
func (h *Hub) startProbes(l *lane, pages []*Page) {
	host, began := pages[0].host, time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	// The calls end early only if no page is left to hear of them.
	waiting := len(pages)
	leave := func() {
		waiting--
		if waiting == 0 {
			cancel()
		}
	}
	var calls []probeCall
	probes := make([]probe, len(pages))
	for i, p := range pages {
		p.booking.stop = leave
		pr := &probes[i]
		pr.page = p
		pr.reader.keepsReads = h.options.Watcher != nil
		pr.reader.footprint.Began = began
		pr.unanswered.Store(int64(len(p.questions)))
		for j := range p.questions {
			calls = append(calls, probeCall{pr, &p.questions[j]})
		}
	}
	host.Reads.Add(int64(len(pages)))
	go func() {
		for _, together := range merge(calls, func(c probeCall) (callKind, int) { return c.kind, len(c.reads) }) {
			go h.sendProbes(ctx, l, host, together)
		}
	}()
}

func (h *Hub) sendProbes(ctx context.Context, l *lane, host *Host, calls []probeCall) {
	reads := make([][]connection.Read, len(calls))
	for i, c := range calls {
		reads[i] = c.reads
	}
	answers, err := host.fetchTogether(calls[0].identity.Into(ctx), calls[0].fetch, reads)
	var done []*probe
	for i, c := range calls {
		var rows []connection.Rows
		if err == nil {
			rows = answers[i]
		}
		c.reader.note(c.question, rows, err)
		if c.unanswered.Add(-1) == 0 {
			done = append(done, c.probe)
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	for _, pr := range done {
		l.reading--
		pr.page.endProbe(&pr.reader)
	}
	h.dispatch(l)
}

func (p *Page) endProbe(r *reader) {
	if p.open == 0 {
		return
	}
	p.booking.stop()
	if !r.footprint.Failed && r.answers == p.answers {
		p.reschedule(&r.footprint)
		return
	}
	// It keeps the time that it was due, and so goes before the pages that are still to be probed.
	p.questions = nil
	p.booking.stop, p.booking.again = nil, time.Time{}
	p.schedule(p.hub.laneByTime(&r.footprint), p.booking.due)
}
