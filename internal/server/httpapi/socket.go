package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// The codes that graphql-transport-ws closes with. Its client connects again only after closeForbidden.
const (
	closeBadMessage  websocket.StatusCode = 4400
	closeNoInit      websocket.StatusCode = 4401
	closeForbidden   websocket.StatusCode = 4403
	closeInitTimeout websocket.StatusCode = 4408
	closeIDTaken     websocket.StatusCode = 4409
	closeSecondInit  websocket.StatusCode = 4429
)

// maxID bounds an operation's ID, which is kept and is in each of its messages.
const maxID = 256

// keptHeaders are those that an operation reads. The rest, such as cookies, would be held for as long as the socket.
var keptHeaders = []string{"Authorization", "X-Forwarded-For", telemetry.RequestIDHeader, "Traceparent", "Tracestate", "Baggage"}

// socket is a WebSocket that speaks graphql-transport-ws. Each of its operations is served as a request of its own
// would be (socketoperation.go), so every limit applies to it.
type socket struct {
	*transport
	conn   *websocket.Conn
	client *clientConn
	// request is what an operation's request is copied from.
	request *http.Request

	// ctx ends when the socket has closed.
	ctx    context.Context
	cancel context.CancelFunc
	// turn has a value while an operation is writing.
	turn chan struct{}

	mu          sync.Mutex
	initialised bool
	pinging     *time.Timer
	operations  map[string]*socketOperation
	// subscriptions counts the operations that are streams by now.
	subscriptions int
	draining      bool
}

// message is what a client sends.
type message struct {
	Type    string          `json:"type"`
	ID      string          `json:"id"`
	Payload json.RawMessage `json:"payload"`
}

func newSocket(t *transport, conn *websocket.Conn, r *http.Request) *socket {
	s := &socket{transport: t, conn: conn, client: connOf(r), operations: map[string]*socketOperation{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.turn = make(chan struct{}, 1)
	s.request = &http.Request{Method: http.MethodPost, URL: new(url.URL), Header: http.Header{}, RemoteAddr: r.RemoteAddr}
	for _, name := range keptHeaders {
		if values := r.Header[name]; values != nil {
			s.request.Header[name] = slices.Clone(values)
		}
	}
	if headerSize(s.request.Header) <= freeHeaders {
		s.client.releaseHeaders()
	}
	s.request.Header.Set("Content-Type", mediaJSON)
	s.request.Header.Set("Accept", mediaJSON+", "+mediaEvents)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pinging = time.AfterFunc(s.streams.keepAlive, s.ping)
	return s
}

// serve reads messages until the socket closes.
func (s *socket) serve() {
	defer s.client.forget()
	defer s.hangUp()
	defer s.end()
	s.client.enter(listening)
	s.conn.SetReadLimit(int64(s.Config.Limits.MaxBody))
	defer context.AfterFunc(s.streams.serving, s.drain)()
	defer time.AfterFunc(readHeaderTimeout, s.requireInit).Stop()
	for {
		m, err := s.read()
		if err != nil || !s.handle(m) {
			return
		}
	}
}

// end stops the operations. None of them changes the connection's phase afterwards.
func (s *socket) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	s.pinging.Stop()
}

// read charges for a large message as it arrives.
func (s *socket) read() (m message, err error) {
	_, from, err := s.conn.Reader(context.Background())
	if err != nil {
		return m, err
	}
	defer time.AfterFunc(readTimeout, s.drop).Stop()
	var text bytes.Buffer
	_, err = io.CopyN(&text, from, freeBody)
	switch {
	case errors.Is(err, io.EOF):
	case err != nil:
		return m, err
	default:
		_, account := s.memory.Open(s.ctx)
		defer account.Close()
		account.AwaitClient(s.drop)
		if _, err := text.ReadFrom(budget.Reader(from, 3, account.Charge)); err != nil {
			return m, err
		}
	}
	if json.Unmarshal(text.Bytes(), &m) != nil {
		return message{}, nil
	}
	return m, nil
}

// handle reports whether the socket is still open.
func (s *socket) handle(m message) bool {
	switch {
	case m.Type == "connection_init":
		return s.initialise(m.Payload)
	case m.Type == "ping":
		return s.write([]byte(`{"type":"pong"}`)) == nil
	case m.Type == "pong":
		return true
	case m.Type != "subscribe" && m.Type != "complete" || m.ID == "" || len(m.ID) > maxID:
		s.close(closeBadMessage, "the message is not one of "+subprotocol)
		return false
	case m.Type == "subscribe":
		return s.start(m)
	}
	s.stop(m.ID)
	return true
}

func (s *socket) initialise(payload json.RawMessage) bool {
	s.mu.Lock()
	again := s.initialised
	s.initialised = true
	s.mu.Unlock()
	if again {
		s.close(closeSecondInit, "Too many initialisation requests")
		return false
	}
	authorization, ok := authorizationIn(payload)
	if !ok {
		s.close(closeBadMessage, "the payload must be an object, and its Authorization a string of at most 64 KiB")
		return false
	}
	if authorization != "" && s.verifier != nil {
		s.request.Header.Set("Authorization", authorization)
	}
	if _, _, bad := s.verifyLasting(s.request.Header.Get("Authorization")); bad != nil {
		s.close(closeForbidden, bad.Message)
		return false
	}
	return s.write([]byte(`{"type":"connection_ack"}`)) == nil
}

// authorizationIn finds the token in any case of letters, and also under "headers", where some clients put it.
func authorizationIn(payload json.RawMessage) (authorization string, ok bool) {
	var fields struct {
		Authorization string
		Headers       struct{ Authorization string }
	}
	if len(payload) > 0 && json.Unmarshal(payload, &fields) != nil {
		return "", false
	}
	authorization = fields.Authorization
	if authorization == "" {
		authorization = fields.Headers.Authorization
	}
	return authorization, len(authorization) <= maxHeaderBytes
}

func (s *socket) requireInit() {
	s.mu.Lock()
	initialised := s.initialised
	s.mu.Unlock()
	if !initialised {
		s.close(closeInitTimeout, "Connection initialisation timeout")
	}
}

// ping keeps the connection alive, and finds a client that has gone without a word. Browsers answer by themselves.
func (s *socket) ping() {
	ctx, cancel := context.WithTimeout(s.ctx, sendTimeout)
	defer cancel()
	if s.conn.Ping(ctx) != nil {
		s.drop()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.pinging.Reset(s.streams.keepAlive)
	}
}

func (s *socket) write(text []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, text)
}

// close says why, and waits a few seconds at most for the client to answer.
func (s *socket) close(code websocket.StatusCode, reason string) {
	const maxReason = 123
	_ = s.conn.Close(code, strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")) // it is closed either way
}

// drop hangs up, and does not wait.
func (s *socket) drop() {
	s.client.drop()
	go s.hangUp()
}

// drain closes the socket once its queries and mutations have had their replies.
func (s *socket) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
	s.review()
}

// review follows each change to the operations, under the lock.
func (s *socket) review() {
	switch {
	case s.ctx.Err() != nil:
	case s.draining && len(s.operations) == s.subscriptions:
		go s.close(websocket.StatusServiceRestart, errDraining.Error())
	case s.subscriptions > 0:
		s.client.enter(streaming)
	case len(s.operations) > 0:
		s.client.enter(working)
	default:
		s.client.enter(listening)
	}
}

// hangUp closes the connection with no handshake. That fails only if it is closed already.
func (s *socket) hangUp() { _ = s.conn.CloseNow() }
