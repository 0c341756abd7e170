package execute

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Prices, in rows of a page.
const (
	// expressionCost is that of a field whose SQL takes arguments. Each alias reads its row again.
	expressionCost = 1
	// estimateCost is that of the statement which a database plans for an estimatedCount.
	estimateCost = 20
)

// bindOptions completes and prices what a page has besides its rows.
func (in *Invocation) bindOptions(page *bind.Page, overrides Overrides) (err error) {
	if in.request.Around != nil {
		in.Cost = 2*in.Cost + 1 // the row itself, and a page on each side of it
	}
	// What an application changes in a request may be its way to hide rows.
	if page.HidesRows || !overrides.None() {
		in.request.Want.Estimate = false
	}
	if in.request.Want.Estimate {
		in.Cost += estimateCost
	}
	if in.Step.Counted {
		in.Cost += float64(in.request.Limits.CountCap)
		in.facetLayout, err = in.Step.FacetLayout(page.Sort, page.Descending)
	}
	return err
}

// Value returns the value of a field whose SQL takes arguments, from a result that has a row.
func (r *Result) Value() connection.Value {
	row := r.Level.Rows[r.First].Row
	return row[len(row)-1]
}

func tooManyRows(list *model.Field) error {
	return connection.Errorf(connection.QueryTooCostly,
		"%s has more than %d rows here, and a plain list is never cut; make it a connection with @paginate, or raise max in its @relation",
		list.Path(), list.Connection.Limits.MaxSize)
}

// withTypes keeps each look-up of a relation with typeFrom to the type that its parent's last value names.
func withTypes(target *model.Target, parents []connection.Parent) []connection.Parent {
	if target.TypeFrom == nil {
		return parents
	}
	typed := make([]connection.Parent, len(parents))
	for i, parent := range parents {
		last := len(parent.Equal) - 1
		typed[i].Equal = make([]connection.Value, last) // NULL, which equals no row
		for _, m := range target.Members {
			names := connection.Condition{Op: connection.In, Values: target.TypeFrom[m.Type]}
			if names.Holds(parent.Equal[last]) {
				typed[i] = connection.Parent{Equal: parent.Equal[:last], Shard: parent.Shard, Type: m.Type.Name}
			}
		}
	}
	return typed
}

// checkOptions refuses a facet of a field that an application resolves. The resolver may hide the value, and the
// facet would show it.
func checkOptions(schema *model.Schema, config Config) error {
	var refusals []error
	for _, t := range schema.Types {
		for _, f := range t.Fields {
			if f.Connection == nil {
				continue
			}
			for _, facet := range f.Connection.Facets {
				resolved := func(m model.Member) bool {
					goField := config.GoFields[m.Type.Name+"."+facet.Name]
					return goField.Code && goField.Name == ""
				}
				if slices.ContainsFunc(f.Target.Members, resolved) {
					at := f.Definition.Position
					refusals = append(refusals, fmt.Errorf("%s:%d: %s counts %s, which has a resolver that a facet cannot run; count a field without one",
						at.Src.Name, at.Line, f.Path(), facet.Name))
				}
			}
		}
	}
	return errors.Join(refusals...)
}
