package batch

import (
	"context"
	"iter"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// These read rows again for a read model, so the plan must be Whole. They go by values that do not change,
// and so meet each row once, whatever happens to its sort values.

// Between yields the rows of some parts from one set of marks up to another.
func (p *Plan) Between(ctx context.Context, parts []int, low, high []Mark) iter.Seq2[connection.Edge, error] {
	sort := new(model.Sort)
	if pin := p.Field.Connection.Pin; pin != "" {
		sort.Keys = []model.SortKey{{Field: pin}}
	}
	return p.readParts(ctx, sort, parts, p.between(low, high))
}

// WithKeys yields the rows that have some keys, from parts of one type.
func (p *Plan) WithKeys(ctx context.Context, parts []int, keys [][]connection.Value) iter.Seq2[connection.Edge, error] {
	typ := p.Layout.Parts[parts[0]].Type
	hasKey := anyKey(typ.ColumnsAt(typ.Key), keys)
	narrow := p.between(nil, nil)
	for _, part := range parts {
		predicate.Narrow(&narrow[part], hasKey)
	}
	return p.readParts(ctx, new(model.Sort), parts, narrow)
}

func anyKey(columns []connection.Column, keys [][]connection.Value) connection.Predicate {
	if len(columns) == 1 {
		return predicate.Test(columns[0], connection.In, slices.Concat(keys...)...)
	}
	var branches []connection.Predicate
	for _, key := range keys {
		var tests []connection.Predicate
		for i, column := range columns {
			tests = append(tests, predicate.Test(column, connection.Eq, key[i]))
		}
		branches = append(branches, predicate.All(tests...))
	}
	return predicate.Any(branches...)
}

// readParts scans in another order than the plan's, and puts each row's cells where the plan's Layout has them.
func (p *Plan) readParts(ctx context.Context, sort *model.Sort, parts []int, narrow []connection.Narrowing) iter.Seq2[connection.Edge, error] {
	for i := range narrow {
		narrow[i].Exclude = narrow[i].Exclude || !slices.Contains(parts, i)
	}
	return func(yield func(connection.Edge, error) bool) {
		other, err := p.layOut(sort, false, p.sources)
		if err != nil {
			yield(connection.Edge{}, err)
			return
		}
		for e, err := range other.Scan(ctx, connection.Span{Narrow: narrow}) {
			if err == nil {
				row := make([]connection.Value, len(e.Row))
				for slot, at := range p.Layout.Parts[e.Part].Cells {
					row[at] = e.Row[other.Parts[e.Part].Cells[slot]]
				}
				e.Row = row
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// Tables returns the table of each part.
func (p *Plan) Tables() []model.Table { return p.tables }
