package remote

import (
	"math"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// A service is sent only values that its columns can hold. Any other is rounded, and its test adjusted to pass
// the same rows: see package rounding.

var (
	roundToInt   = rounding.ToInt(64)
	roundToFloat = rounding.ToFloat(64)
)

// round returns a value of the kind with no other between it and v. offset is 1 if v lies above it, -1 if below,
// and 0 if they are equal. ok is false if v does not compare with values of the kind.
func round(v connection.Value, kind connection.Kind, timeDigits int) (rounded connection.Value, offset int, ok bool) {
	v, ok = v.Convert(kind)
	if !ok || v.IsNull() {
		return v, 0, ok
	}
	switch {
	case v.Infinite() != 0:
		rounded = connection.Infinity(kind, v.Infinite())
	case kind == connection.Time:
		rounded = rounding.Truncate(v, timeUnit(timeDigits)).Value
	case kind == v.Kind():
		rounded = v
	case kind == connection.Date:
		rounded = connection.DateValue(rounding.Truncate(v, 24*time.Hour).Value.Time())
	case kind == connection.Int:
		rounded = clampedInt(v)
	case kind == connection.Float:
		rounded = roundToFloat(v).Value
	default: // another number, as a Decimal
		rounded, _ = connection.Parse(kind, rounding.ToDecimal(v).Value.String())
	}
	return rounded, connection.Compare(v, rounded), true
}

// clampedInt rounds a number down to an Int. One that is out of range gives the limit on its side.
func clampedInt(v connection.Value) connection.Value {
	switch result := roundToInt(v); result.Place {
	case rounding.Below:
		return connection.IntValue(math.MinInt64)
	case rounding.Above:
		return connection.IntValue(math.MaxInt64)
	default:
		return result.Value
	}
}

// roundBound returns a bound that admits the same rows. side is 1 for a read's After, and -1 for its Before.
func roundBound(bound connection.Bound, order []connection.Key, side, timeDigits int) (*wireBound, error) {
	if len(bound.Values) == 0 {
		return nil, nil
	}
	wire := &wireBound{Inclusive: bound.Inclusive}
	for i, v := range bound.Values {
		rounded, offset, ok := round(v, order[i].Column.Kind, timeDigits)
		if !ok {
			return nil, connection.Errorf(connection.BadUserInput, "a %s cannot be a position among values of type %s", v.Kind(), order[i].Column.Kind)
		}
		wire.Values = append(wire.Values, encodeValue(rounded, timeDigits))
		if offset != 0 {
			// No row equals v, so the later keys decide nothing. The rows at the rounded value are in if rounding
			// moved the bound inward: ascending, "before 1.5" takes the rows at 1, and "after 1.5" does not.
			wire.Inclusive = (offset*side < 0) != order[i].Descending
			break
		}
	}
	return wire, nil
}

// roundCondition returns a condition that passes the same rows, or false if no row can pass.
func roundCondition(c connection.Condition, timeDigits int) (connection.Condition, bool) {
	result := connection.Condition{Column: c.Column, Op: c.Op}
	for _, v := range c.Values {
		rounded, offset, ok := round(v, operandKind(c.Column, c.Op), timeDigits)
		switch {
		case ok && offset == 0:
		case c.Op == connection.In:
			continue // no row equals this value, but some may equal the others
		case c.Op == connection.Ne:
			// Every value differs from one that the column cannot hold.
			result.Op = connection.IsNull
			rounded = connection.BoolValue(false)
		case !ok || c.Op == connection.Eq || c.Op == connection.Contains:
			return result, false
		default:
			result.Op = opAfterRounding(c.Op, offset)
		}
		result.Values = append(result.Values, rounded)
	}
	return result, len(result.Values) > 0
}

// opAfterRounding returns the comparison to make with a rounded value. offset is as [round] returns it.
func opAfterRounding(op connection.Op, offset int) connection.Op {
	greater := op == connection.Gt || op == connection.Gte
	switch {
	case greater && offset > 0:
		return connection.Gt
	case greater:
		return connection.Gte
	case offset > 0:
		return connection.Lte
	default:
		return connection.Lt
	}
}
