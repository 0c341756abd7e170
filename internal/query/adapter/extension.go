// Package adapter serves Riffle's fields inside a gqlgen application, beside the application's own resolvers.
//
// gqlgen's generated code runs each field through middleware, and [Extension] adds Riffle as the innermost
// (intercept.go). A field that reads rows is then served in one of two ways (resolve.go):
//
//   - If no selected field has a resolver or a directive of the application's, Riffle writes the JSON itself.
//     This is the direct path.
//   - Otherwise Riffle fills the application's structs (fill.go), and gqlgen walks them. When it comes to a
//     relation, that is loaded for all the rows beside it at once (nested.go).
package adapter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Options is relay.Application, which documents the fields.
type Options struct {
	Nodes               []string
	Gates               []string
	SkipFieldMiddleware bool
}

// Extension is the work behind relay.Extension.
type Extension struct {
	service  *execute.Service
	hub      *live.Hub
	options  Options
	goFields map[string]plan.GoField
	structs  map[string]*goStruct // by the name of the GraphQL type
	// byKey holds, for each struct, the steps that read whole rows of the types that it stands for.
	byKey map[reflect.Type][]*plan.Step
	// eventContexts is true if the schema has @subscriptionContext. gqlgen then makes events before Riffle sees them.
	eventContexts bool
}

// New returns the extension of an application that has these structs for its object types.
func New(service *execute.Service, hub *live.Hub, structs map[string]reflect.Type, options Options) *Extension {
	e := &Extension{
		service:  service,
		hub:      hub,
		options:  options,
		goFields: service.Config.GoFields,
		structs:  map[string]*goStruct{},
		byKey:    map[reflect.Type][]*plan.Step{},
	}
	for name, typ := range structs {
		e.structs[name] = newGoStruct(name, typ, e.goFields)
	}
	for _, t := range service.Model.Types {
		if typ := structs[t.Name]; typ != nil && len(t.Tables) > 0 {
			e.byKey[typ] = append(e.byKey[typ], service.Planner.ByKey(t))
		}
	}
	return e
}

// Validate fails unless a handler's schema is the one that the structs were generated from.
func (e *Extension) Validate(schema graphql.ExecutableSchema) error {
	_, e.eventContexts = schema.(graphql.ExecutableSchemaWithEventContext)
	if e.eventContexts && e.service.Model.Subscription != nil {
		return errors.New("with @subscriptionContext, gqlgen makes events where Riffle cannot serve a live list; remove one of them")
	}
	for name := range e.structs {
		if schema.Schema().Types[name] == nil {
			return fmt.Errorf("the handler's schema has no type %s; give it the one that was generated with this Binding", name)
		}
	}
	return nil
}

// operation is what an operation keeps across its responses.
type operation struct {
	extension *Extension
	// stream is set if it subscribes to a live list, and feed if to rows from the application.
	stream     *stream
	feed       *feed
	middleware middleware
	// installed is the code of the field middleware that Riffle put in the operation.
	installed uintptr
	// open holds the requests of responses that have more to come. Fields under @defer go on using them.
	open []*execute.Request
}

type (
	operationKey struct{}
	responseKey  struct{}
)

// InterceptOperation puts Riffle inside all field middleware. So whatever order they were added in, they see
// what Riffle serves, and can refuse it.
func (e *Extension) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	op := graphql.GetOperationContext(ctx)
	if err := gqlspec.CheckOneOf(e.service.Model.Public, op.Operation, op.Variables); err != nil {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{err}})
	}
	state := &operation{extension: e, middleware: noMiddleware}
	if hasFieldMiddleware(op) {
		state.middleware = seenMiddleware
	}
	outer := op.ResolverMiddleware
	op.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
		c := e.newCall(ctx, state.middleware)
		var result any
		var err error
		if state.middleware == noMiddleware {
			result, err = e.interceptField(ctx, c, next)
		} else {
			result, err = outer(ctx, func(ctx context.Context) (any, error) { return e.interceptField(ctx, c, next) })
		}
		if op.Operation.Operation == ast.Subscription && err == nil {
			result = state.tap(c, result)
		}
		return result, err
	}
	state.installed = codeOf(op.ResolverMiddleware)
	return next(context.WithValue(ctx, operationKey{}, state))
}

