// Package rounding rounds a value down to one that a column can store.
//
// A filter or a cursor may hold a value that its column cannot, such as 1.5 against integers. A source must not
// hand that to its store, which might round it, refuse it, or give up its index. It rounds the value here and
// adjusts the test instead: "> 1.5" becomes "> 1", "< 1.5" becomes "<= 1", and "= 1.5" passes no row.
package rounding

import (
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Place says where a value lies among those that a column can store.
type Place uint8

// The places.
const (
	Exact   Place = iota // at the rounded value
	Past                 // after the rounded value, and before the next that can be stored
	Below                // before all
	Above                // after all
	Nowhere              // it does not compare with them
)

// Result is a value after rounding, and where the original lies. Value is set only for [Exact] and [Past].
type Result struct {
	Value connection.Value
	Place Place
}

// Floor returns the result for a value that was rounded down to v. exact says that this did not change it.
func Floor(v connection.Value, exact bool) Result {
	if exact {
		return Result{Value: v}
	}
	return Result{Value: v, Place: Past}
}

// amount returns a number as [connection.Compare] reads it, or nil if it is not finite.
func amount(v connection.Value) *big.Rat {
	if f := v.Float(); v.Kind() == connection.Float && f == math.Trunc(f) {
		return new(big.Rat).SetFloat64(f)
	}
	r, _ := new(big.Rat).SetString(v.String())
	return r
}

// exactNumber returns an Int if r is one, and otherwise a Decimal.
func exactNumber(r *big.Rat) connection.Value {
	if r.IsInt() && r.Num().IsInt64() {
		return connection.IntValue(r.Num().Int64())
	}
	places, _ := r.FloatPrec()
	v, _ := connection.Parse(connection.Decimal, r.FloatString(places))
	return v
}

// ToDecimal is for a column of exact numbers of any length, with NaN and the infinities.
func ToDecimal(v connection.Value) Result {
	if v.Kind() == connection.Float {
		if r := amount(v); r != nil {
			v = exactNumber(r)
		}
	}
	return Result{Value: v}
}

// ToFixed is for a column of numbers from low to high, with a fixed number of decimal places.
func ToFixed(places int, low, high connection.Value) func(connection.Value) Result {
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return func(v connection.Value) Result {
		switch {
		case connection.Compare(v, low) < 0:
			return Result{Place: Below}
		case connection.Compare(v, high) > 0:
			return Result{Place: Above}
		case v.Kind() == connection.Int:
			return Result{Value: v}
		}
		r := amount(v)
		scaled := new(big.Int).Mul(r.Num(), scale)
		units, rest := new(big.Int).DivMod(scaled, r.Denom(), new(big.Int))
		return Floor(exactNumber(new(big.Rat).SetFrac(units, scale)), rest.Sign() == 0)
	}
}

// ToInt is for a column of signed integers of a width.
func ToInt(bits int) func(connection.Value) Result {
	return ToFixed(0, connection.IntValue(-1<<(bits-1)), connection.IntValue(1<<(bits-1)-1))
}

// Widen returns the 64-bit float with the same shortest decimal as f, so that 0.1 stays 0.1.
func Widen(f float32) connection.Value {
	var b [24]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(b[:0], float64(f), 'e', -1, 32)), 64)
	return connection.FloatValue(wide)
}

// ToFloat is for a column of floats of 32 or 64 bits, with NaN and the infinities.
func ToFloat(bits int) func(connection.Value) Result {
	return func(v connection.Value) Result {
		f, _ := strconv.ParseFloat(v.String(), bits) // out of range, it is an infinity
		nearest := connection.FloatValue(f)
		previous := connection.FloatValue(math.Nextafter(f, math.Inf(-1)))
		if bits == 32 {
			nearest = Widen(float32(f))
			previous = Widen(math.Nextafter32(float32(f), float32(math.Inf(-1))))
		}
		order := connection.Compare(nearest, v)
		if order > 0 {
			return Floor(previous, false)
		}
		return Floor(nearest, order == 0)
	}
}

// ToTime is for a column of the times from first to last that are multiples of a unit, which divides a day.
func ToTime(unit time.Duration, first, last time.Time) func(connection.Value) Result {
	low, high := connection.TimeValue(first), connection.TimeValue(last)
	return func(v connection.Value) Result {
		switch {
		case connection.Compare(v, low) < 0:
			return Result{Place: Below}
		case connection.Compare(v, high) > 0:
			return Result{Place: Above}
		}
		return Truncate(v, unit)
	}
}

// Truncate rounds a finite time down to a multiple of a unit, which divides a day.
func Truncate(v connection.Value, unit time.Duration) Result {
	floor := v.Time().Truncate(unit)
	return Floor(connection.TimeValue(floor), floor.Equal(v.Time()))
}
