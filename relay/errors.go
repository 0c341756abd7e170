package relay

import (
	"context"
	"errors"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
)

// present is the one place where a failure becomes a GraphQL error. Only a [connection.Error] is fit for
// clients; the rest is logged.
func (s *service) present(ctx context.Context, err error) *gqlerror.Error {
	known, ok := errors.AsType[*connection.Error](err)
	if !ok {
		s.config.Logger.ErrorContext(ctx, "cannot serve a field", "error", err)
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

func noRow(f *model.Field) error {
	return connection.Errorf(connection.Internal, "%s: there is no such row, and the field cannot be null; add the row, or make the field nullable", f.Path())
}

// unfit is the failure of a stored value that its field cannot show.
func unfit(field string, err error) error {
	return connection.Errorf(connection.Internal, "%s: %v", field, err)
}
