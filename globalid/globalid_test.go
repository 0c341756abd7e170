package globalid_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
)

func ExampleStandard() {
	var codec globalid.Standard
	fmt.Println(codec.Encode(globalid.ID{Type: "Order", Key: []connection.Value{connection.IntValue(42)}}))

	id, err := codec.Decode("RXZlbnRAZXU6MjAyNDphJTNBYg")
	fmt.Println(id.Type, id.Shard, id.Key, err)
	// Output:
	// T3JkZXI6NDI
	// Event eu [2024 a:b] <nil>
}

func TestMalformed(t *testing.T) {
	// Empty, not base64, padded, "Order", and ":1".
	for _, text := range []string{"", "Order:42", "T3JkZXI6NDI=", "T3JkZXI", "OjE"} {
		if id, err := (globalid.Standard{}).Decode(text); err == nil {
			t.Errorf("%q decodes as %v", text, id)
		}
	}
}

func same(a, b globalid.ID) bool {
	return a.Type == b.Type && a.Shard == b.Shard && slices.Equal(a.Key, b.Key)
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("", "1", "")
	f.Add("e@u:%", "%3A:%25", "\xff%2525")
	f.Fuzz(func(t *testing.T, shard, a, b string) {
		var codec globalid.Standard
		id := globalid.ID{Type: "T", Shard: shard, Key: []connection.Value{connection.TextValue(a), connection.TextValue(b)}}
		if got, err := codec.Decode(codec.Encode(id)); err != nil || !same(got, id) {
			t.Errorf("%v comes back as %v, %v", id, got, err)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"T3JkZXI6NDI", "RXZlbnRAZXU6MjAyNDphJTNBYg", "QDo", "YUA6JQ", "?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var codec globalid.Standard
		id, err := codec.Decode(text)
		if err != nil {
			return
		}
		if again, err := codec.Decode(codec.Encode(id)); err != nil || !same(again, id) || id.Type == "" || len(id.Key) == 0 {
			t.Errorf("%q is %v, and then %v, %v", text, id, again, err)
		}
	})
}
