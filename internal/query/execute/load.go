package execute

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Level is all the rows that one invocation loaded, under all of its parents. So each row knows its
// siblings, and the first that needs a child step loads it for them all.
type Level struct {
	Invocation *Invocation
	Rows       []connection.Edge

	parts    []layout.Part
	children []lazyFuture // one for each child step
	// ahead is nil unless the level is part of a call that reads ahead.
	ahead *ahead.Level
}

// Part describes the table that a row came from.
func (l *Level) Part(row int) *layout.Part { return &l.parts[l.Rows[row].Part] }

// Parent returns the values of a row that one of its fields starts from.
func (l *Level) Parent(row int, f *model.Field) connection.Parent {
	part := l.Part(row)
	return connection.Parent{Equal: part.Values(l.Rows[row].Row, f.Slots), Shard: part.Shard}
}

// Result is what an invocation gave for one parent: a page, a row, no row, or an error.
type Result struct {
	Level *Level
	// First is the index of its first row in the level, or -1 if a look-up found none.
	First int
	Page  *connection.Page
	// Facets is set for a page whose facets are selected.
	Facets *Facets
	Err    error
}

var noResult = &Result{First: -1}

// Timing says when the levels below one are loaded.
type Timing uint8

const (
	// Eager starts on them as soon as their parents are there.
	Eager Timing = iota
	// OnDemand waits until a row asks, since an application's resolver may never do so, or may add conditions.
	OnDemand
)