// response is the state of one response: that of a query or a mutation, or one event of a subscription.
type response struct {
	extension  *Extension
	request    *execute.Request
	context    context.Context
	middleware middleware
	// hasFaults is true once some row has a value that its struct could not take.
	hasFaults atomic.Bool
	standIn   standIn

	mu      sync.Mutex
	rows    map[any]*filledRow    // by the pointer to its struct
	faults  map[structField]error // of the fields of connections and edges
	batches map[batchKey]*siblingBatch
	finders []*finder
}

// InterceptResponse gives the fields of a response their shared state.
func (e *Extension) InterceptResponse(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	state, ok := ctx.Value(operationKey{}).(*operation)
	if !ok {
		return next(ctx) // the request failed before its operation began
	}
	var event *live.Event
	if s := state.stream; s != nil {
		event = s.subscription.Next(ctx)
		if event == nil {
			return nil
		}
		ctx = execute.WithClaims(ctx, s.claims)
	}
	if state.feed != nil {
		ctx, ok = state.feed.pass(ctx)
		if !ok {
			return nil
		}
	}
	r := state.newResponse(ctx)
	state.open = append(state.open, r.request)
	var answer *graphql.Response
	defer func() { state.finish(r.context, answer) }()
	ctx = context.WithValue(r.context, responseKey{}, r)
	if event != nil {
		answer = state.stream.respond(ctx, r, event, next)
	} else {
		answer = next(ctx)
	}
	return answer
}

func (o *operation) newResponse(ctx context.Context) *response {
	ctx = execute.ShareTurns(ctx)
	op, service := graphql.GetOperationContext(ctx), o.extension.service
	r := &response{
		extension:  o.extension,
		request:    service.NewRequest(ctx, op, service.Planner.ForTree(op)),
		context:    ctx,
		middleware: o.middleware,
	}
	if codeOf(op.ResolverMiddleware) != o.installed {
		r.middleware = unseenMiddleware
	}
	return r
}

// finish gives back the memory of a response, once all of its parts have been made or its client has left.
func (o *operation) finish(ctx context.Context, answer *graphql.Response) {
	if answer != nil && answer.HasNext != nil && *answer.HasNext {
		context.AfterFunc(ctx, o.open[len(o.open)-1].Close)
		return
	}
	for _, request := range o.open {
		request.Close()
	}
	o.open = nil
}

// responseOf returns the response that a resolver works for, and a function to call when it is done with it.
//
// The resolver of a subscription works for none, and its context lasts as long as the subscription. Each of its
// calls gets a response of its own, so that their costs and rows do not add up for ever.
func responseOf(ctx context.Context) (_ *response, done func(), _ error) {
	if r, ok := ctx.Value(responseKey{}).(*response); ok {
		return r, func() {}, nil
	}
	if state, ok := ctx.Value(operationKey{}).(*operation); ok {
		r := state.newResponse(ctx)
		return r, r.request.Close, nil
	}
	return nil, nil, errors.New("the handler lacks Riffle's extension; call its Use with what relay.NewExtension returned")
}

// present returns a failure as clients may see it, and nil for nil.
func (r *response) present(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return r.extension.service.Present(ctx, err)
}

// Present returns a mistake of the application's as clients may see it, and logs its cause.
func Present(ctx context.Context, err error) error {
	r, done, lacking := responseOf(ctx)
	if lacking != nil {
		return lacking
	}
	defer done()
	return r.present(ctx, err)
}

// shared returns a context with the values of ctx, which ends only with the response. A load that other
// resolvers wait for must outlive the resolver that asked first.
func (r *response) shared(ctx context.Context) context.Context {
	return sharedContext{r.context, context.WithoutCancel(ctx)}
}

type sharedContext struct {
	context.Context
	values context.Context
}

func (c sharedContext) Value(key any) any { return c.values.Value(key) }

func (e *Extension) isNode(t *model.Type) bool { return slices.Contains(e.options.Nodes, t.Name) }
