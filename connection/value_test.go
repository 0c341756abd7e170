package connection_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/connection"
)

// value reads "kind spelling".
func value(text string) connection.Value {
	name, spelling, _ := strings.Cut(text, " ")
	for kind := connection.Bool; kind < connection.List; kind++ {
		if kind.String() == name {
			return must(connection.Parse(kind, spelling))
		}
	}
	return connection.Value{}
}

// ladders ascend. The values of one rung, between bars, are equal.
var ladders = [][]string{
	{"bool false", "bool true", "null"},
	{
		"float -Infinity|decimal -Infinity", "decimal -9223372036854775809", "int -9223372036854775808", "decimal -10.5", "int -10", "float -1e-9",
		"int 0|float -0|decimal -0.00", "float 0.1|decimal 0.10", "decimal 0.3", "float 0.30000000000000004", "int 100|decimal 1e2|float 100",
		"float 9007199254740992|int 9007199254740992", "int 9007199254740993", "float 1e30", "float Infinity|decimal Infinity", "float NaN|decimal NaN", "null",
	},
	{
		"time -infinity|date -infinity", "date -4712-01-01", "time 1969-12-31T23:59:59.999999999Z", "date 2024-05-01|time 2024-05-01t02:00:00+02:00",
		"time 2024-05-01T00:00:00.000000001Z", "time 294276-02-29T00:00:00Z", "date infinity|time infinity", "null",
	},
	{"text ", "text Z", "text a", "text a ", "text é", "text ～", "text 😀", "null"},
	{"bytes AA==", "bytes AAE=", "bytes /w==", "null"},
	{"uuid 7fffffff-0000-4000-8000-000000000001", "uuid F0000000-0000-4000-8000-000000000000", "null"},
}

func climb(ladder []string, visit func(rung int, v connection.Value)) {
	for i, rung := range ladder {
		for text := range strings.SplitSeq(rung, "|") {
			visit(i, value(text))
		}
	}
}

func TestCompare(t *testing.T) {
	for _, ladder := range ladders {
		climb(ladder, func(i int, a connection.Value) {
			climb(ladder, func(j int, b connection.Value) {
				if got := connection.Compare(a, b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
					t.Errorf("%s %s against %s %s gives %d", a.Kind(), a, b.Kind(), b, got)
				}
			})
		})
	}
}

func TestNumbersCompareByAmount(t *testing.T) {
	number := rapid.OneOf(
		rapid.Map(rapid.Int64(), connection.IntValue),
		rapid.Map(rapid.Int32(), func(n int32) connection.Value { return connection.FloatValue(float64(n) / 8) }),
		rapid.Map(rapid.StringMatching(`-?[019]{1,21}(\.[015]{1,3})?`), func(s string) connection.Value { return value("decimal " + s) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		x, _ := new(big.Rat).SetString(a.String())
		y, _ := new(big.Rat).SetString(b.String())
		if got := connection.Compare(a, b); cmp.Compare(got, 0) != x.Cmp(y) {
			t.Fatalf("%s against %s gives %d", a, b, got)
		}
	})
}

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		from string
		to   connection.Kind
		want string
	}{
		{"text 7", connection.Int, "int 7"},
		{"text 1.5", connection.Int, "decimal 1.5"},
		{"float 1.5", connection.Int, "float 1.5"},
		{"text 2024-05-01", connection.Time, "date 2024-05-01"},
		{"text 2024-05-01T10:00:00Z", connection.Date, "time 2024-05-01T10:00:00Z"},
		{"int 7", connection.Text, "text 7"},
		{"int 1", connection.Bool, "bool true"},
		{"bool true", connection.Float, "int 1"},
		{"bytes AAAAAAAAAAAAAAAAAAAAAQ==", connection.UUID, "uuid 00000000-0000-0000-0000-000000000001"},
		{"int 2", connection.Bool, ""},
		{"text seven", connection.Int, ""},
		{"bytes AA==", connection.UUID, ""},
	} {
		if got, ok := value(c.from).Convert(c.to); ok != (c.want != "") || ok && got != value(c.want) {
			t.Errorf("%s as %s is %s %s, %t", c.from, c.to, got.Kind(), got, ok)
		}
	}
}