// LoadAll loads batches in parallel, on this goroutine and as many others as can load at once.
func (r *Request) LoadAll(ctx context.Context, batches []*Batch, below Timing) {
	if len(batches) == 1 {
		batches[0].results = r.Load(ctx, batches[0].invocation, batches[0].parents, below)
		return
	}
	var taken atomic.Int64
	work := func() {
		for next := taken.Add(1); next <= int64(len(batches)); next = taken.Add(1) {
			b := batches[next-1]
			b.results = r.Load(ctx, b.invocation, b.parents, below)
		}
	}
	var others sync.WaitGroup
	for range min(len(batches), maxLoads) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Load reads an invocation, and returns a result for each parent. A connection at the root has no parents
// and one result.
func (r *Request) Load(ctx context.Context, in *Invocation, parents []connection.Parent, below Timing) []Result {
	return r.load(ctx, in, parents, below, nil)
}

// load is Load for a level that may have been planned with one above it.
func (r *Request) load(ctx context.Context, in *Invocation, parents []connection.Parent, below Timing, planned *ahead.Level) []Result {
	ctx = enterStep(ctx, in.Step)
	level, results := r.loadLevel(ctx, in, parents, below, planned)
	if level == nil {
		return results
	}
	if err := r.charge(level.size(len(results))); err != nil {
		return failAll(len(results), err)
	}
	if below == Eager {
		for child := range level.children {
			r.startChild(ctx, level, child, Eager)
		}
	}
	return results
}

// loadLevel reads an invocation, once there is room for it. The level is nil if it failed as a whole.
func (r *Request) loadLevel(ctx context.Context, in *Invocation, parents []connection.Parent, below Timing, planned *ahead.Level,
) (level *Level, results []Result) {
	count := max(len(parents), 1)
	defer func() {
		// On a goroutine of its own, a panic would end the process.
		if cause := recover(); cause != nil {
			level, results = nil, failAll(count, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	ctx, leave := r.account.Join(ctx)
	defer leave()
	held, err := r.beginLoad(ctx, in, count)
	if err != nil {
		return nil, failAll(count, err)
	}
	defer r.endLoad(held)
	ctx = in.identity.Into(ctx)
	narrow, err := in.narrowings(ctx)
	if err != nil {
		if f := in.Step.Connection; f != nil {
			r.Service.Config.Observer.Page(ctx, f.Path(), 0, 0, false, err)
		}
		return nil, failAll(count, err)
	}
	if f := in.Step.Syntax; f != nil && f.ObjectDefinition != nil {
		ctx = guard.WithField(ctx, f.ObjectDefinition.Name, f.Name)
	}
	if planned == nil && below == Eager {
		planned = r.planAhead(ctx, in, parents)
	}
	if planned != nil {
		ctx = ahead.Loading(ctx, planned)
	}
	level = &Level{Invocation: in, children: make([]lazyFuture, len(in.Children)), ahead: planned}
	switch {
	case in.layout == nil:
		results = level.makeStubs(parents)
	case in.Step.Connection != nil:
		results = level.loadPages(ctx, parents, narrow, r.Service.Config.Observer)
	default:
		results = level.lookUp(ctx, parents, narrow)
	}
	return level, results
}

func failAll(count int, err error) []Result { return slices.Repeat([]Result{{Err: err}}, count) }

func (l *Level) loadPages(ctx context.Context, parents []connection.Parent, narrow []connection.Narrowing, observer Observer) []Result {
	in := l.Invocation
	request := in.request
	request.Parents = parents
	request.Narrow = narrow
	start := time.Now()
	pages := in.pages(ctx, &request)
	facets := in.countFacets(ctx, &request)
	took := time.Since(start)

	l.parts = in.layout.Parts
	name := in.Step.Connection.Path()
	results := make([]Result, len(pages))
	if len(pages) > 1 {
		l.Rows = make([]connection.Edge, 0, countEdges(pages))
	}
	for i := range pages {
		p := &pages[i]
		if in.Step.Page == nil && p.HasNext {
			*p = connection.Page{Err: tooManyRows(in.Step.Connection)}
		}
		results[i] = Result{Level: l, First: len(l.Rows), Page: p, Err: p.Err}
		if facets != nil {
			results[i].Facets = &facets[i]
		}
		if len(pages) == 1 {
			l.Rows = p.Edges
		} else {
			l.Rows = append(l.Rows, p.Edges...)
		}
		observer.Page(ctx, name, took, len(p.Edges), len(p.Missing) > 0, p.Err)
	}
	return results
}

func countEdges(pages []connection.Page) (n int) {
	for i := range pages {
		n += len(pages[i].Edges)
	}
	return n
}

func (in *Invocation) pages(ctx context.Context, request *connection.Request) []connection.Page {
	if in.via == nil {
		return in.layout.Pages(ctx, request)
	}
	var errs []error
	request.Parents, errs = in.via.Follow(ctx, request.Parents, request.Keys)
	pages := in.layout.Pages(ctx, request)
	for i, err := range errs {
		if err != nil {
			pages[i] = connection.Page{Err: err}
		}
	}
	return pages
}

func (l *Level) lookUp(ctx context.Context, parents []connection.Parent, narrow []connection.Narrowing) []Result {
	in := l.Invocation
	l.parts = in.layout.Parts
	l.Rows = make([]connection.Edge, 0, len(parents))
	results := make([]Result, len(parents))
	for i, found := range in.layout.Find(ctx, withTypes(in.Step.Target, parents), narrow) {
		results[i] = Result{Level: l, First: -1, Err: found.Err}
		if found.Row != nil {
			results[i].First = len(l.Rows)
			l.Rows = append(l.Rows, found.Edge)
		}
	}
	return results
}

// makeStubs makes the rows of another subgraph's entity, whose key is all that Riffle knows of it.
func (l *Level) makeStubs(parents []connection.Parent) []Result {
	m := l.Invocation.Step.Target.Members[0]
	l.parts = []layout.Part{layout.Given(m.Type, "", m.Match)}
	results := make([]Result, len(parents))
	for i, parent := range parents {
		l.Rows = append(l.Rows, connection.Edge{Row: slices.Clone(parent.Equal)})
		results[i] = Result{Level: l, First: i}
	}
	// A gateway sends the ID 7 as "7", where a relation gives 7. The cursors of the entity's connections are
	// bound to its key, so the key must be the same value by either way.
	for _, f := range m.Type.Fields {
		if f.Role != model.Column || f.Scalar.Format != model.ID && f.Scalar.Format != model.String {
			continue
		}
		at := slices.Index(m.Match, f.Slots[0])
		for _, e := range l.Rows {
			if at >= 0 && !e.Row[at].IsNull() {
				e.Row[at] = connection.TextValue(e.Row[at].String())
			}
		}
	}
	return results
}
