package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/buffer"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/server/auth"
	"github.com/riffle-graphql/riffle/internal/server/documents"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// transport answers the POSTs, GETs and WebSockets of /graphql.
type transport struct {
	Options
	current  atomic.Pointer[edition]
	verifier *auth.Verifier // nil if tokens are not verified
	rates    *rates         // nil if there is no limit
	places   *places
	draining *atomic.Bool
	memory   *budget.Pool
	streams  *streams
}

func newTransport(ctx context.Context, schema graphql.ExecutableSchema, options Options, memory *budget.Pool, streams *streams, draining *atomic.Bool) (*transport, error) {
	t := &transport{Options: options, rates: newRates(options.Config), draining: draining, memory: memory, streams: streams}
	t.places = newPlaces(t.Config.Limits.MaxInFlight)
	store, err := documents.NewStore(schema.Schema(), t.Config)
	if err != nil {
		return nil, err
	}
	if t.Config.Auth.Enabled() {
		if t.verifier, err = auth.New(ctx, t.Config.Auth, t.Logger); err != nil {
			return nil, err
		}
	}
	t.publish(API{Schema: schema, Ready: options.Ready, Examples: options.Examples}, store)
	return t, nil
}

// preparedDocument poses as gqlgen's query cache, to hand it the document that the transport has
// already checked, so that it neither parses nor validates.
type preparedDocument struct{}

func (preparedDocument) Get(ctx context.Context, text string) (*ast.QueryDocument, bool) {
	doc, ok := ctx.Value(preparedDocument{}).(*documents.Document)
	if !ok || doc.Text != text {
		return nil, false
	}
	return doc.AST, true
}

func (preparedDocument) Add(context.Context, string, *ast.QueryDocument) {}

func (t *transport) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.WithContext(graphql.StartOperationTrace(r.Context())) // gqlgen's executor needs that
	s := t.serve(w, r, func(answer *reply) {
		if t.draining.Load() && !answer.sent {
			w.Header().Set("Connection", "close")
		}
		switch {
		case answer.sent || answer.stream != nil:
		case answer.status == http.StatusOK && wantsOnlyEvents(r):
			answer.account.Close()
			t.serveEvents(w, r, answer)
		default:
			answer.write(w, r)
		}
	})
	if s != nil {
		t.serveEvents(w, r, &reply{stream: s})
	}
}

// serve answers a request, and hands the reply to deliver. If that began a subscription, it returns the stream.
// w is nil for an operation on a WebSocket.
func (t *transport) serve(w http.ResponseWriter, r *http.Request, deliver func(*reply)) *stream {
	ctx, observed := t.Telemetry.Begin(r)
	if w != nil {
		w.Header()[telemetry.RequestIDHeader] = []string{observed.ID}
	}
	data := buffer.Get()
	defer buffer.Put(data)
	charged, account := t.memory.Open(buffer.Lend(ctx, data))
	defer account.Close()
	answer := t.answer(charged, w, r)
	answer = withinBudget(answer, account)
	answer.capErrors(t.Config.Limits.MaxErrors)
	deliver(answer)

	outcome := telemetry.Outcome{Status: answer.status, Operation: answer.operation, Code: answer.code()}
	observed.End(outcome)
	if t.Config.Log.Requests {
		t.Logger.LogAttrs(ctx, slog.LevelInfo, "request", slog.String("method", r.Method), slog.String("operation", outcome.Operation),
			slog.Int("status", outcome.Status), slog.String("code", outcome.Code), slog.Int("bytes", len(answer.Data)),
			slog.Float64("ms", float64(time.Since(observed.Start).Microseconds())/1000),
			slog.String("client", clientAddress(r, t.Config.HTTP.TrustedProxies).String()))
	}
	return answer.stream
}

func (t *transport) answer(ctx context.Context, w http.ResponseWriter, r *http.Request) (answer *reply) {
	defer func() {
		if cause := recover(); cause != nil {
			answer = failed(http.StatusInternalServerError, t.recovered(ctx, cause))
		}
	}()
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		return refuse(http.StatusMethodNotAllowed, connection.BadUserInput, "send GraphQL by POST or GET").with("Allow", "GET, POST")
	}
	if isUpgrade(r) {
		return t.upgrade(ctx, w, r)
	}
	request, answer := t.identify(ctx, r)
	if answer != nil {
		return answer
	}
	defer t.settle(request)
	ctx = request
	body, account := buffer.Get(), budget.From(ctx)
	defer buffer.Put(body)
	if r.Method == http.MethodPost {
		answer = readBody(w, r, body, t.Config.Limits.MaxBody, account)
		if answer != nil {
			return answer
		}
	}

	// A place is held only while the server works, so that slow clients cannot take them all.
	if !t.places.take(request.Caller()) {
		return refuse(http.StatusServiceUnavailable, connection.RateLimited, "the server is busy (max-in-flight); try again shortly").with("Retry-After", "1")
	}
	defer t.places.give(request.Caller())
	connOf(r).enter(working)
	if account.Charge(decodedSize(body.Bytes())+decodedQuery*len(r.URL.RawQuery)) != nil {
		return clientLeft()
	}
	var p parameters
	if r.Method == http.MethodPost {
		answer = p.fromBody(body.Bytes())
	} else {
		answer = p.fromURL(r.URL.RawQuery)
	}
	if answer != nil {
		return answer
	}
	return t.run(ctx, r, &p)
}

