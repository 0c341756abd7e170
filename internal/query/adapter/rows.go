package adapter

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// filledRow is a row that has been put into a struct. Riffle remembers it, since the struct need not have a
// field for each column that a relation starts from.
type filledRow struct {
	level   *execute.Level
	index   int
	pointer reflect.Value
	// faults holds the fields whose values the struct could not take.
	faults map[*model.Field]error
}

func (row *filledRow) values() []connection.Value { return row.level.Rows[row.index].Row }
func (row *filledRow) part() *layout.Part         { return row.level.Part(row.index) }

// holds reports whether the row has the columns that a field reads.
func (row *filledRow) holds(f *model.Field) bool {
	part := row.part()
	return part.Type == f.Owner && !slices.ContainsFunc(f.Slots, func(slot int) bool { return part.Cells[slot] < 0 })
}

func (r *response) remember(row *filledRow) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rows == nil {
		r.rows = map[any]*filledRow{}
	}
	r.rows[row.pointer.Interface()] = row
}

// rowOf returns the row that a struct was filled from, or nil if the application made or copied the struct.
func (r *response) rowOf(object reflect.Value) *filledRow {
	pointer := structPointer(object)
	if !pointer.IsValid() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows[pointer.Interface()]
}

// faultOf returns why a struct lacks a field's value, or a value that the field is computed from.
func (r *response) faultOf(fc *graphql.FieldContext, f *model.Field) error {
	if !r.hasFaults.Load() {
		return nil
	}
	row := r.rowOf(parentOf(fc))
	switch {
	case row == nil:
		return nil
	case f.Role == model.Column:
		return row.faults[f]
	}
	for _, slot := range f.Slots {
		if err := row.faultInSlot(f.Owner, slot); err != nil {
			return err
		}
	}
	return nil
}

// faultInSlot returns nil if any of the fields that read a column holds its value.
func (row *filledRow) faultInSlot(t *model.Type, slot int) (fault error) {
	for _, f := range t.Fields {
		if f.Role != model.Column || f.Slots[0] != slot {
			continue
		}
		fault = row.faults[f]
		if fault == nil {
			return nil
		}
	}
	return fault
}

// parentFrom returns the values that a field starts from: those that Riffle read, or else those in the struct.
func (r *response) parentFrom(f *model.Field, object reflect.Value) (connection.Parent, error) {
	if row := r.rowOf(object); row != nil && row.holds(f) {
		return row.level.Parent(row.index, f), nil
	}
	t := f.Owner
	from, ok := r.extension.structs[t.Name].at(object)
	if !ok {
		return connection.Parent{}, fmt.Errorf("%s needs its parent; pass the resolver's obj", f.Path())
	}
	key := r.keyInID(t, from)
	parent := connection.Parent{Shard: key.Shard}
	for _, slot := range f.Slots {
		if i := slices.Index(t.Key, slot); i >= 0 && key.Equal != nil {
			parent.Equal = append(parent.Equal, key.Equal[i])
			continue
		}
		i := slices.IndexFunc(t.Fields, func(other *model.Field) bool {
			return other.Role == model.Column && other.Slots[0] == slot && from.index(other.Name) != nil
		})
		if i < 0 {
			return parent, fmt.Errorf("%s starts from %s, which the struct %s does not hold; get the row with relay.Find", f.Path(), t.Columns[slot], from.typ)
		}
		v, err := from.get(t.Fields[i].Name, t.Fields[i].Scalar)
		if err != nil {
			return parent, fmt.Errorf("%s: %w", t.Fields[i].Path(), err)
		}
		parent.Equal = append(parent.Equal, v)
	}
	if t.Labelled() && parent.Shard == "" {
		return parent, fmt.Errorf("%s needs the shard of its parent; get the row with relay.FindByID", f.Path())
	}
	return parent, nil
}

// keyInID returns the key and shard in a struct's global ID, or nothing if it has none of that type.
func (r *response) keyInID(t *model.Type, object goValue) connection.Parent {
	if !t.Node {
		return connection.Parent{}
	}
	id, err := object.get("id", nil)
	if err != nil {
		return connection.Parent{}
	}
	of, key, _ := r.request.NewBinder(context.Background()).Caller.Row(id.String())
	if of != t {
		return connection.Parent{}
	}
	return key
}
