package execute

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// Resolution is the value of a field: what to read for it, and after that what was read.
type Resolution struct {
	// Err fails the whole field.
	Err error

	// batches has one entry, or for a field that takes IDs, one for each type that they name.
	batches []*Batch
	// items has one entry, or one for each ID of a list.
	items []item
}

// Batch is an invocation with its parents, and after loading a result for each of them.
type Batch struct {
	invocation *Invocation
	parents    []connection.Parent
	results    []Result
}

// item says where one value of a field is.
type item struct {
	batch *Batch // nil if no row can match
	index int
	err   error
}

// Resolved returns the resolution of a field whose one value is loaded.
func Resolved(result *Result) *Resolution {
	return &Resolution{items: []item{{batch: &Batch{results: []Result{*result}}}}}
}

// Len returns the number of values: 1, unless the field is a list.
func (r *Resolution) Len() int { return len(r.items) }

// At returns a value of a field that has been loaded.
func (r *Resolution) At(i int) *Result {
	it := r.items[i]
	switch {
	case it.err != nil:
		return &Result{Err: it.err}
	case it.batch == nil:
		return noResult
	}
	return &it.batch.results[it.index]
}

// NeedsGo reports whether an application's code stands between a root field's rows and the reply.
func (r *Resolution) NeedsGo() bool {
	return slices.ContainsFunc(r.batches, func(b *Batch) bool { return b.invocation.Step.NeedsGo })
}

// cost counts a row that is asked for by its key as a whole row, and not as a relation.
func (r *Resolution) cost() (rows float64) {
	for _, b := range r.batches {
		each := b.invocation.Cost
		if b.invocation.Step.Connection == nil {
			each += 1 - relationCost
		}
		rows += each * float64(max(len(b.parents), 1))
	}
	return rows
}

// RootOptions say how an application's field differs from one of a standalone schema.
type RootOptions struct {
	Columns   plan.Columns
	Overrides Overrides
	// Reachable, if set, says which types a global ID may lead to.
	Reachable func(*model.Type) bool
}

// rootField builds the resolution of a field that no row leads to.
type rootField struct {
	binder    *Binder
	field     *model.Field
	selection plan.Selection
	options   RootOptions
	resolved  *Resolution
}

// Root plans and binds a field that no row leads to: a connection, a @find, node, nodes or _entities.
// It reads nothing.
func (b *Binder) Root(f *model.Field, s plan.Selection, options RootOptions) *Resolution {
	root := rootField{binder: b, field: f, selection: s, options: options, resolved: &Resolution{}}
	switch f.Role {
	case model.Paginate:
		root.resolved.Err = root.add(f.Target, nil)
	case model.Find:
		root.resolved.Err = root.addFind()
	default:
		root.resolved.Err = root.addIDs()
	}
	return root.resolved
}

// add adds a value: the page of a connection, or with a parent the row that it names.
func (r *rootField) add(target *model.Target, parent *connection.Parent) error {
	batch, err := r.batchOf(target)
	if err != nil {
		return err
	}
	r.resolved.items = append(r.resolved.items, item{batch: batch, index: len(batch.parents)})
	if parent != nil {
		batch.parents = append(batch.parents, *parent)
	}
	return nil
}

func (r *rootField) batchOf(target *model.Target) (*Batch, error) {
	for _, batch := range r.resolved.batches {
		if batch.invocation.Step.Target == target {
			return batch, nil
		}
	}
	step, err := r.binder.request.Plans.Step(r.field, target, r.selection, r.options.Columns)
	if err != nil {
		return nil, err
	}
	batch := &Batch{invocation: r.binder.Bind(step, r.options.Overrides)}
	r.resolved.batches = append(r.resolved.batches, batch)
	return batch, nil
}

func (r *rootField) arguments() bind.Arguments {
	return r.binder.arguments(r.selection.Syntax, r.options.Overrides)
}

func (r *rootField) addFind() error {
	parent, err := r.binder.Caller.Find(r.field, r.arguments())
	if err != nil {
		return err
	}
	return r.add(r.field.Target, &parent)
}

// addIDs adds a value for each ID or representation. A bad one fails only its own value.
func (r *rootField) addIDs() error {
	args := r.arguments()
	inputs := []any{args["id"]}
	if r.field.Role != model.Node {
		inputs = scalar.Items(args[r.field.Definition.Arguments[0].Name])
	}
	for _, input := range inputs {
		// An ID is decoded anew under each alias.
		if err := r.binder.request.charge(parentBytes + bind.SizeOf(input)); err != nil {
			return err
		}
		target, parent, err := r.identify(input)
		if target == nil || r.options.Reachable != nil && !r.options.Reachable(target.Members[0].Type) {
			r.resolved.items = append(r.resolved.items, item{err: err})
			continue
		}
		if err := r.add(target, &parent); err != nil {
			return err
		}
	}
	return nil
}

// identify reads a global ID or a federation gateway's representation. The target is nil if it names no row.
func (r *rootField) identify(input any) (*model.Target, connection.Parent, error) {
	if r.field.Role == model.Entities {
		_, key, parent, err := r.binder.Caller.Entity(input)
		if err != nil {
			return nil, parent, err
		}
		return key.Target, parent, nil
	}
	t, parent, err := r.binder.Caller.Node(input)
	if t == nil {
		return nil, parent, err
	}
	return t.ByKey, parent, nil
}

// Admit spends the cost of root fields, and returns the batches to load for them. It passes over nil entries.
func (b *Binder) Admit(fields ...*Resolution) ([]*Batch, error) {
	var batches []*Batch
	cost := 0.0
	for _, resolved := range fields {
		if resolved == nil {
			continue
		}
		cost += resolved.cost()
		if resolved.Err == nil {
			batches = append(batches, resolved.batches...)
		}
	}
	return batches, b.Spend(cost)
}
