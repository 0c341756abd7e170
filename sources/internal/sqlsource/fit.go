package sqlsource

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Place says where a value lies among those that a column can store.
type Place uint8

// The places.
const (
	Exact   Place = iota // at the stored value
	Past                 // after the stored value, and before the next
	Below                // before all
	Above                // after all
	Nowhere              // it does not compare with them
)

// Fitted is a value's place, with the stored value that marks it. A column of integers fits 1.5 as Past 1,
// so "> 1.5" becomes "> 1" and "< 1.5" becomes "<= 1". Both seek, which a comparison of unlike types may not.
type Fitted struct {
	Value connection.Value
	Place Place
}

// Floor returns the place at or past a stored value.
func Floor(v connection.Value, exact bool) Fitted {
	if exact {
		return Fitted{Value: v}
	}
	return Fitted{v, Past}
}

// FitAny is for a column that can store every value of its kind.
func FitAny(v connection.Value) Fitted { return Fitted{Value: v} }

// amount returns a number as [connection.Compare] reads it, or nil if it is not finite.
func amount(v connection.Value) *big.Rat {
	if f := v.Float(); v.Kind() == connection.Float && f == math.Trunc(f) {
		return new(big.Rat).SetFloat64(f)
	}
	r, _ := new(big.Rat).SetString(v.String())
	return r
}

func decimal(r *big.Rat) connection.Value {
	if r.IsInt() && r.Num().IsInt64() {
		return connection.IntValue(r.Num().Int64())
	}
	places, _ := r.FloatPrec()
	v, _ := connection.Parse(connection.Decimal, r.FloatString(places))
	return v
}

// FitDecimal is for a column of exact numbers of any length, with NaN and the infinities.
func FitDecimal(v connection.Value) Fitted {
	if v.Kind() == connection.Float {
		if r := amount(v); r != nil {
			v = decimal(r)
		}
	}
	return Fitted{Value: v}
}

// FitFixed is for a column of numbers from low to high, with a fixed number of decimal places.
func FitFixed(places int, low, high connection.Value) func(connection.Value) Fitted {
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return func(v connection.Value) Fitted {
		switch {
		case connection.Compare(v, low) < 0:
			return Fitted{Place: Below}
		case connection.Compare(v, high) > 0:
			return Fitted{Place: Above}
		case v.Kind() == connection.Int:
			return Fitted{Value: v}
		}
		r := amount(v)
		units, rest := new(big.Int).DivMod(new(big.Int).Mul(r.Num(), scale), r.Denom(), new(big.Int))
		return Floor(decimal(new(big.Rat).SetFrac(units, scale)), rest.Sign() == 0)
	}
}

// FitInt is for a column of signed integers of a width.
func FitInt(bits int) func(connection.Value) Fitted {
	return FitFixed(0, connection.IntValue(-1<<(bits-1)), connection.IntValue(1<<(bits-1)-1))
}

// Widen returns the 64-bit float with the same shortest decimal as f, so that 0.1 stays 0.1.
func Widen(f float32) connection.Value {
	var b [24]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(b[:0], float64(f), 'e', -1, 32)), 64)
	return connection.FloatValue(wide)
}

// FitFloat is for a column of floats of 32 or 64 bits, with NaN and the infinities.
func FitFloat(bits int) func(connection.Value) Fitted {
	return func(v connection.Value) Fitted {
		f, _ := strconv.ParseFloat(v.String(), bits) // out of range, it is an infinity
		near, below := connection.FloatValue(f), connection.FloatValue(math.Nextafter(f, math.Inf(-1)))
		if bits == 32 {
			near, below = Widen(float32(f)), Widen(math.Nextafter32(float32(f), float32(math.Inf(-1))))
		}
		order := connection.Compare(near, v)
		if order > 0 {
			return Fitted{below, Past}
		}
		return Floor(near, order == 0)
	}
}

// FitTime is for a column of the times from first to last that are multiples of a unit, which divides a day.
func FitTime(unit time.Duration, first, last time.Time) func(connection.Value) Fitted {
	low, high := connection.TimeValue(first), connection.TimeValue(last)
	return func(v connection.Value) Fitted {
		switch {
		case connection.Compare(v, low) < 0:
			return Fitted{Place: Below}
		case connection.Compare(v, high) > 0:
			return Fitted{Place: Above}
		}
		floor := v.Time().Truncate(unit)
		return Floor(connection.TimeValue(floor), floor.Equal(v.Time()))
	}
}

// EnumType is for a column of labels that are in their declared order.
func EnumType(labels []string) Type {
	rank := func(v connection.Value) int { return slices.Index(labels, v.String()) }
	return Type{
		Stored:  connection.Text,
		Compare: func(a, b connection.Value) int { return cmp.Compare(rank(a), rank(b)) },
		// A new label has no known rank, so a cursor could not start from it.
		Lift:     func(v connection.Value, key bool) (connection.Value, bool) { return v, !key || rank(v) >= 0 },
		Expected: "one of the labels that the server lists",
		Fit: func(v connection.Value) Fitted {
			if rank(v) < 0 {
				return Fitted{Place: Nowhere}
			}
			return Fitted{Value: v}
		},
	}
}

// EnumOrder is the [connection.ColumnInfo.Collation] of an enumerated type.
const EnumOrder = "the declared order of its labels; to merge on it, sort by an expression that gives their ranks"

// LiftText reads a stored value's text as a kind. Digits beyond an Int are a Decimal.
func LiftText(kind connection.Kind) func(connection.Value, bool) (connection.Value, bool) {
	return func(v connection.Value, _ bool) (connection.Value, bool) {
		if v.Kind() == kind {
			return v, true
		}
		return connection.TextValue(v.String()).Convert(kind)
	}
}

// Successor returns the first text after all that start with a prefix, in the order of code points, if there is one.
func Successor(prefix string) (string, bool) {
	runes := []rune(prefix)
	for i := len(runes) - 1; i >= 0; i-- {
		switch runes[i] {
		case '\U0010FFFF':
			continue
		case '\uD7FF':
			runes[i] = '\uE000' // past the surrogates
		default:
			runes[i]++
		}
		return string(runes[:i+1]), true
	}
	return "", false
}
