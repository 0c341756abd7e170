package relay

import (
	"context"
	"reflect"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
)

// Live answers the subscription that @paginate(live: true) adds. riffle-gqlgen writes the call. T is a pointer to
// the struct of the events. Return its results as they are: only gqlgen may read the channel.
//
// list calls the connection's own resolver, with ctx, so that the conditions which that gives to [Resolve] hold for
// the subscription too. It runs once. obj is the parent of a nested list. list is nil if there is no such resolver.
func Live[T any](ctx context.Context, list func(obj any) (any, error)) (<-chan T, error) {
	events := make(chan T, 1)
	if err := adapter.Subscribe(ctx, reflect.ValueOf(events), list); err != nil {
		return nil, err
	}
	return events, nil
}

// FindEdge reads the edge of the row with a global ID, as the caller would find it in a list. It returns nil if
// the row is not there: if it is gone, fails the list's filters, or is hidden from the caller by @restrict. T is the
// edge's struct. The paging arguments in list are ignored.
//
// Use it to tell subscribers of a row. Publish the ID, and call FindEdge in each subscriber's context. An edge
// from [EdgeOf] holds what the writer may see, and a cursor that is the writer's.
func FindEdge[T any](ctx context.Context, list List, id string) (*T, error) {
	within, err := list.unwrap()
	if err != nil {
		return nil, adapter.Present(ctx, err)
	}
	var edge *T
	if err := adapter.FindEdge(ctx, within, id, reflect.ValueOf(&edge).Elem()); err != nil {
		return nil, err
	}
	return edge, nil
}

// subscribe answers a subscription, until ctx ends.
func (s *Schema) subscribe(ctx context.Context, op *graphql.OperationContext) graphql.ResponseHandler {
	ask := live.Ask{Operation: op, Plans: s.service.Planner.ForText(op)}
	var subscription *live.Subscription
	var err error
	ask.Field, ask.Selection, err = ask.Plans.Subscribed()
	if err == nil {
		subscription, err = s.hub.Subscribe(ctx, ask)
	}
	if err != nil {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{s.service.Present(ctx, err)}})
	}
	return func(ctx context.Context) *graphql.Response {
		event := subscription.Next(ctx)
		if event == nil {
			return nil
		}
		for _, err := range event.Errors {
			graphql.AddError(ctx, err)
		}
		return &graphql.Response{Data: event.Data}
	}
}
