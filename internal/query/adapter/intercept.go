package adapter

import (
	"context"
	"reflect"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// call is one run of a field by the generated code.
type call struct {
	context *graphql.FieldContext
	field   *model.Field // nil unless Riffle knows it
	// original holds the arguments as they were before middleware and directives ran, if there are any of those.
	original bind.Arguments
	// written is the JSON of the field, if Riffle wrote it on the direct path.
	written graphql.Marshaler
	// asked and stream are set for a live list, by its connection's resolver and by its own.
	asked  *listAsk
	stream *stream
}

type callKey struct{}

func (e *Extension) newCall(ctx context.Context, m middleware) call {
	c := call{context: graphql.GetFieldContext(ctx)}
	if t := e.service.Model.Type(c.context.Object); t != nil {
		c.field = t.Field(c.context.Field.Name)
	}
	if c.field == nil || c.field.Role == model.Computed || len(c.context.Args) == 0 {
		return c
	}
	if m != noMiddleware || e.goFields[c.field.Path()].Directives != nil {
		c.original = bind.Arguments{}
		for _, arg := range c.field.Definition.Arguments {
			c.original[arg.Name], _ = e.inputOf(reflect.ValueOf(c.context.Args[arg.Name]), arg.Type)
		}
	}
	return c
}

// interceptField runs around every field of the application. next is its resolver, or reads its struct.
func (e *Extension) interceptField(ctx context.Context, c call, next graphql.Resolver) (any, error) {
	r, inResponse := ctx.Value(responseKey{}).(*response)
	switch f := c.field; {
	case strings.HasPrefix(c.context.Object, "__"):
		value, err := next(ctx)
		return gqlspec.Introspected(c.context.Parent.Result, c.context.Field.Name, value), err
	case f != nil && f.Role == model.Subscribe:
		return e.serveSubscription(ctx, new(c), next)
	case f == nil && inResponse:
		if err := r.pageFaultOf(c.context); err != nil {
			return nil, r.present(ctx, err)
		}
		return next(ctx)
	case !inResponse || f.Role == model.GlobalID:
		return next(ctx)
	case f.Role == model.Column || f.Role == model.Computed:
		if err := r.faultOf(c.context, f); err != nil {
			return nil, r.present(ctx, err)
		}
		return next(ctx)
	case c.context.IsMethod: // true of resolvers too
		return serveResolver(ctx, new(c), next)
	default:
		return r.serveStructField(ctx, new(c), next)
	}
}

func isEmpty(value any) bool { return value == nil || reflect.ValueOf(value).IsZero() }

// serveResolver runs a resolver, which may call [Resolve]. If that wrote JSON, it returned the zero value.
func serveResolver(ctx context.Context, c *call, next graphql.Resolver) (any, error) {
	result, err := next(context.WithValue(ctx, callKey{}, c))
	if err == nil && c.written != nil && isEmpty(result) {
		return c.written, nil
	}
	return result, err
}

// serveStructField answers a relation that has no resolver, unless the application has filled in its field.
func (r *response) serveStructField(ctx context.Context, c *call, next graphql.Resolver) (any, error) {
	existing, err := next(ctx)
	if err != nil || !isEmpty(existing) {
		return existing, err
	}
	typ := reflect.TypeOf(existing)
	if typ == nil {
		typ = reflect.TypeFor[any]()
	}
	into := reflect.New(typ).Elem()
	if err := r.resolve(ctx, c, Ask{Parent: parentOf(c.context), Into: into}); err != nil {
		return nil, r.present(ctx, err)
	}
	if c.written != nil {
		return c.written, nil
	}
	return into.Interface(), nil
}

// parentOf returns the object that a field belongs to.
func parentOf(fc *graphql.FieldContext) reflect.Value {
	if fc.Parent == nil {
		return reflect.Value{}
	}
	return reflect.ValueOf(fc.Parent.Result)
}