// run finds and checks the operation, and executes it.
func (t *transport) run(ctx context.Context, r *http.Request, p *parameters) *reply {
	e := t.current.Load()
	doc, errs := e.documents.Get(ctx, p.Query, p.DocumentID)
	switch {
	case ctx.Err() != nil:
		return clientLeft()
	case errs != nil:
		return rejected(r, t.withHints(errs)...)
	case budget.From(ctx).Charge(doc.Size) != nil: // the cache may drop it while the request runs
		return clientLeft()
	}
	op := doc.AST.Operations.ForName(p.OperationName)
	switch {
	case op == nil:
		return rejected(r, documents.Errorf(connection.BadUserInput, `"operationName" must name one of the document's operations`))
	case r.Method == http.MethodGet && op.Operation == ast.Mutation:
		return refuse(http.StatusMethodNotAllowed, connection.BadUserInput, "a %s must be sent by POST", op.Operation).with("Allow", "POST")
	}
	if op.Operation == ast.Subscription {
		delete(p.Extensions, execute.LinksKey)
		answer := t.subscribe(ctx, r, e, doc, p)
		answer.operation = op.Name
		return answer
	}
	if err := e.documents.PrepareVariables(op, p.Variables); err != nil {
		return rejected(r, err)
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, preparedDocument{}, doc), t.Config.Limits.RequestTimeout)
	defer cancel()
	answer := t.executeExplained(ctx, r, e.exec, &graphql.RawParams{
		Query: doc.Text, OperationName: p.OperationName, Variables: p.Variables, Extensions: askForLinks(r, p.Extensions), Headers: r.Header,
	})
	answer.operation = op.Name
	return answer
}

// createOperation returns an operation with its variables read, or a refusal.
func createOperation(ctx context.Context, r *http.Request, exec graphql.GraphExecutor, params *graphql.RawParams) (*graphql.OperationContext, *reply) {
	operation, errs := exec.CreateOperationContext(ctx, params)
	if errs == nil {
		return operation, nil
	}
	if err := variableError(errs[0]); err != nil {
		return nil, rejected(r, err)
	}
	return nil, rejected(r, exec.DispatchError(graphql.WithOperationContext(ctx, operation), errs).Errors...)
}

func (t *transport) execute(ctx context.Context, r *http.Request, exec graphql.GraphExecutor, params *graphql.RawParams) *reply {
	operation, refusal := createOperation(ctx, r, exec, params)
	if refusal != nil {
		return refusal
	}
	next, inner := exec.DispatchOperation(ctx, operation)
	response := next(inner)
	answer := &reply{status: http.StatusOK, executed: true}
	if response != nil {
		answer.Response = *response
		answer.takeLinks(r)
	}
	// A schema should stop before it has built such a reply, but gqlgen's generated ones cannot.
	if limit := t.Config.Limits.MaxReply; len(answer.Data) > limit {
		return &reply{status: http.StatusOK, executed: true, Response: graphql.Response{Errors: gqlerror.List{
			documents.Errorf(connection.QueryTooCostly, "the reply is larger than %d bytes (max-reply); ask for fewer rows or fields", limit),
		}}}
	}
	if response != nil && len(response.Errors) == 0 {
		return answer
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		answer.Errors = append(gqlerror.List{documents.Errorf(connection.QueryTooCostly,
			"the operation took longer than %v (request-timeout); ask for less at once", t.Config.Limits.RequestTimeout)}, answer.Errors...)
	case ctx.Err() != nil:
		return clientLeft()
	case response == nil:
		return failed(http.StatusInternalServerError, t.recovered(ctx, "the schema gave no response"))
	}
	return answer
}

// variableError rewords gqlparser's error for a variable's value, which names the variable only in
// a path that is not one in the reply. It returns nil for any other error.
func variableError(err *gqlerror.Error) *gqlerror.Error {
	if len(err.Path) < 2 || err.Path[0] != ast.PathName("variable") {
		return nil
	}
	message := err.Message
	if message == "cannot use value 0 as Int" { // its words for 1.5 too
		message = "an Int is a whole number of at most 32 bits"
	}
	return documents.Errorf(connection.BadUserInput, "variable $%s: %s", err.Path[1:], message)
}

// recovered logs a fault of the server, and returns what the client may know of it.
func (t *transport) recovered(ctx context.Context, cause any) *gqlerror.Error {
	t.Logger.ErrorContext(ctx, "panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
	return documents.Errorf(connection.Internal, "internal error; the server's log has it under request ID %s", telemetry.RequestID(ctx))
}
