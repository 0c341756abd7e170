package remote

import (
	"math"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// A service only ever sees values that its columns can hold. Where a value falls between two of those,
// the test moves to a neighbour: over integers, "> 1.5" becomes "> 1", and "= 1.5" is never asked.

// fit returns a value of the kind with no other between it and v, and how v compares with it.
func fit(v connection.Value, kind connection.Kind, timeDigits int) (near connection.Value, side int, ok bool) {
	if v, ok = v.Convert(kind); !ok || v.IsNull() {
		return v, 0, ok
	}
	near = v
	switch {
	case v.Infinite() != 0:
		near = connection.Infinity(kind, v.Infinite())
	case kind == connection.Time:
		near = connection.TimeValue(v.Time().Truncate(timeUnit(timeDigits)))
	case kind == v.Kind():
	case kind == connection.Date:
		near = connection.DateValue(v.Time())
	case kind == connection.Int:
		near = nearInt(v)
	case kind == connection.Float:
		f, _ := strconv.ParseFloat(v.String(), 64) // out of range gives the infinity on that side
		near = connection.FloatValue(f)
	case kind == connection.Decimal:
		near, _ = connection.Parse(kind, plainNumber(v))
	}
	return near, connection.Compare(v, near), true
}

func nearInt(v connection.Value) connection.Value {
	whole, _, _ := strings.Cut(plainNumber(v), ".")
	switch whole {
	case "NaN", "Infinity":
		return connection.IntValue(math.MaxInt64)
	case "-Infinity":
		return connection.IntValue(math.MinInt64)
	}
	n, _ := strconv.ParseInt(whole, 10, 64) // out of range gives the limit on that side
	return connection.IntValue(n)
}

// plainNumber spells a number with no exponent, as [connection.Compare] reads it.
func plainNumber(v connection.Value) string {
	switch f := v.Float(); {
	case v.Kind() != connection.Float || math.IsInf(f, 0):
		return v.String()
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 0, 64)
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}

// fitBound returns a bound that admits the same rows: those after it if side is 1, or before it if -1.
func fitBound(bound connection.Bound, order []connection.Key, side, timeDigits int) (*wireBound, error) {
	if len(bound.Values) == 0 {
		return nil, nil
	}
	fitted := &wireBound{Inclusive: bound.Inclusive}
	for i, v := range bound.Values {
		near, off, ok := fit(v, order[i].Column.Kind, timeDigits)
		if !ok {
			return nil, connection.Errorf(connection.BadUserInput, "a %s cannot be a position among values of type %s", v.Kind(), order[i].Column.Kind)
		}
		fitted.Values = append(fitted.Values, encodeValue(near, timeDigits))
		if off != 0 {
			// No row ties with v, so the later keys decide nothing.
			fitted.Inclusive = (off*side < 0) != order[i].Descending
			break
		}
	}
	return fitted, nil
}

// fitCondition returns a condition that passes the same rows, or false if no row can pass.
func fitCondition(c connection.Condition, timeDigits int) (connection.Condition, bool) {
	fitted := connection.Condition{Column: c.Column, Op: c.Op}
	for _, v := range c.Values {
		near, off, ok := fit(v, operandKind(c.Column, c.Op), timeDigits)
		switch {
		case ok && off == 0:
		case c.Op == connection.In:
			continue
		case c.Op == connection.Ne:
			fitted.Op, near = connection.IsNull, connection.BoolValue(false)
		case !ok || c.Op == connection.Eq || c.Op == connection.Contains:
			return fitted, false
		default:
			fitted.Op = neighbourOp(c.Op, off)
		}
		fitted.Values = append(fitted.Values, near)
	}
	return fitted, len(fitted.Values) > 0
}

// neighbourOp returns the test to make of a neighbour that the real value lies above (1) or below (-1).
func neighbourOp(op connection.Op, off int) connection.Op {
	switch greater := op == connection.Gt || op == connection.Gte; {
	case greater && off > 0:
		return connection.Gt
	case greater:
		return connection.Gte
	case off > 0:
		return connection.Lte
	default:
		return connection.Lt
	}
}
