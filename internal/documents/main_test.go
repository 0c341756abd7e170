package documents

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	// The command line overrides this: -rapid.seed=0 searches further.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
