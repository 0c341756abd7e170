// Package soak holds Riffle under load for ten minutes while things around it fail, and then overloads it.
// See docs/scale.md.
//
//	go test ./bench/soak -bench Soak -v -timeout 30m
package soak

import (
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

var (
	duration = flag.Duration("duration", 10*time.Minute, "how long the soak lasts; at least a minute")
	clients  = flag.Int("clients", 256, "requests in flight, each on a connection of its own")
)

const (
	rowsPerTable, customers = 2000, 50
	mostMemory              = 256 // MiB
	// calm is the time between two disturbances.
	calm = 4 * time.Second
)

// site is three replicas over one shop. Two are replaced again and again, and their clients' walks
// alternate between them. The third stays, since a leak would not show in a process that is replaced.
type site struct {
	shop    *systemtest.Shop
	service *service
	program string
	steady  *systemtest.Server
	pair    [2]atomic.Pointer[systemtest.Server]
	// steps counts the finished steps of rotation. cursors holds, for each client, what that was when it
	// asked for the cursor that it has.
	steps   atomic.Int64
	cursors []atomic.Int64
}

func newSite(b *testing.B) *site {
	s := &site{program: filepath.Join(b.TempDir(), "riffle"), cursors: make([]atomic.Int64, *clients)}
	if out, err := exec.Command("go", "build", "-o", s.program, "github.com/riffle-graphql/riffle").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	s.shop = systemtest.NewShop(b, testdb.PrivatePostgres(b), rowsPerTable, customers)
	s.shop.Orders.Exec(b, liveTable)
	s.service = newService(b, s.shop.Disputes.URL)
	s.steady = s.serve(b, key(0))
	return s
}

func key(n int) string { return fmt.Sprint(systemtest.Key, " ", n) }

// serve starts a replica with the default limits and timeouts.
func (s *site) serve(b *testing.B, keys ...string) *systemtest.Server {
	options := s.shop.Options("--drain-delay", "2s")
	options.Schema += liveSchema
	options.Program, options.Env = s.program, []string{"RIFFLE_CURSOR_KEYS=" + strings.Join(keys, ",")}
	// The shop's proxies would run in this process, and wait for its busy clients.
	options.Sources["orders"], options.Sources["refunds"], options.Sources["disputes"] = s.shop.Orders.URL, s.shop.Refunds.URL, s.service.url()
	return systemtest.Serve(b, options)
}

func BenchmarkSoak(b *testing.B) {
	s := newSite(b)
	if *duration > 0 {
		s.soak(b)
	}
	s.overload(b)
}

func (s *site) soak(b *testing.B) {
	for i := range s.pair {
		s.pair[i].Store(s.serve(b, key(0)))
	}
	ctx, stop := context.WithTimeout(b.Context(), *duration)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	t := &tally{}
	defer func() { b.Logf("%v with %d clients:\n%s", *duration, *clients, t) }()
	for i := range *clients {
		group.Go(func() { s.client(ctx, b, i, t) })
	}
	s.subscribe(ctx, b, &group, t)
	var steady, others []float64
	group.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			steady = append(steady, memory(b, s.steady))
			others = append(others, memory(b, s.pair[0].Load()), memory(b, s.pair[1].Load()))
		}
	})
	s.disturb(ctx, b, t)
	group.Wait()
	for i := range s.pair {
		systemtest.Must(b, s.pair[i].Load().Stop())
	}

	for _, needed := range []string{
		"walks finished", "walks finished with partial pages", "SOURCE_UNAVAILABLE", "keys retired",
		"events", "events of an outage", "subscriptions ended by a drain",
	} {
		if t.count(needed) == 0 {
			b.Errorf("the soak had no %s, and so shows too little; run it for longer", needed)
		}
	}
	var medians []float64
	for i := range 5 {
		fifth := slices.Sorted(slices.Values(steady[i*len(steady)/5 : (i+1)*len(steady)/5]))
		medians = append(medians, fifth[len(fifth)/2])
	}
	b.Logf("resident MiB of the steady replica: median %.0f in each fifth of the time, and at most %.0f; of the others, at most %.0f",
		medians, slices.Max(steady), slices.Max(others))
	// The caches fill during the first two fifths.
	if medians[4] > 1.1*medians[2] || max(slices.Max(steady), slices.Max(others)) > mostMemory {
		b.Errorf("memory grew by more than a tenth after the middle, or passed %d MiB", mostMemory)
	}
}

func memory(b *testing.B, s *systemtest.Server) float64 {
	return s.Metric(b, "process_resident_memory_bytes") / (1 << 20)
}

// disturb takes turns at breaking a source and at the next step of rotating the keys.
func (s *site) disturb(ctx context.Context, b *testing.B, t *tally) {
	hangUp := func() { endSessions(b, s.shop.Refunds) }
	outages := []struct {
		name       string
		start, end func()
	}{
		{"restarts of PostgreSQL", func() { s.shop.Orders.Stop(b) }, func() { s.shop.Orders.Start(b) }},
		{"hangs of the service", func() { s.service.signal(b, syscall.SIGSTOP) }, func() { s.service.signal(b, syscall.SIGCONT) }},
		{"restarts of the service", s.service.kill, func() { s.service.start(b) }},
		{"ends of all MySQL sessions", hangUp, hangUp},
	}
	for round := 0; ctx.Err() == nil; round++ {
		outage := outages[round%len(outages)]
		time.Sleep(calm)
		outage.start()
		time.Sleep(3 * time.Second) // longer than the source timeout
		outage.end()
		t.add(outage.name)
		time.Sleep(calm)

		old, next := key(round/3), key(round/3+1)
		keys := [][]string{{old, next}, {next, old}, {next}}[round%3]
		if len(keys) == 1 {
			if s.awaitNewCursors(ctx); ctx.Err() != nil {
				return
			}
		}
		for i := range s.pair {
			replaced := s.pair[i].Swap(s.serve(b, keys...))
			replaced.Terminate()
			systemtest.Must(b, replaced.Wait())
			t.add("replicas replaced")
		}
		if s.steps.Add(1); len(keys) == 1 {
			t.add("keys retired")
		}
	}
}

// awaitNewCursors waits, as an operator must, until no client has a cursor of the key that is to go.
func (s *site) awaitNewCursors(ctx context.Context) {
	for i := 0; i < len(s.cursors); i += 2 {
		for s.cursors[i].Load() < s.steps.Load() && ctx.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
}
