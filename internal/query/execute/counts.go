package execute

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// maxFacetValues is how many values a facet lists.
const maxFacetValues = 100

// Facets is the commonest values among the first rows of a list. If Err is set, nothing else is.
type Facets struct {
	Err    error
	Capped bool
	// Values has an entry for each of the step's Facets, commonest first.
	Values map[*model.Field][]FacetValue
}

// FacetValue is a stored value, and how many rows have it.
type FacetValue struct {
	Value connection.Value
	Count int
}

// countFacets returns the facets of each parent's list, or nil if none are selected.
//
// The rows are read as a long page would be. So in a merge they are the first of the whole list, and a row that
// two shards hold while it moves counts once.
func (in *Invocation) countFacets(ctx context.Context, request *connection.Request) []Facets {
	if in.facetLayout == nil {
		return nil
	}
	heads := in.facetLayout.Heads(ctx, request)
	all := make([]Facets, len(heads))
	for i := range heads {
		all[i] = facetsOf(&heads[i], in.Step.Facets, in.facetLayout.Parts)
	}
	return all
}

func facetsOf(head *connection.Page, fields []*model.Field, parts []layout.Part) Facets {
	if head.Err != nil {
		return Facets{Err: head.Err}
	}
	facets := Facets{Capped: head.HasNext, Values: map[*model.Field][]FacetValue{}}
	for _, f := range fields {
		counts := map[connection.Value]int{}
		for _, e := range head.Edges {
			var v connection.Value
			if own := parts[e.Part].Type.Field(f.Name); own != nil {
				v = e.Row[parts[e.Part].Cells[own.Slots[0]]]
			}
			counts[v]++
		}
		values, err := commonest(f.Scalar, counts)
		if err != nil {
			return Facets{Err: CannotShow(f, err)}
		}
		facets.Values[f] = values
	}
	return facets
}

// commonest ranks values by their counts, and ties by value. Values that a client could not tell apart are one:
// the decimals 1.5 and 1.50, or a String that one table stores as 7 and another as "7".
func commonest(s *model.Scalar, counts map[connection.Value]int) ([]FacetValue, error) {
	type counted struct {
		FacetValue
		shown connection.Value
	}
	all := make([]counted, 0, len(counts))
	for v, n := range counts {
		shown, err := asShown(s, v)
		if err != nil {
			return nil, err
		}
		all = append(all, counted{FacetValue{v, n}, shown})
	}
	slices.SortFunc(all, func(a, b counted) int {
		return cmp.Or(connection.Compare(a.shown, b.shown), cmp.Compare(a.Value.String(), b.Value.String()))
	})
	var values []FacetValue
	for i, c := range all {
		if i > 0 && connection.Compare(all[i-1].shown, c.shown) == 0 {
			values[len(values)-1].Count += c.Count
		} else {
			values = append(values, c.FacetValue)
		}
	}
	slices.SortFunc(values, func(a, b FacetValue) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), connection.Compare(a.Value, b.Value))
	})
	return values[:min(len(values), maxFacetValues)], nil
}

func asShown(s *model.Scalar, v connection.Value) (connection.Value, error) {
	switch {
	case scalar.IsNull(v):
		return connection.Value{}, nil
	case s.Format == model.String || s.Format == model.ID:
		return connection.TextValue(v.String()), nil
	}
	return scalar.Show(s, v)
}

// EstimatedCount returns that field of a page: an Int, or NULL.
func EstimatedCount(p *connection.Page) connection.Value {
	if p.Capped {
		return p.Estimate
	}
	return connection.IntValue(int64(p.Count))
}

func (w *writer) estimate(f *plan.Field, v connection.Value) bool {
	if v.IsNull() {
		return w.null(f, f.Type)
	}
	w.out = scalar.AppendString(w.out, v.String())
	return true
}

func (w *writer) facets(of *plan.Field, facets *Facets) bool {
	if facets.Err != nil {
		return w.fail(of, facets.Err)
	}
	return w.object(of.Object, func(_ int, f *plan.Field) bool {
		switch f.Kind {
		case plan.FacetsCapped:
			w.out = strconv.AppendBool(w.out, facets.Capped)
			return true
		case plan.Facet:
			values := facets.Values[f.Model]
			return w.list(len(values), f.Type.Elem, func(i int) bool { return w.facetValue(f, values[i]) })
		default:
			return w.null(f, f.Type)
		}
	})
}

func (w *writer) facetValue(facet *plan.Field, v FacetValue) bool {
	return w.object(facet.Object, func(_ int, f *plan.Field) bool {
		if f.Kind == plan.FacetCount {
			w.out = strconv.AppendInt(w.out, int64(v.Count), 10)
			return true
		}
		var err error
		w.out, err = scalar.Append(w.out, facet.Model.Scalar, f.Type, v.Value)
		if err != nil {
			return w.fail(f, CannotShow(facet.Model, err))
		}
		return true
	})
}
