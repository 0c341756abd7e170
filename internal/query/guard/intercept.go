package guard

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
)

// Interceptor takes the calls that are made to guarded sources under a context. Live lists use one to merge the
// calls of many subscribers.
type Interceptor interface {
	// Fetch answers a call to the source with a name. fetch is the source's own.
	Fetch(ctx context.Context, name string, reads []connection.Read, fetch FetchFunc) ([]connection.Rows, error)
}

// FetchFunc is [connection.Source.Fetch].
type FetchFunc func(context.Context, []connection.Read) ([]connection.Rows, error)

type interceptorKey struct{}

// WithInterceptor returns a context whose calls go to an interceptor.
func WithInterceptor(ctx context.Context, i Interceptor) context.Context {
	return context.WithValue(ctx, interceptorKey{}, i)
}

// Fetch implements [connection.Source].
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if i, ok := ctx.Value(interceptorKey{}).(Interceptor); ok {
		return i.Fetch(ctx, s.name, reads, s.guarded)
	}
	if level := ahead.Loaded(ctx, s.name); level != nil {
		return s.fetchLevel(ctx, level, reads)
	}
	return s.guarded(ctx, reads)
}
