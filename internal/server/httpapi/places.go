package httpapi

import (
	"sync"

	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// places counts the requests in flight. While one caller has over half of the places, the others may go an
// eighth past the limit, so that one caller's flood does not get everyone refused.
type places struct {
	limit int

	mu       sync.Mutex
	taken    int
	byCaller map[guard.Caller]int
	heavy    int // callers who have over half of the limit
}

func newPlaces(limit int) *places { return &places{limit: limit, byCaller: map[guard.Caller]int{}} }

// take reports whether the caller got a place, which must then be given back.
func (p *places) take(caller guard.Caller) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	own, limit := p.byCaller[caller], p.limit
	if p.heavy > 0 && own < p.limit/2 {
		limit += p.limit / 8
	}
	if p.taken >= limit {
		return false
	}
	p.taken++
	p.byCaller[caller] = own + 1
	if own == p.limit/2 {
		p.heavy++
	}
	return true
}

func (p *places) give(caller guard.Caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taken--
	own := p.byCaller[caller] - 1
	if own == p.limit/2 {
		p.heavy--
	}
	if own == 0 {
		delete(p.byCaller, caller)
	} else {
		p.byCaller[caller] = own
	}
}
