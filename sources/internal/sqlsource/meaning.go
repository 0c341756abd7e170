package sqlsource

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// MeaningFunction names the SQL function that an [Inspector] must supply. Its first three arguments are
// those of [Meaning]. If that fails, the statement must fail with the fourth, a message for the client.
const MeaningFunction = "riffle_meaning"

// Meaning rewrites a stored value so that it compares as the served value of a kind does, whatever its spelling
// or storage class. The unit is the column's, in nanoseconds, for a time that is stored as an integer.
//
// A placeholder such as 'n/a' is no time or UUID, and stays as it is. Meaning fails for other values that it
// cannot read, such as '05/01/2024', since a filter would otherwise pass over them in silence.
// For the kind Null it always fails, which refuses a column that has no order to fall back on.
func Meaning(v connection.Value, kind connection.Kind, unit int64) (connection.Value, bool) {
	switch kind {
	case connection.Null:
		return v, false
	case connection.Text:
		return AsText(v), true
	case connection.Bytes:
		return AsBytes(v), true
	case connection.Bool:
		if v.Kind() == connection.Int {
			return v, true
		}
		b, ok := v.Convert(connection.Bool)
		return connection.IntValue(b.Int()), ok
	case connection.Int, connection.Float, connection.Decimal:
		return asNumber(v)
	case connection.UUID:
		if id, ok := v.Convert(connection.UUID); ok {
			return connection.TextValue(id.String()), true
		}
	default:
		if t, ok := readAnyTime(v, epoch(unit)); ok {
			if kind == connection.Date {
				t = t.Truncate(Day)
			}
			return instant{}.spell(t), true
		}
	}
	return v, v.Kind() == connection.Text && !strings.ContainsAny(v.String(), "123456789")
}

// asNumber reads a numeral such as '5' as an integer or a float.
func asNumber(v connection.Value) (connection.Value, bool) {
	if v.Kind() != connection.Text {
		return v, v.Kind() != connection.Bytes
	}
	if n, err := connection.Parse(connection.Int, v.String()); err == nil {
		return n, true
	}
	f, err := connection.Parse(connection.Float, v.String())
	return f, err == nil && !math.IsNaN(f.Float())
}

// AsBytes returns a value of any storage class as a column of blobs serves it.
func AsBytes(v connection.Value) connection.Value {
	if v.Kind() == connection.Bytes {
		return v
	}
	return connection.BytesValue([]byte(v.String()))
}

// AsText returns a value of any storage class as a column of text serves it.
func AsText(v connection.Value) connection.Value {
	if v.Kind() == connection.Bytes && utf8.Valid(v.Bytes()) {
		return connection.TextValue(string(v.Bytes()))
	}
	return connection.TextValue(v.String())
}

// byMeaning returns a column of what [Meaning] gives for c's values, which should be as expected. Its type is text.
func (c *Column) byMeaning(t *Table, kind connection.Kind, unit epoch, expected string) *Column {
	sql := fmt.Sprintf("%s(%s, %d, %d, %s)", MeaningFunction, c.SQL, kind, int64(unit), QuoteWith("'")(c.complaint(t, expected)))
	mixed := &Column{Info: c.Info, SQL: sql, Computed: true, Type: Type{
		Stored: connection.Text, Fit: FitAny, Compare: connection.Compare, Keyed: true, Expected: expected,
	}}
	mixed.Info.Kind = cmp.Or(kind, connection.Text)
	mixed.NullableKey, mixed.mixed = c.NullableKey, mixed
	return mixed
}

// complaint tells a client that a value keeps the column from being compared, without showing the value.
func (c *Column) complaint(t *Table, expected string) string {
	what := "an expression"
	if c.Info.Name != "" {
		what = fmt.Sprintf("column %q", c.Info.Name)
	}
	return fmt.Sprintf("%s of %q cannot be sorted or filtered, because it holds a value that is not %s; correct the stored data", what, t.Info.Name, expected)
}

// instant spells any time as 24 digits: the seconds since long before the year 0, and the nanoseconds.
// ISO 8601 would not do, since '9999-12-31 23:00-05:00' is in the year 10000.
type instant struct{}

const instantOrigin = 1e14 // seconds before 1970

var instantRange = rounding.ToTime(time.Nanosecond, time.Unix(-instantOrigin, 0), time.Unix(instantOrigin, 0))

func (instant) spell(t time.Time) connection.Value {
	return connection.TextValue(fmt.Sprintf("%015d%09d", t.Unix()+instantOrigin, t.Nanosecond()))
}

func (instant) String() string { return "in any spelling" }

func (instant) read(v connection.Value) (time.Time, bool) {
	text := v.String()
	if len(text) != 24 {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(text[:15], 10, 64)
	nanoseconds, _ := strconv.ParseInt(text[15:], 10, 64)
	return time.Unix(seconds-instantOrigin, nanoseconds).UTC(), err == nil
}

func (i instant) fit(v connection.Value) Fitted {
	f := instantRange(v)
	f.Value = i.spell(f.Value.Time())
	return f
}
