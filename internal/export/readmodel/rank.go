package readmodel

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Rank appends bytes that sort as a value does under [connection.Compare], and that no other value's start
// with. The ranks of a row's key, one after another, let one column order keys of any length and kind.
// Values that mean the same have one rank, and a UUID has that of its text.
func Rank(b []byte, v connection.Value) []byte {
	switch kind := v.Kind(); {
	case kind == connection.Null:
		return append(b, 0xff)
	case kind == connection.Bool:
		return append(b, 0x01, byte(v.Int()))
	case kind.ComparesWith(connection.Int):
		return rankNumber(b, v)
	case kind.ComparesWith(connection.Time):
		b = binary.BigEndian.AppendUint64(append(b, 0x40), uint64(v.Int())^1<<63)
		if v.Infinite() != 0 {
			return b
		}
		return binary.BigEndian.AppendUint32(b, uint32(v.Time().Nanosecond()))
	case kind == connection.Bytes:
		return rankText(append(b, 0x30), string(v.Bytes()))
	default:
		return rankText(append(b, 0x20), v.String())
	}
}

func rankText(b []byte, text string) []byte {
	return append(append(b, strings.ReplaceAll(text, "\x00", "\x00\xff")...), 0, 0)
}

// rankNumber writes a class, the number of digits before the point, the digits and a zero. Below zero, all
// after the class is inverted.
func rankNumber(b []byte, v connection.Value) []byte {
	text := v.String()
	switch text {
	case "-Infinity":
		return append(b, 0x10)
	case "Infinity":
		return append(b, 0x13)
	case "NaN":
		return append(b, 0x14)
	}
	if f := v.Float(); v.Kind() == connection.Float && f == math.Trunc(f) {
		text = strconv.FormatFloat(f, 'f', 0, 64)
	} else if v.Kind() == connection.Float {
		text = strconv.FormatFloat(f, 'f', -1, 64)
	}
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	start := len(b)
	b = binary.BigEndian.AppendUint16(append(b, 0x12), uint16(len(whole)))
	b = append(append(append(b, whole...), fraction...), 0)
	if negative && (whole != "0" || fraction != "") {
		b[start] = 0x11
		for i := start + 1; i < len(b); i++ {
			b[i] = ^b[i]
		}
	}
	return b
}
