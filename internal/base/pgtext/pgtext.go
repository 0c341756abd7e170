// Package pgtext spells values in PostgreSQL's text format, for parameters and for COPY.
package pgtext

import (
	"encoding/hex"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
)

// Append spells a value other than NULL as PostgreSQL reads it.
func Append(b []byte, v connection.Value) []byte {
	switch v.Kind() {
	case connection.Bytes:
		return hex.AppendEncode(append(b, `\x`...), v.Bytes())
	case connection.Time, connection.Date:
		return appendTime(b, v)
	case connection.List:
		return appendArray(b, v.Items())
	default:
		return v.Append(b)
	}
}

func appendTime(b []byte, v connection.Value) []byte {
	if v.Infinite() != 0 || v.Time().Year() > 0 {
		return v.Append(b)
	}
	t := v.Time()
	return t.AppendFormat(fmt.Appendf(b, "%04d", 1-t.Year()), "-01-02 15:04:05.999999+00 BC")
}

func appendArray(b []byte, items []connection.Value) []byte {
	b = append(b, '{')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		switch item.Kind() {
		case connection.Null, connection.Int, connection.List:
			b = Append(b, item)
		default:
			var scratch [64]byte
			b = append(b, '"')
			for _, c := range Append(scratch[:0], item) {
				if c == '"' || c == '\\' {
					b = append(b, '\\')
				}
				b = append(b, c)
			}
			b = append(b, '"')
		}
	}
	return append(b, '}')
}
