// Package live keeps pages of connections current for their subscribers.
//
// A [Hub] holds one [Page] for all subscribers who ask the same. It reads each page again when that is due
// (schedule.go), many at a time so that they share calls to their sources (round.go). A quiet page is only probed
// (probe.go). A read that finds something new makes a snapshot (read.go). Each [Subscription] compares the latest snapshot with the last that it sent
// (event.go), so a slow client gets the present state and never a queue.
//
// A hub with no subscribers has no goroutine and no timer, and needs no closing.
package live

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/internal/base/structkey"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/query/plan"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Hub serves the live lists of one schema. It is safe for concurrent use.
type Hub struct {
	service *execute.Service
	options Options
	host    *Host

	// mu guards the rest, and all that changes in pages and subscriptions.
	mu    sync.Mutex
	pages map[string]*Page
	made  uint64
	// sound holds the pages whose last read went well, slow those whose last read took long, and failing those whose
	// last read failed. They are read apart, so that a source that hangs or a costly filter holds up no other page.
	sound, slow, failing lane
}

// Options configure a [Hub].
type Options struct {
	// Interval is how often a page is read again, unless the Watcher knows better.
	Interval time.Duration
	// Watcher may be nil.
	Watcher Watcher
}

// Host is what a server lends to the reads that go on between its requests.
type Host struct {
	Memory *budget.Pool
	// Timeout bounds one read of a page.
	Timeout time.Duration
	// Pages counts the pages that have subscribers, and Reads how often any was read.
	Pages, Reads atomic.Int64
	// UnprunedLogs counts the change logs in use that are not being pruned.
	UnprunedLogs atomic.Int64
}

const defaultTimeout = 15 * time.Second

type hostKey struct{}

// WithHost returns a context whose subscriptions are read within a server's limits.
func WithHost(ctx context.Context, host *Host) context.Context {
	return context.WithValue(ctx, hostKey{}, host)
}

// NewHub returns a hub that has no subscribers yet.
func NewHub(service *execute.Service, options Options) *Hub {
	host := &Host{Memory: service.Memory(), Timeout: defaultTimeout}
	return &Hub{service: service, options: options, host: host, pages: map[string]*Page{}}
}

// Ask is what a client subscribes to.
type Ask struct {
	Operation *graphql.OperationContext
	Plans     plan.Operation
	Field     *model.Field
	Selection plan.Selection
	Options   execute.RootOptions
}

// Page is a page of a list, as all subscribers who ask the same are shown it.
type Page struct {
	hub    *Hub
	host   *Host
	key    string
	ask    Ask
	claims map[string]any

	// subscribers have been offered a snapshot. joiners wait for the next read, whether or not it finds a change.
	subscribers, joiners map[*Subscription]struct{}
	// open counts the subscriptions, including those that the present read is for.
	open    int
	booking booking

	// answers is a digest of what the sources gave the last read. Only reads and probes touch it, and failed.
	answers uint64
	failed  bool
	// questions holds the calls of that read, if the next poll need only probe with them.
	questions []question
}

// Host returns the server that the page is read for.
func (p *Page) Host() *Host { return p.host }

// Subscribe checks and prices a subscription for the caller in ctx. It lasts until ctx ends. Its first event comes
// from a read that begins after this call.
func (h *Hub) Subscribe(ctx context.Context, ask Ask) (*Subscription, error) {
	request := h.service.NewRequest(ctx, ask.Operation, ask.Plans)
	defer request.Close()
	read, err := request.BindLive(ctx, ask.Field, ask.Selection, ask.Options)
	if err != nil {
		return nil, err
	}
	// A page knows only the claims that it depends on, so callers share it whatever else their tokens hold.
	// A session works out its settings from the whole token, and callers share a page only if those are equal.
	claims, identity := read.Claims, h.service.Sessions.Caller(execute.ClaimsOf(ctx))
	if identity != nil {
		claims = execute.ClaimsOf(ctx)
	}
	key := fmt.Sprintf("%p", read.Step) + structkey.Of(ask.Operation.Variables, ask.Options.Overrides, read.Claims, identity.KeyOfAll())
	host, hosted := ctx.Value(hostKey{}).(*Host)
	if !hosted {
		host = h.host
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.pages[key]
	if p == nil {
		h.made++
		p = &Page{hub: h, host: host, key: key, ask: ask, claims: claims, subscribers: map[*Subscription]struct{}{}, booking: booking{rank: h.made}}
		h.pages[key] = p
		host.Pages.Add(1)
	}
	s := &Subscription{page: p, step: read.Step, offered: make(chan struct{}, 1)}
	s.room, _ = ctx.Value(roomKey{}).(Room)
	if parking, ok := ctx.Value(parkingKey{}).(*Parking); ok {
		parking.subscription.Store(s)
	}
	p.open++
	p.join(s)
	p.wake()
	context.AfterFunc(ctx, s.close)
	return s, nil
}

// join has the next read make a snapshot for a subscription.
func (p *Page) join(s *Subscription) {
	if p.joiners == nil {
		p.joiners = map[*Subscription]struct{}{}
	}
	delete(p.subscribers, s)
	p.joiners[s] = struct{}{}
}

func (p *Page) leave(s *Subscription) {
	delete(p.subscribers, s)
	delete(p.joiners, s)
	p.open--
	if p.open > 0 {
		return
	}
	delete(p.hub.pages, p.key)
	p.host.Pages.Add(-1)
	p.unschedule()
	if watcher := p.hub.options.Watcher; watcher != nil {
		watcher.Forget(p)
	}
}
