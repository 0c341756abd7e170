package execute

import (
	"context"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/query/explain"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// enterStep names a step in the operation's explanation, if it has one. A path holds the reply's keys, without
// those that only lead from a connection to its rows: "orders.customer".
func enterStep(ctx context.Context, step *plan.Step) context.Context {
	parent, isRecorded := explain.Path(ctx)
	switch {
	case !isRecorded:
		return ctx
	case parent == "" && graphql.GetFieldContext(ctx) != nil:
		return explain.Enter(ctx, resolverPath(graphql.GetFieldContext(ctx)))
	case step.Syntax == nil:
		return ctx
	}
	return explain.Enter(ctx, strings.TrimPrefix(parent+"."+step.Syntax.Alias, "."))
}

// resolverPath returns the path of the field that gqlgen is resolving in an application.
func resolverPath(field *graphql.FieldContext) string {
	var keys []string
	for ; field != nil; field = field.Parent {
		f := field.Field.Field
		if f == nil {
			continue // an item of a list, or the root
		}
		isRoot := field.Parent == nil || field.Parent.Parent == nil && field.Parent.Field.Field == nil
		if isRoot || !slices.Contains([]string{"edges", "node", "nodes"}, f.Name) {
			keys = append(keys, f.Alias)
		}
	}
	slices.Reverse(keys)
	return strings.Join(keys, ".")
}
