package structkey

import (
	"encoding/json"
	"reflect"
	"testing"
)

type pair struct{ a, b string }

func distinct() []any {
	return []any{
		nil, "", "1", json.Number("1"), 1, 1.0, true, false, []any{}, []any(nil), []any{nil}, []any{[]any{}}, []any{"a", "b"}, []any{"ab"},
		map[string]any{}, map[string]any{"a": nil}, map[string]any{"a": 1, "b": 2, "c": 3}, map[string]any{"a": 2, "b": 1, "c": 3},
		pair{"ab", ""}, pair{"a", "b"}, &pair{"a", "b"}, (*pair)(nil),
	}
}

func TestOnlyEqualValuesHaveEqualKeys(t *testing.T) {
	for i, a := range distinct() {
		for j, b := range distinct() {
			if same := Of(a) == Of(b); same != (i == j) {
				t.Errorf("%#v and %#v have the same key: %v", a, b, same)
			}
		}
	}
}

func TestWhatCannotBeSpelledEqualsNothing(t *testing.T) {
	loop := map[string]any{}
	loop["self"] = loop
	for _, value := range []any{loop, func() {}} {
		if first, second := Of(value), Of(value); first == second {
			t.Errorf("a %T has the same key twice", value)
		}
	}
}

func TestValuesAreSetAside(t *testing.T) {
	type test struct {
		name   string
		values []pair
	}
	a, b := Key{Aside: reflect.TypeFor[pair]()}, Key{Aside: reflect.TypeFor[pair]()}
	a.Add(test{"x", []pair{{"a", "b"}}})
	b.Add(test{"x", []pair{{"a", "b"}, {"c", "d"}}})
	if string(a.Shape) != string(b.Shape) || string(a.Values) == string(b.Values) {
		t.Errorf("got %q and %q", a, b)
	}
}
