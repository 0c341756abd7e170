// Package jsonpath reads values out of JSON documents, for sources that have no engine to do it.
package jsonpath

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/jsonvalue"
)

// Extract returns what c.Path leads to in a valid document, as c.Kind. It is NULL if nothing is there.
func Extract(document []byte, c connection.Column) (connection.Value, error) {
	if c.Path != "" {
		for step := range strings.SplitSeq(c.Path, ".") {
			document = child(document, step)
		}
	}
	if document == nil {
		return connection.Value{}, nil
	}
	return jsonvalue.Decode(document, c.Kind, c.Item, parse)
}

// parse takes a value with or without quotes, so 7 and "7" are the same.
func parse(kind connection.Kind, text string, _ bool) (connection.Value, error) {
	return connection.Parse(kind, text)
}

// child returns an object's member or an array's element, or nil if there is none.
func child(parent []byte, step string) []byte {
	var object map[string]json.RawMessage
	if json.Unmarshal(parent, &object) == nil {
		return object[step]
	}
	index, err := strconv.ParseUint(step, 10, 31)
	if err != nil {
		return nil
	}
	var array []json.RawMessage
	err = json.Unmarshal(parent, &array)
	if err != nil || int(index) >= len(array) {
		return nil
	}
	return array[index]
}
