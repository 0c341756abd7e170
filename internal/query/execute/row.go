package execute

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// BindRow binds a page of a list that holds the row with a global ID, or nothing if the list does not have it.
// The row's cursor is that of the whole list. The step has no syntax, so overrides holds all of the arguments.
func (b *Binder) BindRow(step *plan.Step, overrides Overrides, id string) *Invocation {
	whole := b.Bind(step, overrides)
	if whole.err != nil {
		return whole
	}
	isRow := predicate.Test(connection.Column{Name: "id"}, connection.Eq, connection.TextValue(id))
	overrides.Conditions = append(slices.Clip(overrides.Conditions), isRow)
	in := b.Bind(step, overrides)
	in.request.Filter = whole.request.Filter
	in.request.Paging = connection.Paging{First: new(1), Pinned: whole.request.Pinned}
	return in
}
