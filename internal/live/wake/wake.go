// Package wake reads each source's change log once for all subscribers, and wakes the live pages that a change may affect.
//
// Each read of a page leaves tokens that say what the page depends on (interest.go). Each read of the log fires the
// tokens of the rows that changed (tail.go). Two things may have one token, which only wakes a page in vain. Every
// page is also read again now and then, so nothing depends on the log being whole.
package wake

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

const (
	// manyPages is the most that are woken at once on a mere suspicion. More are read when polling would read them,
	// so that the log never costs more than polling.
	manyPages = 100
	// memory is how long fired tokens are kept for the pages that were being read at the time.
	memory = 5 * time.Second
	// A page waits for a token for each row that it holds, and a token takes up to 70 bytes. Once all pages together
	// have maxTokens, one that wants more than fewTokens is polled instead.
	maxTokens, fewTokens = 500_000, 64
)

// Watcher is a [live.Watcher]. It reads a log only while a page depends on its source.
type Watcher struct {
	recheck time.Duration
	logger  *slog.Logger
	tails   map[string]*tail
	created time.Time

	// mu guards the rest, and the state of the tails. It is taken under the hub's lock.
	mu      sync.Mutex
	pages   map[*live.Page]*interests
	waiting map[token][]*live.Page
	// tokens counts those of all pages.
	tokens int
	recent []firing
	// forgotten is the time of the latest firing that is no longer among the recent.
	forgotten time.Time
}

// firing is what one read of a log found.
type firing struct {
	at time.Time
	// tokens maps each to whether it is exact, and not a mere suspicion.
	tokens map[token]bool
	// changed holds the tables with changes, and tested the shapes that their rows were tried on.
	changed map[*table]bool
	tested  map[token]bool
}

// New returns a watcher of a schema's sources, whose pages are read again every recheck at the least.
func New(schema *model.Schema, sources map[string]connection.Source, recheck time.Duration, logger *slog.Logger) *Watcher {
	w := &Watcher{
		recheck: recheck, logger: logger, created: time.Now(),
		tails: map[string]*tail{}, pages: map[*live.Page]*interests{}, waiting: map[token][]*live.Page{},
	}
	for name, source := range sources {
		if log := changelog.Of(schema, name, source); log != nil {
			w.tails[name] = newTail(w, schema, name, source, log)
		}
	}
	return w
}

// Watch implements [live.Watcher].
func (w *Watcher) Watch(p *live.Page, read *live.Footprint, poll time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.interestsOf(read)
	if !w.hasRoom(p, now) {
		now = &interests{polled: true}
	}
	w.replace(p, now)
	exact, suspected := w.missed(now, read.Began)
	switch {
	case exact || suspected && len(w.pages) <= manyPages:
		return time.Now()
	case suspected || now.polled:
		return poll
	}
	if due := w.recheckAfter(read.Began); due.After(poll) {
		return due
	}
	return poll
}

// hasRoom reports whether a page may have some interests in place of its present ones.
func (w *Watcher) hasRoom(p *live.Page, now *interests) bool {
	others := w.tokens
	if before := w.pages[p]; before != nil {
		others -= len(before.tokens)
	}
	return len(now.tokens) <= fewTokens || others+len(now.tokens) <= maxTokens
}

// recheckAfter spreads the pages over the second half of the time, so that a page that is woken never waits
// behind all the others. It keeps to a few moments a second, so that they still share statements.
func (w *Watcher) recheckAfter(began time.Time) time.Time {
	const step = 500 * time.Millisecond
	due := began.Add(w.recheck - rand.N(w.recheck/2+1))
	return due.Add(-(due.Sub(w.created) % step))
}

// Forget implements [live.Watcher].
func (w *Watcher) Forget(p *live.Page) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replace(p, new(interests))
	delete(w.pages, p)
}

// replace gives a page other interests. Most are the same as before.
func (w *Watcher) replace(p *live.Page, now *interests) {
	before := w.pages[p]
	if before == nil {
		before = new(interests)
	}
	w.pages[p] = now
	w.tokens += len(now.tokens) - len(before.tokens)
	for _, t := range now.tokens {
		if !before.has(t) {
			w.waiting[t] = append(w.waiting[t], p)
		}
	}
	for _, t := range before.tokens {
		if !now.has(t) {
			w.stopWaiting(t, p)
		}
	}
	for _, s := range now.shapes {
		s.table.shapes[s.token] = s
	}
	for _, s := range before.shapes {
		if w.waiting[s.token] == nil {
			delete(s.table.shapes, s.token)
		}
	}
	for _, t := range w.tails {
		t.runWhileNeeded(p.Host(), w.waiting[t.token] != nil)
	}
}

func (w *Watcher) stopWaiting(t token, p *live.Page) {
	pages := w.waiting[t]
	at := slices.Index(pages, p)
	last := len(pages) - 1
	pages[at], pages[last] = pages[last], nil
	if last == 0 {
		delete(w.waiting, t)
	} else {
		w.waiting[t] = pages[:last]
	}
}

// missed reports whether a change that concerns a page went by while the page was being read.
func (w *Watcher) missed(now *interests, began time.Time) (exact, suspected bool) {
	suspected = !began.After(w.forgotten)
	for _, f := range slices.Backward(w.recent) {
		if f.at.Before(began) {
			break
		}
		for _, t := range now.tokens {
			isExact, fired := f.tokens[t]
			exact, suspected = exact || isExact, suspected || fired
		}
		for _, s := range now.shapes {
			suspected = suspected || f.changed[s.table] && !f.tested[s.token]
		}
	}
	return exact, suspected
}

// fire wakes the pages that wait for some tokens. update runs first, under the lock.
func (w *Watcher) fire(f firing, update func()) {
	exact, suspected := map[*live.Page]bool{}, map[*live.Page]bool{}
	w.mu.Lock()
	update()
	for changed := range f.changed {
		for t := range changed.shapes {
			if !f.tested[t] { // its first page came while the rows were being read
				f.tokens[t] = false
			}
		}
	}
	for t, isExact := range f.tokens {
		for _, p := range w.waiting[t] {
			if isExact {
				exact[p] = true
			} else {
				suspected[p] = true
			}
		}
	}
	w.remember(f)
	w.mu.Unlock()

	for p := range exact {
		p.Wake()
	}
	for p := range suspected {
		if len(suspected) > manyPages {
			p.Poll()
		} else {
			p.Wake()
		}
	}
}

func (w *Watcher) remember(f firing) {
	if len(f.tokens) == 0 {
		return
	}
	f.at = time.Now()
	w.recent = append(w.recent, f)
	for f.at.Sub(w.recent[0].at) > memory {
		w.forgotten = w.recent[0].at
		w.recent = slices.Delete(w.recent, 0, 1)
	}
}
