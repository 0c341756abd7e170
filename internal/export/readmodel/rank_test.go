package readmodel_test

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
)

// Every pair of two-column keys, from values that stand at the edges of each encoding.
func TestRanksSortAsKeysDo(t *testing.T) {
	parsed := func(kind connection.Kind, texts ...string) (values []connection.Value) {
		for _, text := range texts {
			v, err := connection.Parse(kind, text)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, v)
		}
		return values
	}
	for _, values := range [][]connection.Value{
		slices.Concat(
			parsed(connection.Int, "0", "1", "-1", "9", "10", "-10", "-9223372036854775808", "9223372036854775807"),
			parsed(connection.Decimal, "1.0", "-0.0", "0.05", "0.5", "-0.5", "-0.55", "-1.5", "9223372036854775808", "NaN", "-Infinity"),
			parsed(connection.Float, "0.5", "1e-7", "-1e30", "1e30", "Infinity")),
		parsed(connection.Text, "", "\x00", "\x00\x00", "\x01", "a", "a\x00", "a\xff", "ab", "B", "é"),
		parsed(connection.Bytes, "", "AA==", "AP8=", "/w==", "+w=="),
		parsed(connection.UUID, "00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-000000000009", "f0000000-0000-0000-0000-000000000000"),
		parsed(connection.Bool, "true", "false"),
		append(parsed(connection.Time, "infinity", "-infinity", "1969-12-31T23:59:59.5Z", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000001Z"),
			connection.DateValue(time.Unix(0, 0).UTC())),
	} {
		var keys [][]connection.Value
		for _, first := range append(values, connection.Value{}) {
			for _, second := range []connection.Value{connection.IntValue(math.MinInt64), connection.IntValue(7), {}} {
				keys = append(keys, []connection.Value{first, second})
			}
		}
		rank := func(key []connection.Value) []byte { return readmodel.Rank(readmodel.Rank(nil, key[0]), key[1]) }
		for _, a := range keys {
			for _, b := range keys {
				if got, want := bytes.Compare(rank(a), rank(b)), slices.CompareFunc(a, b, connection.Compare); got != max(min(want, 1), -1) {
					t.Errorf("%q against %q: the ranks give %d, and the keys %d", a, b, got, want)
				}
			}
		}
	}
}
