// Package testkit holds the small things that the tests of many packages need.
package testkit

import (
	"bytes"
	"sync"
	"testing"
	"time"
)

// Poll says how often to look at a condition, and for how long.
type Poll struct{ Every, Limit time.Duration }

// Until waits until a condition holds, and ends the test if it does not in time.
func (p Poll) Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(p.Limit); !holds(); time.Sleep(p.Every) {
		if time.Now().After(end) {
			t.Fatalf("gave up after %v of waiting for this: %s", p.Limit, what)
		}
	}
}

// Output collects what a server writes, and may be read meanwhile.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
