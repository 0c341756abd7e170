// Package jsonpath reads values out of JSON documents, for sources that have no engine to do it.
package jsonpath

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Extract returns what c.Path leads to in a valid document, as c.Kind. It is NULL if nothing is there.
func Extract(document []byte, c connection.Column) (connection.Value, error) {
	if c.Path != "" {
		for step := range strings.SplitSeq(c.Path, ".") {
			document = child(document, step)
		}
	}
	return read(document, c.Kind, c.Item)
}

func child(parent []byte, step string) []byte {
	var object map[string]json.RawMessage
	if json.Unmarshal(parent, &object) == nil {
		return object[step]
	}
	var array []json.RawMessage
	if i, err := strconv.ParseUint(step, 10, 31); err == nil && json.Unmarshal(parent, &array) == nil && int(i) < len(array) {
		return array[i]
	}
	return nil
}

func read(raw []byte, kind, item connection.Kind) (connection.Value, error) {
	switch {
	case raw == nil || string(raw) == "null":
		return connection.Value{}, nil
	case kind == connection.Null || kind == connection.JSON:
		return connection.JSONValue(string(raw)), nil
	case kind == connection.List:
		return readList(raw, item)
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return connection.Parse(kind, text)
}

func readList(raw []byte, kind connection.Kind) (connection.Value, error) {
	var array []json.RawMessage
	if json.Unmarshal(raw, &array) != nil {
		return connection.Value{}, fmt.Errorf("%.60q is not an array", raw)
	}
	items := make([]connection.Value, len(array))
	for i, element := range array {
		var err error
		if items[i], err = read(element, kind, connection.Null); err != nil {
			return connection.Value{}, err
		}
	}
	return connection.ListValue(items...), nil
}
