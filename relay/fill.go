package relay

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
	"github.com/riffle-graphql/riffle/internal/scalar"
)

// filled is a row that has been put into a struct.
type filled struct {
	level   *level
	index   int
	pointer reflect.Value
	// faults holds the fields whose values the struct could not take.
	faults map[*model.Field]error
}

func (row *filled) values() []connection.Value { return row.level.rows[row.index].Row }
func (row *filled) part() *layout.Part         { return &row.level.parts[row.level.rows[row.index].Part] }

// holds reports whether the row has what a field starts from.
func (row *filled) holds(f *model.Field) bool {
	part := row.part()
	return part.Type == f.Owner && !slices.ContainsFunc(f.Slots, func(slot int) bool { return part.Cells[slot] < 0 })
}

func (row *filled) parent(f *model.Field) connection.Parent {
	return connection.Parent{Equal: row.part().Values(row.values(), f.Slots), Shard: row.part().Shard}
}

// filledAt returns the row that a struct was filled from, or nil if the application made or copied it.
func (r *response) filledAt(object reflect.Value) *filled {
	pointer := structPointer(object)
	if !pointer.IsValid() {
		return nil
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.rows[pointer.Interface()]
}

// faultOf returns why a struct lacks a field's value, or one that the field is computed from.
func (r *response) faultOf(fc *graphql.FieldContext, f *model.Field) error {
	if !r.faulty.Load() {
		return nil
	}
	row := r.filledAt(parentOf(fc))
	switch {
	case row == nil:
		return nil
	case f.Role == model.Column:
		return row.faults[f]
	}
	for _, slot := range f.Slots {
		// Several fields may read one column, and it is enough that one of them holds it.
		var fault error
		for _, from := range f.Owner.Fields {
			if from.Role == model.Column && from.Slots[0] == slot {
				if fault = row.faults[from]; fault == nil {
					break
				}
			}
		}
		if fault != nil {
			return fault
		}
	}
	return nil
}

// filler puts results into an application's structs.
type filler struct {
	*response
	// strict fails on a value that a struct cannot take. Otherwise its field fails, if it is selected.
	strict bool
}

func (f *filler) entry(ctx context.Context, s *step, e *entry, into reflect.Value) error {
	if s.typ.Elem == nil {
		r := e.items[0].result()
		if r.first < 0 && s.typ.NonNull && !f.strict { // a resolver that reads the result has its own say
			return noRow(s.field)
		}
		return f.result(r, into)
	}
	return eachItem(into, len(e.items), func(i int, item reflect.Value) error {
		if err := f.result(e.items[i].result(), item); err != nil {
			item.SetZero()
			graphql.AddError(graphql.WithPathContext(ctx, graphql.NewPathWithIndex(i)), f.present(ctx, err))
		}
		return nil
	})
}

func (f *filler) result(r *result, into reflect.Value) error {
	switch {
	case r.err != nil:
		return r.err
	case r.page != nil:
		return f.page(r, into)
	case r.first < 0:
		return nil
	}
	return f.row(r.level, r.first, into)
}

func (f *filler) page(r *result, into reflect.Value) error {
	v, p := r.level, r.page
	name := v.field.Definition.Type.Name()
	page, err := f.structs[name].allocate(into)
	if err != nil {
		return err
	}
	missing := make([]connection.Value, len(p.Missing))
	for i, source := range p.Missing {
		missing[i] = connection.TextValue(source)
	}
	errs := []error{
		page.set("totalCount", connection.IntValue(int64(p.Count))), page.set("totalCountCapped", connection.BoolValue(p.Capped)),
		page.set("pageSize", connection.IntValue(int64(p.Size))), page.set("missingSources", connection.ListValue(missing...)),
	}
	if nodes := page.field("nodes"); nodes.IsValid() && v.nodes {
		errs = append(errs, eachItem(nodes, len(p.Edges), func(i int, item reflect.Value) error { return f.row(v, r.first+i, item) }))
	}
	fields := f.model.Public.Types[name].Fields
	if edges, def := page.field("edges"), fields.ForName("edges"); edges.IsValid() && def != nil && v.edges {
		errs = append(errs, eachItem(edges, len(p.Edges), func(i int, item reflect.Value) error { return f.edge(def.Type.Name(), r, i, item) }))
	}
	if info, def := page.field("pageInfo"), fields.ForName("pageInfo"); info.IsValid() && def != nil {
		errs = append(errs, f.pageInfo(def.Type.Name(), p, info))
	}
	return errors.Join(errs...)
}

func (f *filler) edge(name string, r *result, i int, into reflect.Value) error {
	edge, err := f.structs[name].allocate(into)
	if node := edge.field("node"); err == nil && node.IsValid() {
		err = f.row(r.level, r.first+i, node)
	}
	if err != nil || !r.level.cursors {
		return err
	}
	return setCursor(edge, "cursor", r.page, i)
}

func (f *filler) pageInfo(name string, p *connection.Page, into reflect.Value) error {
	info, err := f.structs[name].allocate(into)
	if err != nil {
		return err
	}
	err = errors.Join(info.set("hasNextPage", connection.BoolValue(p.HasNext)), info.set("hasPreviousPage", connection.BoolValue(p.HasPrevious)))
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
func (f *filler) row(v *level, index int, into reflect.Value) error {
	row := &filled{level: v, index: index}
	part, values := row.part(), row.values()
	object, err := f.structs[part.Type.Name].allocate(into)
	if err != nil {
		return err
	}
	for _, field := range part.Type.Fields {
		if field.Role != model.Column && field.Role != model.GlobalID || !row.holds(field) {
			continue
		}
		if field.Role == model.GlobalID {
			err = object.set(field.Name, connection.TextValue(f.config.IDs.Encode(part.ID(values))))
		} else if target := object.field(field.Name); target.IsValid() {
			err = setColumn(target, field, values[part.Cells[field.Slots[0]]])
		}
		switch {
		case err == nil:
		case f.strict || into.Kind() == reflect.Struct: // gqlgen copies it, and then the row is not known
			return unfit(field.Path(), err)
		default:
			if row.faults == nil {
				row.faults = map[*model.Field]error{}
			}
			row.faults[field], err = unfit(field.Path(), err), nil
			f.faulty.Store(true)
		}
	}
	row.pointer = object.Addr()
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.rows == nil {
		f.rows = map[any]*filled{}
	}
	f.rows[row.pointer.Interface()] = row
	return nil
}

func setColumn(into reflect.Value, f *model.Field, v connection.Value) error {
	if _, err := scalar.Append(make([]byte, 0, 64), f.Scalar, f.Definition.Type, v); err != nil && !f.Hidden {
		return err // what the direct path would refuse
	}
	return setValue(into, f.Scalar, v)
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
