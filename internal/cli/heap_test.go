package cli

import (
	"context"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestGCPercentKeepsTheHeadroom(t *testing.T) {
	for mib, want := range map[uint64]int{0: 400, 4: 400, 5: 300, 8: 200, 16: 100, 4096: 100} {
		if got := gcPercent(mib << 20); got != want {
			t.Errorf("with %d MiB live, got %d, want %d", mib, got, want)
		}
	}
}

func TestALargeHeapIsNotMultiplied(t *testing.T) {
	await := func(what string, holds func(percent uint64) bool) {
		t.Helper()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 1000 {
			runtime.GC()
			if metrics.Read(sample); holds(sample[0].Value.Uint64()) {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("GOGC is %d %s", sample[0].Value.Uint64(), what)
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	collectLessOften(ctx)
	raised, usual := func(percent uint64) bool { return percent > 100 }, func(percent uint64) bool { return percent == 100 }
	await("with a small heap", raised)
	large := make([]byte, 4*headroom)
	await("with a large heap", usual)
	runtime.KeepAlive(large)
	await("once the heap has shrunk", raised)
	stop()
	await("after the end", usual)
}
