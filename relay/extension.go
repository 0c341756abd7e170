package relay

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/gqlspec"
	"github.com/riffle-graphql/riffle/internal/model"
)

// Binding ties an annotated schema to an application's Go types. The command riffle-gqlgen writes it, as
// the variable Riffle of the generated package.
type Binding struct {
	Schema []catalog.File
	// Types holds the struct of each object type that Riffle reads or fills.
	Types map[string]reflect.Type
	// Fields holds, by Type.field, how the generated code gets each of their fields.
	Fields map[string]BoundField
}

// BoundField says how generated code gets a field.
type BoundField struct {
	// Name is the struct's field, if it reads one.
	Name string
	// Code is true if a resolver, a method or a marshaler of the application's has a say.
	Code bool
	// Directives names the application's directives that run around it.
	Directives []string
	// Arguments names those of its arguments on which, or inside which, such directives run.
	Arguments []string
}

// Application holds what an application allows Riffle. The zero value allows nothing.
type Application struct {
	// Nodes names the types that node and nodes may return. They lead past any check on other fields.
	Nodes []string
	// Gates names the directives, such as auth, that only let a field run or refuse it. Any other directive on
	// a connection or a relation may read its value, and so takes it off the direct path.
	Gates []string
	// SkipFieldMiddleware lets a selection that has no Go resolvers or directives be written straight from
	// rows, although the handler's field middleware then does not run below its top. Without field
	// middleware that happens anyway.
	SkipFieldMiddleware bool
}

// Extension serves the annotated fields of a gqlgen application. Add it with the handler's Use.
type Extension struct {
	service     *service
	application Application
	structs     map[string]*goStruct
	typeOf      map[reflect.Type][]*model.Type
	// byKey reads whole rows for Find.
	byKey map[*model.Type]*link
}

var (
	_ graphql.HandlerExtension     = (*Extension)(nil)
	_ graphql.OperationInterceptor = (*Extension)(nil)
	_ graphql.ResponseInterceptor  = (*Extension)(nil)
)

// NewExtension checks an application's schema against its sources. Mistakes come back as [catalog.Problems].
func NewExtension(ctx context.Context, binding Binding, application Application, config Config) (*Extension, error) {
	c, err := catalog.Load(binding.Schema, catalog.Options{Application: true})
	if err != nil {
		return nil, err
	}
	for _, name := range application.Nodes {
		if t := c.Model().Type(name); t == nil || !t.Node {
			return nil, fmt.Errorf("the application lets node return %s, which is not a type with @rows that implements Node", name)
		}
	}
	s, err := newService(ctx, c, config)
	if err != nil {
		return nil, err
	}
	e := &Extension{
		service: s, application: application,
		structs: map[string]*goStruct{}, typeOf: map[reflect.Type][]*model.Type{}, byKey: map[*model.Type]*link{},
	}
	s.fields = binding.Fields
	for name, typ := range binding.Types {
		e.structs[name] = newGoStruct(name, typ, binding.Fields)
	}
	for _, t := range s.model.Types {
		if len(t.Tables) > 0 && binding.Types[t.Name] != nil {
			l := &link{target: t.ByKey, members: []member{{slots: allSlots(t)}}}
			l.prepareLayouts(s.sources)
			e.byKey[t], e.typeOf[binding.Types[t.Name]] = l, append(e.typeOf[binding.Types[t.Name]], t)
		}
	}
	return e, nil
}

// Ready is as [Schema.Ready].
func (e *Extension) Ready(ctx context.Context) error { return e.service.ready(ctx) }

// ExtensionName implements [graphql.HandlerExtension].
func (e *Extension) ExtensionName() string { return "Riffle" }

// Validate implements [graphql.HandlerExtension].
func (e *Extension) Validate(schema graphql.ExecutableSchema) error {
	for name := range e.structs {
		if schema.Schema().Types[name] == nil {
			return fmt.Errorf("the handler's schema has no type %s; give it the one that was generated with this Binding", name)
		}
	}
	return nil
}

// operation is what an operation keeps across its responses.
type operation struct {
	// watched is true if the application has field middleware, which may read any column of any row.
	watched bool
	// middleware is the code of the function that Riffle put in the operation.
	middleware uintptr
}

type (
	operationKey struct{}
	responseKey  struct{}
)

// InterceptOperation implements [graphql.OperationInterceptor]. It puts Riffle inside all field middleware,
// so that whatever order they were added in, they see and can refuse what Riffle serves.
func (e *Extension) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	op := graphql.GetOperationContext(ctx)
	if err := gqlspec.CheckOneOf(e.service.model.Public, op.Operation, op.Variables); err != nil {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{err}})
	}
	state, outer := &operation{watched: hasFieldMiddleware(op)}, op.ResolverMiddleware
	op.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
		c := e.newCall(ctx, state.watched)
		if !state.watched {
			return e.interceptField(ctx, c, next)
		}
		return outer(ctx, func(ctx context.Context) (any, error) { return e.interceptField(ctx, c, next) })
	}
	state.middleware = codeOf(op.ResolverMiddleware)
	return next(context.WithValue(ctx, operationKey{}, state))
}

// response is the state of one response: that of a query or a mutation, or one event of a subscription.
type response struct {
	*request
	*Extension
	context context.Context
	// direct is true if plain selections may be written straight from rows.
	direct bool
	// wrapped is true if middleware was put around Riffle's, which then cannot see what it changes.
	wrapped bool
	written atomic.Int64
	faulty  atomic.Bool // some row has a value that its field cannot show

	lock    sync.Mutex
	rows    map[any]*filled // by the pointer to its struct
	batches map[batchKey]*sharedBatch
}

// InterceptResponse implements [graphql.ResponseInterceptor].
func (e *Extension) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	state, ok := ctx.Value(operationKey{}).(*operation)
	if !ok {
		return next(ctx) // the request failed before its operation began
	}
	op := graphql.GetOperationContext(ctx)
	r := &response{request: e.service.newRequest(op, e.service.documentOfTree(op)), Extension: e, context: ctx}
	r.wrapped = codeOf(r.operation.ResolverMiddleware) != state.middleware
	r.direct = e.application.SkipFieldMiddleware || !state.watched && !r.wrapped
	return next(context.WithValue(ctx, responseKey{}, r))
}

func responseOf(ctx context.Context) (*response, error) {
	if r, ok := ctx.Value(responseKey{}).(*response); ok {
		return r, nil
	}
	return nil, errors.New("the handler lacks Riffle's extension; call its Use with what relay.NewExtension returned")
}

// mayRead reports whether a directive may look at the value of its field.
func (r *response) mayRead(directive string) bool {
	return !slices.Contains(r.application.Gates, directive)
}

func (r *response) reachable(t *model.Type) bool { return slices.Contains(r.application.Nodes, t.Name) }
