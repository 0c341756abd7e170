package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the least garbage that may gather between two collections. A server's live heap is a few
// megabytes, so by default Go would collect every hundred requests. A fixed higher GOGC would do the same
// for a small heap, but multiply a large one.
const headroom = 16 << 20

// largeHeap is the live size from which garbage may be only half of it, so that one request that fills its
// share does not double the process.
const largeHeap = 72 << 20

// exportMemory is the resident size that an export stays under.
const exportMemory = 256 << 20

// limitMemory sets Go's soft limit for a process that should stay under a resident size, unless the operator
// has set one. A quarter is left for what Go does not count: the program's code, and SQLite's memory.
func limitMemory(resident int) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	before := debug.SetMemoryLimit(int64(resident) / 4 * 3)
	return func() { debug.SetMemoryLimit(before) }
}

// collectLessOften sets GOGC anew after each collection, until ctx ends. It leaves the collector to an
// operator who has set it.
func collectLessOften(ctx context.Context) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		pace(ctx, 100)
	}
}

func pace(ctx context.Context, current int) {
	if ctx.Err() != nil {
		debug.SetGCPercent(100)
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	var live uint64
	for _, s := range samples {
		live += s.Value.Uint64()
	}
	percent := gcPercent(live)
	if percent != current { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	// The next collection finds this unreachable. Unlike a small number, a pointer is allocated on its own.
	runtime.AddCleanup(new(*byte), func(percent int) { pace(ctx, percent) }, percent)
}

// gcPercent moves in steps, so that it seldom changes. Go counts a heap as 4 MiB at least.
func gcPercent(live uint64) int {
	const step = 25
	if live >= largeHeap {
		return 50
	}
	return max(100, int(100*headroom/max(live, 4<<20))/step*step)
}
