package sqlsource

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
)

// The tests against databases are in ../sqltest.

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{
		"2024-05-01 10:00:00", "2024-05-01T10:00:00", "2024-05-01 10:00:00.1234567891", "2024-05-01 9:00:00,5",
		"2023-02-29 00:00:00", "2024-05-01 24:00:00", "2024-05-01 10:00:00Z", "2024-05-01 10:00:00+01:00", "0000-01-01 00:00:00", "2024-05-01",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []string{time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
			got, err := ParseTime(format, text)
			want, wantErr := time.Parse(format, text)
			if !got.Equal(want) || (err == nil) != (wantErr == nil) {
				t.Errorf("%q as %q gives %v, %v; want %v, %v", text, format, got, err, want, wantErr)
			}
		}
	})
}

// FuzzSpelling checks that text is read as a time only if it can be written again, and orders as times do.
func FuzzSpelling(f *testing.F) {
	f.Add("2024-05-01 10:00:00", "2024-05-01  9:00:00", int64(1714557600), int64(5))
	f.Add("2024-05-01T10:00:00.000+05:30", "2024-05-01T10:00:00,001+05:30", int64(-62167219200), int64(0))
	f.Add("2024-05-01", "2023-12-31", int64(253402300800), int64(0))
	f.Fuzz(func(t *testing.T, first, other string, seconds, nanos int64) {
		l, ok := learnLayout(connection.TextValue(first))
		if !ok {
			t.Skip()
		}
		at, ok := l.read(connection.TextValue(other))
		if !ok {
			return
		}
		if got := l.fit(connection.TimeValue(at)); got != (Fitted{Value: connection.TextValue(other)}) {
			t.Errorf("%q is written again as %v", other, got)
		}
		probe := time.Unix(seconds%(1<<40), nanos%1e9)
		c := Column{Type: Type{Compare: connection.Compare}}
		if got, want := c.against(connection.TextValue(other), l.fit(connection.TimeValue(probe))), at.Compare(probe); got != want {
			t.Errorf("%q compares with %v as %d, want %d", other, probe, got, want)
		}
	})
}

// FuzzFit checks that a stored number compares with a value's place as it does with the value.
func FuzzFit(f *testing.F) {
	f.Add("1.5", int64(1), 1.5)
	f.Add("-9223372036854775808.5", int64(-1<<63), 0.1)
	f.Add("0.10000000000000000001", int64(0), 0.1)
	f.Fuzz(func(t *testing.T, text string, n int64, x float64) {
		v, err := connection.Parse(connection.Decimal, text)
		if err != nil {
			t.Skip()
		}
		c := Column{Type: Type{Compare: connection.Compare}}
		for stored, place := range map[connection.Value]Fitted{
			connection.IntValue(n): rounding.ToInt(64)(v), connection.FloatValue(x): rounding.ToFloat(64)(v), rounding.Widen(float32(x)): rounding.ToFloat(32)(v),
		} {
			if got, want := c.against(stored, place), connection.Compare(stored, v); cmp.Compare(got, 0) != cmp.Compare(want, 0) {
				t.Errorf("%s compares with %s as %d, and with its place %v as %d", stored, v, want, place, got)
			}
		}
	})
}

func FuzzSuccessor(f *testing.F) {
	f.Add("a\U0010FFFF", "b")
	f.Add("\uD7FF", "\uD7FFz")
	f.Fuzz(func(t *testing.T, prefix, text string) {
		if !utf8.ValidString(prefix) || !utf8.ValidString(text) {
			t.Skip()
		}
		end, ok := Successor(prefix)
		if inRange := text >= prefix && (!ok || text < end); inRange != strings.HasPrefix(text, prefix) {
			t.Errorf("%q is between %q and %q: %t", text, prefix, end, inRange)
		}
	})
}

func FuzzList(f *testing.F) {
	f.Add(`["a", null, ["b"], 1]`)
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		if v, ok := readList([]byte(text), connection.Text); ok && (!json.Valid([]byte(text)) || !json.Valid([]byte(JSON(v)))) {
			t.Errorf("%q is read as %s", text, v)
		}
	})
}

// FuzzEscapePassword checks that no part of a password, as it is typed, ends up elsewhere in the URL.
func FuzzEscapePassword(f *testing.F) {
	for _, seed := range []string{"p@ss", "a/b", "1/2?x", "1/?a=b", "#?% %41", "a@b/c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		escaped, err := EscapePassword("mysql://u:" + password + "@host/shop")
		if err != nil {
			return
		}
		if u, err := url.Parse(escaped); err == nil && (u.Host != "host" || u.Path != "/shop") {
			t.Errorf("%q leads to %s%s", password, u.Host, u.Path)
		}
	})
}
