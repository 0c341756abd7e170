package adapter

import (
	"context"
	"reflect"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// feed stands between the generated code and the channel of an application's own subscription, if that carries rows.
// A relation finds its parent in the context of the field above, and gqlgen gives an event none.
type feed struct {
	field    *graphql.FieldContext
	from, to reflect.Value
}

// tap returns what the generated code is to get for a field. That is result, unless it is a channel of rows.
func (o *operation) tap(c call, result any) any {
	from := reflect.ValueOf(result)
	if from.Kind() != reflect.Chan || o.stream != nil || o.extension.eventContexts {
		return result
	}
	schema := o.extension.service.Model
	types := schema.Public.GetPossibleTypes(schema.Public.Types[c.context.Field.Definition.Type.Name()])
	if !slices.ContainsFunc(types, func(def *ast.Definition) bool { return schema.Type(def.Name) != nil }) {
		return result
	}
	to := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, from.Type().Elem()), 1)
	o.feed = &feed{field: c.context, from: from, to: to}
	return to.Convert(from.Type()).Interface()
}

// pass waits for an event and hands it on. It returns the context to write it in, or false if there are no more.
func (f *feed) pass(ctx context.Context) (context.Context, bool) {
	chosen, event, ok := reflect.Select([]reflect.SelectCase{
		{Dir: reflect.SelectRecv, Chan: f.from},
		{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ctx.Done())},
	})
	if chosen != 0 || !ok {
		return ctx, false
	}
	f.to.Send(event)
	return under(ctx, f.field, event), true
}

// under returns a context in which an event is the value of its subscription's field.
func under(ctx context.Context, field *graphql.FieldContext, event reflect.Value) context.Context {
	own := *field
	own.Result = event.Interface()
	return graphql.WithFieldContext(ctx, &own)
}
