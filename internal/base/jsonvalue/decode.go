package jsonvalue

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
)

// Parser reads one JSON value as a kind other than List or JSON. For a string, text is what it holds and quoted
// is true. For anything else, text is the JSON itself.
type Parser func(kind connection.Kind, text string, quoted bool) (connection.Value, error)

// Decode reads JSON as a kind, and the items of a List as the kind item. JSON's null is NULL, and the kind Null
// stands for JSON. Unless the kind is List, raw must be valid.
func Decode(raw []byte, kind, item connection.Kind, parse Parser) (connection.Value, error) {
	switch {
	case string(raw) == "null":
		return connection.Value{}, nil
	case kind == connection.Null || kind == connection.JSON:
		return connection.JSONValue(string(raw)), nil
	case kind == connection.List:
		return decodeList(raw, item, parse)
	case !bytes.HasPrefix(bytes.TrimSpace(raw), []byte(`"`)):
		return parse(kind, string(raw), false)
	}
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		return connection.Value{}, err
	}
	return parse(kind, text, true)
}

func decodeList(raw []byte, item connection.Kind, parse Parser) (connection.Value, error) {
	var array []json.RawMessage
	if json.Unmarshal(raw, &array) != nil {
		return connection.Value{}, fmt.Errorf("%.60q is not an array", raw)
	}
	if array == nil { // null, with spaces around it
		return connection.Value{}, nil
	}
	items := make([]connection.Value, len(array))
	for i, element := range array {
		var err error
		items[i], err = Decode(element, item, connection.Null, parse)
		if err != nil {
			return connection.Value{}, err
		}
	}
	return connection.ListValue(items...), nil
}
