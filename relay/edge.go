package relay

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
)

// List names a connection as a client pages it. A cursor is valid only with the same order and filters.
type List struct {
	// Field is the connection, as Type.field.
	Field string
	// Parent is the row that a nested connection belongs to.
	Parent any
	// Args holds the order and the filters, as they would be in a query's variables.
	Args       map[string]any
	Conditions []Condition
}

// EdgeOf returns the edge, with a valid cursor, that a row has in a list. T is the edge's struct, and node is
// a row from [Find] or [Load]. It reads nothing, and does not check that the row passes the list's filters.
func EdgeOf[T any](ctx context.Context, list List, node any) (edge *T, _ error) {
	r, err := responseOf(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.edgeOf(ctx, list, node, reflect.ValueOf(&edge).Elem()); err != nil {
		return nil, r.present(ctx, err)
	}
	return edge, nil
}

func (r *response) edgeOf(ctx context.Context, list List, node any, into reflect.Value) error {
	var f *model.Field
	if owner, name, _ := strings.Cut(list.Field, "."); r.model.Type(owner) != nil {
		f = r.model.Type(owner).Field(name)
	}
	if f == nil || f.Role != model.Paginate || edgeType(r.model.Public, f) == "" {
		return fmt.Errorf("%s is not a connection with edges; name one as Type.field", list.Field)
	}
	row := r.filledAt(reflect.ValueOf(node))
	if row == nil || slices.Contains(row.part().Cells, -1) {
		return errors.New("the node of an edge must be a row from relay.Find or relay.Load, in the same request")
	}
	page, err := r.pageOf(ctx, f, list, row)
	if err != nil {
		return err
	}
	cursor, err := page.AppendCursor(nil, 0)
	if err != nil {
		return err
	}
	edge, err := r.structs[edgeType(r.model.Public, f)].allocate(into)
	if err != nil {
		return err
	}
	if field := edge.field("node"); field.IsValid() {
		if err := assign(field, row.pointer); err != nil {
			return err
		}
	}
	return edge.set("cursor", connection.TextValue(string(cursor)))
}

// pageOf returns a page of the list that holds just the row.
func (r *response) pageOf(ctx context.Context, f *model.Field, list List, row *filled) (*connection.Page, error) {
	bound, err := r.newBinding(ctx).binder.Page(f, list.Args, unwrap(list.Conditions))
	if err != nil {
		return nil, err
	}
	request := bound.Request
	if request.Keys = r.keys; request.Pinned && request.After+request.Before == "" {
		return nil, errors.New("the edge of a pinned walk needs the marks of that walk; give one of its cursors as after")
	}
	if len(f.Slots) > 0 {
		parent, err := r.parentFrom(f, reflect.ValueOf(list.Parent))
		if err != nil {
			return nil, err
		}
		request.Parents = []connection.Parent{parent}
	}
	laid, err := layout.Page(f, f.Connection.Sorts[bound.Sort], bound.Descending, make([][]int, len(f.Target.Members)), r.sources)
	if err != nil {
		return nil, err
	}
	from := row.part()
	i := slices.IndexFunc(laid.Parts, func(p layout.Part) bool { return p.Type == from.Type && p.Shard == from.Shard })
	if i < 0 {
		return nil, fmt.Errorf("%s does not list rows of %s", f.Path(), from.Type.Name)
	}
	position := make([]connection.Value, len(from.Cells))
	for slot, at := range laid.Parts[i].Cells {
		if at >= 0 {
			position[at] = row.values()[from.Cells[slot]]
		}
	}
	page := laid.PageOf(&request, connection.Edge{Part: i, Row: position})
	return &page, page.Err
}

func edgeType(schema *ast.Schema, f *model.Field) string {
	if edges := schema.Types[f.Definition.Type.Name()].Fields.ForName("edges"); edges != nil {
		return edges.Type.Name()
	}
	return ""
}
