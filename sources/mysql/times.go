package mysql

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// zeroDate stands for 0000-00-00, which a strict server refuses to compare with as text.
// It comes before every other date, so it is served as -infinity.
var zeroDate = connection.IntValue(0)

func times(c *sqlsource.Column, d declared, f flavor) {
	first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(10000, 1, 1, 0, 0, 0, -1, time.UTC)
	kind, layout, unit := connection.Time, "2006-01-02 15:04:05.000000", time.Duration(math.Pow10(9-d.scale))
	switch {
	case d.name == "date":
		kind, layout, unit = connection.Date, time.DateOnly, sqlsource.Day
	case d.name == "timestamp" && f == mariaDB:
		first, last = time.Unix(1, 0), time.Unix(1<<32, -1)
	case d.name == "timestamp":
		first, last = time.Unix(1, 0), time.Unix(1<<31, -1)
	}
	floor := rounding.ToTime(unit, first, last)
	c.Stored, c.Output, c.Expected = kind, asText, "a date of the calendar"
	c.Fit = func(v connection.Value) sqlsource.Fitted {
		fitted := floor(v)
		if fitted.Place == sqlsource.Below {
			return rounding.Floor(zeroDate, v.Infinite() < 0)
		}
		fitted.Value = connection.TextValue(fitted.Value.Time().Format(layout))
		return fitted
	}
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) { return readTime(v.String(), kind, key) }
}

var firstDay = strings.NewReplacer("-00", "-01")

// readTime reads a date whose month or day is 0 as the first, unless it is a key.
func readTime(text string, kind connection.Kind, key bool) (connection.Value, bool) {
	if strings.HasPrefix(text, "0000-00-00") {
		return connection.Infinity(kind, -1), true
	}
	if !key && strings.Contains(text, "-00") {
		text = firstDay.Replace(text)
	}
	if kind == connection.Date {
		t, err := time.Parse(time.DateOnly, text)
		return connection.DateValue(t), err == nil
	}
	t, err := sqlsource.ParseTime(time.DateTime, text)
	return connection.TimeValue(t), err == nil
}

var duration = regexp.MustCompile(`^-?[0-8]?\d?\d:[0-5]\d(:[0-5]\d(\.\d{1,6})?)?$`)

func fitDuration(v connection.Value) sqlsource.Fitted {
	if !duration.MatchString(v.String()) {
		return sqlsource.Fitted{Place: sqlsource.Nowhere}
	}
	return sqlsource.Fitted{Value: v}
}
