// Package budget bounds the memory that requests hold, each alone and all together.
//
// A process has one [Pool], and each request an [Account] in its context. Code that is about to hold memory for
// a request charges the account, and stops if that fails. The sizes are estimates of live memory. The rest of
// the process's limit is left to garbage, caches, connections and the program itself.
//
// An account fails once, and for good: when it passes its share, or when it is shed to make room for others.
// That cancels its context, so all of the request's work stops, and no source is blamed for it.
package budget

import (
	"sync"
	"time"
)

const (
	// StalledAfter is how long a client may keep the server waiting before it is the first to be dropped.
	StalledAfter = 500 * time.Millisecond

	// chunk is the unit in which accounts draw on the pool, so that few charges take its lock.
	chunk = 64 << 10
	// firstChunk is smaller, so that thousands of connections that each hold a little do not fill the pool.
	firstChunk = 16 << 10
	// small is the most that an ordinary request holds. An eighth of the pool is kept for those.
	small = 1 << 20

	// patience is how long a large request waits, in all, before any is shed. It is short because the
	// request may hold a database's connection meanwhile.
	patience = 250 * time.Millisecond
	// maxWait is how long one charge waits for the requests that were shed to let go.
	maxWait = time.Second
	// recheckEvery lets a waiter notice that a client has become stalled, or that its patience is over.
	recheckEvery = 20 * time.Millisecond
)

// DefaultMemory returns the limit of a process that sets none: 512 MiB, or more if a reply of maxReply bytes
// and its rows would not fit a request's share of that.
func DefaultMemory(maxReply int) int { return 16 * min(max(maxReply, 32<<20), 1<<40) }

// Pool is the memory that requests draw on. It is safe for concurrent use.
type Pool struct {
	capacity, share int64

	mu sync.Mutex
	// accounts holds those that have drawn on the pool, in no order. drawn numbers them by age.
	accounts []*Account
	drawn    int64
	held     int64
	// freed is closed when memory comes back. It is nil while nobody waits.
	freed   chan struct{}
	waits   int64
	stopped [reasons]int64
}

// NewPool returns the pool of a process that may be maxMemory bytes resident. Requests together get two
// fifths of that, and each at most one fifth.
func NewPool(maxMemory int) *Pool {
	share := int64(maxMemory) / 5
	return &Pool{capacity: 2 * share, share: share}
}

// Stats describes a pool at one moment.
type Stats struct {
	Capacity, Held int64
	// Waits counts the charges that found no room.
	Waits int64
	// Stopped counts the accounts that failed, by [Reason].
	Stopped [reasons]int64
}

// Stats returns the pool's use.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{Capacity: p.capacity, Held: p.held, Waits: p.waits, Stopped: p.stopped}
}

// grant draws what an account has been charged, and waits for room if there is none.
func (p *Pool) grant(a *Account) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var waited time.Duration
	for {
		if err := a.ended(); err != nil {
			return err
		}
		used := a.used.Load()
		if used > p.share {
			p.stop(a, TooLarge)
			continue
		}
		wanted := roundUp(used)
		more := wanted - a.granted.Load()
		if more <= 0 {
			return nil
		}
		missing := p.held + more - p.limitFor(wanted)
		switch {
		case missing <= 0:
			p.setGrant(a, wanted)
			return nil
		case waited > maxWait:
			p.stop(a, Busy)
			continue
		case waited == 0:
			p.waits++
		}
		p.makeRoom(a, missing)
		took := p.wait(a)
		waited += took
		a.waited += took
	}
}

func roundUp(bytes int64) int64 {
	if bytes > 0 && bytes <= firstChunk {
		return firstChunk
	}
	return (bytes + chunk - 1) / chunk * chunk
}

// limitFor returns how full an account of some size may make the pool.
func (p *Pool) limitFor(size int64) int64 {
	if size <= small {
		return p.capacity
	}
	return p.capacity - p.capacity/8
}

// setGrant changes what an account has drawn. One that has drawn nothing is not listed.
func (p *Pool) setGrant(a *Account, bytes int64) {
	before := a.granted.Swap(bytes)
	p.held += bytes - before
	switch {
	case before == 0 && bytes > 0:
		p.drawn++
		a.index, a.age = len(p.accounts), p.drawn
		p.accounts = append(p.accounts, a)
	case before > 0 && bytes == 0:
		last := len(p.accounts) - 1
		moved := p.accounts[last]
		moved.index = a.index
		p.accounts[a.index] = moved
		p.accounts[last] = nil
		p.accounts = p.accounts[:last]
	}
	if bytes < before && p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

// wait unlocks the pool until something may have changed, and returns how long that took.
func (p *Pool) wait(a *Account) time.Duration {
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	freed, began := p.freed, time.Now()
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-freed:
	case <-a.ctx.Done():
	case <-time.After(recheckEvery):
	}
	return max(time.Since(began), 1)
}

// makeRoom stops accounts until those that are stopping hold the missing bytes. Stalled clients go at once.
// Other requests go only for a small request, or for one that has waited; that may then be the one to go.
func (p *Pool) makeRoom(asker *Account, missing int64) {
	for _, a := range p.accounts {
		if a.Err() != nil {
			missing -= a.granted.Load()
		}
	}
	urgent := asker.used.Load() <= small || asker.waited >= patience
	now := time.Now()
	for missing > 0 && asker.Err() == nil {
		reason := Stalled
		victim := p.largest(func(a *Account) bool { return a.drop != nil && now.Sub(a.since) >= StalledAfter })
		if victim == nil && urgent {
			spared := p.oldestLarge()
			reason = Busy
			victim = p.largest(func(a *Account) bool { return a != spared })
		}
		if victim == nil {
			return
		}
		missing -= victim.granted.Load()
		p.stop(victim, reason)
	}
}

// largest returns the largest of the running accounts that pass a test, or nil.
func (p *Pool) largest(passes func(*Account) bool) (found *Account) {
	for _, a := range p.accounts {
		if a.Err() == nil && passes(a) && (found == nil || a.used.Load() > found.used.Load()) {
			found = a
		}
	}
	return found
}

// oldestLarge returns the request that is never shed. Without one, a steady stream of large requests would
// each be shed just before its end, when it is the largest, and none would be served.
func (p *Pool) oldestLarge() (found *Account) {
	for _, a := range p.accounts {
		if a.Err() == nil && a.drop == nil && a.used.Load() > small && (found == nil || a.age < found.age) {
			found = a
		}
	}
	return found
}

// stop fails an account. Its memory comes back when its owner closes it.
func (p *Pool) stop(a *Account, reason Reason) {
	p.stopped[reason]++
	a.failure.Store(&Error{Reason: reason, share: p.share})
	a.cancel()
	if a.drop != nil {
		a.drop()
	}
}
