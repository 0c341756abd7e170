package budget

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

// Call is the part of an account that one call to a source holds. A source charges it as it builds statements
// and reads rows. When the source returns, all of that gives way to the size of the rows that it gave. So
// a source that knows nothing of budgets is counted too, only later. A nil Call allows everything.
type Call struct {
	account *Account
	held    atomic.Int64
	carrier carrier[callKey]
}

type callKey struct{}

// StartCall returns the context for a call to a source. The Call is nil if ctx has no account.
func StartCall(ctx context.Context) (context.Context, *Call) {
	account := From(ctx)
	if account == nil {
		return ctx, nil
	}
	c := &Call{account: account}
	c.carrier = carrier[callKey]{ctx, c}
	return &c.carrier, c
}

// CallOf returns the call that a source is answering, or nil.
func CallOf(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Charge is [Account.Charge], for no longer than the call.
func (c *Call) Charge(bytes int) error {
	if c == nil {
		return nil
	}
	c.held.Add(int64(bytes))
	return c.account.Charge(bytes)
}

// Release takes back a charge before the call ends.
func (c *Call) Release(bytes int) {
	if c != nil {
		c.held.Add(-int64(bytes))
		c.account.Release(bytes)
	}
}

// End replaces the call's charges by the bytes that the request keeps.
func (c *Call) End(kept int) error {
	if c == nil {
		return nil
	}
	more := kept - int(c.held.Swap(0))
	if more > 0 {
		return c.account.Charge(more)
	}
	c.account.Release(-more)
	return c.account.Err()
}

// Ceiling bounds the rows of one call, for a caller that can ask again for fewer. A call that passes it fails
// alone: its account and its context go on.
type Ceiling struct {
	// left is shared by the call's meters: a service may answer one read in many replies.
	left atomic.Int64
}

type ceilingKey struct{}

// WithCeiling returns a context in which a [Meter] fails past some bytes.
func WithCeiling(ctx context.Context, bytes int) (context.Context, *Ceiling) {
	c := new(Ceiling)
	c.left.Store(int64(bytes))
	return context.WithValue(ctx, ceilingKey{}, c), c
}

// Passed reports whether a source stopped reading because of the ceiling.
func (c *Ceiling) Passed() bool { return c.left.Load() < 0 }

var errCeiling = fmt.Errorf("the rows are too large for one read: %w", context.Canceled)

// Meter counts rows as they arrive, on one goroutine. It charges the call only once for each chunk.
type Meter struct {
	ctx              context.Context
	counted, charged int
}

// NewMeter returns a meter for the call in a context.
func NewMeter(ctx context.Context) *Meter { return &Meter{ctx: ctx} }

// Add counts some bytes. If it fails, the source must stop reading and return the error.
func (m *Meter) Add(bytes int) error {
	m.counted += bytes
	if m.counted-m.charged < chunk {
		return nil
	}
	return m.charge()
}

func (m *Meter) charge() error {
	due := m.counted - m.charged
	if ceiling, ok := m.ctx.Value(ceilingKey{}).(*Ceiling); ok && ceiling.left.Add(-int64(due)) < 0 {
		return errCeiling
	}
	m.charged = m.counted
	return CallOf(m.ctx).Charge(due)
}

// Settle replaces all that has been counted by the bytes that are kept of it, and charges for them now.
func (m *Meter) Settle(kept int) error {
	m.counted = kept
	if kept >= m.charged {
		return m.charge()
	}
	CallOf(m.ctx).Release(m.charged - kept)
	m.charged = kept
	return nil
}

// Reader returns a reader that charges for what it reads. Each byte counts as many times as it will be copied.
func Reader(r io.Reader, copies int, charge func(bytes int) error) io.Reader {
	return &chargingReader{r, copies, charge}
}

type chargingReader struct {
	inner  io.Reader
	copies int
	charge func(int) error
}

func (r *chargingReader) Read(p []byte) (int, error) {
	n, err := r.inner.Read(p)
	if failure := r.charge(n * r.copies); failure != nil {
		return n, failure
	}
	return n, err
}
