package sqlsource

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/jsonvalue"
)

// liftJSON serves text that is not JSON as a JSON string.
func liftJSON(v connection.Value, key bool) (connection.Value, bool) {
	if parsed, err := connection.Parse(connection.JSON, v.String()); err == nil {
		return parsed, !key || v.Kind() == connection.Text
	}
	return connection.JSONValue(JSON(connection.TextValue(v.String()))), !key && v.Kind() != connection.Bytes
}

// JSON spells a value as JSON.
func JSON(v connection.Value) string { return string(jsonvalue.AppendAs(nil, v, marshalText)) }

// marshalText spells text as encoding/json does, with <, > and & escaped.
func marshalText(v connection.Value) connection.Value {
	if v.Kind() != connection.Text {
		return v
	}
	quoted, _ := json.Marshal(v.String()) // a string always marshals
	return connection.JSONValue(string(quoted))
}

func (s *Source) readLists(c *Column, item connection.Kind) {
	item = cmp.Or(item, connection.JSON)
	stored, kind := c.Fit, c.Stored
	c.Info.Item, c.Info.Unordered, c.Expected = item, true, "a JSON array of "+item.String()+" items"
	c.Fit = func(v connection.Value) Fitted {
		text, _ := connection.Parse(kind, JSON(v))
		return stored(text)
	}
	c.Lift = func(v connection.Value, _ bool) (connection.Value, bool) {
		return readList([]byte(v.String()), item)
	}
	c.Contains = func(w *Writer, column string, v connection.Value) {
		if v, ok := v.Convert(item); ok && !strings.Contains(v.String(), "\x00") {
			s.dialect.ContainsJSON(w, column, connection.TextValue(JSON(connection.ListValue(v))))
		} else {
			w.SQL("FALSE")
		}
	}
}

// readList reads a JSON array. An array inside it is a further dimension, unless the items are JSON.
func readList(text []byte, item connection.Kind) (connection.Value, bool) {
	list, err := jsonvalue.Decode(text, connection.List, item, parseItem)
	return list, err == nil
}

var errItem = errors.New("an item is not of the list's type")

func parseItem(kind connection.Kind, text string, quoted bool) (connection.Value, error) {
	if !quoted && strings.HasPrefix(text, "[") {
		return jsonvalue.Decode([]byte(text), connection.List, kind, parseItem)
	}
	v, ok := connection.TextValue(text).Convert(kind)
	if !ok {
		return v, errItem
	}
	return v, nil
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// JSONPath spells the steps of a path as SQLite and MySQL take them. Digits are an index into an array.
func JSONPath(steps []string) string {
	path := "$"
	for _, step := range steps {
		switch {
		case IsIndex(step):
			path += "[" + step + "]"
		case plainKey.MatchString(step): // as people write it in an index, which must match letter for letter
			path += "." + step
		default:
			path += `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(step) + `"`
		}
	}
	return path
}

// IsIndex reports whether a step of a path is an index into an array.
func IsIndex(step string) bool {
	return step != "" && len(step) < 10 && strings.Trim(step, "0123456789") == ""
}
