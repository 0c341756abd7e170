package budget

import (
	"context"
	"sync/atomic"
	"time"
)

// Account is the memory that one request holds. It is safe for concurrent use. A nil Account allows everything.
type Account struct {
	pool *Pool
	// ctx is parent, with cancel.
	parent context.Context
	ctx    context.Context
	cancel context.CancelFunc
	// carrier is ctx with the account in it.
	carrier carrier[accountKey]

	// used is what has been charged, and granted what has been drawn from the pool to cover that.
	used, granted atomic.Int64
	failure       atomic.Pointer[Error]

	// The pool's lock guards the rest.
	index  int
	age    int64
	waited time.Duration
	// drop is set while the request waits for its client, as it has done since a time.
	drop  func()
	since time.Time
}

type accountKey struct{}

// Open returns a new account, which the caller must close, and a context that holds it. The context ends
// when the account fails or is closed.
func (p *Pool) Open(ctx context.Context) (context.Context, *Account) {
	a := &Account{pool: p, parent: ctx}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.carrier = carrier[accountKey]{a.ctx, a}
	return &a.carrier, a
}

// carrier is what [context.WithValue] returns for a key of type K. As a field of its value, it costs no allocation.
type carrier[K any] struct {
	context.Context
	value any
}

func (c *carrier[K]) Value(key any) any {
	if _, ok := key.(K); ok {
		return c.value
	}
	return c.Context.Value(key)
}

// From returns the account in a context, or nil.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

// Join returns a context like ctx that also holds the account, and ends with it. Call leave when the work is done.
func (a *Account) Join(ctx context.Context) (joined context.Context, leave func()) {
	if a == nil || From(ctx) == a {
		return ctx, func() {}
	}
	// The usual case needs few allocations: what ends ctx ends the account too.
	if ctx.Done() == a.parent.Done() {
		return &overlay{&a.carrier, context.WithoutCancel(ctx)}, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.ctx, cancel)
	return context.WithValue(ctx, accountKey{}, a), func() {
		stop()
		cancel()
	}
}

// overlay is a context with the values of another on top of its own.
type overlay struct {
	context.Context
	values context.Context
}

func (o *overlay) Value(key any) any {
	if _, isAccount := key.(accountKey); !isAccount {
		if value := o.values.Value(key); value != nil {
			return value
		}
	}
	return o.Context.Value(key)
}

// Charge counts bytes that the request is about to hold. It may wait for room. It fails with an [*Error], or
// with the context's error if the request has ended.
func (a *Account) Charge(bytes int) error {
	if a == nil {
		return nil
	}
	if a.used.Add(int64(bytes)) <= a.granted.Load() {
		return a.Err()
	}
	return a.pool.grant(a)
}

// Release takes back a charge. What is never released comes back when the account is closed.
func (a *Account) Release(bytes int) {
	if a == nil || a.granted.Load()-a.used.Add(-int64(bytes)) <= 4*chunk {
		return
	}
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	needed := max(roundUp(a.used.Load()), chunk)
	a.pool.setGrant(a, min(needed, a.granted.Load()))
}

// Err returns the account's [*Error], or nil if it has not failed.
func (a *Account) Err() error {
	if a == nil {
		return nil
	}
	if failure := a.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

func (a *Account) ended() error {
	if err := a.Err(); err != nil {
		return err
	}
	return a.ctx.Err()
}

// Close ends the account's context, and gives its memory back. It may be called again.
func (a *Account) Close() {
	if a == nil {
		return
	}
	a.cancel()
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.pool.setGrant(a, 0)
}

// CloseKeeping closes the account, and returns a new one for the bytes that outlive the work, such as a reply.
// It never waits, since those bytes are held already.
func (a *Account) CloseKeeping(bytes int) *Account {
	a.cancel()
	_, kept := a.pool.Open(context.Background())
	kept.used.Store(int64(bytes))
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.pool.setGrant(kept, roundUp(int64(bytes)))
	a.pool.setGrant(a, 0)
	return kept
}

// AwaitClient says that the request waits for its client from now on. Call it again after each progress, and
// with nil when the wait is over. If the account fails meanwhile, drop is called to end the wait; it must not
// use the pool.
func (a *Account) AwaitClient(drop func()) {
	a.pool.mu.Lock()
	defer a.pool.mu.Unlock()
	a.drop, a.since = drop, time.Now()
}
