// Package lru is a cache that is bounded in bytes rather than in entries.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is about what the map and the list spend on an entry.
const overhead = 160

// Cache drops the least recently used entries to stay within its size. It is safe for concurrent use.
type Cache[V any] struct {
	mu       sync.Mutex
	entries  *simplelru.LRU[string, entry[V]]
	used     int
	capacity int
}

type entry[V any] struct {
	value V
	size  int
}

// New returns a cache of at most capacity bytes.
func New[V any](capacity int) *Cache[V] {
	c := &Cache[V]{capacity: capacity}
	// NewLRU fails only for a count under 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e entry[V]) { c.used -= e.size })
	return c
}

// Get returns the value of a key.
func (c *Cache[V]) Get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Add stores a value that holds size bytes besides its key. One that could never fit is not stored.
func (c *Cache[V]) Add(key string, value V, size int) {
	size += len(key) + overhead
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if size > c.capacity {
		return
	}
	for c.used+size > c.capacity {
		c.entries.RemoveOldest()
	}
	c.used += size
	c.entries.Add(key, entry[V]{value, size})
}
