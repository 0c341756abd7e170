package sqlsource

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// layout is a spelling of times as ISO 8601 text, all in one zone. Each time has just one text.
type layout struct {
	format   string // as package time takes it, up to the seconds
	digits   int    // the most that a fraction of a second has
	fraction fraction
	zone     string
	offset   time.Duration
	floor    func(connection.Value) Fitted
}

// fraction is how a layout writes the part of a second.
type fraction int

const (
	fixed    fraction = iota // 00.000000 and 00.250000
	optional                 // 00 and 00.250000, as Django and Rails write it
	trimmed                  // 00 and 00.25, as EF Core and GORM write it
)

// The zone may be followed by what Go's Time.String adds: its name, and a reading of the monotonic clock.
var timeText = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d(?:\.(\d{1,9}))?)?` +
	`(Z| ?([-+]\d\d):?(\d\d)?(?: [-+\dA-Z]{3,5})?(?: m=[-+][\d.]+)?)?)?$`)

// learnLayout returns the layout of fixed width that a value has.
func learnLayout(v connection.Value) (*layout, bool) {
	m := timeText.FindStringSubmatch(v.String())
	if m == nil || v.Kind() != connection.Text {
		return nil, false
	}
	separator, seconds, digits, zone, hours, minutes := m[1], m[2], m[3], m[4], m[5], m[6]
	l := layout{format: time.DateOnly, zone: zone}
	if separator != "" {
		l.format += separator + "15:04"
	}
	if seconds != "" {
		l.format += ":05"
	}
	if hours != "" {
		l.offset, _ = time.ParseDuration(hours + "h0" + minutes + "m") // the pattern has checked the digits
	}
	return l.with(fixed, len(digits)), true
}

// with returns a layout like l that writes fractions in another way.
func (l layout) with(f fraction, digits int) *layout {
	l.fraction, l.digits = f, digits
	unit := Day
	switch {
	case l.hasSeconds():
		unit = time.Duration(math.Pow10(9 - digits))
	case l.format != time.DateOnly:
		unit = time.Minute
	}
	first := yearZero.Add(-l.offset)
	l.floor = rounding.ToTime(unit, first, first.AddDate(10000, 0, 0).Add(-1))
	return &l
}

func (l *layout) hasSeconds() bool { return len(l.format) == len(time.DateTime) }

// variations lists the layouts that a column may have if its values start as l's, likeliest first.
// The longest fraction seen has the given digits.
func (l *layout) variations(digits int) []spelling {
	// Text of varying width is in the order of time only if the zone sorts before the point:
	// "00+01:00" comes before "00.5+01:00", but "00Z" comes after "00.5Z".
	if !l.hasSeconds() || l.zone >= "." {
		return []spelling{l}
	}
	if digits == 0 {
		return []spelling{l.with(optional, 6), l.with(trimmed, 9)}
	}
	return []spelling{l.with(optional, digits), l.with(trimmed, 9), l.with(fixed, digits)}
}

func (l *layout) String() string {
	return "as in " + l.spell(time.Date(2024, 5, 31, 10, 0, 0, 0, time.UTC).Add(-l.offset))
}

func (l *layout) spell(t time.Time) string {
	format := l.format
	switch {
	case l.digits == 0 || l.fraction == optional && t.Nanosecond() == 0:
	case l.fraction == trimmed:
		format += "." + strings.Repeat("9", l.digits)
	default:
		format += "." + strings.Repeat("0", l.digits)
	}
	return t.Add(l.offset).Format(format) + l.zone
}

func (l *layout) read(v connection.Value) (time.Time, bool) {
	text, zoned := strings.CutSuffix(v.String(), l.zone)
	if !zoned || len(text) < len(l.format) || v.Kind() != connection.Text || !l.allows(text[len(l.format):]) {
		return time.Time{}, false
	}
	// time.Parse also takes a space for the zero of an hour.
	for i := range len(l.format) {
		if digit := l.format[i]-'0' <= 9; digit != (text[i]-'0' <= 9) || !digit && text[i] != l.format[i] {
			return time.Time{}, false
		}
	}
	t, err := ParseTime(l.format, text) // which reads a fraction after the seconds
	return t.Add(-l.offset), err == nil
}

// ParseTime is [time.Parse]. It first tries a date and a time as RFC 3339, which package time reads several times as fast.
func ParseTime(format, text string) (time.Time, error) {
	const date = len(time.DateOnly)
	if (format == time.DateTime || format == "2006-01-02T15:04:05") && len(text) > date && text[date] == format[date] {
		var room [len(time.RFC3339Nano)]byte
		spelled := append(append(room[:0], text...), 'Z')
		spelled[date] = 'T'
		var t time.Time
		if t.UnmarshalText(spelled) == nil {
			return t, nil
		}
	}
	return time.Parse(format, text)
}

// allows reports whether the layout could have written a fraction, such as ".250" or none.
func (l *layout) allows(text string) bool {
	digits, pointed := strings.CutPrefix(text, ".")
	switch {
	case text == "":
		return l.fraction != fixed || l.digits == 0
	case !pointed:
		return false
	case l.fraction == trimmed:
		return len(digits) <= l.digits && !strings.HasSuffix(digits, "0")
	}
	return len(digits) == l.digits && (l.fraction == fixed || strings.Trim(digits, "0") != "")
}

func (l *layout) fit(v connection.Value) Fitted {
	f := l.floor(v)
	f.Value = connection.TextValue(l.spell(f.Value.Time()))
	return f
}
