package relay

import (
	"context"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
	"github.com/riffle-graphql/riffle/internal/scalar"
)

// entry is a field at which reading starts, since no row leads to it.
type entry struct {
	// reads has one link, or for fields that take IDs, one for each type that they name.
	reads []*read
	// items has one item, or one for each ID of a list.
	items []item
	err   error
	// wider is true if its link selects more than the field does, so that the link's shape is not the field's.
	wider bool
}

// read is a link and its parents.
type read struct {
	*bound
	parents []connection.Parent
	results []result
}

type item struct {
	read  *read // nil if there is no such row
	index int
	err   error
}

func (it item) result() *result {
	switch {
	case it.err != nil:
		return &result{err: it.err}
	case it.read == nil:
		return nothing
	}
	return &it.read.results[it.index]
}

// entering says how an application's field differs from one of a standalone schema.
type entering struct {
	whole bool
	own   additions
	// reachable, if set, says which types a global ID may lead to.
	reachable func(*model.Type) bool
}

// enter plans and binds a field of the root, and reads nothing yet.
func (g *binding) enter(f *model.Field, s selected, how entering) *entry {
	e := &entry{}
	add := func(target *model.Target, parent *connection.Parent) {
		var r *read
		for _, known := range e.reads {
			if known.target == target {
				r = known
			}
		}
		if r == nil {
			l, err := plan(g.request, how.whole, func(p *planner) *link { return p.link(f, target, s) })
			if e.err = err; err != nil {
				return
			}
			r = &read{bound: g.bind(l, how.own)}
			e.reads = append(e.reads, r)
		}
		if e.items = append(e.items, item{read: r, index: len(r.parents)}); parent != nil {
			r.parents = append(r.parents, *parent)
		}
	}
	if f.Role == model.Paginate {
		add(f.Target, nil)
		return e
	}
	args := g.arguments(s.Field, how.own)
	if f.Role == model.Find {
		var parent connection.Parent
		if parent, e.err = g.binder.Find(f, args); e.err == nil {
			add(f.Target, &parent)
		}
		return e
	}
	inputs := []any{args["id"]}
	if f.Role != model.Node {
		inputs = scalar.Items(args[f.Definition.Arguments[0].Name])
	}
	for _, input := range inputs {
		target, parent, err := g.identify(f, input)
		switch {
		case e.err != nil:
		case target == nil || how.reachable != nil && !how.reachable(target.Members[0].Type):
			e.items = append(e.items, item{err: err})
		default:
			add(target, &parent)
		}
	}
	return e
}

// identify reads a global ID or a federation gateway's representation.
func (g *binding) identify(f *model.Field, input any) (*model.Target, connection.Parent, error) {
	if f.Role == model.Entities {
		_, key, parent, err := g.binder.Entity(input)
		if err != nil {
			return nil, parent, err
		}
		return key.Target, parent, nil
	}
	t, parent, err := g.binder.Node(input)
	if t == nil {
		return nil, parent, err
	}
	return t.ByKey, parent, nil
}

func (e *entry) cost() (cost float64) {
	for _, r := range e.reads {
		each := r.cost
		if r.field == nil {
			each += 1 - relationCost
		}
		cost += each * float64(max(len(r.parents), 1))
	}
	return cost
}

func (e *entry) plain() bool {
	for _, r := range e.reads {
		if !r.plain {
			return false
		}
	}
	return !e.wider
}

// readAll loads the reads in parallel, the first on this goroutine.
func (r *request) readAll(ctx context.Context, reads []*read, eager bool) {
	if len(reads) == 0 {
		return
	}
	load := func(one *read) { one.results = r.load(ctx, one.bound, one.parents, eager) }
	var others sync.WaitGroup
	for _, other := range reads[1:] {
		others.Go(func() { load(other) })
	}
	load(reads[0])
	others.Wait()
}
