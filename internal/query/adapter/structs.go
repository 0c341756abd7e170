package adapter

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// goStruct is the Go side of an object type.
type goStruct struct {
	typ reflect.Type
	// fields is keyed by the GraphQL name where gqlgen reads the field, and otherwise by its folded Go name.
	fields map[string][]int
}

// folded is a name as gqlgen matches it. The space keeps it apart from the GraphQL names in the same map.
func folded(name string) string { return " " + strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func newGoStruct(name string, typ reflect.Type, goFields map[string]plan.GoField) *goStruct {
	s := &goStruct{typ: typ, fields: map[string][]int{}}
	for _, f := range reflect.VisibleFields(typ) {
		if f.IsExported() {
			s.fields[folded(f.Name)] = f.Index
		}
	}
	for path, b := range goFields {
		if field, ok := strings.CutPrefix(path, name+"."); ok && b.Name != "" {
			if f, ok := typ.FieldByName(b.Name); ok {
				s.fields[field] = f.Index
			}
		}
	}
	return s
}

// goValue is a struct of an application.
type goValue struct {
	*goStruct
	reflect.Value
}

// allocate puts a new struct in a variable, which may be the struct itself, a pointer or an interface.
func (s *goStruct) allocate(into reflect.Value) (goValue, error) {
	switch {
	case s == nil:
		return goValue{}, errors.New("a type is not bound to a struct; bind it to one, and generate the code again")
	case into.Type() == s.typ:
		return goValue{s, into}, nil
	}
	pointer := reflect.New(s.typ)
	return goValue{s, pointer.Elem()}, assign(into, pointer)
}

func assign(into, pointer reflect.Value) error {
	switch {
	case pointer.Type().AssignableTo(into.Type()):
		into.Set(pointer)
	case pointer.Type().Elem() == into.Type():
		into.Set(pointer.Elem())
	default:
		return fmt.Errorf("%s does not fit the Go type %s", pointer.Type(), into.Type())
	}
	return nil
}

// at returns the struct behind any pointers and interfaces, if it is of this type.
func (s *goStruct) at(v reflect.Value) (goValue, bool) {
	v = behind(v)
	return goValue{s, v}, s != nil && v.IsValid() && v.Type() == s.typ
}

// behind returns what pointers and interfaces lead to, which is not valid if one is nil.
func behind(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

// within follows GraphQL names through structs that the binding does not list, matching them as gqlgen does.
func within(v reflect.Value, names []string) reflect.Value {
	for _, name := range names {
		v = behind(v)
		if v.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		fields := reflect.VisibleFields(v.Type())
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool {
			tag, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return f.IsExported() && (tag == name || folded(f.Name) == folded(name))
		})
		if i < 0 {
			return reflect.Value{}
		}
		v, _ = v.FieldByIndexErr(fields[i].Index)
	}
	return v
}

func structPointer(v reflect.Value) reflect.Value {
	v = behind(v)
	if v.Kind() != reflect.Struct || !v.CanAddr() {
		return reflect.Value{}
	}
	return v.Addr()
}

// index is nil if the struct has nothing for a GraphQL field.
func (s *goStruct) index(name string) []int {
	if s == nil {
		return nil
	}
	if index, ok := s.fields[name]; ok {
		return index
	}
	return s.fields[folded(name)]
}

// field returns the Go field for a GraphQL field, which is not valid if there is none. It allocates
// the embedded structs on the way.
func (v goValue) field(name string) reflect.Value {
	index := v.index(name)
	if index == nil {
		return reflect.Value{}
	}
	field := v.Value
	for _, i := range index {
		if field.Kind() == reflect.Pointer { // an embedded one
			if field.IsNil() && field.CanSet() {
				field.Set(reflect.New(field.Type().Elem()))
			}
			field = field.Elem()
			if !field.IsValid() {
				return field
			}
		}
		field = field.Field(i)
	}
	return field
}

var anyScalar = &model.Scalar{Format: model.Opaque}

func (v goValue) set(name string, value connection.Value) error {
	if field := v.field(name); field.IsValid() {
		return setValue(field, anyScalar, value)
	}
	return nil
}

// get reads a field as a stored value. s may be nil.
func (v goValue) get(name string, s *model.Scalar) (connection.Value, error) {
	index := v.index(name)
	field, err := v.FieldByIndexErr(index)
	if index == nil || err != nil {
		return connection.Value{}, fmt.Errorf("%s has no field for %s", v.typ, name)
	}
	plain, err := driver.DefaultParameterConverter.ConvertValue(field.Interface())
	var value connection.Value
	switch plain := plain.(type) {
	case time.Time:
		value = connection.TimeValue(plain)
	case []byte:
		value = connection.BytesValue(plain)
	default:
		value, _ = scalar.Plain(plain)
	}
	if s != nil && s.Format == model.Enum {
		if stored, ok := s.Stored[value.String()]; ok {
			value = stored
		}
	}
	return value, err
}
