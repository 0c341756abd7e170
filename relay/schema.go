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
	"github.com/riffle-graphql/riffle/internal/gqlspec"
	"github.com/riffle-graphql/riffle/internal/model"
	"github.com/riffle-graphql/riffle/internal/spare"
)

// Schema serves a whole schema with no generated code. Give it to gqlgen's handler.New.
type Schema struct{ service *service }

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
	s, err := newService(ctx, c, config)
	if err != nil {
		return nil, err
	}
	return &Schema{s}, nil
}

// Ready reports whether queries can be answered: whether all sources can be used or, with
// StartDegraded, any of them.
func (s *Schema) Ready(ctx context.Context) error { return s.service.ready(ctx) }

// Schema implements [graphql.ExecutableSchema].
func (s *Schema) Schema() *ast.Schema { return s.service.model.Public }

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
	if hasFieldMiddleware(op) || hasRootMiddleware(op) {
		err := errors.New("relay.Schema does not run field middleware; remove it, or use a generated schema with relay.Extension")
		return graphql.OneShot(&graphql.Response{Errors: gqlerror.List{s.service.present(ctx, err)}})
	}
	done := false
	return func(ctx context.Context) *graphql.Response {
		if done {
			return nil
		}
		done = true
		op := graphql.GetOperationContext(ctx)
		data, err := s.service.newRequest(op, s.service.document(op)).execute(ctx)
		if err != nil {
			graphql.AddError(ctx, s.service.present(ctx, err))
		}
		return &graphql.Response{Data: data}
	}
}

// execute prices the whole operation before it reads anything.
func (r *request) execute(ctx context.Context) ([]byte, error) {
	root, err := plan(r, false, func(p *planner) *shape { return p.root(r.operation.Operation) })
	if err != nil {
		return nil, err
	}
	g, entries, cost := r.newBinding(ctx), make([]*entry, len(root.steps)), 0.0
	var reads []*read
	for i := range root.steps {
		if s := &root.steps[i]; s.op == opRoot {
			entries[i] = g.enter(s.field, s.selected, entering{})
			if cost += entries[i].cost(); entries[i].err == nil {
				reads = append(reads, entries[i].reads...)
			}
		}
	}
	if err := g.spend(cost); err != nil {
		return nil, err
	}
	links := r.wantLinks(reads)
	r.readAll(ctx, reads, true)

	w := &writer{request: r, ctx: ctx, out: spare.Take(r.document.replySize())}
	ok := w.object(root, func(i int, s *step) bool {
		if s.op == opMeta {
			return w.introspect(s)
		}
		return w.entry(s, entries[i])
	})
	if w.full() {
		return nil, w.tooLarge()
	}
	for _, e := range w.errors {
		graphql.AddError(ctx, e)
	}
	if !ok {
		return nil, nil
	}
	r.document.lastReply.Store(int64(len(w.out)))
	links.register(ctx)
	return w.out, nil
}
