package httpapi

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// Large events may take one part in unsentShare of the process's memory, from when they are made until they are sent.
const unsentShare = 16

// unsent makes subscriptions take turns with large events. One write can give thousands of subscribers an event at
// the same moment. Charged to the requests' budget, those would have queries shed, and only after they had been made.
// Waiting costs a subscription nothing, since it then gets the latest page.
type unsent struct {
	size    int64
	room    *semaphore.Weighted
	waiting atomic.Int64
}

func newUnsent(maxMemory int) *unsent {
	size := int64(maxMemory / unsentShare)
	return &unsent{size: size, room: semaphore.NewWeighted(size)}
}

// reservation is the room that one stream has for its next event. Only the stream's goroutine uses it.
type reservation struct {
	all *unsent
	// conn is nil unless the client came through [Server.Serve].
	conn     *clientConn
	bytes    int64
	released chan struct{}
}

// Reserve implements [live.Room]. An event that is larger than all the room waits until it is the only one.
func (r *reservation) Reserve(ctx context.Context, bytes int) error {
	r.Release()
	wanted := min(int64(bytes), r.all.size)
	if !r.all.room.TryAcquire(wanted) {
		r.all.waiting.Add(1)
		defer r.all.waiting.Add(-1)
		if err := r.all.room.Acquire(ctx, wanted); err != nil {
			return err
		}
	}
	r.bytes = wanted
	r.released = make(chan struct{})
	if r.conn != nil {
		go r.all.dropIfInTheWay(r.conn, r.released)
	}
	return nil
}

// Release implements [live.Room].
func (r *reservation) Release() {
	if r.released != nil {
		close(r.released)
		r.released = nil
		r.all.room.Release(r.bytes)
	}
}

// dropIfInTheWay hangs up on a client that has stalled while others wait for its room. It counts the looks that
// find one piece still being written, and not the time, so that a pause of this process is no client's fault.
func (u *unsent) dropIfInTheWay(conn *clientConn, released <-chan struct{}) {
	const stalledLooks = 4
	var lastPiece int64
	for looks := 0; ; {
		select {
		case <-released:
			return
		case <-time.After(budget.StalledAfter / stalledLooks):
		}
		looks++
		if piece := conn.writing.Load(); piece == 0 || piece != lastPiece {
			lastPiece, looks = piece, 0
		}
		if looks >= stalledLooks && u.waiting.Load() > 0 {
			conn.drop()
			return
		}
	}
}

// writeToStream writes in pieces, so that a client that reads can be told from one that has stalled.
func (c *clientConn) writeToStream(p []byte) (written int, err error) {
	defer c.writing.Store(0)
	for written < len(p) && err == nil {
		c.writing.Store(int64(time.Since(epoch)))
		var n int
		n, err = c.Conn.Write(p[written:min(written+sendPiece, len(p))])
		written += n
	}
	return written, err
}
