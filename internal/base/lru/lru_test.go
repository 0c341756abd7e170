package lru

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The model is a list of entries, oldest first.
func TestKeepsTheNewestEntriesThatFit(t *testing.T) {
	type item struct {
		key         string
		value, size int
	}
	rapid.Check(t, func(t *rapid.T) {
		capacity := rapid.IntRange(0, 3000).Draw(t, "capacity")
		cache, model := New[int](capacity), []item(nil)
		used := func() (total int) {
			for _, it := range model {
				total += it.size
			}
			return total
		}
		for step := range 60 {
			key := rapid.StringMatching(`[a-f]`).Draw(t, "key")
			at := slices.IndexFunc(model, func(it item) bool { return it.key == key })
			var old item
			if at >= 0 {
				old = model[at]
				model = slices.Delete(model, at, at+1)
			}
			if rapid.Bool().Draw(t, "get") {
				if got, ok := cache.Get(key); ok != (at >= 0) || got != old.value {
					t.Fatalf("Get(%q) = %d, %v; want %d, %v", key, got, ok, old.value, at >= 0)
				}
				if at >= 0 {
					model = append(model, old)
				}
				continue
			}
			size := rapid.IntRange(0, 1000).Draw(t, "size")
			cache.Add(key, step, size)
			if size += len(key) + overhead; size <= capacity {
				model = append(model, item{key, step, size})
			}
			for used() > capacity {
				model = model[1:]
			}
			if cache.used != used() {
				t.Fatalf("%d bytes are counted, want %d", cache.used, used())
			}
		}
	})
}
