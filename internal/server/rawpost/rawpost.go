// Package rawpost sends the data of a reply as it is, where gqlgen's POST transport would parse it again.
package rawpost

import (
	"context"
	"net/http"
	"strconv"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/riffle-graphql/riffle/internal/base/buffer"
)

// Do answers a request through gqlgen's transport. A reply that has only data is sent without being parsed.
func Do(post transport.POST, w http.ResponseWriter, r *http.Request, executor graphql.GraphExecutor) {
	s := &shortcut{ResponseWriter: w, GraphExecutor: executor}
	post.Do(s, r, s)
}

// shortcut keeps the data from gqlgen's transport, and sends it in place of what that writes.
type shortcut struct {
	http.ResponseWriter
	graphql.GraphExecutor
	data []byte
}

func (s *shortcut) DispatchOperation(ctx context.Context, op *graphql.OperationContext) (graphql.ResponseHandler, context.Context) {
	next, ctx := s.GraphExecutor.DispatchOperation(ctx, op)
	return func(ctx context.Context) *graphql.Response {
		r := next(ctx)
		if r == nil || len(r.Data) == 0 || len(r.Errors)+len(r.Extensions) > 0 || r.HasNext != nil {
			return r
		}
		s.data = r.Data
		return nil
	}, ctx
}

func (s *shortcut) Write(body []byte) (int, error) {
	if s.data == nil {
		return s.ResponseWriter.Write(body)
	}
	const opening, closing = `{"data":`, "}"
	reply := buffer.Get()
	defer buffer.Put(reply)
	reply.Grow(len(opening) + len(s.data) + len(closing))
	reply.WriteString(opening)
	reply.Write(s.data)
	reply.WriteString(closing)
	s.Header().Set("Content-Length", strconv.Itoa(reply.Len()))
	_, err := s.ResponseWriter.Write(reply.Bytes())
	return len(body), err
}
