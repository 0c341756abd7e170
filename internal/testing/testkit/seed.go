package testkit

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
)

// seedVariable holds the seed of every property test: a number above 0, or "random". The default is 1.
// Give go test -count=1 with it: TestMain reads it before Go notes what a cached result depends on.
const seedVariable = "RIFFLE_TEST_SEED"

var seed = sync.OnceValue(func() uint64 {
	n, err := parseSeed(os.Getenv(seedVariable))
	if err != nil {
		panic(err)
	}
	return n
})

func parseSeed(text string) (uint64, error) {
	switch text {
	case "":
		return 1, nil
	case "random":
		return 1 + rand.Uint64N(1<<32), nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	// Given 0, rapid would choose a seed of its own.
	if err != nil || n == 0 {
		return 0, fmt.Errorf(`%s is %q; give a number above 0, or "random"`, seedVariable, text)
	}
	return n, nil
}

// Seed gives rapid's property tests the seed and a number of checks each, and prints the seed.
// Call it from TestMain. To search further, add -rapid.checks=100000 to the command line.
func Seed(checks int) {
	fmt.Printf("%s=%d\n", seedVariable, seed())
	err := errors.Join(
		flag.Set("rapid.seed", strconv.FormatUint(seed(), 10)),
		flag.Set("rapid.checks", strconv.Itoa(checks)),
		flag.Set("rapid.nofailfile", "true"),
	)
	if err != nil {
		panic(err)
	}
}

// Rand returns random numbers for a test that does not use rapid, and logs the seed.
// Each stream is a different sequence from the same seed.
func Rand(t testing.TB, stream uint64) *rand.Rand {
	t.Helper()
	t.Logf("%s=%d", seedVariable, seed())
	return rand.New(rand.NewPCG(seed(), stream))
}
