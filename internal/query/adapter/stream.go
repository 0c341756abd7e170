package adapter

import (
	"bytes"
	"context"
	"errors"
	"reflect"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// stream feeds a live list to the generated code. An event is made only when the transport asks for the next
// response, and is put where that code is about to look: in written on the direct path, and otherwise in events.
type stream struct {
	subscription *live.Subscription
	field        *model.Field
	context      *graphql.FieldContext
	mode         Mode
	// claims are those that the subscription began with, which a directive may have added.
	claims  map[string]any
	events  reflect.Value
	written graphql.Marshaler
}

// respond serves an event as the response in ctx. next is the generated code.
func (s *stream) respond(ctx context.Context, r *response, event *live.Event, next graphql.ResponseHandler) *graphql.Response {
	for _, err := range event.Errors {
		graphql.AddError(ctx, err)
	}
	switch {
	case !s.subscription.NeedsGo():
		s.written = rawJSON(event.Data)
		defer func() { s.written = nil }()
		return next(ctx)
	case event.Data != nil: // it has no page, and a channel could not carry its errors
		return &graphql.Response{Data: event.Data, Errors: graphql.GetErrors(ctx)}
	}
	r.standIn = standIn{own: s.claims, shared: event.Result().Level.Invocation.Claims}
	update := reflect.New(s.events.Type().Elem()).Elem()
	if err := (filler{r, s.mode}).update(s.field, event, update); err != nil {
		s.subscription.Lost()
		graphql.AddError(ctx, r.present(ctx, err))
		return &graphql.Response{Data: []byte("null"), Errors: graphql.GetErrors(ctx)}
	}
	s.events.Send(update)
	answer := next(under(ctx, s.context, update))
	if answer != nil && len(answer.Errors) > 0 && bytes.HasSuffix(answer.Data, []byte(":null}")) {
		s.subscription.Lost()
	}
	return answer
}

// standIn says that rows which were loaded for some claims are also right for others. A live page is loaded with
// only those of its subscribers' claims that it depends on.
type standIn struct{ own, shared map[string]any }

// serves reports whether an invocation that was bound with its parent's gives what a call asks for.
func (r *response) serves(planned *execute.Invocation, load fieldLoad, claims map[string]any) bool {
	if r.standIn.shared != nil && reflect.DeepEqual(claims, r.standIn.own) && load.isAsPlanned(planned, r.standIn.shared) {
		return true
	}
	return load.isAsPlanned(planned, claims)
}

func (f filler) update(field *model.Field, event *live.Event, into reflect.Value) error {
	if err := f.response.request.ChargeStructs(event.Result()); err != nil {
		return err
	}
	update, err := f.allocate(field.Definition.Type.Name(), into)
	if err != nil {
		return err
	}
	errs := []error{
		update.set("reset", connection.BoolValue(event.Reset)),
		update.set("order", listOf(event.Order())),
		update.set("removed", listOf(event.Removed)),
	}
	if page := update.field("page"); page.IsValid() {
		errs = append(errs, f.page(event.Result(), page))
	}
	edge := edgeType(f.response.extension.service.Model.Public, field.Live.List)
	for name, indexes := range map[string][]int{"added": event.Added, "changed": event.Changed} {
		if edges := update.field(name); edges.IsValid() {
			errs = append(errs, eachItem(edges, len(indexes), func(i int, item reflect.Value) error {
				return f.edge(edge, event.Result(), indexes[i], item)
			}))
		}
	}
	return errors.Join(errs...)
}

func listOf(texts []string) connection.Value {
	items := make([]connection.Value, len(texts))
	for i, text := range texts {
		items[i] = connection.TextValue(text)
	}
	return connection.ListValue(items...)
}
