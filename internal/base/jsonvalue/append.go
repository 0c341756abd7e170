// Package jsonvalue converts between a [connection.Value] and JSON.
//
// NULL, lists and JSON itself are the same for every user. Where users differ, which is in how a single number,
// text or time is spelled, they pass a function.
package jsonvalue

import (
	"encoding/json"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

// Append appends the nearest JSON to a value. What JSON has no type for, such as a time or NaN, is a string.
func Append(b []byte, v connection.Value) []byte { return AppendAs(b, v, nil) }

// AppendAs is [Append], with each value that is not a list first passed through replace, unless that is nil.
func AppendAs(b []byte, v connection.Value, replace func(connection.Value) connection.Value) []byte {
	if v.Kind() == connection.List {
		b = append(b, '[')
		for i, item := range v.Items() {
			if i > 0 {
				b = append(b, ',')
			}
			b = AppendAs(b, item, replace)
		}
		return append(b, ']')
	}
	if replace != nil {
		v = replace(v)
	}
	switch {
	case v.IsNull():
		return append(b, "null"...)
	case isJSONAlready(v):
		return v.Append(b)
	default:
		return AppendQuoted(b, v)
	}
}

// isJSONAlready reports whether a value's own spelling is valid JSON that means the same.
func isJSONAlready(v connection.Value) bool {
	switch v.Kind() {
	case connection.Bool, connection.Int, connection.JSON:
		return true
	case connection.Float:
		return !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case connection.Decimal:
		return !strings.ContainsAny(v.String(), "NI") // NaN and Infinity
	default:
		return false
	}
}

// AppendQuoted appends a value's spelling as a JSON string.
func AppendQuoted(b []byte, v connection.Value) []byte {
	if kind := v.Kind(); kind == connection.Text || kind == connection.JSON || kind == connection.List {
		return AppendString(b, v.String())
	}
	// No other kind has a character that needs an escape.
	b = append(b, '"')
	b = v.Append(b)
	return append(b, '"')
}

// AppendString appends a JSON string. Most text needs no escapes, and then nothing is allocated.
func AppendString(b []byte, s string) []byte {
	plain, bits := true, byte(0)
	for i := 0; i < len(s) && plain; i++ {
		c := s[i]
		plain = c >= ' ' && c != '"' && c != '\\'
		bits |= c
	}
	if plain && (bits < utf8.RuneSelf || utf8.ValidString(s)) {
		b = append(b, '"')
		b = append(b, s...)
		return append(b, '"')
	}
	quoted, _ := json.Marshal(s) // a string cannot fail
	return append(b, quoted...)
}
