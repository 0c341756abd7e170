package batch

import (
	"context"
	"fmt"
	"iter"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle-graphql/riffle/connection"
)

// maxBytes ends a batch of wide rows early, so that memory does not depend on their width. A value in
// memory takes about unpacked bytes more than it does packed.
const (
	maxBytes = 4 << 20
	unpacked = 24
)

// Batch is a stretch of the list.
type Batch struct {
	Record
	Rows []connection.Edge
	// Replay is true if an earlier process started the batch.
	Replay bool
}

// Observer is told how a run goes.
type Observer interface {
	// Begin is called once the run's extent is known, with what earlier processes have done.
	Begin(h *Header, at Progress)
	// Advance is called when a batch is done.
	Advance(rows int)
}

// gatherer fingerprints the rows of a batch: the XXH64 of their types, shards and values, packed.
type gatherer struct {
	plan         *Plan
	rows         []connection.Edge
	hash         xxhash.Digest
	packed       []byte
	count, bytes int
}

func (g *gatherer) add(e connection.Edge) {
	if g.count == 0 {
		g.hash.Reset()
	}
	part, start := &g.plan.Layout.Parts[e.Part], len(g.packed)
	g.packed = connection.TextValue(part.Shard).Pack(connection.TextValue(part.Type.Name).Pack(g.packed))
	for _, v := range e.Row {
		g.packed = v.Pack(g.packed)
	}
	g.count, g.bytes = g.count+1, g.bytes+len(g.packed)-start+unpacked*len(e.Row)
	if len(g.packed) > 8<<10 {
		g.flush()
	}
}

func (g *gatherer) flush() {
	_, _ = g.hash.Write(g.packed) // it cannot fail
	g.packed = g.packed[:0]
}

// take ends the batch, and sets the count and fingerprint of its record.
func (g *gatherer) take(r Record) *Batch {
	if g.count == 0 {
		g.hash.Reset()
	}
	g.flush()
	r.State = Started
	r.Count = g.count
	r.Fingerprint = fmt.Sprintf("%016x", g.hash.Sum64())
	b := &Batch{Record: r, Rows: g.rows}
	g.rows = make([]connection.Edge, 0, len(g.rows))
	g.count = 0
	g.bytes = 0
	return b
}

// scan yields the rows of a run that come after a batch, or from the start, up to a position.
func (p *Plan) scan(ctx context.Context, h *Header, after *Record, to *Position) iter.Seq2[connection.Edge, error] {
	span := connection.Span{Narrow: p.between(nil, h.Marks), From: h.First.inList(), To: to.inList()}
	if after != nil {
		span.From, span.Past = after.Last.inList(), true
	}
	return p.Layout.Scan(ctx, span)
}

// Walk hands over, in order, the batches of a run that are not done. It gathers the next while apply works.
func (p *Plan) Walk(ctx context.Context, h *Header, at Progress, apply func(*Batch) error) error {
	if h.First == nil || at.Finished {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(chan *Batch)
	var unread error
	go func() {
		defer close(batches)
		unread = p.gather(ctx, h, at, batches)
	}()
	defer func() {
		cancel()
		for open := true; open; { // the reads end before the caller closes their sources
			_, open = <-batches
		}
	}()
	for b := range batches {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := apply(b); err != nil {
			return err
		}
	}
	return unread
}

func (p *Plan) gather(ctx context.Context, h *Header, at Progress, out chan<- *Batch) error {
	g := &gatherer{plan: p}
	// A batch that was started keeps its bounds, whatever has happened to its rows, so that its number
	// stands for the same stretch of the list for good.
	if started := at.Started; started != nil {
		for e, err := range p.scan(ctx, h, at.Done, &started.Last) {
			if err != nil {
				return err
			}
			g.rows = append(g.rows, e)
			g.add(e)
		}
		b := g.take(*started)
		b.Replay, at.Done = true, started
		out <- b
	}
	number := at.Next()
	send := func() {
		out <- g.take(Record{Number: number, First: p.Position(g.rows[0]), Last: p.Position(g.rows[len(g.rows)-1])})
		number++
	}
	for e, err := range p.scan(ctx, h, at.Done, h.Last) {
		if err != nil {
			return err
		}
		g.rows = append(g.rows, e)
		g.add(e)
		if g.count == p.Size || g.bytes >= maxBytes {
			send()
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	if g.count > 0 {
		send()
	}
	return nil
}

// Drift is a batch whose rows are no longer those that were exported.
type Drift struct {
	Record
	// Now is the number of rows in its stretch of the list now.
	Now int
}

func (d Drift) String() string {
	what := fmt.Sprintf("had %d rows and now has %d", d.Count, d.Now)
	if d.Count == d.Now {
		what = "has as many rows as before, with other values"
	}
	return fmt.Sprintf("batch %d, from %s to %s, %s", d.Number, d.First, d.Last, what)
}

// Verify reads again the batches that are done, which records yields in order, and reports those that differ.
func (p *Plan) Verify(ctx context.Context, h *Header, at Progress, records iter.Seq2[Record, error], report func(Drift)) error {
	if err := p.Matches(h); err != nil {
		return err
	}
	g := &gatherer{plan: p}
	var previous *Record
	for r, err := range records {
		if err != nil {
			return err
		}
		to := &r.Last
		if at.Finished && r.Number == at.Done.Number {
			to = h.Last
		}
		for e, err := range p.scan(ctx, h, previous, to) {
			if err != nil {
				return err
			}
			g.add(e)
		}
		if now := g.take(r); now.Count != r.Count || now.Fingerprint != r.Fingerprint {
			report(Drift{r, now.Count})
		}
		previous = &r
	}
	return nil
}
