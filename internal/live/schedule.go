package live

import (
	"cmp"
	"container/heap"
	"context"
	"time"
)

const (
	// roundSize is the most pages that are read together, and maxReading the most that a lane reads at once.
	roundSize  = 256
	maxReading = 3 * roundSize
	// betweenRounds lets the pages that are woken one by one gather.
	betweenRounds = 5 * time.Millisecond
	// A read that takes slowRead moves its page to the slow lane.
	slowRead = 500 * time.Millisecond
)

// booking is a page's place in the schedule.
type booking struct {
	due time.Time
	// rank orders the pages that are due together, so that each waits about as long every time.
	rank uint64
	// lane is set while the page waits, at an index of its queue.
	lane  *lane
	index int
	// stop is set while the page is being read. again, if set meanwhile, is the latest time for the next read.
	stop  context.CancelFunc
	again time.Time
	// woken is true if a change is expected, so that a probe would be wasted.
	woken bool
}

// epoch is where intervals are counted from, on the monotonic clock.
var epoch = time.Now()

// pollAfter returns the next moment to poll. All pages have the same ones, so that they can share statements.
func (h *Hub) pollAfter(t time.Time) time.Time {
	return t.Add(h.options.Interval - t.Sub(epoch)%h.options.Interval)
}

// nextRead decides when a page is read again, unless it is woken sooner. A read that has run past a poll skips it:
// were each late page to start again at once, none would share a round, and all would be later still.
func (p *Page) nextRead(read *Footprint) time.Time {
	poll, watcher := p.hub.pollAfter(time.Now()), p.hub.options.Watcher
	if watcher == nil {
		return poll
	}
	due := watcher.Watch(p, read, poll)
	if read.Failed && due.After(poll) { // no write says that a source is back
		return poll
	}
	return due
}

// Wake has the page read again soon, by a read that begins after this call.
func (p *Page) Wake() {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	p.wake()
}

func (p *Page) wake() {
	p.booking.woken = true
	p.readBy(time.Now())
}

// Poll has the page read again within an interval, whatever the watcher said.
func (p *Page) Poll() {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	p.poll()
}

func (p *Page) poll() { p.readBy(p.hub.pollAfter(time.Now())) }

func (p *Page) readBy(due time.Time) {
	switch t := &p.booking; {
	case p.open == 0:
	case t.stop != nil:
		if t.again.IsZero() || due.Before(t.again) {
			t.again = due
		}
	case t.lane == nil:
		p.schedule(&p.hub.sound, due)
	case t.due.After(due):
		t.due = due
		heap.Fix(t.lane, t.index)
		p.hub.dispatch(t.lane)
	}
}

func (p *Page) schedule(l *lane, due time.Time) {
	p.booking.due = due
	heap.Push(l, p)
	p.hub.dispatch(l)
}

// reschedule follows a read.
func (p *Page) reschedule(read *Footprint) {
	again := p.booking.again
	p.booking.stop, p.booking.again = nil, time.Time{}
	if p.open == 0 {
		return
	}
	due := p.nextRead(read)
	if !again.IsZero() && again.Before(due) {
		due = again
	}
	if read.Failed {
		p.schedule(&p.hub.failing, due)
	} else {
		p.schedule(p.hub.laneByTime(read), due)
	}
}

// laneByTime returns the lane for a page whose read has just ended.
func (h *Hub) laneByTime(read *Footprint) *lane {
	if time.Since(read.Began) >= slowRead {
		return &h.slow
	}
	return &h.sound
}

func (p *Page) unschedule() {
	if p.booking.stop != nil {
		p.booking.stop()
	}
	if l := p.booking.lane; l != nil {
		heap.Remove(l, p.booking.index)
		p.hub.dispatch(l)
	}
}

// lane is a queue of pages, with the one that is due first in front.
type lane struct {
	queue     []*Page
	reading   int
	lastRound time.Time
	// timer calls dispatch at alarm. It is nil unless it is running.
	timer *time.Timer
	alarm time.Time
}

// dispatch starts a round if one is due and there is room, and sets the timer for the next.
func (h *Hub) dispatch(l *lane) {
	now := time.Now()
	if start, ok := l.nextRound(); ok && !start.After(now) {
		h.startRound(l, now)
	}
	start, ok := l.nextRound()
	if l.timer != nil && (!ok || start.Before(l.alarm)) {
		l.timer.Stop()
		l.timer = nil
	}
	if !ok || l.timer != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(start.Sub(now), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if l.timer == timer {
			l.timer = nil
		}
		h.dispatch(l)
	})
	l.timer, l.alarm = timer, start
}

// nextRound reports false if the lane is empty, or must wait for reads to end.
func (l *lane) nextRound() (time.Time, bool) {
	if len(l.queue) == 0 || l.reading > maxReading-roundSize {
		return time.Time{}, false
	}
	earliest := l.lastRound.Add(betweenRounds)
	if due := l.queue[0].booking.due; due.After(earliest) {
		return due, true
	}
	return earliest, true
}

func (h *Hub) startRound(l *lane, now time.Time) {
	var pages []*Page
	for len(pages) < roundSize && len(l.queue) > 0 && !l.queue[0].booking.due.After(now) {
		pages = append(pages, heap.Pop(l).(*Page))
	}
	l.reading += len(pages)
	l.lastRound = now
	var quiet, others []*Page
	for _, p := range pages {
		if len(pages) > 1 && len(p.questions) > 0 && len(p.joiners) == 0 && !p.booking.woken {
			quiet = append(quiet, p)
		} else {
			others = append(others, p)
		}
		p.booking.woken = false
	}
	if quiet != nil {
		h.startProbes(l, quiet)
	}
	h.startReads(l, others)
}

func (h *Hub) startReads(l *lane, pages []*Page) {
	var together *round
	if len(pages) > 1 && l != &h.failing {
		together = &round{running: len(pages)}
	}
	for _, p := range pages {
		ctx, stop := context.WithTimeout(context.Background(), p.host.Timeout)
		joiners := p.joiners
		p.booking.stop, p.joiners = stop, nil
		go func() {
			defer stop()
			found := p.read(ctx, together, len(joiners) > 0)
			h.mu.Lock()
			defer h.mu.Unlock()
			l.reading--
			p.questions = found.questions
			p.publish(found, joiners)
			p.reschedule(found.footprint)
			h.dispatch(l)
		}()
	}
}

// These implement [heap.Interface].

func (l *lane) Len() int { return len(l.queue) }

func (l *lane) Less(i, j int) bool {
	a, b := &l.queue[i].booking, &l.queue[j].booking
	return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.rank, b.rank)) < 0
}

func (l *lane) Swap(i, j int) {
	l.queue[i], l.queue[j] = l.queue[j], l.queue[i]
	l.queue[i].booking.index = i
	l.queue[j].booking.index = j
}

func (l *lane) Push(page any) {
	p := page.(*Page)
	p.booking.lane, p.booking.index = l, len(l.queue)
	l.queue = append(l.queue, p)
}

func (l *lane) Pop() any {
	last := len(l.queue) - 1
	p := l.queue[last]
	l.queue[last] = nil
	l.queue = l.queue[:last]
	p.booking.lane = nil
	return p
}
