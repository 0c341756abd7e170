package relay

import (
	"context"
	"database/sql/driver"
	"fmt"
	"reflect"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/adapter"
)

// FindByKey is [Find] with plain Go values. It takes what database/sql takes as an argument: integers, floats,
// strings, Booleans, bytes, a time.Time, a pointer to one of those, or a [driver.Valuer] such as a UUID.
func FindByKey[T any](ctx context.Context, key ...any) (*T, error) {
	values, err := valuesOf(key)
	if err != nil {
		return nil, adapter.Present(ctx, err)
	}
	return Find[T](ctx, values...)
}

// Filter is [Where] with plain Go values, as [FindByKey] takes them. One slice stands for its items, as in
// Filter("state", connection.In, states). A value of another type fails the call that is given the condition.
func Filter(field string, op connection.Op, values ...any) Condition {
	if len(values) == 1 {
		if list := reflect.ValueOf(values[0]); list.Kind() == reflect.Slice && !isOneValue(list) {
			values = make([]any, list.Len())
			for i := range values {
				values[i] = list.Index(i).Interface()
			}
		}
	}
	converted, err := valuesOf(values)
	if err != nil {
		return Condition{err: err}
	}
	return Where(field, op, converted...)
}

// FilterSQL is [WhereSQL] with plain Go values, as [FindByKey] takes them.
func FilterSQL(sql string, values ...any) Condition {
	converted, err := valuesOf(values)
	if err != nil {
		return Condition{err: err}
	}
	return WhereSQL(sql, converted...)
}

// isOneValue reports whether a slice is bytes, or knows its own value.
func isOneValue(slice reflect.Value) bool {
	_, isValuer := slice.Interface().(driver.Valuer)
	return isValuer || slice.Type().Elem().Kind() == reflect.Uint8
}

func valuesOf(plain []any) ([]connection.Value, error) {
	values := make([]connection.Value, len(plain))
	for i, v := range plain {
		var err error
		if values[i], err = valueOf(v); err != nil {
			return nil, fmt.Errorf("cannot use a %T as a key or in a condition; give a number, a string, a Boolean, bytes or a time: %w", v, err)
		}
	}
	return values, nil
}

func valueOf(plain any) (connection.Value, error) {
	if v, ok := plain.(connection.Value); ok {
		return v, nil
	}
	basic, err := driver.DefaultParameterConverter.ConvertValue(plain)
	if err != nil || basic == nil {
		return connection.Value{}, err
	}
	switch v := basic.(type) {
	case int64:
		return connection.IntValue(v), nil
	case float64:
		return connection.FloatValue(v), nil
	case bool:
		return connection.BoolValue(v), nil
	case string:
		return connection.TextValue(v), nil
	case []byte:
		return connection.BytesValue(v), nil
	case time.Time:
		return connection.TimeValue(v), nil
	}
	return connection.Value{}, fmt.Errorf("its value is a %T", basic)
}
