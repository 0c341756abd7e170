package sqlsource

import (
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// Day is the unit of a date.
const Day = 24 * time.Hour

// spelling is one way to store times in which the stored order is the order of time.
type spelling interface {
	read(connection.Value) (time.Time, bool)
	fit(connection.Value) Fitted
	String() string
}

// readTimes reads a column's values as times in a spelling, which is nil if the first rows show none.
// A value in another spelling can be shown, with unit as in [readAnyTime], but cannot be a key.
func (c *Column) readTimes(learned spelling, unit epoch) {
	date, stored := c.Info.Kind == connection.Date, c.Fit
	c.orderBySpelling()
	c.Expected = "a time, as an integer or as ISO 8601 text"
	if learned != nil {
		c.Expected = "a time in the spelling of the first rows, " + learned.String()
	}
	c.Fit = func(v connection.Value) Fitted {
		if learned == nil {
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
	others := &anyTimes{unit: unit}
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		t, ok := time.Time{}, false
		if learned != nil {
			t, ok = learned.read(v)
		}
		if !ok && !key {
			t, ok = others.read(v)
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

// anyTimes is [readAnyTime] for the values of one column. Most are spelled like the one before, and to try
// that layout takes a fraction of the time that it takes to learn one.
type anyTimes struct {
	unit   epoch
	latest atomic.Pointer[layout]
}

func (a *anyTimes) read(v connection.Value) (time.Time, bool) {
	if l := a.latest.Load(); l != nil {
		if t, ok := l.read(v); ok {
			return t, true
		}
	}
	if l, ok := learnLayout(v); ok {
		a.latest.Store(l)
		return l.read(v)
	}
	return readAnyTime(v, a.unit)
}

// readAnyTime reads a time in any spelling. An integer counts unit if that is not 0 and gives a year
// of four digits, and otherwise the unit that its own size suggests.
func readAnyTime(v connection.Value, unit epoch) (time.Time, bool) {
	if unit != 0 {
		if t, ok := (calendarEpoch{unit}).read(v); ok {
			return t, true
		}
	}
	if own := learnSpelling([]connection.Value{v}); own != nil {
		return own.read(v)
	}
	return time.Time{}, false
}

// learnSpelling returns the spelling of the first sample that is a time, or nil.
func learnSpelling(samples []connection.Value) spelling {
	for _, first := range samples {
		if first.Kind() == connection.Int {
			return learnEpoch(samples)
		}
		if l, ok := learnLayout(first); ok {
			return l
		}
	}
	return nil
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
	f := rounding.ToTime(time.Duration(e), e.at(-e.span()-1), e.at(e.span()))(v)
	t := f.Value.Time()
	f.Value = connection.IntValue(t.Unix()*(int64(time.Second)/int64(e)) + int64(t.Nanosecond())/int64(e))
	return f
}

// calendarEpoch is an epoch that reads only the years 0 to 9999. A count of seconds beyond them is
// far more likely to be a count of milliseconds.
type calendarEpoch struct{ epoch }

// limits returns the first and the last count.
func (e calendarEpoch) limits() (first, last int64) {
	if time.Duration(e.epoch) == time.Nanosecond {
		return math.MinInt64, math.MaxInt64
	}
	perSecond := int64(time.Second) / int64(e.epoch)
	return yearZero.Unix() * perSecond, yearZero.AddDate(10000, 0, 0).Unix()*perSecond - 1
}

func (e calendarEpoch) read(v connection.Value) (time.Time, bool) {
	first, last := e.limits()
	return e.at(v.Int()), v.Kind() == connection.Int && first <= v.Int() && v.Int() <= last
}

var yearZero = time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
