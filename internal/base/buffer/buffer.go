// Package buffer passes the memory of replies that have been sent back to the code that writes the next.
package buffer

import "sync"

// maxKept stops one large reply from holding its memory for ever.
const maxKept = 256 << 10

var pool sync.Pool

// Take returns an empty buffer with room for about size bytes.
func Take(size int) []byte {
	if b, ok := pool.Get().(*[]byte); ok && cap(*b) >= size {
		return (*b)[:0]
	}
	return make([]byte, 0, size)
}

// Give offers a buffer that nothing refers to any longer.
func Give(b []byte) {
	if cap(b) > 0 && cap(b) <= maxKept {
		pool.Put(&b)
	}
}
