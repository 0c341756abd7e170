package relay

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/graph-gophers/dataloader/v7"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
)

// siblings are the rows that load a field together: a level, or a list that the application made.
type siblings struct {
	level  *level
	list   *graphql.FieldContext
	inside string // the path from an item of the list to the parent
	count  int
	own    int // the index of the row that asks
	parent func(i int) (connection.Parent, bool)
}

type batchKey struct {
	level     *level
	list      *graphql.FieldContext
	inside    string
	field     *model.Field
	selection string
}

// sharedBatch is a field loaded for all siblings, in the way that the first of them asked.
type sharedBatch struct {
	how    resolving
	claims map[string]any
	load   func() ([]dataloader.Thunk[*result], error)
}

// nested loads a field that starts from its parent's values.
func (r *response) nested(ctx context.Context, f *model.Field, s selected, parent reflect.Value, how resolving) *entry {
	g, row := r.newBinding(ctx), r.filledAt(parent)
	child := row.child(f, s)
	if child >= 0 && how.own.none() && (!how.whole || row.level.children[child].whole) && reflect.DeepEqual(row.level.claims, g.binder.Claims) {
		v := row.level
		b := v.children[child]
		e := entryOf(b, r.below(r.lasting(ctx), v, child, row.index, how.direct && b.plain))
		e.wider = !s.covers(b.selected)
		return e
	}

	own, err := r.parentFrom(f, parent)
	if err != nil {
		return &entry{err: err}
	}
	l, err := plan(r.request, how.whole, func(p *planner) *link { return p.link(f, f.Target, s) })
	if err != nil {
		return &entry{err: err}
	}
	start := func(group siblings) ([]dataloader.Thunk[*result], error) {
		b := g.bind(l, how.own)
		if child < 0 { // or else the link above has paid
			if err := g.spend(b.cost * float64(group.count)); err != nil {
				return nil, err
			}
		}
		return r.batch(r.lasting(ctx), b, group.count, how.direct && l.plain, group.parent), nil
	}
	alone := siblings{count: 1, parent: func(int) (connection.Parent, bool) { return own, true }}
	group, load := alone, func() ([]dataloader.Thunk[*result], error) { return start(alone) }
	if all, ok := r.siblingsOf(graphql.GetFieldContext(ctx), f, row, own); ok {
		shared := r.share(batchKey{all.level, all.list, all.inside, f, s.identity("")},
			&sharedBatch{how, g.binder.Claims, sync.OnceValues(func() ([]dataloader.Thunk[*result], error) { return start(all) })})
		// Conditions that differ from row to row cannot share a statement.
		if reflect.DeepEqual(shared.how, how) && reflect.DeepEqual(shared.claims, g.binder.Claims) {
			group, load = all, shared.load
		}
	}
	thunks, err := load()
	if err != nil {
		return &entry{err: err}
	}
	return entryOf(&bound{link: l}, await(thunks[group.own]))
}

// lasting returns a context with the values of ctx, which ends with the response. Other rows wait for a
// batch too, so it must outlive the resolver that asked first.
func (r *response) lasting(ctx context.Context) context.Context {
	return lastingContext{r.context, ctx}
}

type lastingContext struct {
	context.Context
	values context.Context
}

func (c lastingContext) Value(key any) any { return context.WithoutCancel(c.values).Value(key) }

func entryOf(b *bound, loaded *result) *entry {
	one := &read{bound: b, results: []result{*loaded}}
	return &entry{reads: []*read{one}, items: []item{{read: one}}}
}

func (r *response) share(key batchKey, first *sharedBatch) *sharedBatch {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.batches == nil {
		r.batches = map[batchKey]*sharedBatch{}
	}
	if r.batches[key] == nil {
		r.batches[key] = first
	}
	return r.batches[key]
}

