package cli

import (
	"os"
	"runtime"
)

// headroom is added to the garbage that may gather between two collections. A server's live heap is a few
// megabytes, so by default Go would collect every hundred requests. A higher GOGC would do the same for a
// small heap, but multiply a large one.
const headroom = 10 << 20

// collectLessOften holds memory that is never touched, and so is not resident, until release is called.
// It leaves the collector to an operator who has set it.
func collectLessOften() (release func()) {
	var ballast []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, headroom)
	}
	return func() { runtime.KeepAlive(ballast) }
}
