package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// headroom is the least garbage that may gather between two collections. A server's live heap is a few
// megabytes, so by default Go would collect every hundred requests. A fixed higher GOGC would do the same
// for a small heap, but multiply a large one.
const headroom = 16 << 20

// exportMemory is the resident size that an export stays under.
const exportMemory = 256 << 20

// limitMemory sets Go's soft limit anew after each collection, for a process that should stay under a resident
// size. It leaves the limit to an operator who has set it.
func limitMemory(resident int) (restore func()) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	var mu sync.Mutex
	before := debug.SetMemoryLimit(-1)
	current, isRestored := before, false
	var adjust func(struct{})
	adjust = func(struct{}) {
		mu.Lock()
		defer mu.Unlock()
		if isRestored {
			return
		}
		if limit := softLimit(int64(liveBytes()), stackBytes(), int64(resident)); limit != current { // setting it stops the world
			debug.SetMemoryLimit(limit)
			current = limit
		}
		runtime.AddCleanup(new(*byte), adjust, struct{}{})
	}
	adjust(struct{}{})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		isRestored = true
		debug.SetMemoryLimit(before)
	}
}

// softLimit leaves a quarter for what Go does not count: the program's code, and SQLite's memory. While little more
// is live than one request may hold, the limit is far lower, so that its garbage does not fill the process.
func softLimit(live, stacks, resident int64) int64 {
	least, most := resident/4, resident/4*3
	// Large stacks mean many requests. Each collection scans them all, so it should then come less often.
	garbage := live/4 + 4*stacks + headroom
	// Past what one request leaves live, the limit rises faster. It does not jump, since it outlasts that request.
	garbage += 2 * max(live-resident/3, 0)
	return min(max(live+garbage, least), most)
}

// stackBytes returns all the memory of stacks, which counts against the limit though most of it is not live.
func stackBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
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
	percent := gcPercent(liveBytes())
	if percent != current { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	// The next collection finds this unreachable. Unlike a small number, a pointer is allocated on its own.
	runtime.AddCleanup(new(*byte), func(percent int) { pace(ctx, percent) }, percent)
}

// liveBytes returns what the last collection found in use.
func liveBytes() (live uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, s := range samples {
		live += s.Value.Uint64()
	}
	return live
}

// gcPercent moves in steps, so that it seldom changes. Go counts a heap as 4 MiB at least.
func gcPercent(live uint64) int {
	const step = 25
	return max(100, int(100*headroom/max(live, 4<<20))/step*step)
}