func TestParseSaysWhatItExpected(t *testing.T) {
	for kind, text := range map[connection.Kind]string{
		connection.Bool: "1", connection.Int: "9223372036854775808", connection.Float: "1e999", connection.Decimal: "1e9999", connection.Bytes: "a",
		connection.Time: "2024-05-01T10:00:00", connection.Date: "12100-02-29", connection.UUID: "0", connection.JSON: "{",
	} {
		if _, err := connection.Parse(kind, text); err == nil || !strings.HasPrefix(err.Error(), strconv.Quote(text)+" is not ") {
			t.Errorf("%s %s: %v", kind, text, err)
		}
	}
}

func TestPackedValuesLast(t *testing.T) {
	for packed, v := range map[string]connection.Value{
		"00": {}, "1101": value("bool true"), "20": integer(0), "2101": integer(-1), "225802": integer(300),
		"38000000000000f83f": value("float 1.5"), "4104312e3530": value("decimal 1.50"), "5102c3a9": value("text é"), "6101ff": value("bytes /w=="),
		"710205000000": value("time 1970-01-01T00:00:01.000000005Z"), "8300a302": value("date 1970-01-02"),
		"9110" + strings.Repeat("00", 15) + "01": value("uuid 00000000-0000-0000-0000-000000000001"),
		"a1027b7d":                               value("json {}"), "b103210200": connection.ListValue(integer(1), connection.Value{}),
	} {
		got, err := connection.Unpack(must(hex.DecodeString(packed)))
		if hex.EncodeToString(v.Pack(nil)) != packed || err != nil || !slices.Equal(got, []connection.Value{v}) {
			t.Errorf("%s packs as %x; %s unpacks as %v, %v", v, v.Pack(nil), packed, got, err)
		}
	}
}

// Global IDs are packed values that clients can edit, so Unpack must give none that Pack could not have been given.
func TestUnpackRefusesWhatPackNeverMakes(t *testing.T) {
	deep := connection.ListValue()
	for range 20 {
		deep = connection.ListValue(deep)
	}
	for name, packed := range map[string]string{
		"cut short": "5105c3", "an unknown kind": "c0", "a third truth": "1102", "a word as a decimal": "410161", "a short UUID": "910100",
		"too many nanoseconds": "70ffffff7f", "a damaged item": "b101c0", "too deep": hex.EncodeToString(deep.Pack(nil)),
		"spare zeros": "220200", "NULL with a number": "0101", "a date with a time": "8102", "broken JSON": "a1017b",
	} {
		if got, err := connection.Unpack(must(hex.DecodeString(packed))); err == nil {
			t.Errorf("%s unpacks as %v", name, got)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	for _, ladder := range ladders {
		var packed []byte
		climb(ladder, func(_ int, v connection.Value) { packed = connection.ListValue(v).Pack(v.Pack(packed)) })
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		values, err := connection.Unpack(packed)
		if err != nil {
			return
		}
		var again []byte
		for _, v := range values {
			again = v.Pack(again)
			if text := v.String(); v.Kind() == connection.JSON && !json.Valid([]byte(text)) {
				t.Fatalf("%q is not JSON", text)
			}
			if connection.Compare(v, values[0]) != -connection.Compare(values[0], v) {
				t.Fatalf("%s and %s have no order", v, values[0])
			}
		}
		if !bytes.Equal(again, packed) {
			t.Fatalf("%x packs again as %x", packed, again)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(uint8(connection.JSON), `{"a": [1]}`)
	for _, ladder := range ladders {
		climb(ladder, func(_ int, v connection.Value) { f.Add(uint8(v.Kind()), v.String()) })
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		v, err := connection.Parse(connection.Kind(kind), text)
		if err != nil || v.Kind() == connection.Time && v.Infinite() == 0 && math.Abs(float64(v.Time().Year())) >= 1e7 {
			return // a zone can carry a time past the last year that Parse reads
		}
		if again, err := connection.Parse(v.Kind(), v.String()); err != nil || again != v || v.Kind() != connection.Kind(kind) {
			t.Fatalf("%q is %s, which reads back as %s, %v", text, v, again, err)
		}
		if got, err := connection.Unpack(v.Pack(nil)); err != nil || !slices.Equal(got, []connection.Value{v}) {
			t.Fatalf("%s unpacks as %v, %v", v, got, err)
		}
	})
}

func TestTimesAreSpelledAsPackageTimeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := int64(math.Pow10(rapid.IntRange(0, 9).Draw(t, "zeros")))
		instant := time.Unix(rapid.Int64Range(-7e10, 3e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")/unit*unit).UTC()
		if got, want := string(connection.TimeValue(instant).Append([]byte("0"))), "0"+instant.Format(time.RFC3339Nano); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
