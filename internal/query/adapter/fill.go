package adapter

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// filler puts results into an application's structs.
type filler struct {
	response *response
	mode     Mode
}

func (f filler) allocate(typeName string, into reflect.Value) (goValue, error) {
	return f.response.extension.structs[typeName].allocate(into)
}

func (f filler) field(ctx context.Context, field *plan.Field, resolved *execute.Resolution, into reflect.Value) error {
	for i := range resolved.Len() {
		if err := f.response.request.ChargeStructs(resolved.At(i)); err != nil {
			return err
		}
	}
	if !field.Model.TakesIDs() {
		r := resolved.At(0)
		// A resolver that reads the result decides for itself what a missing row means.
		if r.First < 0 && field.Type.NonNull && f.mode != Read {
			return execute.NoRow(field.Model)
		}
		switch field.Model.Role {
		case model.List:
			return eachItem(into, len(r.Page.Edges), func(i int, item reflect.Value) error { return f.row(r.Level, r.First+i, item) })
		case model.Expression:
			return setExpression(field.Model, r, into)
		default:
			return f.result(r, into)
		}
	}
	return eachItem(into, resolved.Len(), func(i int, item reflect.Value) error {
		if err := f.result(resolved.At(i), item); err != nil {
			item.SetZero()
			graphql.AddError(graphql.WithPathContext(ctx, graphql.NewPathWithIndex(i)), f.response.present(ctx, err))
		}
		return nil
	})
}

func (f filler) result(r *execute.Result, into reflect.Value) error {
	switch {
	case r.Err != nil:
		return r.Err
	case r.Page != nil:
		return f.page(r, into)
	case r.First < 0:
		return nil
	}
	return f.row(r.Level, r.First, into)
}

func (f filler) page(r *execute.Result, into reflect.Value) error {
	step, p := r.Level.Invocation.Step, r.Page
	typeName := step.Connection.Definition.Type.Name()
	page, err := f.allocate(typeName, into)
	if err != nil {
		return err
	}
	missing := make([]connection.Value, len(p.Missing))
	for i, source := range p.Missing {
		missing[i] = connection.TextValue(source)
	}
	errs := []error{
		page.set("totalCount", connection.IntValue(int64(p.Count))),
		page.set("totalCountCapped", connection.BoolValue(p.Capped)),
		page.set("pageSize", connection.IntValue(int64(p.Size))),
		page.set("missingSources", connection.ListValue(missing...)),
	}
	if nodes := page.field("nodes"); nodes.IsValid() && step.Fill.Nodes {
		errs = append(errs, eachItem(nodes, len(p.Edges), func(i int, item reflect.Value) error {
			return f.row(r.Level, r.First+i, item)
		}))
	}
	declared := f.response.extension.service.Model.Public.Types[typeName].Fields
	if edges, def := page.field("edges"), declared.ForName("edges"); edges.IsValid() && def != nil && step.Fill.Edges {
		errs = append(errs, eachItem(edges, len(p.Edges), func(i int, item reflect.Value) error {
			return f.edge(def.Type.Name(), r, i, item)
		}))
	}
	if info, def := page.field("pageInfo"), declared.ForName("pageInfo"); info.IsValid() && def != nil {
		errs = append(errs, f.pageInfo(def.Type.Name(), p, info))
	}
	errs = append(errs, f.counts(r, page, into))
	return errors.Join(errs...)
}

func (f filler) edge(typeName string, r *execute.Result, i int, into reflect.Value) error {
	edge, err := f.allocate(typeName, into)
	if err != nil {
		return err
	}
	if node := edge.field("node"); node.IsValid() {
		if err := f.row(r.Level, r.First+i, node); err != nil {
			return err
		}
	}
	if err := f.edgeFields(r.Level.Invocation.Step, r.Page.Edges[i].Row, edge, into); err != nil {
		return err
	}
	if !r.Level.Invocation.Step.Fill.Cursors {
		return nil
	}
	return setCursor(edge, "cursor", r.Page, i)
}

func (f filler) pageInfo(typeName string, p *connection.Page, into reflect.Value) error {
	info, err := f.allocate(typeName, into)
	if err != nil {
		return err
	}
	err = errors.Join(
		info.set("hasNextPage", connection.BoolValue(p.HasNext)),
		info.set("hasPreviousPage", connection.BoolValue(p.HasPrevious)),
	)
	if len(p.Edges) == 0 {
		return err
	}
	return errors.Join(err, setCursor(info, "startCursor", p, 0), setCursor(info, "endCursor", p, len(p.Edges)-1))
}

func setCursor(into goValue, name string, p *connection.Page, i int) error {
	cursor, err := p.AppendCursor(nil, i)
	if err != nil {
		return err
	}
	return into.set(name, connection.TextValue(string(cursor)))
}

// row makes a new struct each time, since gqlgen marshals in parallel and resolvers may write to theirs.
//
// A value that the struct cannot take is remembered, and fails only its own field, if that is selected.
func (f filler) row(level *execute.Level, index int, into reflect.Value) error {
	row := &filledRow{level: level, index: index}
	object, err := f.allocate(row.part().Type.Name, into)
	if err != nil {
		return err
	}
	for _, field := range row.part().Type.Fields {
		err := f.rowField(row, field, object)
		if err == nil {
			continue
		}
		// gqlgen copies a struct that is not behind a pointer, and then its row cannot be found again.
		if f.mode == Read || into.Kind() == reflect.Struct {
			return execute.CannotShow(field, err)
		}
		if row.faults == nil {
			row.faults = map[*model.Field]error{}
		}
		row.faults[field] = execute.CannotShow(field, err)
		f.response.hasFaults.Store(true)
	}
	row.pointer = object.Addr()
	f.response.remember(row)
	return nil
}

// rowField sets a field that shows a column or the global ID, if the row has what it needs.
func (f filler) rowField(row *filledRow, field *model.Field, object goValue) error {
	if field.Role != model.Column && field.Role != model.GlobalID || !row.holds(field) {
		return nil
	}
	if field.Role == model.GlobalID {
		id := f.response.extension.service.Config.IDs.Encode(row.part().ID(row.values()))
		return object.set(field.Name, connection.TextValue(id))
	}
	target := object.field(field.Name)
	if !target.IsValid() {
		return nil
	}
	v := row.values()[row.part().Cells[field.Slots[0]]]
	// Both paths refuse the same values.
	if _, err := scalar.Append(make([]byte, 0, 64), field.Scalar, field.Definition.Type, v); err != nil && !field.Hidden {
		return err
	}
	return setValue(target, field.Scalar, v)
}

// eachItem makes a slice of n items, and fills them.
func eachItem(into reflect.Value, n int, fill func(i int, item reflect.Value) error) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	if into.Kind() != reflect.Slice {
		return fmt.Errorf("a list does not fit the Go type %s", into.Type())
	}
	into.Set(reflect.MakeSlice(into.Type(), n, n))
	for i := range n {
		if err := fill(i, into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}
