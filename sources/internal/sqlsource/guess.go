package sqlsource

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// This file makes the guesses of a [Loose] column. Their conditions are in SQLite's dialect, and use only
// built-in functions, so that a partial index can hold the rows that meet one.

// guessTimes returns a column of stored values as one of times or dates.
func guessTimes(t *Table, stored Column, samples []connection.Value) Column {
	var unit epoch
	if slices.ContainsFunc(samples, func(v connection.Value) bool { return v.Kind() == connection.Int }) {
		unit = learnEpoch(samples)
	}
	mixed := stored.byMeaning(t, stored.Info.Kind, unit, "a time, as an integer or as ISO 8601 text")
	mixed.readTimes(instant{}, 0)
	mixed.Expected = "a time, as an integer or as ISO 8601 text"

	shown := stored
	shown.readTimes(nil, unit)
	var guesses []guess
	for _, s := range timeSpellings(stored.Stored, samples) {
		c := stored
		c.readTimes(s, unit)
		if !c.couldSort(samples) {
			continue
		}
		stray := strayTime(c.SQL, s, c.Info.Kind)
		c.mixed, c.spelling = mixed, strayTime("", s, c.Info.Kind)
		guesses = append(guesses, guess{&c, stray})
	}
	if len(guesses) > 0 {
		shown = *guesses[0].column // which reads most values without trying each spelling
	}
	shown.guesses, shown.mixed = guesses, mixed
	return shown
}

// timeSpellings lists the spellings that a column may have, to judge by its first values.
func timeSpellings(stored connection.Kind, samples []connection.Value) []spelling {
	if stored == connection.Int {
		return []spelling{calendarEpoch{learnEpoch(samples)}}
	}
	var longest *layout
	for _, v := range samples {
		if l, ok := learnLayout(v); ok && (longest == nil || l.digits > longest.digits) {
			longest = l
		}
	}
	if longest == nil {
		return nil
	}
	return longest.variations(longest.digits)
}

// couldSort reports whether all samples could be keys, but for the empty text that an import leaves.
func (c *Column) couldSort(samples []connection.Value) bool {
	return !slices.ContainsFunc(samples, func(v connection.Value) bool {
		_, ok := c.Lift(v, true)
		return !ok && v != connection.TextValue("")
	})
}

// strayTime returns the condition that a value is not a time in a spelling, or for a date not a midnight.
func strayTime(sql string, s spelling, kind connection.Kind) string {
	var fits string
	switch s := s.(type) {
	case calendarEpoch:
		first, last := s.limits()
		fits = fmt.Sprintf("typeof(%s) = 'integer' AND %[1]s BETWEEN %d AND %d", sql, first, last)
		if kind == connection.Date {
			fits += fmt.Sprintf(" AND %s %% %d = 0", sql, int64(Day)/int64(s.epoch))
		}
	case *layout:
		fits = "typeof(" + sql + ") = 'text' AND " + s.matches(sql, kind)
	}
	return sql + " <> '' AND NOT (" + fits + ")"
}

// matches returns the condition that text has the layout. It leaves the digits before the fraction
// unchecked, since text with anything else there is not a time in any layout.
func (l *layout) matches(sql string, kind connection.Kind) string {
	if kind == connection.Date {
		midnight := l.spell(time.Unix(0, 0).UTC())
		return sql + " GLOB '????-??-??" + midnight[len(time.DateOnly):] + "'"
	}
	seconds := strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '?'
		}
		return r
	}, l.format)
	glob := func(fraction string) string { return sql + " GLOB '" + seconds + fraction + l.zone + "'" }
	digits := "." + strings.Repeat("[0-9]", l.digits)
	switch {
	case l.digits == 0:
		return glob("")
	case l.fraction == fixed:
		return glob(digits)
	case l.fraction == optional:
		return fmt.Sprintf("(%s AND substr(%s, 21, %d) <> '%s' OR %s)", glob(digits), sql, l.digits, strings.Repeat("0", l.digits), glob(""))
	}
	return fmt.Sprintf("(%s AND substr(%s, 21, length(%[2]s) - %d) NOT GLOB '*[^0-9]*' OR %s)", glob(".*[1-9]"), sql, 20+len(l.zone), glob(""))
}

func (c *Column) guessUUIDs(t *Table, samples []connection.Value) {
	mixed := c.byMeaning(t, connection.UUID, 0, "a UUID")
	mixed.readUUIDs(uuidSpelling{})
	mixed.Expected = "a UUID"

	u := learnUUIDs(c.Stored, samples)
	c.mixed, c.spelling = mixed, u.String()
	fits := fmt.Sprintf("typeof(%s) = 'blob' AND length(%[1]s) = 16", c.SQL)
	if !u.binary {
		shape := u.spell(connection.UUIDValue([16]byte{})).String()
		letters := "a-f"
		if u.upper {
			letters = "A-F"
		}
		fits = fmt.Sprintf("typeof(%s) = 'text' AND %[1]s GLOB '%s' AND %[1]s NOT GLOB '*[^-0-9%[3]s]*'", c.SQL, strings.ReplaceAll(shape, "0", "?"), letters)
	}
	c.guessItself(c.SQL + " <> '' AND NOT (" + fits + ")")
}

// guessStorageClass is for a column of blobs or of no declared type, or a path, whose values may be numbers in some
// rows and text in others. SQLite puts numbers before all text, and text before all blobs.
func (c *Column) guessStorageClass(t *Table, want connection.Kind) {
	var stray string
	switch {
	case c.Info.Kind == connection.JSON || c.Info.Kind == connection.List:
		return
	case c.Stored == connection.Bytes:
		stray = c.SQL + " < x''"
	case c.Stored == connection.Text:
		stray = c.SQL + " < '' OR " + c.SQL + " >= x''"
	case want.ComparesWith(connection.Int):
		stray = c.SQL + " > ''" // empty text is not served as a number, so no filter has to find it
	default:
		stray = c.SQL + " >= ''"
	}
	// Text in a collation has no order to fall back on, and nor has text among numbers that are served as text.
	if c.Info.Collation != "" || c.Info.Kind.ComparesWith(connection.Int) && !want.ComparesWith(connection.Int) {
		c.mixed = c.byMeaning(t, connection.Null, 0, c.Expected)
	} else {
		c.mixed = c.byMeaning(t, c.Info.Kind, 0, c.Expected)
		if c.Stored != connection.Text {
			c.mixed.Type = c.Type
		}
	}
	c.guessItself(stray)
}

func (c *Column) guessItself(stray string) {
	confirmed := *c
	c.guesses = []guess{{&confirmed, stray}}
}
