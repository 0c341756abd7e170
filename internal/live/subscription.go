package live

import (
	"context"
	"slices"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/plan"
)

// Subscription is one client's view of a [Page]. Its methods are for one goroutine at a time.
type Subscription struct {
	page *Page
	step *plan.Step
	// room is nil if events need none.
	room Room

	// The hub's lock guards these. offered has a value if latest or behind may have been set.
	latest *snapshot
	// behind is true if a snapshot was withdrawn before it was taken.
	behind  bool
	closed  bool
	offered chan struct{}
	// resume is set while the subscription is parked.
	resume func()

	// sent is the last page that the client has, or nil.
	sent *outline
	// trouble says why the last event had no page, if it had none. The same trouble is not told twice.
	trouble string
	over    bool
}

// NeedsGo reports whether an application's code must write the events that have a page.
func (s *Subscription) NeedsGo() bool { return s.page.needsGo(s.step) }

// Next waits until something that the client selected has changed. It returns nil when ctx ends, and after a
// failure that would never pass.
func (s *Subscription) Next(ctx context.Context) *Event {
	for !s.over {
		if s.room != nil {
			s.room.Release()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.offered:
		}
		latest, closed := s.takeWithRoom(ctx)
		if closed {
			return nil
		}
		if latest == nil {
			continue
		}
		if event := s.eventOf(latest); event != nil {
			return event
		}
	}
	return nil
}

// Lost says that the last event did not reach the client whole. The next poll then starts it afresh.
func (s *Subscription) Lost() {
	s.sent = nil
	s.page.hub.mu.Lock()
	defer s.page.hub.mu.Unlock()
	if !s.closed {
		s.offer(nil)
		s.page.join(s)
		s.page.poll()
	}
}

// offer replaces the snapshot that waits to be taken. Either may be nil.
func (s *Subscription) offer(latest *snapshot) {
	s.latest.release()
	s.latest, s.behind = latest, false
	if latest != nil {
		latest.untaken++
	}
	select {
	case s.offered <- struct{}{}:
	default:
	}
	if s.resume != nil {
		go s.resume()
		s.resume = nil
	}
}

// take leaves a snapshot whose event may need more bytes than are reserved, and returns how many.
func (s *Subscription) take(reserved int) (latest *snapshot, needed int, closed bool) {
	s.page.hub.mu.Lock()
	defer s.page.hub.mu.Unlock()
	if s.behind {
		s.behind = false
		s.page.join(s)
		s.page.wake()
	}
	if s.room != nil && s.latest != nil && s.latest.written != nil && s.latest.written.Bytes > reserved {
		return nil, s.latest.written.Bytes, false
	}
	latest, s.latest = s.latest, nil
	latest.release()
	return latest, 0, s.closed
}

func (s *Subscription) close() {
	s.page.hub.mu.Lock()
	defer s.page.hub.mu.Unlock()
	s.closed = true
	s.offer(nil)
	s.page.leave(s)
}

const noParent = "no parent"

// eventOf returns what the client must be told of a snapshot, or nil if that is nothing.
func (s *Subscription) eventOf(latest *snapshot) *Event {
	event := &Event{step: s.step, snapshot: latest}
	trouble := ""
	switch {
	case latest.failure != nil:
		event.fail(latest.failure)
		trouble = latest.failure.Message
		s.over = isFinal(latest.failure)
	case latest.outline == nil:
		event.Data = append(event.opening(), "null}"...)
		trouble = noParent
		s.sent = nil
	default:
		event.compare(s.sent)
		if s.trouble == "" && s.sent != nil && !event.isNews(s.sent) {
			s.sent = latest.outline
			return nil
		}
		if s.NeedsGo() || event.write() {
			s.sent = latest.outline
		} else {
			trouble = "failed: " + event.Errors.Error()
		}
	}
	if trouble != "" && trouble == s.trouble {
		return nil
	}
	s.trouble = trouble
	return event
}

// finalCodes are the failures that lie in what the client asked, so that no later read would do better.
var finalCodes = []connection.Code{
	connection.BadUserInput, connection.PageTooLarge, connection.Unauthenticated,
	connection.CursorInvalid, connection.CursorExpired, connection.CursorMismatch,
}

func isFinal(failure *gqlerror.Error) bool {
	code, _ := failure.Extensions["code"].(string)
	return slices.Contains(finalCodes, connection.Code(code))
}
