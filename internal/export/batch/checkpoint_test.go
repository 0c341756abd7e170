package batch_test

import (
	"math"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/batch"
)

func TestTheSpellingOfValues(t *testing.T) {
	for text, want := range map[string]connection.Value{
		"null":                                {},
		"text:null":                           connection.TextValue("null"),
		"text:":                               connection.TextValue(""),
		"int:-9223372036854775808":            connection.IntValue(math.MinInt64),
		"float:0.1":                           connection.FloatValue(0.1),
		"bytes:/w==":                          connection.BytesValue([]byte{0xff}),
		"time:1970-01-01T00:00:01.000000002Z": connection.TimeValue(time.Unix(1, 2)),
		"date:infinity":                       connection.Infinity(connection.Date, 1),
		"packed:UQH/":                         connection.TextValue("\xff"),
		"packed:sQIhAg==":                     connection.ListValue(connection.IntValue(1)),
	} {
		var back batch.Value
		written, _ := batch.Value{Value: want}.MarshalText()
		if err := back.UnmarshalText([]byte(text)); err != nil || back.Value != want || string(written) != text {
			t.Errorf("%s is written as %s and read as %q, %v", text, written, back, err)
		}
	}
	for _, text := range []string{"", "int:x", "colour:red", "packed:", "packed:/w=="} {
		if new(batch.Value).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was read", text)
		}
	}
}
