package adapter

import (
	"errors"
	"reflect"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// setShown stores the value of a field of some type, and refuses what the direct path would refuse.
func setShown(into reflect.Value, f *model.Field, t *ast.Type, v connection.Value) error {
	_, err := scalar.Append(nil, f.Scalar, t, v)
	if err == nil {
		err = setValue(into, f.Scalar, v)
	}
	if err != nil {
		return execute.CannotShow(f, err)
	}
	return nil
}

func setExpression(f *model.Field, r *execute.Result, into reflect.Value) error {
	if r.First < 0 {
		return nil
	}
	return setShown(into, f, f.Definition.Type, r.Value())
}

// edgeFields fills in the fields that an edge has from its link. into is the variable that holds the edge.
func (f filler) edgeFields(step *plan.Step, row []connection.Value, edge goValue, into reflect.Value) error {
	for _, field := range step.EdgeFields {
		name := field.Field.Name
		err := setShown(edge.field(name), field.Field, field.Type, step.LinkValue(row, field.Field))
		if err != nil && !f.failLater(edge, into, name, err) {
			return err
		}
	}
	return nil
}

// counts fills in the estimatedCount and the facets of a connection, if they are selected.
func (f filler) counts(r *execute.Result, page goValue, into reflect.Value) error {
	step := r.Level.Invocation.Step
	if step.Want.Estimate {
		if err := page.set("estimatedCount", execute.EstimatedCount(r.Page)); err != nil {
			return err
		}
	}
	field := page.field("facets")
	if r.Facets == nil || !field.IsValid() {
		return nil
	}
	err := r.Facets.Err
	if err == nil {
		err = f.facets(f.typeOfField(step.Connection.Definition.Type.Name(), "facets"), r.Facets, field)
	}
	if err != nil && !f.failLater(page, into, "facets", err) {
		return err
	}
	return nil
}

func (f filler) facets(typeName string, counted *execute.Facets, into reflect.Value) error {
	facets, err := f.allocate(typeName, into)
	if err != nil {
		return err
	}
	errs := []error{facets.set("capped", connection.BoolValue(counted.Capped))}
	for field, values := range counted.Values {
		if list := facets.field(field.Name); list.IsValid() {
			errs = append(errs, eachItem(list, len(values), func(i int, item reflect.Value) error {
				return f.facetValue(f.typeOfField(typeName, field.Name), field, values[i], item)
			}))
		}
	}
	return errors.Join(errs...)
}

func (f filler) facetValue(typeName string, field *model.Field, v execute.FacetValue, into reflect.Value) error {
	facet, err := f.allocate(typeName, into)
	if err != nil {
		return err
	}
	if value := facet.field("value"); value.IsValid() {
		if err := setValue(value, field.Scalar, v.Value); err != nil {
			return execute.CannotShow(field, err)
		}
	}
	return facet.set("count", connection.IntValue(int64(v.Count)))
}

func (f filler) typeOfField(typeName, field string) string {
	return f.response.extension.service.Model.Public.Types[typeName].Fields.ForName(field).Type.Name()
}

// structField is a field of one struct, by the pointer to the struct and the field's name in GraphQL.
type structField struct {
	pointer any
	name    string
}

// failLater makes one field of a connection or an edge fail when gqlgen comes to it, and reports whether it can.
// It cannot if a resolver reads the struct first, or if gqlgen copies the struct, as it does one that into holds by value.
func (f filler) failLater(object goValue, into reflect.Value, name string, err error) bool {
	if f.mode == Read || into.Kind() == reflect.Struct {
		return false
	}
	r := f.response
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.faults == nil {
		r.faults = map[structField]error{}
	}
	r.faults[structField{object.Addr().Interface(), name}] = err
	r.hasFaults.Store(true)
	return true
}

// pageFaultOf returns the error that failLater has for a field, or nil.
func (r *response) pageFaultOf(fc *graphql.FieldContext) error {
	if !r.hasFaults.Load() {
		return nil
	}
	pointer := structPointer(parentOf(fc))
	if !pointer.IsValid() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.faults[structField{pointer.Interface(), fc.Field.Name}]
}
