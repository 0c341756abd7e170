package execute

import (
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// resolution writes a field that has been loaded.
func (w *writer) resolution(f *plan.Field, resolved *Resolution) bool {
	switch {
	case resolved.Err != nil:
		return w.fail(f, resolved.Err)
	case !f.Model.TakesIDs():
		return w.result(f, f.Type, resolved.At(0))
	}
	return w.list(resolved.Len(), f.Type.Elem, func(i int) bool { return w.result(f, f.Type.Elem, resolved.At(i)) })
}

func (w *writer) result(f *plan.Field, t *ast.Type, r *Result) bool {
	switch {
	case r.Err != nil:
		return w.fail(f, r.Err)
	case f.Model.Role == model.List:
		return w.list(len(r.Page.Edges), t.Elem, func(i int) bool { return w.member(r.Level, r.First+i) })
	case r.Page != nil:
		return w.page(r.Level.Invocation.Step.Page, r, 0)
	case r.First < 0 && t.NonNull:
		return w.fail(f, NoRow(f.Model))
	case r.First < 0:
		return w.null(f, t)
	case f.Model.Role == model.Expression:
		return w.column(f, r.Value())
	}
	return w.member(r.Level, r.First)
}

// member writes a row of a look-up or of a plain list.
func (w *writer) member(level *Level, row int) bool {
	return w.row(level.Invocation.Step.Members[level.Part(row).Member].Object, level, row)
}

// page writes a connection, its PageInfo, or the edge with an index.
func (w *writer) page(object *plan.Object, r *Result, edge int) bool {
	p := r.Page
	node := func(f *plan.Field, i int) bool {
		row := r.First + i
		return w.row(f.Rows[r.Level.Part(row).Member], r.Level, row)
	}
	return w.object(object, func(_ int, f *plan.Field) bool {
		switch f.Kind {
		case plan.Edges:
			return w.list(len(p.Edges), f.Type.Elem, func(i int) bool { return w.page(f.Object, r, i) })
		case plan.Nodes:
			return w.list(len(p.Edges), f.Type.Elem, func(i int) bool { return node(f, i) })
		case plan.Node:
			return node(f, edge)
		case plan.PageInfo:
			return w.page(f.Object, r, 0)
		case plan.Cursor:
			return w.cursor(f, p, edge)
		case plan.StartCursor:
			return w.cursor(f, p, 0)
		case plan.EndCursor:
			return w.cursor(f, p, len(p.Edges)-1)
		case plan.MissingSources:
			return w.list(len(p.Missing), f.Type.Elem, func(i int) bool {
				w.out = scalar.AppendString(w.out, p.Missing[i])
				return true
			})
		case plan.LinkColumn:
			return w.column(f, r.Level.Invocation.Step.LinkValue(p.Edges[edge].Row, f.Model))
		case plan.Facets:
			return w.facets(f, r.Facets)
		case plan.EstimatedCount:
			return w.estimate(f, EstimatedCount(p))
		case plan.TotalCount:
			w.out = strconv.AppendInt(w.out, int64(p.Count), 10)
		case plan.PageSize:
			w.out = strconv.AppendInt(w.out, int64(p.Size), 10)
		case plan.TotalCountCapped:
			w.out = strconv.AppendBool(w.out, p.Capped)
		case plan.HasNextPage:
			w.out = strconv.AppendBool(w.out, p.HasNext)
		case plan.HasPreviousPage:
			w.out = strconv.AppendBool(w.out, p.HasPrevious)
		default:
			return w.null(f, f.Type)
		}
		return true
	})
}

// cursor writes the cursor of an edge. An empty page has none, and where the schema allows no null it gets
// an empty string, as gqlgen would give it.
func (w *writer) cursor(f *plan.Field, p *connection.Page, edge int) bool {
	if len(p.Edges) == 0 && !f.Type.NonNull {
		return w.null(f, f.Type)
	}
	w.out = append(w.out, '"')
	if len(p.Edges) > 0 {
		var err error
		w.out, err = p.AppendCursor(w.out, edge)
		if err != nil {
			return w.fail(f, err)
		}
	}
	w.out = append(w.out, '"')
	return true
}

func (w *writer) row(object *plan.Object, level *Level, index int) bool {
	values, part := level.Rows[index].Row, level.Part(index)
	return w.object(object, func(_ int, f *plan.Field) bool {
		switch f.Kind {
		case plan.Column:
			return w.column(f, values[part.Cells[f.Model.Slots[0]]])
		case plan.GlobalID:
			w.out = scalar.AppendString(w.out, w.request.Service.Config.IDs.Encode(part.ID(values)))
			return true
		default:
			return w.result(f, f.Type, w.request.Child(w.ctx, level, f.Child, index, Eager))
		}
	})
}

func (w *writer) column(f *plan.Field, v connection.Value) bool {
	var err error
	w.out, err = scalar.Append(w.out, f.Model.Scalar, f.Type, v)
	if err != nil {
		return w.fail(f, CannotShow(f.Model, err))
	}
	return true
}
