package relay

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Schema serves a whole schema with no generated code. Give it to gqlgen's handler.New.
type Schema struct {
	service *execute.Service
	hub     *live.Hub
}

var _ graphql.ExecutableSchema = (*Schema)(nil)

// NewSchema checks a standalone schema against its sources. Mistakes come back as [catalog.Problems].
func NewSchema(ctx context.Context, c *catalog.Catalog, config Config) (*Schema, error) {
	for _, t := range c.Model().Types {
		if slices.ContainsFunc(t.Fields, func(f *model.Field) bool { return f.Role == model.Computed }) {
			return nil, errors.New(t.Name + " has fields that Go resolves; serve the schema with NewExtension")
		}
	}
	if owners := slices.Sorted(maps.Keys(c.Model().Foreign)); len(owners) > 0 {
		return nil, errors.New(owners[0] + " has a directive that only an application can run; serve the schema with NewExtension")
	}
	s, err := config.start(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	return &Schema{s, config.newHub(s)}, nil
}

// Ready reports whether queries can be answered: whether all sources can be used or, with
// StartDegraded, any of them.
func (s *Schema) Ready(ctx context.Context) error { return s.service.Sources.Ready(ctx) }

// Schema implements [graphql.ExecutableSchema].
func (s *Schema) Schema() *ast.Schema { return s.service.Model.Public }

// Complexity implements [graphql.ExecutableSchema]. It prices nothing: Config.MaxCost does that.
func (s *Schema) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

// Exec implements [graphql.ExecutableSchema]. It runs no field middleware, so it refuses to run under any.
func (s *Schema) Exec(ctx context.Context) graphql.ResponseHandler {
	op := graphql.GetOperationContext(ctx)
	if err := gqlspec.CheckOneOf(s.Schema(), op.Operation, op.Variables); err != nil {
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{err}})
	}
	if adapter.HasMiddleware(op) {
		err := errors.New("relay.Schema does not run field middleware; remove it, or use a generated schema with relay.Extension")
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{s.service.Present(ctx, err)}})
	}
	if op.Operation.Operation == ast.Subscription {
		return s.subscribe(ctx, op)
	}
	done := false
	return func(ctx context.Context) *graphql.Response {
		if done {
			return nil
		}
		done = true
		op := graphql.GetOperationContext(ctx)
		request := s.service.NewRequest(ctx, op, s.service.Planner.ForText(op))
		defer request.Close()
		data, err := request.Execute(execute.ShareTurns(ctx))
		if err != nil {
			graphql.AddError(ctx, s.service.Present(ctx, err))
		}
		return &graphql.Response{Data: data}
	}
}
