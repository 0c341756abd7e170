package execute

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// LiveRead is one reading of a subscription's page.
type LiveRead struct {
	// Step is the list's. Its Page is the event.
	Step *plan.Step
	// Claims holds those of the caller's claims that the page depends on, by the names that the schema gives them.
	Claims map[string]any

	request *Request
	list    *Invocation
	// parent is nil for a list of Query. key is nil if the ID names no row of the parent's type.
	parent *Invocation
	key    *connection.Parent
}

// BindLive plans, binds and prices a subscription to a live list. It reads nothing.
func (r *Request) BindLive(ctx context.Context, f *model.Field, s plan.Selection, options RootOptions) (*LiveRead, error) {
	list := f.Live.List
	step, err := r.Plans.Step(f, list.Target, s, options.Columns)
	if err != nil {
		return nil, err
	}
	read := &LiveRead{Step: step, Claims: map[string]any{}, request: r}
	b := r.NewBinder(ctx)
	b.Caller.Consulted = read.Claims
	if step.Parent != nil {
		t, key, err := b.Caller.Node(b.arguments(s.Syntax, options.Overrides)[f.Live.Parent])
		if err != nil {
			return nil, err
		}
		if t == list.Owner {
			read.key = &key
		}
		read.parent = b.Bind(step.Parent, Overrides{})
		if read.parent.err != nil {
			return nil, read.parent.err
		}
	}
	read.list = b.Bind(step, options.Overrides)
	if read.list.err != nil {
		return nil, read.list.err
	}
	return read, b.Spend(read.list.Cost)
}

// Load reads the page and all that is selected below it. The result has no page if the parent is not found.
func (l *LiveRead) Load(ctx context.Context) *Result {
	var parents []connection.Parent
	if l.parent != nil {
		if l.key == nil {
			return noResult
		}
		found := &l.request.Load(ctx, l.parent, []connection.Parent{*l.key}, OnDemand)[0]
		if found.Err != nil || found.First < 0 {
			return found
		}
		parents = append(parents, found.Level.Parent(found.First, l.Step.Connection))
	}
	result := &l.request.Load(ctx, l.list, parents, Eager)[0]
	result.Level.await()
	return result
}

// await waits for the levels below one that was loaded eagerly. The level may be nil.
func (l *Level) await() {
	if l == nil {
		return
	}
	for i := range l.children {
		future := l.children[i].future
		future.loading.Wait()
		if len(future.results) > 0 {
			future.results[0].Level.await()
		}
	}
}

// Place returns the values of a row that say where it stands in its list.
func (l *Level) Place(e connection.Edge) []connection.Value {
	return e.Row[:l.Invocation.layout.OrderWidth(e.Part)]
}

// ID returns the key of a row of the level's list.
func (l *Level) ID(e connection.Edge) globalid.ID { return l.parts[e.Part].ID(e.Row) }
