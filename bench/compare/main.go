// Compare measures Riffle against PostGraphile, ent and the bare SQL, on other engines, and as requests grow.
// It starts all that it needs, checks every reply, and prints Markdown. Run it from the repository's root, on
// Linux, with nothing else running:
//
//	go run ./bench/compare [flags] [SUITE[:WORKLOAD,...]]...
//
// The suites are peers, distant, timeline, application, scale, engines, growth and cost. With none, it runs all.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	rounds   = flag.Int("rounds", 9, "interleaved rounds, of which the median is reported")
	period   = flag.Duration("time", time.Second, "length of each measurement")
	warmUp   = flag.Duration("warm", 2*time.Second, "how long each server runs a workload before it is measured")
	cache    = flag.String("cache", "", "a folder that keeps the peers and the loaded databases for later runs")
	baseline = flag.String("baseline", "", "another build of riffle, for the suite cost to compare with")
	chart    = flag.String("chart", "", "write the comparison with the peers to this SVG file")
	address  = flag.String("postgres", "", "URL of a database that already holds bench/dataset.sql")
	larger   = flag.String("postgres10", "", "the same at scale=10")
)

const clients = 16

// suite is one table of the report.
type suite struct {
	name string
	// workloads are those that it can run, or that it has been asked for.
	workloads []workload
	run       func(*bench, []workload)
}

var suites = []suite{
	{"peers", workloads, (*bench).peers},
	{"distant", workloads, (*bench).distant},
	{"timeline", timelines, (*bench).timeline},
	{"application", workloads, (*bench).inApplication},
	{"scale", workloads, (*bench).scales},
	{"engines", workloads, (*bench).engines},
	{"growth", nil, (*bench).growth},
	{"cost", workloads, (*bench).cost},
}

// parseSuite reads an argument such as "peers" or "peers:w1,w4".
func parseSuite(argument string) (suite, error) {
	name, only, narrowed := strings.Cut(argument, ":")
	i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
	if i < 0 {
		return suite{}, fmt.Errorf("there is no suite %q; go doc ./bench/compare lists them, and flags go first", name)
	}
	if !narrowed {
		return suites[i], nil
	}
	chosen := suite{name: name, run: suites[i].run}
	for wanted := range strings.SplitSeq(only, ",") {
		j := slices.IndexFunc(suites[i].workloads, func(w workload) bool { return w.name == wanted })
		if j < 0 {
			return suite{}, fmt.Errorf("the suite %s has no workload %q", name, wanted)
		}
		chosen.workloads = append(chosen.workloads, suites[i].workloads[j])
	}
	return chosen, nil
}

// bench is one run. It stands in for a test, so that package testdb can start servers for it.
type bench struct {
	testing.TB
	ctx      context.Context
	folder   string
	cache    string
	postgres string
	scale    int // millions of orders
	cleanups []func()
}

type failure string

func (b *bench) Helper()                           {}
func (b *bench) Context() context.Context          { return b.ctx }
func (b *bench) TempDir() string                   { return b.folder }
func (b *bench) Cleanup(f func())                  { b.cleanups = append(b.cleanups, f) }
func (b *bench) Fatal(args ...any)                 { panic(failure(fmt.Sprint(args...))) }
func (b *bench) Fatalf(format string, args ...any) { b.Fatal(fmt.Sprintf(format, args...)) }

func (b *bench) must(err error) {
	if err != nil {
		b.Fatal(err)
	}
}

// within undoes what work has started.
func (b *bench) within(work func()) {
	mark := len(b.cleanups)
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups[mark:]) {
			cleanup()
		}
		b.cleanups = b.cleanups[:mark]
	}()
	work()
}

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	var chosen []suite
	for _, argument := range flag.Args() {
		s, err := parseSuite(argument)
		if err != nil {
			log.Fatal(err)
		}
		chosen = append(chosen, s)
	}
	if chosen == nil {
		chosen = suites
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			log.Fatal(cause)
		default:
			panic(cause)
		}
	}()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx}
	b.within(func() {
		var err error
		b.folder, err = os.MkdirTemp("", "riffle-bench-")
		b.must(err)
		b.Cleanup(func() { _ = os.RemoveAll(b.folder) })
		b.must(os.Chmod(b.folder, 0o711)) // the databases may run as another user
		b.cache, err = filepath.Abs(cmp.Or(*cache, b.folder))
		b.must(err)
		if slices.ContainsFunc(chosen, func(s suite) bool { return s.name != "timeline" }) {
			b.loadPostgres(1, *address)
		}
		for _, s := range chosen {
			b.within(func() { s.run(b, s.workloads) })
		}
	})
}
