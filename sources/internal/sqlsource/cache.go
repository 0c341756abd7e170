package sqlsource

import (
	"maps"
	"sync"
)

// cache is a map for many readers.
type cache[K comparable, V any] struct {
	mu sync.RWMutex
	m  map[K]V
}

// maxCached is far above what a schema needs. Clients can reach it only by trying combinations of filters.
const maxCached = 1 << 14

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	v, ok := c.m[key]
	return v, ok
}

func (c *cache[K, V]) put(key K, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(key, v)
}

// obtain returns the value under a key, which it first works out if there is none.
func (c *cache[K, V]) obtain(key K, compute func() V) V {
	if v, ok := c.get(key); ok {
		return v
	}
	return c.putIfAbsent(key, compute())
}

// putIfAbsent returns the value that the cache then holds.
func (c *cache[K, V]) putIfAbsent(key K, v V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, ok := c.m[key]; ok {
		return held
	}
	c.store(key, v)
	return v
}

func (c *cache[K, V]) store(key K, v V) {
	if c.m == nil || len(c.m) == maxCached {
		c.m = map[K]V{}
	}
	c.m[key] = v
}

func (c *cache[K, V]) clone() *cache[K, V] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return &cache[K, V]{m: maps.Clone(c.m)}
}

func (c *cache[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.m, key)
}

// keysOf lists the keys whose values pass a test.
func (c *cache[K, V]) keysOf(test func(V) bool) []K {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []K
	for key, v := range c.m {
		if test(v) {
			keys = append(keys, key)
		}
	}
	return keys
}
