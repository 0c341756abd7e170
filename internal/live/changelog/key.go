package changelog

import (
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Row is a row that was inserted, updated or deleted.
type Row struct {
	// Key holds the columns of every key that the schema gives the table.
	Key map[connection.Column]connection.Value
	// New is true if no row had the key before, as far as the entries that were read go.
	New bool
}

// Values returns the row's values in some columns of its key.
func (r Row) Values(columns []connection.Column) []connection.Value {
	values := make([]connection.Value, len(columns))
	for i, column := range columns {
		values[i] = r.Key[column]
	}
	return values
}

// parseKey reads an entry's key. It reports false unless each value is sure to be the one that the source serves.
func parseKey(text string, columns []keyColumn) (map[connection.Column]connection.Value, bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &object) != nil {
		return nil, false
	}
	key := make(map[connection.Column]connection.Value, len(columns))
	for _, c := range columns {
		value, ok := parseValue(object[c.Name], c)
		if !ok {
			return nil, false
		}
		key[c.column] = value
	}
	return key, true
}

func parseValue(written json.RawMessage, c keyColumn) (connection.Value, bool) {
	var text string
	switch {
	case len(written) == 0 || string(written) == "null" || c.Kind == connection.Float:
		return connection.Value{}, false
	case written[0] == '{':
		return parseBytes(written, c.Kind)
	case written[0] != '"':
		text = string(written)
	case json.Unmarshal(written, &text) != nil:
		return connection.Value{}, false
	}
	if strings.ContainsRune(text, '\uFFFD') || c.Kind == connection.Bytes { // it was not stored as UTF-8, or not as bytes
		return connection.Value{}, false
	}
	value, err := connection.Parse(c.Kind, text)
	switch {
	case err == nil:
	case c.Kind == connection.Int: // an unsigned one may be served as a decimal
		value, err = connection.Parse(connection.Decimal, text)
	case c.Kind == connection.Time && hasNoZone(c.Type):
		value, err = connection.Parse(c.Kind, strings.Replace(text, " ", "T", 1)+"Z")
	}
	return value, err == nil
}

// parseBytes reads {"hex": "00ff"}.
func parseBytes(written json.RawMessage, kind connection.Kind) (connection.Value, bool) {
	var object struct{ Hex string }
	if json.Unmarshal(written, &object) != nil || kind != connection.Bytes && kind != connection.UUID {
		return connection.Value{}, false
	}
	b, err := hex.DecodeString(object.Hex)
	if err != nil {
		return connection.Value{}, false
	}
	return connection.BytesValue(b).Convert(kind)
}

// hasNoZone reports whether a type's times are taken as UTC. MySQL's TIMESTAMP is not among them: a trigger
// sees it in the writer's zone.
func hasNoZone(typ string) bool {
	typ = strings.ToLower(typ)
	return strings.HasPrefix(typ, "datetime") || strings.HasSuffix(typ, "without time zone")
}
