package mysql

import (
	"context"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Explain implements [connection.Describer]. Only the server's planner knows which index serves a view,
// and it tells only a user who may see the view's definition.
func (s *Source) Explain(ctx context.Context, q *connection.Query) (connection.Plan, error) {
	plan, err := s.core.Explain(ctx, q)
	if err != nil || plan.Index != "" || plan.Note == "" {
		return plan, err
	}
	name := q.Table
	if q.Through != nil {
		name = q.Through.Table
	}
	if table, err := s.Table(ctx, name); err != nil || !table.View {
		return plan, err
	}
	e := engine{s.server, s.server.db}
	views, err := e.Describe(ctx, name)
	if err != nil || len(views) == 0 {
		return plan, err
	}
	_, err = sqlsource.All(ctx, e, "EXPLAIN SELECT 1 FROM "+views[0].SQL+" LIMIT 0")
	if number(err) != cannotExplainView {
		return plan, err
	}
	plan.Unknown, plan.Note = true, "give the user SHOW VIEW on the view and SELECT on its tables"
	return plan, nil
}
