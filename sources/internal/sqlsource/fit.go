package sqlsource

import (
	"cmp"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// To fit a value to a column is to round it down to one that the column can store, and to spell that as the
// column stores it. A column of integers fits 1.5 as Past 1, so "> 1.5" becomes "> 1" and "< 1.5" becomes "<= 1".
// Both can seek in an index, which a comparison of unlike types may not. Package rounding does the arithmetic.

// Fitted is a value that has been fitted to a column.
type Fitted = rounding.Result

// Where a value lies among those that a column can store. See [rounding.Place].
const (
	Exact   = rounding.Exact
	Past    = rounding.Past
	Below   = rounding.Below
	Above   = rounding.Above
	Nowhere = rounding.Nowhere
)

// FitAny is for a column that can store every value of its kind.
func FitAny(v connection.Value) Fitted { return Fitted{Value: v} }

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
