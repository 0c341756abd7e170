package scalar

import "reflect"

// Items returns the items of a list, or else a list of the one value. gqlparser wraps a single variable
// in a slice of its own type, and an application's claims may be any slice.
func Items(input any) []any {
	if items, ok := input.([]any); ok {
		return items
	}
	list := reflect.ValueOf(input)
	if list.Kind() != reflect.Slice {
		return []any{input}
	}
	items := make([]any, list.Len())
	for i := range items {
		items[i] = list.Index(i).Interface()
	}
	return items
}
