// Package buffer reuses the memory of requests and replies.
//
// Whoever gets a buffer owns it, and is the one to put it back. An owner may lend it to the code that it calls.
package buffer

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
)

// maxKept stops one large message from holding its memory for ever.
const maxKept = 256 << 10

var pool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Get returns an empty buffer.
func Get() *bytes.Buffer { return pool.Get().(*bytes.Buffer) }

// Put takes back a buffer that nothing refers to any longer.
func Put(b *bytes.Buffer) {
	if b.Cap() <= maxKept {
		b.Reset()
		pool.Put(b)
	}
}

// loan is a context that holds a buffer until it is borrowed.
type loan struct {
	context.Context
	buffer atomic.Pointer[bytes.Buffer]
}

type loanKey struct{}

func (l *loan) Value(key any) any {
	if key == (loanKey{}) {
		return l
	}
	return l.Context.Value(key)
}

// Lend returns a context that offers an empty buffer's memory to the first call of [Borrow].
func Lend(ctx context.Context, b *bytes.Buffer) context.Context {
	l := &loan{Context: ctx}
	l.buffer.Store(b)
	return l
}

// Borrow returns an empty slice with room for size bytes. If that memory was lent, it is valid only until
// the lender puts it back, so it is for what the borrower returns to the lender.
func Borrow(ctx context.Context, size int) []byte {
	if l, ok := ctx.Value(loanKey{}).(*loan); ok && size <= maxKept {
		if b := l.buffer.Swap(nil); b != nil {
			b.Grow(size)
			return b.AvailableBuffer()
		}
	}
	return make([]byte, 0, size)
}
