package relay_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/relay"
)

// gated is a source with a pool of 8, whose reads of posts wait until the gate opens.
type gated struct {
	*spy
	gate    chan struct{}
	waiting atomic.Int64
}

func (g *gated) Stats() (open, inUse, limit int) { return 8, int(g.waiting.Load()), 8 }

func (g *gated) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if reads[0].Query.Table == "posts" {
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		<-g.gate
	}
	return g.spy.Fetch(ctx, reads)
}

func TestARequestsAliasesHoldAtMostHalfOfAPool(t *testing.T) {
	var aliases strings.Builder
	for i := range 30 {
		fmt.Fprintf(&aliases, "a%d: posts(first: %d) { nodes { id } } ", i, i+1)
	}
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tables := testapp.Tables(false)
				main := &gated{spy: newSpy(t, tables["main"]...), gate: make(chan struct{})}
				sources := map[string]connection.Source{"main": main, "far": newSpy(t, tables["far"]...)}
				s := w.start(setup{config: relay.Config{Sources: sources}}, t)

				var costly sync.WaitGroup
				var got reply
				costly.Go(func() { got = s.ask(t, "{"+aliases.String()+"}") })
				synctest.Wait()
				held := main.waiting.Load()
				small := s.ask(t, `{ authors(first: 1) { nodes { handle } } }`)
				close(main.gate)
				costly.Wait()

				equal(t, held, 4)
				equal(t, small.at(t, "authors.nodes.handle"), "a1")
				equal(t, len(got.Errors), 0)
			})
		})
	}
}
