package adapter

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// loadNested loads a field that starts from its parent's values.
//
// gqlgen asks for it once for each parent. The first call loads it for that parent's siblings too, so a
// list costs one read and not one for each row.
func (r *response) loadNested(ctx context.Context, load fieldLoad, object reflect.Value) (*execute.Resolution, path, error) {
	binder, row := r.request.NewBinder(ctx), r.rowOf(object)
	child, planned := row.plannedChild(load)
	if planned && r.serves(row.level.Invocation.Children[child], load, binder.Caller.Claims) {
		step := row.level.Invocation.Step.Children[child]
		via := load.mode.path(step.NeedsGo)
		result := r.request.Child(r.shared(ctx), row.level, child, row.index, via.timing())
		if !load.selection.Covers(step.Selection) {
			via = viaStructs // the step would write fields that this call did not select
		}
		return execute.Resolved(result), via, nil
	}

	parent, err := r.parentFrom(load.field, object)
	if err != nil {
		return nil, viaStructs, err
	}
	step, err := r.request.Plans.Step(load.field, load.field.Reads(), load.selection, load.mode.columns())
	if err != nil {
		return nil, viaStructs, err
	}
	via := load.mode.path(step.NeedsGo)
	start := func(parents execute.Parents) (*execute.Future, error) {
		in := binder.Bind(step, load.overrides)
		if !planned { // or else the step above has paid for it
			if err := binder.Spend(in.Cost * float64(parents.Len)); err != nil {
				return nil, err
			}
		}
		return r.request.Start(r.shared(ctx), in, parents, via.timing()), nil
	}

	if all, ok := r.siblingsOf(graphql.GetFieldContext(ctx), load.field, row, parent); ok {
		batch := r.batchFor(batchKey{all.id, load.field, load.selection.ID()}, &siblingBatch{
			load:   load,
			claims: binder.Caller.Claims,
			start:  sync.OnceValues(func() (*execute.Future, error) { return start(all.parents) }),
		})
		if batch.serves(load, binder.Caller.Claims) {
			future, err := batch.start()
			if err != nil {
				return nil, via, err
			}
			return execute.Resolved(future.Wait(all.asker)), via, nil
		}
	}
	future, err := start(execute.Parents{Len: 1, At: func(int) (connection.Parent, bool) { return parent, true }})
	if err != nil {
		return nil, via, err
	}
	return execute.Resolved(future.Wait(0)), via, nil
}

// plannedChild returns the index of the child step that was planned for a field of the row, which may be nil.
// It prefers a step with the very same selection to one that selects more.
func (row *filledRow) plannedChild(load fieldLoad) (child int, found bool) {
	if row == nil {
		return 0, false
	}
	step := row.level.Invocation.Step
	for _, relation := range step.Members[row.part().Member].Relations {
		planned := step.Children[relation.Child]
		if relation.Field != load.field || !planned.Covers(load.selection) {
			continue
		}
		child, found = relation.Child, true
		if load.selection.Covers(planned.Selection) {
			break
		}
	}
	return child, found
}

// isAsPlanned reports whether an invocation that was bound with its parent's gives what a call asks for.
func (load fieldLoad) isAsPlanned(planned *execute.Invocation, claims map[string]any) bool {
	enoughColumns := load.mode.columns() == plan.SelectedColumns || planned.Step.Columns == plan.AllColumns
	return load.overrides.None() && enoughColumns && reflect.DeepEqual(planned.Claims, claims)
}

// siblingBatch is a field that is loaded for all siblings, in the way that the first of them asked.
type siblingBatch struct {
	load   fieldLoad
	claims map[string]any
	start  func() (*execute.Future, error)
}

// serves reports whether a sibling asks the same. Conditions that differ from row to row cannot share a statement.
func (b *siblingBatch) serves(load fieldLoad, claims map[string]any) bool {
	return b.load.mode.columns() == load.mode.columns() &&
		reflect.DeepEqual(b.load.overrides, load.overrides) && reflect.DeepEqual(b.claims, claims)
}

type batchKey struct {
	siblings  siblingsID
	field     *model.Field
	selection string
}

// batchFor returns the batch with a key. If there is none yet, that is the one given.
func (r *response) batchFor(key batchKey, first *siblingBatch) *siblingBatch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.batches == nil {
		r.batches = map[batchKey]*siblingBatch{}
	}
	if r.batches[key] == nil {
		r.batches[key] = first
	}
	return r.batches[key]
}

// siblings are the objects that load a field together.
type siblings struct {
	id      siblingsID
	parents execute.Parents
	// asker is the index of the one that asks.
	asker int
}

// siblingsID is a level that Riffle loaded, or else a list that the application made.
type siblingsID struct {
	level *execute.Level
	list  *graphql.FieldContext
	// inside is the path from an item of the list to the object, such as "node".
	inside string
}

func (r *response) siblingsOf(fc *graphql.FieldContext, f *model.Field, row *filledRow, asker connection.Parent) (siblings, bool) {
	if row != nil && len(row.level.Rows) > 1 && row.holds(f) {
		return siblingsInLevel(row, f), true
	}
	return r.siblingsInList(fc, f, asker)
}

func siblingsInLevel(row *filledRow, f *model.Field) siblings {
	level := row.level
	at := func(i int) (connection.Parent, bool) {
		sibling := filledRow{level: level, index: i}
		if !sibling.holds(f) {
			return connection.Parent{}, false
		}
		return level.Parent(i, f), true
	}
	return siblings{id: siblingsID{level: level}, parents: execute.Parents{Len: len(level.Rows), At: at}, asker: row.index}
}

func (r *response) siblingsInList(fc *graphql.FieldContext, f *model.Field, asker connection.Parent) (siblings, bool) {
	// The parent may be inside an item of the list, as the node of an edge is.
	var inside []string
	item := fc.Parent
	for item != nil && item.Index == nil && !item.IsMethod && item.Field.Field != nil {
		inside = slices.Insert(inside, 0, item.Field.Name)
		item = item.Parent
	}
	if item == nil || item.Index == nil {
		return siblings{}, false
	}
	list := reflect.Indirect(reflect.ValueOf(item.Parent.Result))
	if list.Kind() != reflect.Slice || *item.Index >= list.Len() {
		return siblings{}, false
	}
	at := func(i int) (connection.Parent, bool) {
		parent, err := r.parentFrom(f, within(list.Index(i), inside))
		return parent, err == nil
	}
	// A resolver may pass on another parent than its own, and that one is not in the list.
	listed, ok := at(*item.Index)
	if !ok || execute.KeyOf(listed) != execute.KeyOf(asker) {
		return siblings{}, false
	}
	id := siblingsID{list: item.Parent, inside: strings.Join(inside, ".")}
	return siblings{id: id, parents: execute.Parents{Len: list.Len(), At: at}, asker: *item.Index}, true
}
