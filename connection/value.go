package connection

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"time"
)

// Kind is the type of a [Value]. The numbers are part of the cursor format.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int     // 64 bits, signed; a larger integer is a Decimal
	Float   // 64 bits
	Decimal // exact, of any length
	Text
	Bytes
	Time // an instant, to the nanosecond
	Date
	UUID
	JSON
	List
)

var kindNames = [...]string{"null", "bool", "int", "float", "decimal", "text", "bytes", "time", "date", "uuid", "json", "list"}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return "kind " + strconv.Itoa(int(k))
}

// ComparesWith reports whether [Compare] orders values of the two kinds by what they mean.
func (k Kind) ComparesWith(other Kind) bool { return k.family() == other.family() }

func (k Kind) family() Kind {
	switch k {
	case Float, Decimal:
		return Int
	case Date:
		return Time
	default:
		return k
	}
}

// Value is one cell of a row. The zero Value is NULL. Two values are == when they have the same kind
// and spelling; [Compare] says whether they mean the same.
type Value struct {
	s     string
	n     int64
	nanos int32
	kind  Kind
}

// BoolValue returns a Bool.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Bool, n: 1}
	}
	return Value{kind: Bool}
}

// IntValue returns an Int.
func IntValue(n int64) Value { return Value{kind: Int, n: n} }

// FloatValue returns a Float.
func FloatValue(f float64) Value { return Value{kind: Float, n: int64(math.Float64bits(f))} }

// TextValue returns a Text.
func TextValue(s string) Value { return Value{kind: Text, s: s} }

// BytesValue returns a Bytes that holds a copy of b.
func BytesValue(b []byte) Value { return Value{kind: Bytes, s: string(b)} }

// UUIDValue returns a UUID.
func UUIDValue(id [16]byte) Value { return Value{kind: UUID, s: string(id[:])} }

// JSONValue returns a JSON. The text must be valid JSON, since replies carry it as it is; [Parse] checks that.
func JSONValue(text string) Value { return Value{kind: JSON, s: text} }

// TimeValue returns a Time.
func TimeValue(t time.Time) Value {
	return Value{kind: Time, n: t.Unix(), nanos: int32(t.Nanosecond())}
}

// DateValue returns the Date that t shows in its own zone.
func DateValue(t time.Time) Value {
	y, m, d := t.Date()
	return Value{kind: Date, n: time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Unix()}
}

// Infinity returns the Time or Date after all others if sign is positive, and otherwise the one before them.
func Infinity(kind Kind, sign int) Value {
	if sign > 0 {
		return Value{kind: kind, n: math.MaxInt64}
	}
	return Value{kind: kind, n: math.MinInt64}
}

// ListValue returns a List.
func ListValue(items ...Value) Value {
	b := make([]byte, 0, 256) // on the stack
	for _, item := range items {
		b = item.Pack(b)
	}
	return Value{kind: List, s: string(b)}
}

// Kind returns the kind of v.
func (v Value) Kind() Kind { return v.kind }

// Size returns about how many bytes of memory v takes.
func (v Value) Size() int { return valueSize + len(v.s) }

// valueSize is that of a Value without its text.
const valueSize = 32

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// Bool returns what a Bool holds.
func (v Value) Bool() bool { return v.n != 0 }

// Int returns what an Int holds.
func (v Value) Int() int64 { return v.n }

// Float returns what a Float holds.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Bytes returns a copy of what a Bytes or a UUID holds.
func (v Value) Bytes() []byte { return []byte(v.s) }

// Time returns what a finite Time or Date holds, in UTC.
func (v Value) Time() time.Time { return time.Unix(v.n, int64(v.nanos)).UTC() }

// Infinite returns 1 or -1 if v is an [Infinity], and otherwise 0.
func (v Value) Infinite() int {
	switch {
	case v.kind.family() != Time:
		return 0
	case v.n == math.MaxInt64:
		return 1
	case v.n == math.MinInt64:
		return -1
	}
	return 0
}

// Items returns what a List holds.
func (v Value) Items() []Value {
	var items []Value
	for r := (reader{rest: v.s}); r.rest != ""; {
		if items == nil {
			items = make([]Value, 0, r.count())
		}
		items = append(items, r.value())
	}
	return items
}

// String returns the spelling of v that [Parse] reads.
func (v Value) String() string {
	if v.kind == Text || v.kind == Decimal || v.kind == JSON {
		return v.s
	}
	return string(v.Append(nil))
}

// Append appends what [Value.String] returns: RFC 3339 in UTC for a Time, and base64 for Bytes.
func (v Value) Append(b []byte) []byte {
	switch v.kind {
	case Null:
		return append(b, "NULL"...)
	case Bool:
		return strconv.AppendBool(b, v.Bool())
	case Int:
		return strconv.AppendInt(b, v.n, 10)
	case Float:
		return appendFloat(b, v.Float())
	case Bytes:
		return base64.StdEncoding.AppendEncode(b, []byte(v.s))
	case Time, Date:
		return v.appendTime(b)
	case UUID:
		id := []byte(v.s)
		for _, group := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
			b = append(hex.AppendEncode(b, group), '-')
		}
		return hex.AppendEncode(b, id[10:])
	case List:
		b = append(b, '[')
		for i, item := range v.Items() {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = item.Append(b)
		}
		return append(b, ']')
	default:
		return append(b, v.s...)
	}
}

func (v Value) appendTime(b []byte) []byte {
	switch sign := v.Infinite(); {
	case sign > 0:
		return append(b, "infinity"...)
	case sign < 0:
		return append(b, "-infinity"...)
	case v.kind == Date:
		return v.Time().AppendFormat(b, time.DateOnly)
	}
	return appendInstant(b, v.Time())
}

// appendInstant is time.RFC3339Nano for UTC. Times are most of the work in a page's cells.
func appendInstant(b []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(b, time.RFC3339Nano)
	}
	hour, minute, second := t.Clock()
	b = append(b, "0000-00-00T00:00:00.000000000"...)
	text, nanos := (*[29]byte)(b[len(b)-29:]), t.Nanosecond()
	put := func(at, n int) { text[at], text[at+1] = '0'+uint8(n)/10, '0'+uint8(n)%10 }
	put(0, year/100)
	put(2, year%100)
	put(5, int(month))
	put(8, day)
	put(11, hour)
	put(14, minute)
	put(17, second)
	put(20, nanos/1e7)
	put(22, nanos/1e5%100)
	put(24, nanos/1e3%100)
	put(26, nanos/10%100)
	text[28] += uint8(nanos % 10)
	for b[len(b)-1] == '0' {
		b = b[:len(b)-1]
	}
	if nanos == 0 {
		b = b[:len(b)-1]
	}
	return append(b, 'Z')
}

func appendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, f, 'f', -1, 64)
}
