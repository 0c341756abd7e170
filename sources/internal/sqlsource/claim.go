package sqlsource

import (
	"regexp"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// The text that counts as a number. Other spellings, such as "007" and "7e0", may be the names of other callers.
var (
	wholeNumber   = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	decimalNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
)

func isNumber(k connection.Kind) bool { return k.ComparesWith(connection.Int) }

// convertClaim is a stricter [connection.Value.Convert]: true is not user 1, and "7e0" is not user 7.
func convertClaim(v connection.Value, kind connection.Kind) (connection.Value, bool) {
	isText := v.Kind() == connection.Text
	switch {
	case v.Kind() == connection.Bool && isNumber(kind):
		return v, false
	case isText && kind == connection.Int && !wholeNumber.MatchString(v.String()):
		return v, false
	case isText && isNumber(kind) && !decimalNumber.MatchString(v.String()):
		return v, false
	case isText && kind == connection.Bool && (v.String() == "0" || v.String() == "1"):
		return connection.BoolValue(v.String() == "1"), true
	case isText && kind.ComparesWith(connection.Time):
		if t, err := time.Parse(time.DateTime, v.String()); err == nil { // as SQL spells a time, here in UTC
			return connection.TimeValue(t), true
		}
	}
	return v.Convert(kind)
}

// parameter is a stored value, and the SQL around its placeholder. The zero parameter is NULL.
type parameter struct {
	value    connection.Value
	template Template
}

// gapType is a type that a value in a clause must fit.
type gapType struct {
	column *Column
	limit  sqlclause.Limit
}

// bind returns the parameter for a value. An argument is fitted as a claim is, where it meets a type.
func (s binding) bind(d *Dialect, v connection.Value, from origin) parameter {
	switch {
	case s.untyped && d.InfersParameters: // which must have a type for each parameter
		return parameter{v, "{}::text"}
	case v.IsNull():
		return parameter{}
	case from == fromArgument && (len(s.types) == 0 || v.Kind() == connection.Bytes):
		return asTyped(d, v)
	case len(s.types) == 0:
		return asGiven(d, v)
	case from == fromApplication:
		return s.types[0].fitOwn(d, v)
	}
	p := s.types[0].fitClaim(d, v)
	for _, other := range s.types[1:] {
		if other.fitClaim(d, v).value.IsNull() {
			return parameter{}
		}
	}
	if _, ok := convertClaim(v, connection.Decimal); !ok && s.numeric && p.value.Kind() == connection.Text {
		return parameter{}
	}
	return p
}

// asTyped binds an argument as the type that the schema gives it.
func asTyped(d *Dialect, v connection.Value) parameter {
	switch {
	case d.InfersParameters:
	case v.Kind() == connection.Decimal:
		return exactNumber(d, v)
	case v.Kind() == connection.Time:
		v = connection.TextValue(v.Time().UTC().Format("2006-01-02 15:04:05.999999"))
	}
	return parameter{value: v}
}

func asGiven(d *Dialect, v connection.Value) parameter {
	if d.Coerces && v.Kind() == connection.Int { // or 0 would equal any text that is not a number
		v = connection.TextValue(v.String())
	}
	return parameter{value: v}
}

// fitOwn keeps MySQL from comparing an application's text with a number, or its number with text.
func (g gapType) fitOwn(d *Dialect, v connection.Value) parameter {
	switch stored := g.column.Stored; {
	case isNumber(stored):
		n, ok := v.Convert(connection.Decimal)
		if !ok {
			return parameter{}
		}
		if n.Kind() == connection.Float {
			return parameter{value: n}
		}
		return exactNumber(d, n)
	case (stored == connection.Text || stored == connection.Bytes) && v.Kind() == connection.Bool:
		v = connection.IntValue(v.Int())
	case (stored == connection.Text || stored == connection.Bytes) && v.Kind() == connection.Float:
		v = connection.TextValue(v.String())
	}
	return asGiven(d, v)
}

// exactNumber binds a number so that it is compared by all of its digits, and not as a float or as text.
func exactNumber(d *Dialect, n connection.Value) parameter {
	f := anyNumber.Fit(n)
	switch {
	case f.Place != Exact:
		return parameter{}
	case f.Value.Kind() == connection.Int && !d.InfersParameters: // whose parameter may have 32 bits
		return parameter{value: f.Value}
	}
	return parameter{f.Value, anyNumber.Param}
}

// fitClaim returns NULL for a claim that the type cannot hold.
func (g gapType) fitClaim(d *Dialect, v connection.Value) parameter {
	c := g.column
	switch {
	case c.Stored == connection.List:
		return fitItems(c, v)
	case c.Stored == connection.JSON && v.Kind() == connection.List:
		v = connection.JSONValue(JSON(v))
	case v.Kind() == connection.List:
		return parameter{}
	case c.Info.Kind == connection.Bytes: // a claim is no base64
		return parameter{value: connection.TextValue(v.String())}
	case c.Info.Kind == connection.JSON && c.Stored == connection.Text:
		c = anyText
	case isNumber(c.Stored) && !isNumber(c.Info.Kind): // a Boolean or a time that is stored as a number
		if n, ok := convertClaim(v, connection.Decimal); ok {
			return exactNumber(d, n)
		}
	}
	converted, ok := convertClaim(v, c.Info.Kind)
	if !ok {
		return parameter{}
	}
	c = c.forEquality(true)
	f := c.Fit(converted)
	switch {
	case f.Place == Exact && g.limit == sqlclause.NoLimit && c.Info.Kind == connection.Int && rounding.ToInt(64)(converted).Place == Past:
		return parameter{} // SQLite would store 7.5 among integers, but it is none
	case f.Place == Exact && f.Value.Kind() == connection.Int:
		return parameter{value: f.Value}
	case f.Place == Exact:
		return parameter{f.Value, c.Param}
	case g.limit == sqlclause.NoLimit:
		return parameter{}
	case isNumber(converted.Kind()):
		return exactNumber(d, converted)
	case f.Place == Past && g.limit == sqlclause.RoundDown:
		return parameter{f.Value, c.Param}
	case f.Place == Past && converted.Kind().ComparesWith(connection.Time):
		return parameter{ceiling(c, converted.Time(), f.Value), c.Param}
	}
	return parameter{}
}

// fitItems is for an array, as in "org = ANY(:orgs)". An item that does not fit is NULL, as it is in an IN list.
func fitItems(c *Column, list connection.Value) parameter {
	if list.Kind() != connection.List {
		return parameter{}
	}
	var items []connection.Value
	for _, item := range list.Items() {
		converted, ok := convertClaim(item, c.Info.Item)
		if f := c.Fit(connection.ListValue(converted)); ok && f.Place == Exact {
			items = append(items, f.Value.Items()...)
		} else {
			items = append(items, connection.Value{})
		}
	}
	return parameter{value: connection.ListValue(items...)}
}

// timeUnits are the precisions that a column of times may have, finest first.
var timeUnits = []time.Duration{1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, time.Second, time.Minute, Day}

// ceiling returns the stored value that follows floor, for a time that lies between the two, or else NULL.
func ceiling(c *Column, t time.Time, floor connection.Value) connection.Value {
	for _, unit := range timeUnits {
		if f := c.Fit(connection.TimeValue(t.Add(unit))); f.Place <= Past && f.Value != floor {
			return f.Value
		}
	}
	return connection.Value{}
}
