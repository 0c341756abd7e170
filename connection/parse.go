package connection

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

var expected = map[Kind]string{
	Bool:    "true or false",
	Int:     "a whole number of at most 64 bits",
	Float:   "a number",
	Decimal: "a decimal number, such as 12.50",
	Bytes:   "base64",
	Time:    "an RFC 3339 time with a zone, such as 2024-05-01T10:00:00Z",
	Date:    "a date, such as 2024-05-01",
	UUID:    "a UUID",
	JSON:    "JSON",
}

// Parse reads text as a value of a kind other than Null or List. Its error says what it expected.
func Parse(kind Kind, text string) (Value, error) {
	v, ok := parse(kind, text)
	if ok {
		return v, nil
	}
	if want, known := expected[kind]; known {
		return Value{}, fmt.Errorf("%.60q is not %s", text, want)
	}
	return Value{}, fmt.Errorf("text cannot be read as a %s", kind)
}

func parse(kind Kind, text string) (Value, bool) {
	switch kind {
	case Text:
		return TextValue(text), true
	case Bool:
		return BoolValue(text == "true"), text == "true" || text == "false"
	case Int:
		n, err := strconv.ParseInt(text, 10, 64)
		return IntValue(n), err == nil
	case Float:
		f, err := strconv.ParseFloat(text, 64)
		return FloatValue(f), err == nil
	case Decimal:
		return parseDecimal(text)
	case Bytes:
		b, err := base64.StdEncoding.DecodeString(text)
		return BytesValue(b), err == nil
	case Time, Date:
		return parseTime(kind, text)
	case UUID:
		id, err := uuid.Parse(text)
		return UUIDValue(id), err == nil
	case JSON:
		return JSONValue(text), json.Valid([]byte(text))
	default:
		return Value{}, false
	}
}

const maxLooseDecimal = 2000

// The exponent is short, so that a few bytes cannot ask for a huge number.
var looseDecimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

func parseDecimal(text string) (Value, bool) {
	if isPlainDecimal(text) {
		return Value{kind: Decimal, s: text}, true
	}
	if len(text) > maxLooseDecimal || !looseDecimal.MatchString(text) {
		return Value{}, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return Value{}, false
	}
	places, _ := r.FloatPrec()
	return Value{kind: Decimal, s: r.FloatString(places)}, true
}

// isPlainDecimal reports whether text is spelled as a Decimal holds it, which is how databases print one.
func isPlainDecimal(text string) bool {
	if text == "NaN" || text == "Infinity" || text == "-Infinity" {
		return true
	}
	whole, fraction, dotted := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return isDigits(whole) && (whole == "0" || whole[0] != '0') && (!dotted || isDigits(fraction))
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

var longYear = regexp.MustCompile(`^(-\d{4,7}|\d{5,7})(-.*)$`)

func parseTime(kind Kind, text string) (Value, bool) {
	switch text {
	case "infinity":
		return Infinity(kind, 1), true
	case "-infinity":
		return Infinity(kind, -1), true
	}
	// PostgreSQL has years that time.Parse refuses. The calendar repeats every 400 years.
	shift := 0
	if len(text) > 4 && text[4] != '-' {
		if m := longYear.FindStringSubmatch(text); m != nil {
			year, _ := strconv.Atoi(m[1])
			near := 2000 + year%400
			shift, text = year-near, strconv.Itoa(near)+m[2]
		}
	}
	if kind == Date {
		t, err := time.Parse(time.DateOnly, text)
		return DateValue(t.AddDate(shift, 0, 0)), err == nil
	}
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	if shift != 0 {
		t = t.UTC().AddDate(shift, 0, 0)
	}
	return TimeValue(t), err == nil
}

// Convert returns v in a form that compares with values of the given kind, and whether it has one.
// It loses nothing: a number stays the kind of number that it is, and a Time is not cut to its Date.
func (v Value) Convert(kind Kind) (Value, bool) {
	switch {
	case v.kind == Null || kind == Null || v.kind.ComparesWith(kind):
		return v, true
	case v.kind == List:
		return Value{}, false
	case v.kind == Bool && kind.family() == Int:
		return IntValue(v.n), true
	case v.kind == Int && kind == Bool:
		return BoolValue(v.n == 1), v.n == 0 || v.n == 1
	case v.kind == UUID && kind == Bytes, v.kind == Bytes && kind == UUID && len(v.s) == 16:
		return Value{kind: kind, s: v.s}, true
	}
	text := v.String()
	if converted, ok := parse(kind, text); ok {
		return converted, true
	}
	switch kind {
	case Int:
		return parse(Decimal, text)
	case Time:
		return parse(Date, text)
	case Date:
		return parse(Time, text)
	default:
		return Value{}, false
	}
}
