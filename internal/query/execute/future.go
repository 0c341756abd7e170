package execute

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Future is an invocation that is being loaded for many rows at once. All of the rows are known before it
// starts, so the number of statements never depends on timing.
type Future struct {
	// parentOf gives each row's index among the results, or -1 if the row leads nowhere.
	parentOf []int
	results  []Result
	loading  sync.WaitGroup
	// refusal is the result of every row, if the request could not afford to start.
	refusal *Result
}

// Wait returns the result for a row.
func (f *Future) Wait(row int) *Result {
	if f.refusal != nil {
		return f.refusal
	}
	i := f.parentOf[row]
	if i < 0 {
		return noResult
	}
	f.loading.Wait()
	return &f.results[i]
}

// Parents says what some rows are to an invocation. At reports false for a row that does not lead to it.
type Parents struct {
	Len int
	At  func(row int) (connection.Parent, bool)

	ahead *ahead.Level
}

// Start begins to load an invocation for some rows. Rows that are the same parent are read for once.
func (r *Request) Start(ctx context.Context, in *Invocation, rows Parents, below Timing) *Future {
	untilLoaded := futureBytes + rows.Len*parentBytes
	if err := r.charge(untilLoaded + rows.Len*bits.UintSize/8); err != nil {
		return &Future{refusal: &Result{Err: err}}
	}
	f := &Future{parentOf: make([]int, rows.Len)}
	parents := make([]connection.Parent, 0, rows.Len)
	seen := make(map[ParentKey]int, rows.Len)
	for row := range rows.Len {
		parent, ok := rows.At(row)
		nullKey := in.Step.Connection == nil && slices.ContainsFunc(parent.Equal, connection.Value.IsNull)
		if !ok || nullKey {
			f.parentOf[row] = -1
			continue
		}
		key := KeyOf(parent)
		i, known := seen[key]
		if !known {
			i = len(parents)
			seen[key] = i
			parents = append(parents, parent)
		}
		f.parentOf[row] = i
	}
	if len(parents) == 0 {
		r.account.Release(untilLoaded)
		return f
	}
	load := func() {
		defer r.account.Release(untilLoaded)
		f.results = r.load(ctx, in, parents, below, rows.ahead)
	}
	// Rows that were read ahead leave nothing to wait for, and a new goroutine would have to grow its stack.
	if rows.ahead != nil && rows.ahead.WasRead() {
		load()
	} else {
		f.loading.Go(load)
	}
	return f
}

// ParentKey is a parent in a form that == compares.
type ParentKey struct {
	shard string
	value connection.Value
}

// KeyOf returns the key of a parent.
func KeyOf(p connection.Parent) ParentKey {
	if len(p.Equal) == 1 {
		return ParentKey{p.Shard, p.Equal[0]}
	}
	return ParentKey{p.Shard, connection.ListValue(p.Equal...)}
}

// lazyFuture is started by the first row that needs it.
type lazyFuture struct {
	once   sync.Once
	future *Future
}

// Child returns what a child step gives for a row of a level.
func (r *Request) Child(ctx context.Context, level *Level, child, row int, below Timing) *Result {
	return r.startChild(ctx, level, child, below).Wait(row)
}

func (r *Request) startChild(ctx context.Context, level *Level, child int, below Timing) *Future {
	lazy := &level.children[child]
	lazy.once.Do(func() {
		lazy.future = r.Start(ctx, level.Invocation.Children[child], level.parentsOf(child), below)
	})
	return lazy.future
}

// parentsOf returns the level's rows as parents of a child step. In a merge, only some types may lead to it.
func (l *Level) parentsOf(child int) Parents {
	members := l.Invocation.Step.Members
	fields := make([]*model.Field, len(members))
	for i, m := range members {
		for _, relation := range m.Relations {
			if relation.Child == child {
				fields[i] = relation.Field
			}
		}
	}
	return Parents{Len: len(l.Rows), ahead: l.ahead.Child(child), At: func(row int) (connection.Parent, bool) {
		f := fields[l.Part(row).Member]
		if f == nil {
			return connection.Parent{}, false
		}
		return l.Parent(row, f), true
	}}
}
