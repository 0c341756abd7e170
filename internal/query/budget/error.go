package budget

import (
	"context"
	"fmt"
)

// Reason says why an account failed.
type Reason int

// The reasons.
const (
	// TooLarge is a request that passed its share. It would do so again.
	TooLarge Reason = iota
	// Busy is a request that was shed to make room for others.
	Busy
	// Stalled is a client that was dropped to make room, since it was slow to send or to read.
	Stalled

	reasons
)

// String returns the reason as a metric's label.
func (r Reason) String() string { return [...]string{"too_large", "busy", "stalled"}[r] }

// Error is the failure of an account. Its text is fit for clients.
type Error struct {
	Reason Reason
	share  int64
}

func (e *Error) Error() string {
	if e.Reason == TooLarge {
		return fmt.Sprintf("the request needs more than %d bytes of memory, its share of max-memory; ask for fewer rows or fields, or send shorter values", e.share)
	}
	return "the server is short of memory (max-memory); try again shortly, or ask for less at once"
}

// Unwrap makes it a cancellation, which neither a circuit breaker nor a metric holds against a source.
func (e *Error) Unwrap() error { return context.Canceled }
