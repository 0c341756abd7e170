package relay

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/graph-gophers/dataloader/v7"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
)

// level is all the rows that one link loaded, under all of its parents. Each row so knows its siblings,
// and the first that needs a child link loads it for them all.
type level struct {
	*bound
	parts    []layout.Part
	rows     []connection.Edge
	branches []branch // one for each child link
}

// result is what a link gave for one parent: a page, a row, nothing, or an error.
type result struct {
	level *level
	// first is the index in the level of its first row, or -1 if a look-up found none.
	first int
	page  *connection.Page
	err   error
}

var nothing = &result{first: -1}

// branch is a child link of a level. It has a thunk for each row that leads to it.
type branch struct {
	once   sync.Once
	thunks []dataloader.Thunk[*result]
}

// load reads a link for all of its parents. If eager, it also starts on the levels below, without waiting.
func (r *request) load(ctx context.Context, b *bound, parents []connection.Parent, eager bool) (results []result) {
	results = make([]result, max(len(parents), 1))
	defer func() {
		if cause := recover(); cause != nil {
			results = slices.Repeat([]result{{err: fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}}, len(results))
		}
	}()
	if b.err != nil {
		for i := range results {
			results[i].err = b.err
		}
		if b.field != nil {
			r.config.Observer.Page(ctx, b.field.Path(), 0, 0, false, b.err)
		}
		return results
	}
	v := &level{bound: b, branches: make([]branch, len(b.children))}
	switch {
	case b.layout == nil:
		v.loadStubs(parents, results)
	case b.field != nil:
		v.parts = b.layout.Parts
		r.loadPages(ctx, v, parents, results)
	default:
		v.parts, v.rows = b.layout.Parts, make([]connection.Edge, 0, len(parents))
		for i, found := range b.layout.Find(ctx, parents, b.request.Narrow) {
			if results[i] = (result{level: v, first: -1, err: found.Err}); found.Row != nil {
				results[i].first, v.rows = len(v.rows), append(v.rows, found.Edge)
			}
		}
	}
	if eager {
		for i := range v.branches {
			r.branch(ctx, v, i, true)
		}
	}
	return results
}

func (r *request) loadPages(ctx context.Context, v *level, parents []connection.Parent, results []result) {
	start, request := time.Now(), v.request
	request.Parents = parents
	pages := v.layout.Pages(ctx, &request)
	took, name := time.Since(start), v.field.Path()
	for i := range pages {
		p := &pages[i]
		results[i] = result{level: v, first: len(v.rows), page: p, err: p.Err}
		if len(pages) == 1 {
			v.rows = p.Edges
		} else {
			v.rows = append(v.rows, p.Edges...)
		}
		r.config.Observer.Page(ctx, name, took, len(p.Edges), len(p.Missing) > 0, p.Err)
	}
}

// below returns what a child link gives for a row of a level.
func (r *request) below(ctx context.Context, v *level, child, row int, eager bool) *result {
	return await(r.branch(ctx, v, child, eager).thunks[row])
}

func await(thunk dataloader.Thunk[*result]) *result {
	if thunk == nil {
		return nothing
	}
	loaded, err := thunk()
	if err != nil {
		return &result{err: err}
	}
	return loaded
}

func (r *request) branch(ctx context.Context, v *level, child int, eager bool) *branch {
	b := &v.branches[child]
	b.once.Do(func() { b.thunks = r.batch(ctx, v.children[child], len(v.rows), eager, v.parentsOf(child)) })
	return b
}

// parentsOf returns a function that gives the parent which a row is to a child link, if it leads there.
func (v *level) parentsOf(child int) func(row int) (connection.Parent, bool) {
	fields := make([]*model.Field, len(v.members))
	for i, m := range v.members {
		for _, s := range m.starts {
			if s.child == child {
				fields[i] = s.field
			}
		}
	}
	return func(row int) (connection.Parent, bool) {
		e := v.rows[row]
		part := &v.parts[e.Part]
		if f := fields[part.Member]; f != nil {
			return connection.Parent{Equal: part.Values(e.Row, f.Slots), Shard: part.Shard}, true
		}
		return connection.Parent{}, false
	}
}

type parentKey struct {
	shard string
	value connection.Value
}

func keyOf(p connection.Parent) parentKey {
	if len(p.Equal) == 1 {
		return parentKey{p.Shard, p.Equal[0]}
	}
	return parentKey{p.Shard, connection.ListValue(p.Equal...)}
}

// batch starts to load a link for n rows, and returns a thunk for each that can have a result.
//
// All the keys are known beforehand, so the loader's capacity is their number. It then fires on the last
// one, never on its timer, and the number of statements does not depend on timing.
func (r *request) batch(ctx context.Context, b *bound, n int, eager bool, parentOf func(int) (connection.Parent, bool)) []dataloader.Thunk[*result] {
	parents, distinct, keys := make([]connection.Parent, 0, n), make(map[parentKey]int, n), make([]int, n)
	for row := range n {
		parent, ok := parentOf(row)
		if !ok || b.field == nil && slices.ContainsFunc(parent.Equal, connection.Value.IsNull) {
			keys[row] = -1
			continue
		}
		key := keyOf(parent)
		if keys[row], ok = distinct[key]; !ok {
			keys[row], distinct[key], parents = len(parents), len(parents), append(parents, parent)
		}
	}
	thunks := make([]dataloader.Thunk[*result], n)
	if len(parents) == 0 {
		return thunks
	}
	loader := dataloader.NewBatchedLoader(func(ctx context.Context, keys []int) []*dataloader.Result[*result] {
		results := r.load(ctx, b, parents, eager)
		answers, pointers := make([]dataloader.Result[*result], len(keys)), make([]*dataloader.Result[*result], len(keys))
		for i, key := range keys {
			answers[i].Data, pointers[i] = &results[key], &answers[i]
		}
		return pointers
	},
		dataloader.WithBatchCapacity[int, *result](len(parents)), dataloader.WithInputCapacity[int, *result](len(parents)),
		dataloader.WithWait[int, *result](time.Hour), dataloader.WithCache[int, *result](&dataloader.NoCache[int, *result]{}))
	byKey := make([]dataloader.Thunk[*result], len(parents))
	for key := range byKey {
		byKey[key] = loader.Load(ctx, key)
	}
	for row, key := range keys {
		if key >= 0 {
			thunks[row] = byKey[key]
		}
	}
	return thunks
}
