package live

import (
	"context"
	"sync/atomic"
)

// Parking lets a transport wait for a stream's next event with no goroutine. gqlgen has it ask and wait, and the
// stack that would wait is a quarter of what a subscriber costs.
type Parking struct{ subscription atomic.Pointer[Subscription] }

type parkingKey struct{}

// WithParking returns a context whose subscription can be parked.
func WithParking(ctx context.Context, p *Parking) context.Context {
	return context.WithValue(ctx, parkingKey{}, p)
}

// Park is called between two events. If it reports true, it will run resume on a new goroutine once there may be
// another event, or the subscription has ended. Otherwise the caller asks for the next event at once.
func (p *Parking) Park(resume func()) bool {
	s := p.subscription.Load()
	if s == nil { // the stream is no live list
		return false
	}
	s.page.hub.mu.Lock()
	defer s.page.hub.mu.Unlock()
	if s.closed || s.over || len(s.offered) > 0 {
		return false
	}
	s.resume = resume
	return true
}
