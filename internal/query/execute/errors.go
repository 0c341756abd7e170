package execute

import (
	"context"
	"errors"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Present is the one place where a failure becomes a GraphQL error. Only a [connection.Error] is fit for
// clients; the rest is logged.
func (s *Service) Present(ctx context.Context, err error) *gqlerror.Error {
	known, isKnown := errors.AsType[*connection.Error](err)
	failure, isOverBudget := errors.AsType[*budget.Error](err)
	switch {
	case isOverBudget:
		known = OverBudget(failure)
	case isKnown:
	case errors.Is(err, context.Canceled):
		known = connection.Errorf(connection.QueryTooCostly, endedEarly)
	default:
		s.Config.Logger.ErrorContext(ctx, "cannot serve a field", "error", err)
		known = connection.Errorf(connection.Internal, "internal error; the server's log has the cause")
	}
	extensions := map[string]any{"code": string(known.Code)}
	if known.Code == connection.PageTooLarge {
		extensions["max"] = known.Max
	}
	if known.Changed != nil {
		extensions["changed"] = known.Changed
	}
	if known.Sources != nil {
		extensions["sources"] = known.Sources
	}
	return &gqlerror.Error{Err: err, Message: known.Message, Extensions: extensions}
}

// OverBudget returns the failure of a request's account as clients see it.
func OverBudget(failure *budget.Error) *connection.Error {
	code := connection.RateLimited
	if failure.Reason == budget.TooLarge {
		code = connection.QueryTooCostly
	}
	return &connection.Error{Code: code, Message: failure.Error(), Cause: failure}
}

const endedEarly = "the request ended before this field was read; ask for less at once"

// NoRow is the failure of a field that cannot be null, and found no row.
func NoRow(f *model.Field) error {
	return connection.Errorf(connection.Internal, "%s: there is no such row, and the field cannot be null; add the row, or make the field nullable", f.Path())
}

// CannotShow is the failure of a stored value that its field cannot show.
func CannotShow(f *model.Field, err error) error {
	return connection.Errorf(connection.Internal, "%s: %v", f.Path(), err)
}
