package adapter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/query/bind"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// changedArguments returns the arguments that an application's directives or middleware may have changed, as
// its resolver gets them. So a directive that puts the caller's name in a filter takes effect. The other
// arguments are read from the document, where no digit has been rounded.
func (r *response) changedArguments(c *call) (bind.Arguments, error) {
	withDirectives := r.extension.goFields[c.field.Path()].Arguments
	if c.original == nil && withDirectives == nil && r.middleware != unseenMiddleware {
		return nil, nil
	}
	var changed bind.Arguments
	for _, arg := range c.field.Definition.Arguments {
		value, err := r.extension.inputOf(reflect.ValueOf(c.context.Args[arg.Name]), arg.Type)
		differs := c.original != nil && !reflect.DeepEqual(value, c.original[arg.Name])
		// An argument's own directives run before Riffle sees it, and so does unseen middleware.
		mayDiffer := slices.Contains(withDirectives, arg.Name) || r.middleware == unseenMiddleware
		if !differs && !mayDiffer {
			continue
		}
		if err != nil && filtersBy(c.field, arg.Name) {
			return nil, fmt.Errorf("%s(%s:): %w", c.field.Path(), arg.Name, err)
		}
		if changed == nil {
			changed = bind.Arguments{}
		}
		changed[arg.Name] = value
	}
	return changed, nil
}

// filtersBy reports whether an argument decides which rows a field gives.
func filtersBy(f *model.Field, name string) bool {
	return f.Connection == nil || slices.Contains(f.Connection.Arguments, name)
}

// inputOf turns an argument that gqlgen has unmarshalled back into a variable's value, as far as it can.
func (e *Extension) inputOf(v reflect.Value, t *ast.Type) (any, error) {
	v = behind(v)
	if !v.IsValid() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return nil, nil
	}
	if _, omittable := v.Interface().(interface{ IsSet() bool }); omittable && v.MethodByName("Value").IsValid() {
		return e.inputOf(v.MethodByName("Value").Call(nil)[0], t)
	}
	def := e.service.Model.Public.Types[t.Name()]
	var err, failed error
	switch {
	case t.Elem != nil && v.Kind() == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i], err = e.inputOf(v.Index(i), t.Elem)
			failed = errors.Join(failed, err)
		}
		return items, failed
	case def.Kind == ast.InputObject:
		fields := map[string]any{}
		for _, f := range def.Fields {
			field := within(v, []string{f.Name})
			if object, ok := v.Interface().(map[string]any); ok {
				field = reflect.ValueOf(object[f.Name])
			} else if !field.IsValid() {
				failed = errors.Join(failed, fmt.Errorf("%s has no field for %s; name one after it", v.Type(), f.Name))
			}
			fields[f.Name], err = e.inputOf(field, f.Type)
			failed = errors.Join(failed, err)
		}
		return fields, failed
	}
	return leafOf(v, def.Name)
}

func leafOf(v reflect.Value, scalar string) (any, error) {
	if v.CanAddr() && v.Addr().Type().Implements(reflect.TypeFor[graphql.Marshaler]()) {
		v = v.Addr()
	}
	var text bytes.Buffer
	switch leaf := v.Interface().(type) {
	case graphql.Marshaler:
		leaf.MarshalGQL(&text)
	case json.RawMessage:
		text.Write(leaf)
	case time.Time:
		if scalar == "Date" {
			return leaf.Format(time.DateOnly), nil
		}
		return leaf, nil
	default:
		return leaf, nil
	}
	var value any
	decoder := json.NewDecoder(&text)
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err
}
