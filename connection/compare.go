package connection

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Compare orders two values as a merge does. NULL is the largest. Numbers of all three kinds compare by
// amount, with NaN above Infinity; a Date is its midnight in UTC; text and bytes compare byte by byte.
// Kinds that have nothing in common order by kind, so that the order is always total.
func Compare(a, b Value) int {
	switch {
	case a.kind == Int && b.kind == Int:
		return cmp.Compare(a.n, b.n)
	case a.kind == Null || b.kind == Null:
		return cmp.Compare(b.kind, a.kind)
	case !a.kind.ComparesWith(b.kind):
		return cmp.Compare(a.kind.family(), b.kind.family())
	}
	switch a.kind {
	case Bool, Time, Date:
		return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.nanos, b.nanos))
	case Int, Float, Decimal:
		if a.kind == Float && b.kind == Float && !math.IsNaN(a.Float()) && !math.IsNaN(b.Float()) {
			return cmp.Compare(a.Float(), b.Float())
		}
		return compareDecimals(a.digits(), b.digits())
	case List:
		return slices.CompareFunc(a.Items(), b.Items(), Compare)
	default:
		return strings.Compare(a.s, b.s)
	}
}

// digits spells a number with no exponent and no needless zeros. A fractional Float counts as the shortest
// decimal that reads back as it, so that the float 0.1 equals the decimal 0.1.
func (v Value) digits() string {
	s := v.s
	switch f := v.Float(); {
	case v.kind == Decimal:
		if strings.Contains(s, ".") {
			s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
		}
	case v.kind == Int || math.IsInf(f, 0):
		s = v.String()
	case f == math.Trunc(f):
		s = strconv.FormatFloat(f, 'f', 0, 64)
	default:
		s = strconv.FormatFloat(f, 'f', -1, 64)
	}
	if s == "-0" {
		return "0"
	}
	return s
}

func compareDecimals(a, b string) int {
	class := decimalClass(a)
	if c := cmp.Compare(class, decimalClass(b)); c != 0 {
		return c
	}
	wholeA, fractionA, _ := strings.Cut(a, ".")
	wholeB, fractionB, _ := strings.Cut(b, ".")
	c := cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), strings.Compare(wholeA, wholeB), strings.Compare(fractionA, fractionB))
	if class < 0 {
		return -c
	}
	return c
}

func decimalClass(s string) int {
	switch {
	case s == "-Infinity":
		return -2
	case s == "Infinity":
		return 1
	case s == "NaN":
		return 2
	case s[0] == '-':
		return -1
	}
	return 0
}
