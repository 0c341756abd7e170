package httpapi

import (
	"net/http"

	"github.com/riffle-graphql/riffle/internal/base/buffer"
)

// maxCorked is the size beyond which copying a reply costs more than the system calls that it saves.
const maxCorked = 128 << 10

// corkFor makes a request's connection gather writes, to send them as one. net/http writes through a buffer of
// 4 KiB, so a larger reply would take three system calls, and as many wake-ups of the client. It returns nil
// if a body of this length is better sent as it is.
func corkFor(r *http.Request, length int) *clientConn {
	conn := connOf(r)
	if conn == nil || length > maxCorked {
		return nil
	}
	conn.held = buffer.Get()
	return conn
}

func (c *clientConn) Write(p []byte) (int, error) {
	if c.held != nil {
		return c.held.Write(p)
	}
	if c.phase.Load() == streaming {
		return c.writeToStream(p)
	}
	return c.Conn.Write(p)
}

// uncork sends everything that was written to w.
func (c *clientConn) uncork(w http.ResponseWriter) {
	if flusher, ok := w.(http.Flusher); ok {
		flusher.Flush()
	}
	held := c.held
	c.held = nil
	defer buffer.Put(held)
	// net/http believes that the reply went out, and would put the next one after half of it.
	if _, err := c.Conn.Write(held.Bytes()); err != nil {
		_ = c.Close()
	}
}
