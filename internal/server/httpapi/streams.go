package httpapi

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/documents"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

const (
	// The documents and values of subscriptions may take one part in heldShare of the process's memory. They last too
	// long to draw on the requests' budget. freeHeld counts as part of a subscription, whose number is limited.
	heldShare = 8
	freeHeld  = 8 << 10
)

// streams holds a server's subscriptions to their limits, and ends them when it drains.
type streams struct {
	limits    config.Limits
	keepAlive time.Duration
	host      live.Host
	events    atomic.Int64
	unsent    *unsent
	// serving ends when the server stops. sockets counts those that are open, which net/http no longer knows of.
	serving context.Context
	drain   context.CancelFunc
	sockets atomic.Int64

	mu   sync.Mutex
	open int
	held int
	// users counts the subscriptions of each document, which is held once for them all.
	users map[*documents.Document]int
}

func newStreams(limits config.Limits, memory *budget.Pool) *streams {
	all := &streams{limits: limits, keepAlive: keepAlive, host: live.Host{Memory: memory, Timeout: limits.RequestTimeout}, users: map[*documents.Document]int{}}
	all.unsent = newUnsent(limits.MaxMemory)
	all.serving, all.drain = context.WithCancel(context.Background())
	return all
}

func (all *streams) stats() telemetry.LiveStats {
	all.mu.Lock()
	defer all.mu.Unlock()
	return telemetry.LiveStats{
		Subscriptions: int64(all.open), Events: all.events.Load(),
		Pages: all.host.Pages.Load(), Reads: all.host.Reads.Load(), UnprunedLogs: all.host.UnprunedLogs.Load(),
	}
}

// admit counts a stream until its context ends, and sees to it that this is no later than its token or the server.
func (all *streams) admit(s *stream, doc *documents.Document, values int, expiry time.Time) *reply {
	values = max(values-freeHeld, 0)
	if refusal := all.add(doc, values); refusal != "" {
		return refuse(http.StatusServiceUnavailable, connection.RateLimited, "%s; try again later", refusal).with("Retry-After", "5")
	}
	stopDrain := context.AfterFunc(all.serving, func() { s.cancel(errDraining) })
	stopExpiry := func() bool { return false }
	if !expiry.IsZero() {
		stopExpiry = time.AfterFunc(time.Until(expiry), func() { s.cancel(errExpired) }).Stop
	}
	context.AfterFunc(s.ctx, func() {
		stopDrain()
		stopExpiry()
		all.remove(doc, values)
	})
	return nil
}

// add returns why there is no room for a subscription, or "" if it has counted it.
func (all *streams) add(doc *documents.Document, values int) (refusal string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	more := values
	if all.users[doc] == 0 {
		more += doc.Size
	}
	switch {
	case all.open >= all.limits.MaxSubscriptions:
		return "the server has all the subscriptions that it takes (max-subscriptions)"
	case all.held+more > all.limits.MaxMemory/heldShare:
		return "the documents and variables of subscriptions have used up their share of memory (max-memory)"
	}
	all.open++
	all.held += more
	all.users[doc]++
	return ""
}

func (all *streams) remove(doc *documents.Document, values int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open--
	all.held -= values
	all.users[doc]--
	if all.users[doc] == 0 {
		all.held -= doc.Size
		delete(all.users, doc)
	}
}

// awaitSockets waits until all have closed, or ctx ends.
func (all *streams) awaitSockets(ctx context.Context) error {
	for all.sockets.Load() > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}
