package cli

import (
	"context"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestGCPercentKeepsTheHeadroom(t *testing.T) {
	for mib, want := range map[uint64]int{0: 400, 4: 400, 5: 300, 8: 200, 16: 100, 4096: 100} {
		if got := gcPercent(mib << 20); got != want {
			t.Errorf("with %d MiB live, got %d, want %d", mib, got, want)
		}
	}
}

func TestTheSoftLimitFollowsWhatIsLive(t *testing.T) {
	for mib, want := range map[int64]int64{0: 120, 60: 120, 120: 182, 136: 202, 180: 297, 220: 360} {
		if got := softLimit(mib<<20, 4<<20, 480<<20); got != want<<20 {
			t.Errorf("with %d MiB live, got %d MiB, want %d", mib, got>>20, want)
		}
	}
}

func TestALargeHeapIsNotMultiplied(t *testing.T) {
	await := func(what string, holds func(percent uint64) bool) {
		t.Helper()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		testkit.Poll{Every: 10 * time.Millisecond, Limit: 10 * time.Second}.Until(t, what, func() bool {
			runtime.GC()
			metrics.Read(sample)
			return holds(sample[0].Value.Uint64())
		})
	}
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	collectLessOften(ctx)
	raised, usual := func(percent uint64) bool { return percent > 100 }, func(percent uint64) bool { return percent == 100 }
	await("GOGC is raised with a small heap", raised)
	large := make([]byte, 4*headroom)
	await("GOGC is 100 with a large heap", usual)
	runtime.KeepAlive(large)
	await("GOGC is raised once the heap has shrunk", raised)
	stop()
	await("GOGC is 100 after the end", usual)
}
