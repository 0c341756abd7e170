package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/jsonvalue"
)

// The messages of the protocol. docs/services.schema.json describes the same.

const (
	version         = 1
	maxRequestBytes = 1 << 20
	maxTimeDigits   = 9
)

// description answers a GET. Zeros stand for what the service left out.
type description struct {
	Version    int      `json:"version"`
	MaxReads   int      `json:"maxReads,omitempty"`
	MaxRows    int      `json:"maxRows,omitempty"`
	TimeDigits *int     `json:"timeDigits,omitempty"`
	Features   features `json:"features,omitempty"`
}

func (d *description) timeDigits() int {
	if d.TimeDigits == nil {
		return maxTimeDigits
	}
	return *d.TimeDigits
}

type request struct {
	Version  int        `json:"version"`
	Features features   `json:"features,omitempty"`
	Reads    []wireRead `json:"reads"`
}

type wireRead struct {
	Table     string          `json:"table"`
	Columns   []wireColumn    `json:"columns"`
	Order     []wireKey       `json:"order"`
	Where     []wireCondition `json:"where"`
	After     *wireBound      `json:"after,omitempty"`
	Before    *wireBound      `json:"before,omitempty"`
	Limit     int             `json:"limit"`
	CountOnly bool            `json:"countOnly,omitempty"`
}

type wireColumn struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Items string `json:"items,omitempty"`
}

type wireKey struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending"`
	NullsFirst bool   `json:"nullsFirst"`
}

// wireCondition tests a column against values, or combines other conditions, which are its operands.
type wireCondition struct {
	Column   string            `json:"column,omitempty"`
	Op       connection.Op     `json:"op"`
	Values   []json.RawMessage `json:"values,omitempty"`
	Operands []wireCondition   `json:"operands,omitempty"`
}

// The ops that combine conditions. They go where other ops do, because a service must refuse an op that it does
// not know, but may ignore a member.
const (
	opAnd connection.Op = "AND"
	opOr  connection.Op = "OR"
	opNot connection.Op = "NOT"
)

type wireBound struct {
	Values    []json.RawMessage `json:"values"`
	Inclusive bool              `json:"inclusive"`
}

type wireError struct {
	Error string `json:"error"`
}

// spellings says how a value of each kind is written, for messages.
var spellings = map[connection.Kind]string{
	connection.Bool:    "true or false",
	connection.Int:     "a 64-bit integer, in a string if it is beyond 2^53",
	connection.Float:   "a number",
	connection.Decimal: `a decimal in a string, such as "12.50"`,
	connection.Text:    "a string",
	connection.Bytes:   "a base64 string",
	connection.Time:    `an RFC 3339 time with a zone, such as "2024-05-01T10:00:00Z"`,
	connection.Date:    `a date, such as "2024-05-01"`,
	connection.UUID:    "a UUID in a string",
	connection.JSON:    "JSON",
	connection.List:    "an array of the items' type",
}

// kindNamed returns Null for a name that the protocol does not have.
func kindNamed(name string) connection.Kind {
	for kind := range spellings {
		if kind.String() == name {
			return kind
		}
	}
	return connection.Null
}

// operandKind returns the kind of a condition's values.
func operandKind(c connection.Column, op connection.Op) connection.Kind {
	switch op {
	case connection.IsNull:
		return connection.Bool
	case connection.Prefix, connection.Substring:
		return connection.Text
	case connection.Contains:
		return c.Item
	default:
		return c.Kind
	}
}

// encodeValue spells a value as the protocol does.
func encodeValue(v connection.Value, timeDigits int) json.RawMessage {
	return appendValue(nil, v, timeDigits)
}

func appendValue(b []byte, v connection.Value, timeDigits int) []byte {
	switch kind := v.Kind(); {
	case kind == connection.Int || kind == connection.Decimal:
		return jsonvalue.AppendQuoted(b, v) // JavaScript would round a bare number
	case kind == connection.Time && v.Infinite() == 0:
		return appendTime(b, v, timeDigits)
	case kind != connection.List:
		return jsonvalue.Append(b, v)
	}
	b = append(b, '[')
	for i, item := range v.Items() {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendValue(b, item, timeDigits)
	}
	return append(b, ']')
}

// appendTime writes a fixed number of digits after the second, which lets a service compare times as text.
func appendTime(b []byte, v connection.Value, digits int) []byte {
	start := len(b)
	b = v.Append(append(b, '"'))
	b = b[:len(b)-len("Z")]
	point := start + bytes.LastIndexByte(b[start:], ':') + len(":05")
	if len(b) == point {
		b = append(b, '.')
	}
	b = append(b, "000000000"...)[:point+len(".")+digits]
	if digits == 0 {
		b = b[:point]
	}
	return append(b, `Z"`...)
}

func encodeValues(values []connection.Value, timeDigits int) []json.RawMessage {
	encoded := make([]json.RawMessage, len(values))
	for i, v := range values {
		encoded[i] = encodeValue(v, timeDigits)
	}
	return encoded
}

// marshal encodes one of this package's messages. That fails only if it holds a [connection.JSONValue] that
// is not valid JSON. The result is then empty, which the other side refuses.
func marshal[T any](message T) json.RawMessage {
	encoded, _ := json.Marshal(message)
	return encoded
}

// decodeValue reads one valid JSON value, and reports whether it is NULL or of the kind.
func decodeValue(raw json.RawMessage, kind, item connection.Kind) (connection.Value, bool) {
	v, err := jsonvalue.Decode(raw, kind, item, parseStrictly)
	return v, err == nil
}

// decodeText is decodeValue for a part of a reply. The value keeps none of the reply's memory.
func decodeText(raw string, kind, item connection.Kind) (connection.Value, bool) {
	if raw == "null" {
		return connection.Value{}, true
	}
	if kind == connection.JSON || kind == connection.List {
		return decodeValue(json.RawMessage(raw), kind, item)
	}
	quoted := raw[0] == '"'
	if quoted {
		raw = unquote(raw)
	}
	if kind == connection.Text || kind == connection.Decimal {
		raw = strings.Clone(raw)
	}
	v, err := parseStrictly(kind, raw, quoted)
	return v, err == nil
}

var errSpelling = errors.New("the value is not spelled as the protocol says")

// parseStrictly takes only the spellings of the protocol. A bool is bare, an int or a float is bare or in a
// string, and all else is in a string.
func parseStrictly(kind connection.Kind, text string, quoted bool) (connection.Value, error) {
	v, err := connection.Parse(kind, text)
	if err != nil {
		return v, err
	}
	allowed := quoted
	switch kind {
	case connection.Bool:
		allowed = !quoted
	case connection.Float:
		allowed = true
	case connection.Int:
		// JavaScript has already rounded a bare number beyond 2^53.
		allowed = quoted || -1<<53 < v.Int() && v.Int() < 1<<53
	default:
	}
	if !allowed {
		return v, errSpelling
	}
	return v, nil
}

func timeUnit(digits int) time.Duration { return time.Duration(math.Pow10(maxTimeDigits - digits)) }

// badReply returns the error for a reply that breaks the protocol. Clients see its message, so that must not
// quote the reply.
func badReply(format string, args ...any) *connection.Error {
	return connection.Errorf(connection.SourceUnavailable, format, args...)
}

// quoting adds, for logs, the part of a reply that was wrong.
func quoting[T string | []byte](e *connection.Error, part T) *connection.Error {
	e.Cause = fmt.Errorf("it sent %.80q", part)
	return e
}
