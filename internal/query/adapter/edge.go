package adapter

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// List is relay.List, which documents the fields.
type List struct {
	Field      string
	Parent     reflect.Value
	Args       bind.Arguments
	Conditions []connection.Predicate
}

// EdgeOf puts the edge that a row has in a list into a Go variable. Its errors are fit for clients.
func EdgeOf(ctx context.Context, list List, node, into reflect.Value) error {
	r, done, err := responseOf(ctx)
	if err != nil {
		return err
	}
	defer done()
	return r.present(ctx, r.edgeOf(ctx, list, node, into))
}

func (r *response) listField(list List) (*model.Field, error) {
	schema := r.extension.service.Model
	var f *model.Field
	owner, name, _ := strings.Cut(list.Field, ".")
	if t := schema.Type(owner); t != nil {
		f = t.Field(name)
	}
	if f == nil || f.Role != model.Paginate || edgeType(schema.Public, f) == "" {
		return nil, fmt.Errorf("%s is not a connection with edges; name one as Type.field", list.Field)
	}
	return f, nil
}

func (r *response) edgeOf(ctx context.Context, list List, node, into reflect.Value) error {
	f, err := r.listField(list)
	if err != nil {
		return err
	}
	row := r.rowOf(node)
	if row == nil || slices.Contains(row.part().Cells, -1) {
		return errors.New("the node of an edge must be a row from relay.Find or relay.Load, in the same request; in a subscription, call relay.FindEdge")
	}
	page, err := r.pageOf(ctx, f, list, row)
	if err != nil {
		return err
	}
	edge, err := r.extension.structs[edgeType(r.extension.service.Model.Public, f)].allocate(into)
	if err != nil {
		return err
	}
	if field := edge.field("node"); field.IsValid() {
		if err := assign(field, row.pointer); err != nil {
			return err
		}
	}
	return setCursor(edge, "cursor", page, 0)
}

// pageOf returns a page of the list that holds just the row.
func (r *response) pageOf(ctx context.Context, f *model.Field, list List, row *filledRow) (*connection.Page, error) {
	service := r.extension.service
	asked, err := r.request.NewBinder(ctx).Caller.Page(f, list.Args, list.Conditions)
	if err != nil {
		return nil, err
	}
	sort := f.Connection.Sorts[asked.Sort]
	if slices.ContainsFunc(sort.Keys, func(k model.SortKey) bool { return k.Derived != nil }) {
		return nil, fmt.Errorf("the order %s goes by SQL or by a related row, which only a read of the list can tell; return the node alone", sort.Name)
	}
	request := asked.Request
	request.Keys = service.Config.Keys
	if request.Pinned && request.After == "" && request.Before == "" {
		return nil, errors.New("the edge of a pinned walk needs the marks of that walk; give one of its cursors as after")
	}
	if len(f.Slots) > 0 {
		parent, err := r.parentFrom(f, list.Parent)
		if err != nil {
			return nil, err
		}
		request.Parents = []connection.Parent{parent}
	}
	noSlots := make([][]int, len(f.Target.Members))
	listLayout, err := layout.Page(f, sort, asked.Descending, noSlots, service.Sources.All())
	if err != nil {
		return nil, err
	}
	from := row.part()
	part := slices.IndexFunc(listLayout.Parts, func(p layout.Part) bool { return p.Type == from.Type && p.Shard == from.Shard })
	if part < 0 {
		return nil, fmt.Errorf("%s does not list rows of %s", f.Path(), from.Type.Name)
	}
	// The row has every column, and the list wants its sort values and key first.
	position := make([]connection.Value, len(from.Cells))
	for slot, at := range listLayout.Parts[part].Cells {
		if at >= 0 {
			position[at] = row.values()[from.Cells[slot]]
		}
	}
	page := listLayout.PageOf(&request, connection.Edge{Part: part, Row: position})
	return &page, page.Err
}

func edgeType(schema *ast.Schema, f *model.Field) string {
	if edges := schema.Types[f.Definition.Type.Name()].Fields.ForName("edges"); edges != nil {
		return edges.Type.Name()
	}
	return ""
}
