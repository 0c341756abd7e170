package live

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// finding is the outcome of a read.
type finding struct {
	footprint *Footprint
	// changed is true if the sources gave anything else than last time. That need not be anything selected.
	changed bool
	// snapshot is nil if nothing changed and nobody has joined.
	snapshot *snapshot
	// questions is set if the page can be probed from now on.
	questions []question
}

// read runs the page's query once. Most reads find what the last one did, and end before any JSON is written.
func (p *Page) read(ctx context.Context, together *round, hasJoiners bool) finding {
	p.host.Reads.Add(1)
	r := &reader{host: p.host, round: together, keepsReads: p.hub.options.Watcher != nil}
	r.footprint.Began = time.Now()
	ctx = execute.ShareTurns(execute.WithClaims(guard.WithInterceptor(ctx, r), p.claims))
	ctx, account := p.host.Memory.Open(ctx)
	defer account.Close()

	found, err := p.tryRead(ctx, r, hasJoiners)
	if err != nil {
		found = finding{changed: true, snapshot: &snapshot{failure: p.hub.service.Present(ctx, err)}}
		r.footprint.Failed = true
	}
	found.footprint = new(r.footprint)
	p.answers, p.failed = r.answers, r.footprint.Failed
	// A page that has just changed may well do so again, and a probe would then be one read too many.
	if !found.changed {
		found.questions = r.forProbes()
	}
	if s := found.snapshot; s != nil && s.bytes > freeSnapshot {
		s.account = account.CloseKeeping(s.bytes)
	}
	return found
}

func (p *Page) tryRead(ctx context.Context, r *reader, hasJoiners bool) (found finding, err error) {
	defer func() {
		// On a goroutine of its own, a panic would end the process.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	read, result, err := p.load(ctx, r)
	if err != nil {
		return found, err
	}
	// A step that ran out of time or memory may have failed without a call.
	r.footprint.Failed = r.footprint.Failed || ctx.Err() != nil
	found.changed = r.footprint.Failed || p.failed || r.answers != p.answers
	switch {
	case !found.changed && !hasJoiners:
		return found, nil
	case result.Page == nil:
		found.snapshot = &snapshot{}
		return found, nil
	}
	found.snapshot, err = p.snapshotOf(ctx, read, result)
	return found, err
}

func (p *Page) load(ctx context.Context, r *reader) (*execute.LiveRead, *execute.Result, error) {
	if r.round != nil {
		defer r.round.leave()
	}
	request := p.hub.service.NewRequest(ctx, p.ask.Operation, p.ask.Plans)
	read, err := request.BindLive(ctx, p.ask.Field, p.ask.Selection, p.ask.Options)
	if err != nil {
		return nil, nil, err
	}
	result := read.Load(ctx)
	return read, result, result.Err
}

// travelled returns a page's rows in the direction that it was read in, and then the row beyond it, if any.
func travelled(page *connection.Page) []connection.Edge {
	edges := slices.Clone(page.Edges)
	if page.Backward() {
		slices.Reverse(edges)
	}
	if next, more := page.Beyond(); more {
		edges = append(edges, next)
	}
	return edges
}

// needsGo reports whether an application's code writes the page's events.
func (p *Page) needsGo(step *plan.Step) bool {
	return step.NeedsGo || p.ask.Options.Columns == plan.AllColumns
}
