package guard

import "time"

const (
	// A call is slow once it has taken slowFactor round trips, and at least leastSlow.
	slowFactor = 4
	leastSlow  = 25 * time.Millisecond
	// roundTripMemory is how long a quick answer stands for the round trip, at least.
	roundTripMemory = time.Minute

	// A source with no pool starts with firstWindow turns, and never has fewer than leastWindow.
	firstWindow, leastWindow = 128, 32
	// For cautiousFor timeouts after an overload, the window grows at a tenth of its usual pace. It would
	// otherwise double before the next calls could time out.
	cautiousFor = 10
	// poolCheckEvery is how often a pool's limit is read, since an application may change it.
	poolCheckEvery = time.Second
)

// pool is a source that knows its connections. A limit of 0 is no limit.
type pool interface {
	Stats() (open, inUse, limit int)
}

// capacity learns how many calls a source can take at once, and how long a quick one takes.
// The scheduler's lock protects it.
type capacity struct {
	timeout time.Duration

	pool        pool // nil if the source has none
	poolLimit   int
	poolChecked time.Time
	// window stands in for the limit of a pool. Sent everything at once, an overloaded service would start on
	// each call just before its timeout, and finish none.
	window        float64
	cautiousUntil time.Time

	// The quickest answers of this period and of the one before, or 0 before the first answer.
	quickest, quickestBefore time.Duration
	periodBegan              time.Time
}

// turns returns how many calls may run at once.
func (c *capacity) turns() int {
	if c.poolLimit > 0 {
		return c.poolLimit
	}
	return int(c.window)
}

func (c *capacity) checkPool(now time.Time) {
	if c.pool != nil && now.Sub(c.poolChecked) >= poolCheckEvery {
		_, _, c.poolLimit = c.pool.Stats()
		c.poolChecked = now
	}
}

// roundTrip returns the time of the quickest recent answer.
func (c *capacity) roundTrip() time.Duration { return min(c.quickest, c.quickestBefore) }

// slowAfter depends on the round trip, so that a distant source's calls are not all slow.
func (c *capacity) slowAfter() time.Duration { return max(leastSlow, slowFactor*c.roundTrip()) }

// answered learns from an answer, given while so many calls were running.
func (c *capacity) answered(now time.Time, took time.Duration, running int) {
	switch {
	case c.periodBegan.IsZero():
		c.quickestBefore = took
		c.quickest = took
		c.periodBegan = now
	case now.Sub(c.periodBegan) >= roundTripMemory:
		c.quickestBefore = c.quickest
		c.quickest = took
		c.periodBegan = now
	default:
		c.quickest = min(c.quickest, took)
	}

	// An answer with no delay adds a turn, one delayed by half of the timeout adds none, and a later one takes
	// some away. A window that is mostly idle has not been tested, and does not grow.
	delay := took - c.roundTrip()
	step := 1 - 2*delay.Seconds()/c.timeout.Seconds()
	if step > 0 && now.Before(c.cautiousUntil) {
		step /= 10
	}
	if step < 0 || running >= c.turns()/2 {
		c.resize(step)
	}
}

// timedOut takes away a tenth of the turns if the call's table was answering others, since that is how an
// overload looks. A stalled table says less about the rest of the source.
func (c *capacity) timedOut(now time.Time, stalled bool) {
	if stalled {
		c.resize(-1)
		return
	}
	c.resize(-c.window / 10)
	c.cautiousUntil = now.Add(cautiousFor * c.timeout)
}

func (c *capacity) resize(step float64) {
	if c.poolLimit <= 0 {
		c.window = max(c.window+step, leastWindow)
	}
}
