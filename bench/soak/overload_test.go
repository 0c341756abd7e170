package soak

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

const (
	measureFor, overloadFor = 5 * time.Second, 20 * time.Second
	// A machine's speed drifts, so the capacity and the overload take turns.
	overloadRounds = 5
	// The query is costly, so that the machine has the CPU to send ten times what it can serve.
	overloadParents = 20

	leastShareOfCapacity = 0.7
	mostOverloadedMemory = 512 // MiB
)

// BenchmarkOverload is the soak's last part alone, and takes about three minutes.
func BenchmarkOverload(b *testing.B) { newSite(b).overload(b) }

// overload compares what the steady replica serves under a flood with what it can serve.
func (s *site) overload(b *testing.B) {
	q := s.nested(overloadParents)
	time.Sleep(calm)
	capacity := s.capacity(b, q)
	var capacities, rates float64
	for range overloadRounds {
		capacities += capacity
		rates += s.flood(b, q, capacity)
		after := s.capacity(b, q)
		if b.Logf("straight afterwards it serves %.0f a second", after); after < capacity/2 {
			b.Error("it did not recover")
		}
		capacity = after
	}
	b.Logf("in all, it served %.0f%% of its capacity\n%s", 100*rates/capacities, s.turns(b))
	if rates < leastShareOfCapacity*capacities {
		b.Errorf("it should serve %.0f%% of its capacity or more", 100*leastShareOfCapacity)
	}
}

// flood sends ten times the capacity, however slowly the replica answers, and returns the rate that is served.
func (s *site) flood(b *testing.B, q question, capacity float64) float64 {
	ownBefore, serverBefore := ownCPU(b), s.steady.Metric(b, "process_cpu_seconds_total")
	var group sync.WaitGroup
	t, sent, peak, start := &tally{}, 0, 0.0, time.Now()
	group.Go(func() {
		for ; time.Since(start) < overloadFor; time.Sleep(250 * time.Millisecond) {
			peak = max(peak, memory(b, s.steady))
		}
	})
	for ; time.Since(start) < overloadFor; time.Sleep(time.Millisecond) {
		for due := int(10 * capacity * time.Since(start).Seconds()); sent < due; sent++ {
			group.Go(func() {
				reply, err := q.ask(b.Context(), s.steady)
				t.judge(b, reply, err, "RATE_LIMITED", "SOURCE_UNAVAILABLE")
			})
		}
	}
	group.Wait()
	took := time.Since(start)
	rate := float64(t.count(served)) / took.Seconds()
	b.Logf("it serves %.0f requests a second. Sent %.0f a second for %v, it served %.0f a second in at most %.0f MiB, and was done %.1f s later:\n%s",
		capacity, float64(sent)/overloadFor.Seconds(), overloadFor, rate, peak, (took - overloadFor).Seconds(), t)
	b.Logf("Riffle used %.2f cores, and the clients and the service %.2f",
		(s.steady.Metric(b, "process_cpu_seconds_total")-serverBefore)/took.Seconds(), (ownCPU(b)-ownBefore).Seconds()/took.Seconds())
	if t.count("RATE_LIMITED") == 0 || peak > mostOverloadedMemory {
		b.Errorf("it should shed the excess, and stay within %d MiB", mostOverloadedMemory)
	}
	return rate
}

// ownCPU returns the CPU time of this process.
func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	systemtest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// turns says where calls have waited and failed. A call that fails wastes the work of its request's others.
func (s *site) turns(b *testing.B) string {
	var text strings.Builder
	for _, source := range []string{"customers", "orders", "refunds", "disputes"} {
		metric := func(name string) float64 { return s.steady.Metric(b, fmt.Sprintf("%s{source=%q}", name, source)) }
		fmt.Fprintf(&text, "%9s: %.0f turns, %.0f s of waiting, %.0f calls failed, of which %.0f had no turn\n", source,
			metric("riffle_turns_max"), metric("riffle_turns_wait_seconds_total"),
			metric("riffle_fetch_errors_total"), metric("riffle_turns_shed_total"))
	}
	return text.String()
}

// capacity returns the rate at which clients that wait for their replies are served. None may fail.
func (s *site) capacity(b *testing.B, q question) float64 {
	var group sync.WaitGroup
	t, start := &tally{}, time.Now()
	for range 16 {
		group.Go(func() {
			for time.Since(start) < measureFor {
				reply, err := q.ask(b.Context(), s.steady)
				t.judge(b, reply, err)
			}
		})
	}
	group.Wait()
	return float64(t.count(served)) / time.Since(start).Seconds()
}
