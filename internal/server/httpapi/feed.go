package httpapi

import (
	"context"
	"net/http"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/server/documents"
)

// feed makes the events of a subscription. When the edition that it runs on is replaced, it runs the client's
// operation again on the next one, whose first event has reset.
type feed struct {
	transport *transport
	// ctx is that of the stream.
	ctx     context.Context
	request *http.Request
	// params has no variables. They are kept as JSON, since reading them for a schema changes them.
	params    graphql.RawParams
	variables []byte

	edition *edition
	events  func() *graphql.Response // nil once the feed has ended
}

// start runs the operation on an edition, or returns the refusal. doc is that edition's.
func (f *feed) start(e *edition, doc *documents.Document) *reply {
	params := f.params
	if err := decode(f.variables, &params.Variables); err != nil {
		return rejected(f.request, documents.Errorf(connection.BadUserInput, "the variables cannot be read: %v", err))
	}
	if err := e.documents.PrepareVariables(doc.AST.Operations.ForName(params.OperationName), params.Variables); err != nil {
		return rejected(f.request, err)
	}
	operation, refusal := createOperation(context.WithValue(f.ctx, preparedDocument{}, doc), f.request, e.exec, &params)
	if refusal != nil {
		return refusal
	}
	ctx, cancel := context.WithCancel(f.ctx)
	forget := context.AfterFunc(e.tenure, cancel)
	context.AfterFunc(ctx, func() { forget() })
	next, inner := e.exec.DispatchOperation(ctx, operation)
	f.edition = e
	f.events = func() *graphql.Response { return next(inner) }
	return nil
}

// next waits for an event. It returns nil when there are no more.
func (f *feed) next() *graphql.Response {
	for f.events != nil {
		event := f.events()
		if f.edition.tenure.Err() == nil || f.ctx.Err() != nil {
			return event
		}
		// The event is dropped, since the new rules may not allow it.
		f.events = nil
		e := f.transport.current.Load()
		doc, errs := e.documents.Get(f.ctx, f.params.Query, "")
		if errs != nil {
			return &graphql.Response{Errors: errs}
		}
		if refusal := f.start(e, doc); refusal != nil {
			return &graphql.Response{Errors: refusal.Errors}
		}
	}
	return nil
}
