// Compare measures Riffle against PostGraphile, ent and the bare SQL, on other engines, and as requests grow.
// It starts all that it needs, checks every reply, and prints Markdown. Run it from the repository's root, on
// Linux, with nothing else running:
//
//	go run ./bench/compare [flags] [peers] [timeline] [application] [scale] [engines] [growth]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	rounds  = flag.Int("rounds", 9, "interleaved rounds, of which the median is reported")
	period  = flag.Duration("time", time.Second, "length of each measurement")
	only    = flag.String("only", "", "workloads to run, such as w1,w4")
	chart   = flag.String("chart", "", "write the comparison with the peers to this SVG file")
	address = flag.String("postgres", "", "URL of a database that already holds bench/dataset.sql")
	larger  = flag.String("postgres10", "", "the same at scale=10")
)

const clients = 16

// bench is one run. It stands in for a test, so that package testdb can start servers for it.
type bench struct {
	testing.TB
	ctx      context.Context
	folder   string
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
	suites := map[string]func(*bench){
		"peers": (*bench).peers, "application": (*bench).inApplication, "scale": (*bench).scales, "engines": (*bench).engines, "growth": (*bench).growth,
		"timeline": (*bench).timeline,
	}
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"peers", "timeline", "application", "scale", "engines", "growth"}
	}
	for _, name := range names {
		if suites[name] == nil {
			log.Fatalf("there is no suite %q; name peers, timeline, application, scale, engines or growth, after any flags", name)
		}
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
		if !slices.Equal(names, []string{"timeline"}) {
			b.loadPostgres(1, *address)
		}
		for _, name := range names {
			b.within(func() { suites[name](b) })
		}
	})
}

func chosen(workload string) bool {
	return *only == "" || slices.Contains(strings.Split(*only, ","), workload)
}
