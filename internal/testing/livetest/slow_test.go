package livetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

func TestSlowPagesHoldUpNoOther(t *testing.T) {
	// A queue reads at least fullQueue pages at once, and fewer than all of these.
	const pages, fullQueue = 800, 513
	c := newChat(t, "postgres")
	c.options.Schema += `extend type Query {
		notices: NoticeConnection! @paginate(live: true)
		locked(n: Int @filter(sql: "(SELECT pg_advisory_xact_lock_shared(1)::text) <> CAST($n AS integer)::text")): RoomConnection! @paginate(live: true) }`
	c.serve(t, "--live-interval", "24h", "--max-in-flight", fmt.Sprint(2*pages), "--max-socket-operations", fmt.Sprint(pages))
	// readLocked has each page read, by a new subscriber, and keeps the reads waiting while meanwhile runs.
	readLocked := func(meanwhile func()) {
		lock, err := c.main.SQL.BeginTx(t.Context(), nil)
		systemtest.Must(t, err)
		_, err = lock.Exec("SELECT pg_advisory_xact_lock(1)")
		systemtest.Must(t, err)
		before, s := c.Metric(t, "riffle_live_reads_total"), c.connect(t)
		for n := range pages {
			a := Ask{Query: "subscription($n: Int) { locked(n: $n) { reset } }", Variables: map[string]any{"n": n}}
			systemtest.Must(t, s.Send("subscribe", fmt.Sprint(n), a))
		}
		systemtest.Eventually(t, "a queue is full", func() bool { return c.Metric(t, "riffle_live_reads_total") >= before+fullQueue })
		meanwhile()
		systemtest.Must(t, lock.Commit())
		for range pages {
			if result := receive(t, s); len(result.Errors) > 0 {
				t.Fatalf("a slow page failed: %+v", result.Errors)
			}
		}
	}
	readLocked(func() { time.Sleep(600 * time.Millisecond) }) // which makes those reads slow ones
	readLocked(func() { expect(t, c.subscribe(t, OverEvents, ask("a", "notices { reset }")), "reset [] +[] ~[] -[]") })
}