// child returns the index of the link that was planned for a field of the row, or -1.
func (row *filled) child(f *model.Field, s selected) int {
	if row == nil {
		return -1
	}
	found := -1
	for _, start := range row.level.members[row.part().Member].starts {
		if planned := row.level.children[start.child]; start.field == f && planned.covers(s) {
			if found = start.child; s.covers(planned.selected) {
				break
			}
		}
	}
	return found
}

func (r *response) siblingsOf(fc *graphql.FieldContext, f *model.Field, row *filled, own connection.Parent) (siblings, bool) {
	if row != nil && len(row.level.rows) > 1 && row.holds(f) {
		v := row.level
		return siblings{level: v, count: len(v.rows), own: row.index, parent: func(i int) (connection.Parent, bool) {
			if sibling := (&filled{level: v, index: i}); sibling.holds(f) {
				return sibling.parent(f), true
			}
			return connection.Parent{}, false
		}}, true
	}
	// The parent may be inside an item of the list, as the node of an edge is.
	item, inside := fc.Parent, []string(nil)
	for ; item != nil && item.Index == nil && !item.IsMethod && item.Field.Field != nil; item = item.Parent {
		inside = slices.Insert(inside, 0, item.Field.Name)
	}
	if item == nil || item.Index == nil {
		return siblings{}, false
	}
	list := reflect.Indirect(reflect.ValueOf(item.Parent.Result))
	if list.Kind() != reflect.Slice || *item.Index >= list.Len() {
		return siblings{}, false
	}
	group := siblings{list: item.Parent, inside: strings.Join(inside, "."), count: list.Len(), own: *item.Index}
	group.parent = func(i int) (connection.Parent, bool) {
		parent, err := r.parentFrom(f, within(list.Index(i), inside))
		return parent, err == nil
	}
	// A resolver may pass on another parent than its own.
	listed, ok := group.parent(group.own)
	return group, ok && keyOf(listed) == keyOf(own)
}

// parentOf returns the object that a field belongs to.
func parentOf(fc *graphql.FieldContext) reflect.Value {
	if fc.Parent == nil {
		return reflect.Value{}
	}
	return reflect.ValueOf(fc.Parent.Result)
}

// parentFrom returns the values that a field starts from: those that Riffle read, or those in the struct.
func (r *response) parentFrom(f *model.Field, object reflect.Value) (connection.Parent, error) {
	if row := r.filledAt(object); row != nil && row.holds(f) {
		return row.parent(f), nil
	}
	t := f.Owner
	from, ok := r.structs[t.Name].at(object)
	if !ok {
		return connection.Parent{}, fmt.Errorf("%s needs its parent; pass the resolver's obj", f.Path())
	}
	var key connection.Parent
	if t.Node {
		if id, err := from.get("id", nil); err == nil {
			if of, row, _ := r.newBinding(context.Background()).binder.Row(id.String()); of == t {
				key = row
			}
		}
	}
	parent := connection.Parent{Shard: key.Shard}
	for _, slot := range f.Slots {
		i := slices.IndexFunc(t.Fields, func(other *model.Field) bool {
			return other.Role == model.Column && other.Slots[0] == slot && from.index(other.Name) != nil
		})
		switch inKey := slices.Index(t.Key, slot); {
		case inKey >= 0 && key.Equal != nil:
			parent.Equal = append(parent.Equal, key.Equal[inKey])
		case i < 0:
			return parent, fmt.Errorf("%s starts from %s, which the struct %s does not hold; get the row with relay.Find", f.Path(), t.Columns[slot], from.typ)
		default:
			v, err := from.get(t.Fields[i].Name, t.Fields[i].Scalar)
			if err != nil {
				return parent, fmt.Errorf("%s: %w", t.Fields[i].Path(), err)
			}
			parent.Equal = append(parent.Equal, v)
		}
	}
	if t.Labelled() && parent.Shard == "" {
		return parent, fmt.Errorf("%s needs the shard of its parent; get the row with relay.FindByID", f.Path())
	}
	return parent, nil
}
