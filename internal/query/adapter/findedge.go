package adapter

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// FindEdge reads the edge that a row has in the caller's list into a pointer to a struct, which stays nil if the
// row is not in that list. Its errors are fit for clients.
func FindEdge(ctx context.Context, list List, id string, into reflect.Value) error {
	r, done, err := responseOf(ctx)
	if err != nil {
		return err
	}
	defer done()
	return r.present(ctx, r.findEdge(ctx, list, id, into))
}

func (r *response) findEdge(ctx context.Context, list List, id string, into reflect.Value) error {
	f, err := r.listField(list)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(f.Target.Members, func(m model.Member) bool { return !m.Type.Node }) {
		return fmt.Errorf("the rows of %s have no global IDs; make them implement Node", f.Path())
	}
	var parents []connection.Parent
	if len(f.Slots) > 0 {
		parent, err := r.parentFrom(f, list.Parent)
		if err != nil {
			return err
		}
		parents = append(parents, parent)
	}
	binder := r.request.NewBinder(ctx)
	in := binder.BindRow(r.extension.service.Planner.Whole(f), execute.Overrides{Arguments: list.Args, Conditions: list.Conditions}, id)
	if err := binder.Spend(1); err != nil {
		return err
	}
	result := &r.request.Load(ctx, in, parents, execute.OnDemand)[0]
	if result.Err != nil || len(result.Page.Edges) == 0 {
		return result.Err
	}
	return filler{r, Read}.edge(edgeType(r.extension.service.Model.Public, f), result, 0, into)
}
