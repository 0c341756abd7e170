package sqlsource

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Day is the unit of a date.
const Day = 24 * time.Hour

// spelling is one way to store times in which the stored order is the order of time.
type spelling interface {
	read(connection.Value) (time.Time, bool)
	fit(connection.Value) Fitted
	String() string
}

// readTimes learns the spelling of a column's times from its first values.
func (c *Column) readTimes(samples []connection.Value) {
	learned, known := learnSpelling(samples)
	date, stored := c.Info.Kind == connection.Date, c.Fit
	c.orderBySpelling()
	c.Expected = "a time, as an integer or as ISO 8601 text"
	if known {
		c.Expected = "a time in the spelling of the first rows, " + learned.String()
	}
	c.Fit = func(v connection.Value) Fitted {
		if !known {
			return Fitted{Place: Nowhere}
		}
		f := learned.fit(v)
		if f.Place <= Past {
			if narrow := stored(f.Value); narrow.Place != Exact {
				return narrow
			}
		}
		return f
	}
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		t, ok := time.Time{}, false
		if known {
			t, ok = learned.read(v)
		}
		if !ok && !key {
			if own, readable := learnSpelling([]connection.Value{v}); readable {
				t, ok = own.read(v)
			}
			if !ok { // such as the empty text that an import leaves, which is to fail its field and not the page
				return v, true
			}
		}
		if date {
			return connection.DateValue(t), ok && (!key || t.Truncate(Day).Equal(t))
		}
		return connection.TimeValue(t), ok
	}
}

func learnSpelling(samples []connection.Value) (spelling, bool) {
	for _, first := range samples {
		if first.Kind() == connection.Int {
			return learnEpoch(samples), true
		}
		if s, ok := learnLayout(first); ok {
			return s, true
		}
	}
	return nil, false
}

// epoch is a count of units since 1970.
type epoch time.Duration

// learnEpoch takes the coarsest unit that puts every sample before the year 5138.
func learnEpoch(samples []connection.Value) epoch {
	unit, limit := time.Second, int64(1e11)
	for _, v := range samples {
		for v.Kind() == connection.Int && unit > time.Nanosecond && (v.Int() >= limit || v.Int() <= -limit) {
			unit /= 1000
			limit = min(limit, 1e14) * 1000
		}
	}
	return epoch(unit)
}

func (e epoch) String() string {
	return "an integer count of " + strings.TrimPrefix(time.Duration(e).String(), "1") + " since 1970"
}

func (e epoch) at(n int64) time.Time {
	perSecond := int64(time.Second) / int64(e)
	return time.Unix(n/perSecond, n%perSecond*int64(e)).UTC()
}

// span is the largest count that is read as a time. It leaves room for the arithmetic of time.Time.
func (e epoch) span() int64 {
	if time.Duration(e) == time.Second {
		return 1 << 47
	}
	return math.MaxInt64
}

func (e epoch) read(v connection.Value) (time.Time, bool) {
	return e.at(v.Int()), v.Kind() == connection.Int && v.Int() >= -e.span()-1 && v.Int() <= e.span()
}

func (e epoch) fit(v connection.Value) Fitted {
	f := FitTime(time.Duration(e), e.at(-e.span()-1), e.at(e.span()))(v)
	t := f.Value.Time()
	f.Value = connection.IntValue(t.Unix()*(int64(time.Second)/int64(e)) + int64(t.Nanosecond())/int64(e))
	return f
}

// layout is text of one width, which ends in one zone.
type layout struct {
	format string // without the zone
	zone   string
	offset time.Duration
	floor  func(connection.Value) Fitted
}

var timeText = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z| ?([-+]\d\d):?(\d\d)?(?: [A-Z]{3,5})?)?)?$`)

func learnLayout(v connection.Value) (*layout, bool) {
	m := timeText.FindStringSubmatch(v.String())
	if m == nil || v.Kind() != connection.Text {
		return nil, false
	}
	separator, seconds, fraction, zone, hours, minutes := m[1], m[2], m[3], m[4], m[5], m[6]
	l, unit := &layout{format: time.DateOnly, zone: zone}, Day
	if separator != "" {
		l.format, unit = l.format+separator+"15:04", time.Minute
	}
	if seconds != "" {
		l.format, unit = l.format+":05", time.Second
	}
	if fraction != "" {
		l.format += "." + strings.Repeat("0", len(fraction)-1)
		unit = time.Duration(math.Pow10(10 - len(fraction)))
	}
	if hours != "" {
		l.offset, _ = time.ParseDuration(hours + "h0" + minutes + "m") // the pattern has checked the digits
	}
	first := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Add(-l.offset)
	l.floor = FitTime(unit, first, first.AddDate(10000, 0, 0).Add(-1))
	return l, true
}

func (l *layout) String() string {
	return "as in " + time.Date(2024, 5, 31, 10, 0, 0, 0, time.UTC).Format(l.format) + l.zone
}

func (l *layout) read(v connection.Value) (time.Time, bool) {
	text, zoned := strings.CutSuffix(v.String(), l.zone)
	if !zoned || len(text) != len(l.format) || v.Kind() != connection.Text {
		return time.Time{}, false
	}
	// time.Parse also takes a comma for the point, and a space for the zero of an hour.
	for i := range len(text) {
		if digit := l.format[i]-'0' <= 9; digit != (text[i]-'0' <= 9) || !digit && text[i] != l.format[i] {
			return time.Time{}, false
		}
	}
	t, err := time.Parse(l.format, text)
	return t.Add(-l.offset), err == nil
}

func (l *layout) fit(v connection.Value) Fitted {
	f := l.floor(v)
	f.Value = connection.TextValue(f.Value.Time().Add(l.offset).Format(l.format) + l.zone)
	return f
}
