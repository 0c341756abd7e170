package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

type fieldKey struct{}

// field is a context that names a field. It takes one allocation, where [context.WithValue] would take two.
type field struct {
	context.Context
	typeName, name string
}

func (f *field) Value(key any) any {
	if key == (fieldKey{}) {
		return f
	}
	return f.Context.Value(key)
}

// WithField names the GraphQL field that the calls under a context serve, for the log.
func WithField(ctx context.Context, typeName, name string) context.Context {
	return &field{Context: ctx, typeName: typeName, name: name}
}

// fieldOf returns the field that [WithField] named, as in "Query.orders", or nothing.
func fieldOf(ctx context.Context) string {
	if f, ok := ctx.Value(fieldKey{}).(*field); ok {
		return f.typeName + "." + f.name
	}
	return ""
}

// report returns a failure as an observer should log it: with the field, the tables, and the cause that a
// [connection.Error] keeps from clients.
func report(ctx context.Context, reads []connection.Read, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if public, ok := errors.AsType[*connection.Error](err); ok && public.Cause != nil && public.Cause.Error() != public.Message {
		err = fmt.Errorf("%w: %s", err, public.Cause.Error())
	}
	subject := "reading " + strings.Join(tablesOf(reads), ", ")
	if name := fieldOf(ctx); name != "" {
		subject += " for " + name
	}
	return fmt.Errorf("%s: %w", subject, err)
}
