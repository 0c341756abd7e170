package relay

import (
	"context"
	"reflect"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/bind"
	"github.com/riffle-graphql/riffle/internal/gqlspec"
	"github.com/riffle-graphql/riffle/internal/model"
)

// call is one run of a field by the generated code.
type call struct {
	context *graphql.FieldContext
	field   *model.Field // nil unless Riffle knows it
	// before holds the arguments as they were before middleware and directives, if there are any of those.
	before bind.Arguments
	// written is JSON that the resolver's [Resolve] has written itself.
	written graphql.Marshaler
}

type callKey struct{}

func (e *Extension) newCall(ctx context.Context, watched bool) call {
	c := call{context: graphql.GetFieldContext(ctx)}
	if t := e.service.model.Type(c.context.Object); t != nil {
		c.field = t.Field(c.context.Field.Name)
	}
	if c.field != nil && c.field.Role != model.Computed && len(c.context.Args) > 0 && (watched || e.service.fields[c.field.Path()].Directives != nil) {
		c.before = bind.Arguments{}
		for _, arg := range c.field.Definition.Arguments {
			c.before[arg.Name], _ = e.inputOf(reflect.ValueOf(c.context.Args[arg.Name]), arg.Type)
		}
	}
	return c
}

func (e *Extension) interceptField(ctx context.Context, c call, next graphql.Resolver) (any, error) {
	r, served := ctx.Value(responseKey{}).(*response)
	switch f := c.field; {
	case strings.HasPrefix(c.context.Object, "__"):
		value, err := next(ctx)
		return gqlspec.Introspected(c.context.Parent.Result, c.context.Field.Name, value), err
	case f == nil || !served || f.Role == model.GlobalID:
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

func serveResolver(ctx context.Context, c *call, next graphql.Resolver) (any, error) {
	result, err := next(context.WithValue(ctx, callKey{}, c))
	if err == nil && c.written != nil && isEmpty(result) {
		return c.written, nil
	}
	return result, err
}

// serveStructField answers a relation that has no resolver, unless the application has filled in its field.
func (r *response) serveStructField(ctx context.Context, c *call, next graphql.Resolver) (any, error) {
	own, err := next(ctx)
	if err != nil || !isEmpty(own) {
		return own, err
	}
	typ := reflect.TypeOf(own)
	if typ == nil {
		typ = reflect.TypeFor[any]()
	}
	how, into := resolving{direct: true}, reflect.New(typ).Elem()
	if how.own.arguments, err = r.changedArguments(c); err == nil {
		c.written, err = r.resolve(ctx, c.field, parentOf(c.context), how, into)
	}
	switch {
	case err != nil:
		return nil, r.present(ctx, err)
	case c.written != nil:
		return c.written, nil
	}
	return into.Interface(), nil
}
