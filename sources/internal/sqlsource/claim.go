package sqlsource

import (
	"regexp"
	"time"

	"github.com/riffle-graphql/riffle/connection"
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
