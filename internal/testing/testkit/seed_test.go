package testkit

import "testing"

func TestParseSeed(t *testing.T) {
	const refused = 0
	for text, want := range map[string]uint64{"": 1, "42": 42, "0": refused, "-1": refused, "often": refused} {
		got, err := parseSeed(text)
		if got != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %d, %v; want %d", text, got, err, want)
		}
	}
}
