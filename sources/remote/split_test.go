package remote

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

func FuzzSplitAgreesWithPackageJSON(f *testing.F) {
	for _, text := range []string{
		`[]`, `{}`, "[ \n]", "{\t}", `[1]`, `[1,-2.5e3 , true,null]`, `["]", "\"", "\\", "\\\"]", ""]`, `[[[]],{"a":[{"}":"{"}]},[1]]`,
		"{\r\n  \"a\" : 1 ,\n  \"b\" : [ 1 , 2 ]\n}", `{"\u0069d":"x","é":{"":null},"a\"b":false}`, `{"a":1,"a":2}`, `{",":":"}`,
	} {
		f.Add([]byte(text))
	}
	same := func(got string, want json.RawMessage) bool { return got == string(want) }
	f.Fuzz(func(t *testing.T, body []byte) {
		text := string(bytes.TrimSpace(body))
		var array []json.RawMessage
		var object map[string]json.RawMessage
		switch {
		case !utf8.Valid(body):
		case isArray(text) && json.Unmarshal(body, &array) == nil:
			if got := slices.Collect(elements(text)); !slices.EqualFunc(got, array, same) {
				t.Errorf("the elements are %q, want %q", got, array)
			}
		case isObject(text) && json.Unmarshal(body, &object) == nil:
			if got := maps.Collect(members(text)); !maps.EqualFunc(got, object, same) {
				t.Errorf("the members are %q, want %q", got, object)
			}
		}
	})
}

func TestAReplyMayComeFromStructsWithoutTags(t *testing.T) {
	q := &connection.Query{Table: "t", Order: []connection.Key{{Column: connection.Column{Name: "id", Kind: connection.Int}}}}
	questions := []*question{must(newQuestion(connection.Read{Query: q, Limit: 2}, 6)), must(newQuestion(connection.Read{Query: q, Limit: 9, CountOnly: true}, 6))}
	answers, err := decodeReply([]byte(`{"Results": [{"Rows": [{"\u0069d": "\u0037"}], "Count": null}, {"Rows": null, "Count": 3}]}`+"\n"), questions)
	if err != nil || !slices.Equal(answers[0].Cells, []connection.Value{connection.IntValue(7)}) || answers[1].Len != 3 {
		t.Errorf("got %v, %v", answers, err)
	}
}

func TestATimeHasExactlyItsDigits(t *testing.T) {
	layouts := map[int]string{0: "05", 1: "05.0", 3: "05.000", 9: "05.000000000"}
	for _, year := range []int{-44, 1, 2024, 12345} {
		for _, nanos := range []int{0, 1, 120_000_000, 999_999_999} {
			at := time.Date(year, 5, 1, 10, 0, 50, nanos, time.UTC)
			for digits, layout := range layouts {
				want := at.Format(`"2006-01-02T15:04:` + layout + `Z"`)
				if got := encodeValue(connection.TimeValue(at), digits); string(got) != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		}
	}
}
