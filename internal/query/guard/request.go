package guard

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Caller is whoever sent a request: a token's subject, or else an address. The zero Caller is unknown, and
// stands for any number of them.
type Caller struct {
	Subject string
	Address netip.Addr
}

// CallerOf returns the caller that verified claims name, or the zero Caller.
func CallerOf(claims map[string]any) Caller {
	switch subject := claims["sub"].(type) {
	case nil:
		return Caller{}
	case string:
		return Caller{Subject: subject}
	default:
		return Caller{Subject: fmt.Sprint(subject)}
	}
}

// Request is the context of one request. The calls under it share their turns on each source.
type Request struct {
	context.Context
	caller Caller
	rank   uint32
	work   atomic.Int64 // a time.Duration

	mu sync.Mutex
	// awaited counts, for each source, the turns that the request got after waiting. A scheduler cannot keep
	// that, since it forgets a request between two levels.
	awaited []awaitedTurns
	first   [1]awaitedTurns // most requests have one source
}

type awaitedTurns struct {
	source *scheduler
	count  int
}

type requestKey struct{}

// NewRequest returns the context of a caller's request.
func NewRequest(ctx context.Context, caller Caller) *Request {
	r := &Request{Context: ctx, caller: caller, rank: nextRank()}
	r.awaited = r.first[:0]
	return r
}

// WithRequest returns ctx if it belongs to a request, and otherwise starts one for a caller with these claims.
func WithRequest(ctx context.Context, claims map[string]any) context.Context {
	if requestOf(ctx) != nil {
		return ctx
	}
	return NewRequest(ctx, CallerOf(claims))
}

// requestOf returns nil for a call outside any request, such as an export's.
func requestOf(ctx context.Context) *Request {
	r, _ := ctx.Value(requestKey{}).(*Request)
	return r
}

// Value implements [context.Context].
func (r *Request) Value(key any) any {
	if key == (requestKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Caller returns who sent the request.
func (r *Request) Caller() Caller { return r.caller }

// Work returns the time that sources have spent on the request. It leaves out waiting for turns, the round
// trip that any call takes, and calls to a source that is down.
func (r *Request) Work() time.Duration { return time.Duration(r.work.Load()) }

func (r *Request) turnsAwaited(s *scheduler) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range r.awaited {
		if a.source == s {
			return a.count
		}
	}
	return 0
}

func (r *Request) addTurnAwaited(s *scheduler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.awaited {
		if r.awaited[i].source == s {
			r.awaited[i].count++
			return
		}
	}
	r.awaited = append(r.awaited, awaitedTurns{s, 1})
}

// leastWork is the price of the cheapest call, so that a thousand aliases are not free.
const leastWork = time.Millisecond

func (r *Request) addWork(work time.Duration) { r.work.Add(int64(max(work, leastWork))) }
