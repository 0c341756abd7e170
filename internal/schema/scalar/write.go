// Package scalar converts between the values of rows and GraphQL's scalars, in both directions.
package scalar

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/jsonvalue"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// ErrNull is the failure of a non-null field that has no value. The words are gqlgen's.
var ErrNull = errors.New("the requested element is null which the schema does not allow")

// Append appends a value as the JSON of a field of type t. Its error shows no stored value.
func Append(b []byte, s *model.Scalar, t *ast.Type, v connection.Value) ([]byte, error) {
	switch kind := v.Kind(); {
	// Most cells of most pages are one of the first two, and need no conversion or check.
	case kind == connection.Text && s.Format == model.String && s.Depth == 0:
		return jsonvalue.AppendString(b, v.String()), nil
	case (kind == connection.Int && s.Format == model.BigInt || kind == connection.Time && s.Format == model.DateTime) && s.Depth == 0:
		return append(v.Append(append(b, '"')), '"'), nil
	case IsNull(v) && t.NonNull:
		return b, ErrNull
	case IsNull(v):
		return append(b, "null"...), nil
	case t.Elem == nil:
		return appendItem(b, s, v)
	case v.Kind() != connection.List:
		return b, fmt.Errorf("the stored value is a %s, not a list; change the field's type", v.Kind())
	}
	b = append(b, '[')
	for i, item := range v.Items() {
		if i > 0 {
			b = append(b, ',')
		}
		var err error
		if b, err = Append(b, s, t.Elem, item); err != nil {
			return b, err
		}
	}
	return append(b, ']'), nil
}

// IsNull reports whether a client sees the value as null, as it does JSON's own null.
func IsNull(v connection.Value) bool {
	return v.IsNull() || v.Kind() == connection.JSON && strings.TrimSpace(v.String()) == "null"
}

func appendItem(b []byte, s *model.Scalar, v connection.Value) ([]byte, error) {
	v, err := Show(s, v)
	switch {
	case err != nil:
		return b, err
	case s.Format == model.Int || s.Format == model.Float || s.Format == model.Boolean:
		return v.Append(b), nil
	case s.Format == model.JSON || s.Format == model.Opaque:
		return jsonvalue.Append(b, v), nil
	}
	return jsonvalue.AppendQuoted(b, v), nil
}

// Show returns a value, which is not NULL, in the kind that a scalar shows: an enum's is its name.
// It fails if the scalar cannot hold the value.
func Show(s *model.Scalar, v connection.Value) (connection.Value, error) {
	switch s.Format {
	case model.String, model.ID, model.JSON, model.Opaque:
		return v, nil
	case model.Enum:
		if name, ok := s.Names[v.String()]; ok {
			return connection.TextValue(name), nil
		}
		return v, fmt.Errorf("the stored value is none of %s; add a value with @stored(as: …)", s.Name)
	default:
	}
	if v.Kind() != s.Kind {
		var ok bool
		if v, ok = convert(s, v); !ok {
			return v, fmt.Errorf("the stored value is not a %s; correct it, or change the field's type", s.Name)
		}
	}
	switch {
	case s.Format == model.Int && v.Int() != int64(int32(v.Int())):
		return v, errors.New("the stored value does not fit the 32 bits of an Int; make the field a BigInt")
	case s.Format == model.Float && !finite(v.Float()):
		return v, errors.New("the stored value is NaN or infinite, which a Float cannot be; make the field a Decimal")
	}
	return v, nil
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func convert(s *model.Scalar, v connection.Value) (connection.Value, bool) {
	v, ok := v.Convert(s.Kind)
	switch {
	case !ok || v.Kind() == s.Kind:
		return v, ok
	case s.Format == model.BigInt:
		return whole(exactText(v))
	case s.Format == model.DateTime && v.Infinite() == 0:
		return connection.TimeValue(v.Time()), true
	case s.Format == model.Int:
		v, ok = whole(v.String())
		return v, ok && v.Kind() == connection.Int
	}
	v, err := connection.Parse(s.Kind, exactText(v))
	return v, err == nil
}

// exactText spells a value, and a whole float exactly. The float 1e23 is 99999999999999991611392, and a filter
// for a 1 with 23 zeros would not find it.
func exactText(v connection.Value) string {
	if f := v.Float(); v.Kind() == connection.Float && finite(f) && f == math.Trunc(f) {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return v.String()
}

// whole reads a whole number of any size, however it is spelled.
func whole(text string) (connection.Value, bool) {
	v, err := connection.Parse(connection.Decimal, text)
	digits, fraction, _ := strings.Cut(v.String(), ".")
	if err != nil || strings.Trim(fraction, "0") != "" || strings.ContainsAny(digits, "NI") {
		return v, false
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return connection.IntValue(n), true
	}
	v, err = connection.Parse(connection.Decimal, digits)
	return v, err == nil
}

// AppendJSON appends the nearest JSON to a value of any kind.
func AppendJSON(b []byte, v connection.Value) []byte { return jsonvalue.Append(b, v) }

// AppendString appends a JSON string.
func AppendString(b []byte, s string) []byte { return jsonvalue.AppendString(b, s) }
