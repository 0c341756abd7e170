package adapter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// CheckLive refuses a live list that would lead past one of an application's checks.
func CheckLive(schema *model.Schema, goFields map[string]plan.GoField, options Options) error {
	var refusals []error
	for _, f := range schema.LiveFields() {
		list := f.Live.List
		if f.Live.Parent != "" && !slices.Contains(options.Nodes, list.Owner.Name) {
			refusals = append(refusals, fmt.Errorf("%s finds its %s as node does; add that type to the application's Nodes", f.Path(), list.Owner.Name))
		}
		for _, directive := range goFields[f.Path()].Directives {
			if !slices.Contains(options.Gates, directive) {
				refusals = append(refusals, fmt.Errorf(
					"@%s runs once for a subscription to %s, and sees no rows; if it only allows or refuses, add it to the application's Gates, and otherwise remove live",
					directive, list.Path()))
			}
		}
	}
	return errors.Join(refusals...)
}

// ListResolver runs the resolver of a live list's connection. parent is nil for a list of Query.
type ListResolver func(parent any) (any, error)

// listAsk is what a connection's resolver asked of Riffle, when it was run for a subscription.
type listAsk struct {
	Ask
	claims map[string]any
}

// Subscribe starts the live list whose resolver calls it. events is the channel that the resolver returns, which
// has room for one. Its errors are fit for clients.
func Subscribe(ctx context.Context, events reflect.Value, resolver ListResolver) error {
	r, done, err := responseOf(ctx)
	if err != nil {
		return err
	}
	defer done()
	c, _ := ctx.Value(callKey{}).(*call)
	if c == nil || c.field.Role != model.Subscribe {
		return r.present(ctx, errors.New("only the resolver of a subscription that @paginate(live: true) adds can call relay.Live"))
	}
	arguments, err := r.changedArguments(c)
	if err != nil {
		return r.present(ctx, err)
	}
	parent, err := r.liveParent(ctx, c, arguments)
	if err != nil {
		return r.present(ctx, err)
	}
	c.asked = nil
	if resolver != nil {
		value, err := resolver(parent)
		if err != nil {
			return err // the application's own
		}
		if !isEmpty(value) || c.asked == nil || c.asked.Mode != Unread || parent != nil && !isSame(c.asked.Parent, parent) {
			return r.present(ctx, fmt.Errorf("%s is live, so its resolver must return relay.Resolve, for its own obj", c.field.Live.List.Path()))
		}
		ctx = execute.WithClaims(ctx, c.asked.claims)
	}
	return r.present(ctx, r.subscribe(ctx, c, arguments, events))
}

func isSame(v reflect.Value, pointer any) bool {
	return v.Kind() == reflect.Pointer && v.Interface() == pointer
}

// liveParent reads the row that a nested list's resolver needs as its obj. It returns nil if none is needed.
func (r *response) liveParent(ctx context.Context, c *call, changed bind.Arguments) (any, error) {
	list, argument := c.field.Live.List, c.field.Live.Parent
	if argument == "" || !r.extension.goFields[list.Path()].Code {
		return nil, nil
	}
	id, isChanged := changed[argument]
	if !isChanged {
		id = bind.ArgumentsOf(c.context.Field.Field, r.request.Operation.Variables)[argument]
	}
	parent := reflect.New(reflect.PointerTo(r.extension.structs[list.Owner.Name].typ)).Elem()
	if err := r.find(ctx, parent, keyInGlobalID(fmt.Sprint(id))); err != nil {
		return nil, err
	}
	if parent.IsNil() {
		return nil, connection.Errorf(connection.BadUserInput, "%s: there is no such %s; give the id of one", argument, list.Owner.Name)
	}
	return parent.Interface(), nil
}

func (r *response) subscribe(ctx context.Context, c *call, arguments bind.Arguments, events reflect.Value) error {
	overrides := execute.Overrides{Arguments: arguments}
	if c.asked != nil {
		overrides.Conditions = c.asked.Conditions
	} else if list := c.field.Live.List; r.extension.goFields[list.Path()].Code {
		return fmt.Errorf("%s has a resolver, which may narrow it; give relay.Live a function that calls it", list.Path())
	}
	mode := r.modeOf(c, Unread)
	subscription, err := r.extension.hub.Subscribe(ctx, live.Ask{
		Operation: r.request.Operation,
		Plans:     r.request.Plans,
		Field:     c.field,
		Selection: plan.Selection{Syntax: c.context.Field.Field, Set: c.context.Field.Selections},
		Options:   execute.RootOptions{Columns: mode.columns(), Overrides: overrides},
	})
	if err != nil {
		return err
	}
	c.stream = &stream{subscription: subscription, field: c.field, context: c.context, mode: mode, claims: execute.ClaimsOf(ctx), events: events}
	return nil
}

// serveSubscription runs the resolver of a live list, which may call [Subscribe].
func (e *Extension) serveSubscription(ctx context.Context, c *call, next graphql.Resolver) (any, error) {
	result, err := next(context.WithValue(ctx, callKey{}, c))
	s := c.stream
	if err != nil || s == nil {
		return result, err
	}
	if returned := reflect.ValueOf(result); returned.Kind() != reflect.Chan || returned.Pointer() != s.events.Pointer() {
		return nil, e.service.Present(ctx, fmt.Errorf("the resolver of %s must return the channel from relay.Live as it is", c.field.Path()))
	}
	ctx.Value(operationKey{}).(*operation).stream = s
	if s.subscription.NeedsGo() {
		return result, nil
	}
	// gqlgen takes such a function in place of a channel.
	return func(context.Context) graphql.Marshaler { return s.written }, nil
}
