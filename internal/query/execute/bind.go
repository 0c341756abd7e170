package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// relationCost is the price of a relation to one row, in rows of a page. Such look-ups often find the same
// rows and have no cursors. But if they were free, aliases could multiply them without limit.
const relationCost = 0.1

// Invocation is a step with one request's arguments and claims.
type Invocation struct {
	Step *plan.Step
	// Children has an invocation for each child of the step.
	Children []*Invocation
	Claims   map[string]any
	// identity is the caller with those claims. A read is for them, whoever's context it runs under.
	identity *caller.Identity
	// Cost is the most rows that it and its children can hold for one parent.
	Cost float64

	// layout is nil for another subgraph's entity, which has no table.
	layout *layout.Layout
	// facetLayout is set if facets are selected.
	facetLayout *layout.Layout
	request     connection.Request
	narrowed    bind.Narrowed
	via         *bind.Via
	// inputBytes is the size of its arguments.
	inputBytes int
	// resolved holds the outcome of narrowed, which is worked out once however many levels load.
	resolved struct {
		once  sync.Once
		parts []connection.Narrowing
		err   error
	}
	// err fails the field wherever the reply reaches it.
	err error
}

// narrowings returns what the request adds to the query of each table. It may have to read keys from other sources.
func (in *Invocation) narrowings(ctx context.Context) ([]connection.Narrowing, error) {
	if in.err != nil {
		return nil, in.err
	}
	r := &in.resolved
	r.once.Do(func() {
		r.err = errInterrupted // in case of a panic
		r.parts, r.err = in.narrowed.Resolve(ctx)
	})
	return r.parts, r.err
}

var errInterrupted = errors.New("the keys of a filter were not read")

// Overrides are what an application's code adds to a field as the client wrote it.
type Overrides struct {
	Conditions []connection.Predicate
	// Arguments replace the client's arguments of the same names.
	Arguments bind.Arguments
}

// None reports whether the field is as the client wrote it.
func (o Overrides) None() bool { return o.Conditions == nil && o.Arguments == nil }

// Binder turns steps into invocations, for one caller.
type Binder struct {
	Caller bind.Binder

	request *Request
	// children holds the child steps that it has bound, since fragments let many paths lead to one step.
	children map[*plan.Step]*Invocation
	// mistake is the first that it found in an argument or a claim.
	mistake error
}

// NewBinder returns a binder for the claims in ctx. They may differ within a request, since an application
// may add them as late as in a directive.
func (r *Request) NewBinder(ctx context.Context) *Binder {
	claims := ClaimsOf(ctx)
	return &Binder{request: r, Caller: bind.Binder{
		Schema: r.Service.Model, IDs: r.Service.Config.IDs, Sources: r.Service.Sources.All(), Account: r.account,
		Claims: claims, Identity: r.Service.Sessions.Caller(claims),
	}}
}

func (b *Binder) arguments(field *ast.Field, overrides Overrides) bind.Arguments {
	// An application may change its own arguments between two calls, so those are not shared.
	b.Caller.Inputs = nil
	if overrides.Arguments == nil {
		b.Caller.Inputs = &b.request.inputs
	}
	if field == nil {
		return overrides.Arguments
	}
	args := bind.ArgumentsOf(field, b.request.Operation.Variables)
	if args == nil {
		return overrides.Arguments
	}
	maps.Copy(args, overrides.Arguments)
	return args
}

// Bind binds a step and all the steps below it. A mistake fails only the field that has it.
func (b *Binder) Bind(step *plan.Step, overrides Overrides) *Invocation {
	in := &Invocation{Step: step, Claims: b.Caller.Claims, identity: b.Caller.Identity, Cost: relationCost}
	in.err = cmp.Or(b.request.stopped(), b.request.charge(stepBytes))
	if in.err != nil {
		return in
	}
	rows := 1
	if step.Connection == nil {
		in.err = b.bindLookup(in, overrides)
	} else {
		rows, in.err = b.bindPage(in, overrides)
	}
	if in.err != nil {
		if b.mistake == nil {
			b.mistake = in.err
		}
		return in
	}
	b.bindChildren(in)
	in.Cost += float64(rows) * in.costOfChildren()
	return in
}

func (b *Binder) bindLookup(in *Invocation, overrides Overrides) (err error) {
	target := in.Step.Target
	if f := in.Step.Expression; f != nil {
		in.Cost = expressionCost
		in.narrowed, err = b.Caller.Expression(f, b.arguments(in.Step.Syntax, overrides))
	} else {
		in.narrowed, err = b.Caller.Lookup(target)
	}
	if err != nil || len(target.Members[0].Type.Tables) == 0 {
		return err
	}
	in.layout, err = in.Step.Layout(0, false)
	return err
}

// bindPage returns the most rows that a page can hold.
func (b *Binder) bindPage(in *Invocation, overrides Overrides) (int, error) {
	step := in.Step
	var args bind.Arguments
	if step.Page != nil { // the arguments of a plain list are an application's own
		args = b.arguments(step.Syntax, overrides)
	}
	page, err := b.Caller.Page(step.Connection, args, overrides.Conditions)
	in.inputBytes = page.InputBytes
	in.request, in.narrowed, in.via = page.Request, page.Narrowed, page.Via
	if err != nil {
		return 0, err
	}
	in.request.Want = step.Want
	in.request.Keys = b.request.Service.Config.Keys
	held, read, err := in.request.Limits.Size(in.request.Paging)
	in.Cost = float64(max(read, 1))
	if err != nil {
		return 0, err
	}
	if err := in.bindOptions(&page, overrides); err != nil {
		return 0, err
	}
	in.layout, err = step.Layout(page.Sort, page.Descending)
	return held, err
}

func (b *Binder) bindChildren(in *Invocation) {
	if len(in.Step.Children) == 0 {
		return
	}
	if b.children == nil {
		b.children = map[*plan.Step]*Invocation{}
	}
	in.Children = make([]*Invocation, len(in.Step.Children))
	for i, child := range in.Step.Children {
		if b.children[child] == nil {
			b.children[child] = b.Bind(child, Overrides{})
		}
		in.Children[i] = b.children[child]
	}
}

// costOfChildren returns their cost under one row. A row has only one type, so it is that of the costliest member.
func (in *Invocation) costOfChildren() (most float64) {
	for _, m := range in.Step.Members {
		sum := 0.0
		for _, relation := range m.Relations {
			sum += in.Children[relation.Child].Cost
		}
		most = max(most, sum)
	}
	return most
}

// Spend adds rows to the request's cost, and fails if that is too high. If an argument had a mistake it
// returns that instead, since it is the more useful thing to hear of.
func (b *Binder) Spend(rows float64) error {
	r, limit := b.request, b.request.Service.Config.MaxCost
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cost += rows
	switch {
	case r.cost <= float64(limit):
		return nil
	case b.mistake != nil:
		return b.mistake
	}
	return connection.Errorf(connection.QueryTooCostly,
		"the query could read %.0f rows, and the most is %d (max-cost); ask for smaller pages, or nest fewer", r.cost, limit)
}
