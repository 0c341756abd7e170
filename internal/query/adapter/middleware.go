package adapter

import (
	"context"
	"reflect"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
)

// middleware says how a handler's field middleware stands to Riffle. Middleware may read any column of any
// row, and may change any argument.
type middleware uint8

const (
	noMiddleware middleware = iota
	// seenMiddleware was there when the operation began. Riffle sees the arguments before and after it runs.
	seenMiddleware
	// unseenMiddleware was put around Riffle's later, so Riffle cannot tell which arguments it changed.
	unseenMiddleware
)

// gqlgen does not say whether a handler has field middleware. But it gives an operation a different
// function when it has none, so that is what is compared. If gqlgen changes, the answer errs towards yes.
var bare = sync.OnceValue(func() *graphql.OperationContext {
	// An empty query fails before the schema is needed, and the operation is returned all the same.
	op, _ := executor.New(nil).CreateOperationContext(graphql.StartOperationTrace(context.Background()), &graphql.RawParams{})
	return op
})

func codeOf[F graphql.FieldMiddleware | graphql.RootFieldMiddleware](f F) uintptr {
	return reflect.ValueOf(f).Pointer()
}

func hasFieldMiddleware(op *graphql.OperationContext) bool {
	return codeOf(op.ResolverMiddleware) != codeOf(bare().ResolverMiddleware)
}

func hasRootMiddleware(op *graphql.OperationContext) bool {
	return codeOf(op.RootResolverMiddleware) != codeOf(bare().RootResolverMiddleware)
}

// HasMiddleware reports whether an operation has field middleware of either kind: for all fields, or for the root's.
func HasMiddleware(op *graphql.OperationContext) bool {
	return hasFieldMiddleware(op) || hasRootMiddleware(op)
}
