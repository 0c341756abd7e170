// Package testkit holds the small things that the tests of many packages need.
package testkit

import (
	"bytes"
	"errors"
	"flag"
	"strconv"
	"sync"
)

// Seed makes rapid's property tests repeatable, with a number of checks each. Call it from TestMain.
// The command line overrides it: -rapid.seed=0 -rapid.checks=100000 searches further.
func Seed(checks int) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", strconv.Itoa(checks)), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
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
