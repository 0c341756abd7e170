// Package livetest subscribes to live lists as a client would, and tests them from outside the server.
package livetest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/golang-jwt/jwt/v5"
)

// Secret verifies the tokens that [Bearer] makes.
const Secret = "a secret for the tokens of live tests"

// Bearer returns the Authorization of a subject, which lasts for some time.
func Bearer(subject string, lasts time.Duration) string {
	return Token(map[string]any{"sub": subject}, lasts)
}

// Token is [Bearer] for any claims, to which it adds exp.
func Token(claims jwt.MapClaims, lasts time.Duration) string {
	claims["exp"] = time.Now().Add(lasts).Unix()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(Secret))
	if err != nil {
		panic(err)
	}
	return "Bearer " + token
}

// Ask is an operation, and who sends it.
type Ask struct {
	Query         string         `json:"query"`
	Variables     map[string]any `json:"variables,omitempty"`
	Authorization string         `json:"-"`
}

// ErrComplete is what a stream gives once the server has said that it is complete.
var ErrComplete = errors.New("the subscription is complete")

// Stream is a subscription on a connection of its own, which lasts until its context ends.
type Stream interface {
	// Next returns the JSON of the next result.
	Next() ([]byte, error)
}

// Transport subscribes at a server's URL, which has no path.
type Transport func(ctx context.Context, url string, ask Ask) (Stream, error)

// Transports holds both by name.
var Transports = map[string]Transport{"events": OverEvents, "socket": OverSocket}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

type events struct{ lines *bufio.Reader }

// OverEvents subscribes by server-sent events.
func OverEvents(ctx context.Context, url string, ask Ask) (Stream, error) {
	body, err := json.Marshal(ask)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}, "Authorization": {ask.Authorization}}
	response, err := client.Do(request) //nolint:bodyclose // the context closes it
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("status %d: %s", response.StatusCode, text)
	}
	return events{bufio.NewReader(response.Body)}, nil
}

func (e events) Next() ([]byte, error) {
	for {
		line, err := e.lines.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		if string(line) == "event: complete\n" {
			return nil, ErrComplete
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			return bytes.TrimSpace(data), nil
		}
	}
}

// Socket speaks graphql-transport-ws, until its context ends.
type Socket struct {
	ctx  context.Context
	Conn *websocket.Conn
}

// Message is one of graphql-transport-ws.
type Message struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Dial opens a socket, and sends nothing.
func Dial(ctx context.Context, url string, header http.Header) (*Socket, error) {
	options := &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}, HTTPHeader: header}
	conn, _, err := websocket.Dial(ctx, url+"/graphql", options) //nolint:bodyclose // the socket owns it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() }) // it may have closed
	return &Socket{ctx, conn}, nil
}

// Connect opens a socket, and waits until the server has acknowledged it.
func Connect(ctx context.Context, url, authorization string) (*Socket, error) {
	s, err := Dial(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	if err := s.Send("connection_init", "", map[string]string{"Authorization": authorization}); err != nil {
		return nil, err
	}
	m, err := s.Read()
	if err == nil && m.Type != "connection_ack" {
		err = fmt.Errorf("got %s in place of connection_ack", m.Type)
	}
	return s, err
}

// OverSocket subscribes by a WebSocket.
func OverSocket(ctx context.Context, url string, ask Ask) (Stream, error) {
	s, err := Connect(ctx, url, ask.Authorization)
	if err != nil {
		return nil, err
	}
	return s, s.Send("subscribe", "1", ask)
}

// Send sends a message.
func (s *Socket) Send(kind, id string, payload any) error {
	text, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	return wsjson.Write(s.ctx, s.Conn, Message{kind, id, text})
}

// Read returns the next message.
func (s *Socket) Read() (m Message, err error) {
	err = wsjson.Read(s.ctx, s.Conn, &m)
	return m, err
}

// Next implements [Stream]. An error message is given as a result with no data.
func (s *Socket) Next() ([]byte, error) {
	m, err := s.Read()
	switch {
	case err != nil:
		return nil, err
	case m.Type == "complete":
		return nil, ErrComplete
	case m.Type == "error":
		return fmt.Appendf(nil, `{"errors":%s}`, m.Payload), nil
	}
	return m.Payload, nil
}
