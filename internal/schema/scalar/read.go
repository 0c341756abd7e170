package scalar

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Read returns the value of an argument, as JSON or gqlparser decodes it. A list becomes a List, and one
// value where a list belongs becomes a list of it. Its error says what it expected.
//
// gqlparser lets "5" pass as an Int and "desc" as DESC. The specification does not, and nor does Read.
func Read(s *model.Scalar, input any) (connection.Value, error) { return read(s, s.Depth, input) }

func read(s *model.Scalar, depth int, input any) (connection.Value, error) {
	switch {
	case input == nil:
		return connection.Value{}, nil
	case depth == 0:
		return readItem(s, input)
	}
	inputs := Items(input)
	items := make([]connection.Value, len(inputs))
	for i := range inputs {
		var err error
		if items[i], err = read(s, depth-1, inputs[i]); err != nil {
			return connection.Value{}, err
		}
	}
	return connection.ListValue(items...), nil
}

func readItem(s *model.Scalar, input any) (connection.Value, error) {
	if s.Format == model.JSON {
		text, err := json.Marshal(input)
		return connection.JSONValue(string(text)), err
	}
	v, ok := Plain(input)
	text, number := v.Kind() == connection.Text, v.Kind().ComparesWith(connection.Int)
	switch s.Format {
	case model.Int:
		n, isWhole := whole(v.String())
		return n, expect(number && isWhole && n.Kind() == connection.Int && n.Int() == int64(int32(n.Int())), input, "a whole number of at most 32 bits")
	case model.BigInt:
		n, isWhole := whole(v.String())
		return n, expect((number || text) && isWhole, input, "a whole number")
	case model.Float:
		f, err := connection.Parse(connection.Float, v.String())
		return f, expect(number && err == nil, input, "a number")
	case model.Boolean:
		return v, expect(v.Kind() == connection.Bool, input, "true or false")
	case model.String:
		return v, expect(text, input, "a string")
	case model.ID:
		_, isWhole := whole(v.String())
		return connection.TextValue(v.String()), expect(text || number && isWhole, input, "a string or a whole number")
	case model.Enum:
		if stored, known := s.Stored[v.String()]; known && text {
			return stored, nil
		}
		return v, expect(false, input, "one of "+strings.Join(slices.Sorted(maps.Keys(s.Stored)), ", "))
	case model.Opaque:
		return v, expect(ok, input, "a string, a number or a Boolean")
	default:
		if err := expect(text || number, input, "a "+s.Name); err != nil {
			return v, err
		}
		return connection.Parse(s.Kind, v.String())
	}
}

func expect(ok bool, input any, want string) error {
	if ok {
		return nil
	}
	given, err := json.Marshal(input)
	if err != nil {
		return errors.New("the value is not " + want)
	}
	return fmt.Errorf("%.60s is not %s", given, want)
}

// Plain returns a string, a number or a Boolean as a value, and false for anything else. An application's
// claims and arguments may be of its own Go types.
func Plain(input any) (connection.Value, bool) {
	var number string
	switch input := input.(type) {
	case string:
		return connection.TextValue(input), true
	case bool:
		return connection.BoolValue(input), true
	case json.Number:
		number = string(input)
	case encoding.TextMarshaler: // such as a time or a UUID
		if v := reflect.ValueOf(input); v.Kind() == reflect.Pointer && v.IsNil() {
			return connection.Value{}, false
		}
		text, err := input.MarshalText()
		return connection.TextValue(string(text)), err == nil
	default:
		switch v := reflect.ValueOf(input); {
		case v.Kind() == reflect.String:
			return connection.TextValue(v.String()), true
		case v.CanInt():
			return connection.IntValue(v.Int()), true
		case v.CanUint():
			number = strconv.FormatUint(v.Uint(), 10)
		case v.CanFloat():
			number = strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())
		default:
			return connection.Value{}, false
		}
	}
	if n, err := strconv.ParseInt(number, 10, 64); err == nil {
		return connection.IntValue(n), true
	}
	v, err := connection.Parse(connection.Decimal, number)
	return v, err == nil
}
