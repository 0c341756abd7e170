package httpapi

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coder/websocket"

	"github.com/riffle-graphql/riffle/connection"
)

// subprotocol is that of the library graphql-ws.
const subprotocol = "graphql-transport-ws"

func isUpgrade(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// upgrade takes over a request's connection as a WebSocket, or returns a refusal.
func (t *transport) upgrade(ctx context.Context, w http.ResponseWriter, r *http.Request) *reply {
	offered := strings.FieldsFunc(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), func(c rune) bool { return c == ',' || c == ' ' })
	switch {
	case !t.allowsOrigin(r):
		return refuse(http.StatusForbidden, connection.BadUserInput, "pages of this origin may not open a WebSocket; start the server with --cors-origin")
	case !slices.Contains(offered, subprotocol):
		return badRequest("a WebSocket must ask for the subprotocol %s, as the library graphql-ws does", subprotocol)
	}
	if _, refusal := t.identify(ctx, r); refusal != nil {
		return refusal
	}
	t.streams.sockets.Add(1)                                                                                                                   // before net/http forgets the connection, or a drain could miss it
	conn, err := websocket.Accept(smallBuffers{w}, r, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}, InsecureSkipVerify: true}) // allowsOrigin did that
	if err != nil {
		t.streams.sockets.Add(-1)
		return &reply{status: http.StatusBadRequest, sent: true}
	}
	s := newSocket(t, conn, r)
	// On a goroutine of its own, it keeps nothing of the handler alive.
	go func() {
		defer t.streams.sockets.Add(-1)
		s.serve()
	}()
	return &reply{status: http.StatusSwitchingProtocols, sent: true}
}

// smallBuffers hands a connection over without the 8 KiB of net/http's buffers. Most sockets are silent most of the
// time, and a large message passes the buffer by.
type smallBuffers struct{ http.ResponseWriter }

// Hijack implements [http.Hijacker].
func (w smallBuffers) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, 256), bufio.NewWriterSize(conn, 1024)), nil
}

// allowsOrigin does for a WebSocket what a browser does for other requests: any page may open one to any server.
func (t *transport) allowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if page, err := url.Parse(origin); err == nil && page.Host != "" && strings.EqualFold(page.Host, r.Host) {
		return true
	}
	origins := t.Config.HTTP.CORSOrigins
	return len(origins) > 0 && allowOrigins(origins).OriginAllowed(r)
}
