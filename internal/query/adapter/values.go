package adapter

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// setValue stores a value in a variable of any type that gqlgen can bind to its scalar.
func setValue(into reflect.Value, s *model.Scalar, stored connection.Value) error {
	switch {
	case scalar.IsNull(stored):
		return nil
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return setValue(into.Elem(), s, stored)
	case stored.Kind() == connection.List && into.Kind() == reflect.Slice && into.Type().Elem().Kind() != reflect.Uint8:
		items := stored.Items()
		return eachItem(into, len(items), func(i int, item reflect.Value) error { return setValue(item, s, items[i]) })
	}
	v, err := scalar.Show(s, stored)
	if err != nil {
		return err
	}
	if enum, ok := into.Addr().Interface().(graphql.Unmarshaler); ok && s.Format == model.Enum {
		return enum.UnmarshalGQL(v.String())
	}
	switch target := into.Addr().Interface().(type) {
	case *time.Time:
		if v, ok := v.Convert(connection.Time); ok && v.Infinite() == 0 {
			*target = v.Time()
			return nil
		}
	case *json.RawMessage:
		*target = scalar.AppendJSON(nil, v)
		return nil
	case sql.Scanner:
		return target.Scan(driverValue(stored))
	case encoding.TextUnmarshaler:
		return target.UnmarshalText(v.Append(nil))
	default:
		if setByKind(into, s, v, stored) {
			return nil
		}
	}
	return fmt.Errorf("the stored value does not fit the Go type %s", into.Type())
}

func setByKind(into reflect.Value, s *model.Scalar, v, stored connection.Value) bool {
	switch {
	case into.Kind() == reflect.String && s.Format != model.JSON:
		into.SetString(v.String())
		return true
	case into.Kind() == reflect.Slice && into.Type().Elem().Kind() == reflect.Uint8:
		into.SetBytes(stored.Bytes())
		return true
	case s.Format == model.Enum:
		v = stored
	case into.CanInt() || into.CanUint() || into.CanFloat():
		v, _ = v.Convert(connection.Int)
	case into.Kind() == reflect.String:
		into.SetString(string(scalar.AppendJSON(nil, v)))
		return true
	}
	// JSON knows how to put a number into any width, and a document into maps and structs.
	return !v.IsNull() && json.Unmarshal(scalar.AppendJSON(nil, v), into.Addr().Interface()) == nil
}

func driverValue(v connection.Value) driver.Value {
	switch v.Kind() {
	case connection.Bool:
		return v.Bool()
	case connection.Int:
		return v.Int()
	case connection.Float:
		return v.Float()
	case connection.Bytes:
		return v.Bytes()
	case connection.Time, connection.Date:
		if v.Infinite() == 0 {
			return v.Time()
		}
	default:
	}
	return v.String()
}
