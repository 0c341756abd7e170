package httpapi

import (
	"bytes"
	"context"
	"net"
	"net/http"
)

// maxCorked is the size beyond which copying a reply costs more than the system calls that it saves.
const maxCorked = 128 << 10

// corkedConn can gather writes and send them as one. net/http writes through a buffer of 4 KiB, so
// a larger reply would take three system calls, and as many wake-ups of the client.
//
// It needs no lock: over HTTP/1 only the goroutine that runs the handler writes.
type corkedConn struct {
	net.Conn
	held *bytes.Buffer // nil unless corked
}

type corkListener struct{ net.Listener }

func (l corkListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &corkedConn{Conn: conn}, nil
}

// CloseWrite lets net/http end a refusal cleanly while the client is still sending its body.
func (c *corkedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

type connKey struct{}

func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// corkFor corks a request's connection for a body of some length, or returns nil.
func corkFor(r *http.Request, length int) *corkedConn {
	conn, ok := r.Context().Value(connKey{}).(*corkedConn)
	if !ok || length > maxCorked {
		return nil
	}
	conn.held = borrowBuffer()
	return conn
}

func (c *corkedConn) Write(p []byte) (int, error) {
	if c.held != nil {
		return c.held.Write(p)
	}
	return c.Conn.Write(p)
}

// uncork sends everything that was written to w.
func (c *corkedConn) uncork(w http.ResponseWriter) {
	if flusher, ok := w.(http.Flusher); ok {
		flusher.Flush()
	}
	held := c.held
	c.held = nil
	defer returnBuffer(held)
	// net/http believes that the reply went out, and would put the next one after half of it.
	if _, err := c.Conn.Write(held.Bytes()); err != nil {
		_ = c.Close()
	}
}
