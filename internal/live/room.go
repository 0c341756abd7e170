package live

import "context"

// freeEvent is the size up to which an event counts as part of its subscription, whose number is limited.
const freeEvent = 32 << 10

// Room is where one subscription gets the memory for a large event, before it makes it.
type Room interface {
	// Reserve waits for some bytes, in place of any that are reserved already. It fails only if ctx ends.
	Reserve(ctx context.Context, bytes int) error
	// Release gives back what is reserved, if anything.
	Release()
}

type roomKey struct{}

// WithRoom returns the context for a subscription that keeps to a room. Each reservation lasts until the next call
// of [Subscription.Next], so the caller must release the last.
func WithRoom(ctx context.Context, room Room) context.Context {
	return context.WithValue(ctx, roomKey{}, room)
}

// takeWithRoom takes the latest snapshot once there is room for its event. It holds none while it waits.
func (s *Subscription) takeWithRoom(ctx context.Context) (latest *snapshot, closed bool) {
	for reserved := freeEvent; ; {
		var needed int
		latest, needed, closed = s.take(reserved)
		if needed == 0 {
			return latest, closed
		}
		if s.room.Reserve(ctx, needed) != nil {
			return nil, true
		}
		// A later snapshot is often a little larger, and should not send this subscription to the back of the queue.
		reserved = 2 * needed
	}
}
