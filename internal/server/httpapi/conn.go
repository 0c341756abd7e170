package httpapi

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

const (
	// freeHeaders is what a request's parsed headers may take before they are charged for, and headerLine
	// what each line takes besides its text.
	freeHeaders = 8 << 10
	headerLine  = 96
	// roomEvery is how often a full server looks for a connection that it can drop.
	roomEvery = 10 * time.Millisecond
)

// phase is what a connection is doing.
type phase = int32

const (
	inHeaders phase = iota // a new connection starts here
	inBody
	working
	sending
	idle
	listening // a WebSocket with no operation
	streaming // it has a subscription, so it counts against the limit on those instead
)

// clientConn is a client's connection. It knows how long it has kept the server waiting.
type clientConn struct {
	net.Conn
	listener *clientListener
	memory   *budget.Pool
	phase    atomic.Int32
	// since is when the phase began, or when the client last took a piece of its reply.
	since atomic.Int64
	// writing is when the write of a piece of a stream began, or 0 if there is none under way.
	writing atomic.Int64

	// The rest needs no lock: over HTTP/1, one goroutine reads the headers, runs the handler and writes.
	held        *bytes.Buffer // nil unless corked
	headerBytes int
	headers     *budget.Account // nil unless they are large
}

// epoch lets a time on the monotonic clock be kept as a number.
var epoch = time.Now()

// enter does nothing on a nil connection, which is that of a Server that is used as a plain handler.
func (c *clientConn) enter(p phase) {
	if c == nil {
		return
	}
	c.since.Store(int64(time.Since(epoch)))
	if c.phase.Swap(p) == streaming {
		c.listener.streaming.Add(-1)
	}
	if p == streaming {
		c.listener.streaming.Add(1)
	}
	switch {
	case c.headers == nil:
	case p == working || p == streaming:
		c.headers.AwaitClient(nil)
	default:
		c.headers.AwaitClient(c.drop)
	}
}

// forget says that a connection which net/http has handed over is closed.
func (c *clientConn) forget() {
	if c != nil {
		c.enter(idle)
		c.listener.changeState(c, http.StateClosed)
	}
}

// drop ends whatever waits for the client.
func (c *clientConn) drop() {
	if c == nil {
		return
	}
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // or the kernel would keep the unsent bytes; it fails if the client has left
	}
	_ = c.Close()
}

// Read charges for large headers, which net/http parses before any handler runs.
func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.phase.Load() == idle {
		c.enter(inHeaders)
	}
	if n == 0 || c.phase.Load() != inHeaders {
		return n, err
	}
	size := n + headerLine*bytes.Count(p[:n], []byte("\n"))
	c.headerBytes += size
	if c.headerBytes <= freeHeaders {
		return n, err
	}
	if c.headers == nil {
		c.headers = c.openAccount()
	}
	if failure := c.headers.Charge(size); failure != nil {
		return 0, failure
	}
	return n, err
}

// openAccount returns an account for headers. Nothing else frees those, so its failure ends the connection.
func (c *clientConn) openAccount() *budget.Account {
	ctx, account := c.memory.Open(context.Background())
	account.AwaitClient(c.drop)
	context.AfterFunc(ctx, func() {
		if account.Err() != nil {
			c.drop()
		}
	})
	return account
}

// releaseHeaders ends the charge for the headers, of a connection that will outlast any request.
func (c *clientConn) releaseHeaders() {
	if c != nil {
		c.headers.Close()
	}
}

// headerSize is about the memory that parsed headers take.
func headerSize(header http.Header) (size int) {
	for name, values := range header {
		for _, value := range values {
			size += headerLine + len(name) + len(value)
		}
	}
	return size
}

// CloseWrite lets net/http end a refusal cleanly while the client is still sending its body.
func (c *clientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

type connKey struct{}

func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// connOf returns a request's connection, or nil if it did not come through [Server.Serve].
func connOf(r *http.Request) *clientConn {
	conn, _ := r.Context().Value(connKey{}).(*clientConn)
	return conn
}

// clientListener keeps the open connections under a limit.
type clientListener struct {
	net.Listener
	limit         int
	memory        *budget.Pool
	open, dropped atomic.Int64
	streaming     atomic.Int64
	closed        atomic.Bool

	mu    sync.Mutex
	conns map[*clientConn]struct{}
}

func newClientListener(inner net.Listener, limit int, memory *budget.Pool) *clientListener {
	return &clientListener{Listener: inner, limit: limit, memory: memory, conns: map[*clientConn]struct{}{}}
}

func (l *clientListener) stats() (open, dropped int64) { return l.open.Load(), l.dropped.Load() }

func (l *clientListener) Close() error {
	l.closed.Store(true)
	return l.Listener.Close()
}

// Accept waits while every connection is in use. Meanwhile newer ones queue in the kernel.
func (l *clientListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &clientConn{Conn: inner, listener: l, memory: l.memory}
	for !l.admit(conn) {
		if l.closed.Load() {
			conn.drop()
			return nil, net.ErrClosed
		}
		time.Sleep(roomEvery)
	}
	return conn, nil
}

func (l *clientListener) admit(conn *clientConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns)-int(l.streaming.Load()) >= l.limit {
		victim := l.leastUseful()
		if victim == nil {
			return false
		}
		victim.drop()
		delete(l.conns, victim)
		l.dropped.Add(1)
	}
	conn.enter(inHeaders)
	l.conns[conn] = struct{}{}
	l.open.Add(1)
	return true
}

// leastUseful returns the connection that has been stalled the longest, or else idle the longest, or else nil.
func (l *clientListener) leastUseful() *clientConn {
	var stalled, unused *clientConn
	cutoff := int64(time.Since(epoch) - budget.StalledAfter)
	for c := range l.conns {
		oldest := &stalled
		switch c.phase.Load() {
		case working, streaming:
			continue
		case idle, listening:
			oldest = &unused
		}
		if since := c.since.Load(); since <= cutoff && (*oldest == nil || since < (*oldest).since.Load()) {
			*oldest = c
		}
	}
	if stalled != nil {
		return stalled
	}
	return unused
}

// changeState is the server's ConnState hook.
func (l *clientListener) changeState(inner net.Conn, state http.ConnState) {
	conn := inner.(*clientConn)
	switch state {
	case http.StateActive:
		// The headers are in. Routes other than /graphql stay in this phase, since they do little but send.
		conn.enter(sending)
	case http.StateIdle:
		conn.headers.Close()
		conn.headers, conn.headerBytes = nil, 0
		conn.enter(idle)
	case http.StateClosed:
		conn.headers.Close()
		l.open.Add(-1)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.conns, conn)
	default:
	}
}
