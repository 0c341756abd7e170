package livetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

const authors = "authors { reset order }"

func (c *chat) connect(t *testing.T) *Socket {
	t.Helper()
	s, err := Connect(patient(t), c.URL, Bearer("a", time.Hour))
	systemtest.Must(t, err)
	return s
}

// exchange sends a message, and checks that the next is of a type and holds a text.
func exchange(t *testing.T, s *Socket, kind, id string, payload any, wantKind, wantText string) {
	t.Helper()
	systemtest.Must(t, s.Send(kind, id, payload))
	m, err := s.Read()
	if m.Type != wantKind || m.ID != id || !strings.Contains(string(m.Payload), wantText) {
		t.Fatalf("got %s %s %s, %v; want %s with %s", m.Type, m.ID, m.Payload, err, wantKind, wantText)
	}
}

// closing reads to the end, and returns the code that the server closed with.
func closing(s *Socket) websocket.StatusCode {
	for {
		if _, err := s.Read(); err != nil {
			return websocket.CloseStatus(err)
		}
	}
}

func TestASocketRunsManyOperations(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--max-socket-operations", "2")
	s := c.connect(t)
	exchange(t, s, "ping", "", nil, "pong", "")
	exchange(t, s, "subscribe", "q", Ask{Query: "{ authors { totalCount } }"}, "next", `"totalCount":2`)
	if _, err := s.Next(); !errors.Is(err, ErrComplete) {
		t.Fatal(err)
	}
	exchange(t, s, "subscribe", "q", Ask{Query: "{ nothing }"}, "error", "GRAPHQL_VALIDATION_FAILED")
	exchange(t, s, "subscribe", "q", []int{1}, "error", "BAD_USER_INPUT")
	exchange(t, s, "subscribe", `"1"`, ask("", authors), "next", `"reset":true`)
	exchange(t, s, "subscribe", "2", ask("", "messages { reset }"), "next", `"reset":true`)
	exchange(t, s, "subscribe", "3", ask("", authors), "error", "max-socket-operations")
	systemtest.Must(t, s.Send("complete", "2", nil))
	exchange(t, s, "subscribe", "2", ask("", authors), "next", `"reset":true`)
	c.awaitMetric(t, "riffle_live_pages", 1)

	systemtest.Must(t, s.Conn.CloseNow())
	c.awaitMetric(t, "riffle_subscriptions", 0)
	c.awaitMetric(t, "riffle_live_pages", 0)
	c.awaitMetric(t, "riffle_client_connections", 1) // the one that asks
}

func TestASocketThatBreaksTheProtocolIsClosed(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--max-body", "10KiB")
	const greeting, subscribe = `{"type":"connection_init"}`, `{"type":"subscribe","id":"1","payload":{"query":"subscription { authors { reset } }"}}`
	for want, messages := range map[websocket.StatusCode][]string{
		4400: {greeting, "not JSON"},
		4401: {subscribe},
		4403: {`{"type":"connection_init","payload":{"headers":{"authorization":"Bearer wrong"}}}`},
		4409: {greeting, subscribe, subscribe},
		4429: {greeting, greeting},
		1009: {greeting, strings.Repeat(" ", 11<<10)},
	} {
		s, err := Dial(patient(t), c.URL, nil)
		systemtest.Must(t, err)
		for _, text := range messages {
			systemtest.Must(t, s.Conn.Write(t.Context(), websocket.MessageText, []byte(text)))
		}
		if got := closing(s); got != want {
			t.Errorf("%.100q closed with %d, want %d", messages, got, want)
		}
	}
}

func TestOnlyAllowedOriginsOpenSockets(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--cors-origin", "https://app.example.com")
	for origin, allowed := range map[string]bool{c.URL: true, "https://app.example.com": true, "https://other.example.com": false, "null": false} {
		if _, err := Dial(patient(t), c.URL, http.Header{"Origin": {origin}}); (err == nil) != allowed {
			t.Errorf("the origin %s gave %v", origin, err)
		}
	}
}

func TestWhatAClientAcceptsDecidesTheReply(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	const events, both = "text/event-stream", "application/json, text/event-stream"
	const query, subscription = "{ __typename }", "subscription { authors { reset } }"
	for _, test := range []struct{ accept, operation, want string }{
		{both, query, `{"data":{"__typename":"Query"}}`},
		{events, query, "event: next\ndata: {\"data\":{\"__typename\":\"Query\"}}\n\nevent: complete\ndata:\n\n"},
		{both, subscription, ":\n\nevent: next\ndata: {\"data\":{\"authors\":{\"reset\":true}}}\n\n"},
		{"*/*", subscription, `{"errors":[{"message":"a subscription needs a WebSocket, or`},
	} {
		request, err := http.NewRequestWithContext(patient(t), http.MethodGet, c.URL+"/graphql?query="+url.QueryEscape(test.operation), nil)
		systemtest.Must(t, err)
		request.Header.Set("Accept", test.accept)
		response, err := client.Do(request)
		systemtest.Must(t, err)
		got, _ := io.ReadAll(io.LimitReader(response.Body, int64(len(test.want))))
		response.Body.Close()
		if string(got) != test.want {
			t.Errorf("%s with Accept: %s gave %q", test.operation, test.accept, got)
		}
	}
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	a := ask("a", authors)
	var events, socket Stream
	// On a busy machine, a short token may end before it is used.
	for lasts := 2 * time.Second; socket == nil; lasts *= 2 {
		a.Authorization = Bearer("a", lasts)
		events, _ = OverEvents(patient(t), c.URL, a)
		if s, err := OverSocket(patient(t), c.URL, a); err == nil {
			socket = s
		}
	}
	result := receive(t, events)
	if result.Errors == nil {
		result = receive(t, events)
	}
	if _, err := events.Next(); result.Code() != "UNAUTHENTICATED" || !errors.Is(err, io.EOF) {
		t.Errorf("the events ended with %+v and %v", result, err)
	}
	if code := closing(socket.(*Socket)); code != 4403 {
		t.Errorf("the socket closed with %d", code)
	}
	for name, over := range Transports {
		if _, err := over(patient(t), c.URL, a); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("%s with the expired token gave %v", name, err)
		}
	}
}

func TestSubscriptionsAreHeldToTheLimitsOfQueries(t *testing.T) {
	allowed := filepath.Join(t.TempDir(), "allowed.graphql")
	systemtest.Must(t, os.WriteFile(allowed, []byte(ask("", authors).Query), 0o600))
	for _, test := range []struct {
		flags []string
		field string
		want  string
	}{
		{[]string{"--operations", allowed}, "messages { reset }", "allow-list"},
		{[]string{"--max-cost", "30"}, "messages(first: 50) { reset }", "max-cost"},
		{[]string{"--rate-limit", "0.001", "--rate-burst", "1"}, authors, "rate-limit"},
		{[]string{"--max-subscriptions", "1"}, authors, "max-subscriptions"},
	} {
		c := newChat(t, "sqlite").serve(t, test.flags...)
		expect(t, c.subscribe(t, OverEvents, ask("a", authors)), "reset [1 2] +[] ~[] -[]")
		for name, over := range Transports {
			var text []byte
			s, err := over(patient(t), c.URL, ask("a", test.field))
			if err == nil {
				text, err = s.Next()
			}
			if got := fmt.Sprint(string(text), err); !strings.Contains(got, test.want) {
				t.Errorf("%s under %v gave %s", name, test.flags, got)
			}
		}
	}
}

func TestTheVariablesOfSubscriptionsHaveABudget(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--max-memory", "64MiB")
	a := Ask{Query: "subscription($note: String) { messages(note: $note) { reset } }", Authorization: Bearer("a", time.Hour)}
	a.Variables = map[string]any{"note": strings.Repeat("x", 600<<10)}
	ctx, leave := context.WithCancel(patient(t))
	_, err := OverEvents(ctx, c.URL, a)
	systemtest.Must(t, err)
	if _, err := OverEvents(ctx, c.URL, a); err == nil || !strings.Contains(err.Error(), "max-memory") {
		t.Errorf("the second gave %v", err)
	}
	leave()
	c.awaitMetric(t, "riffle_subscriptions", 0)
	c.subscribe(t, OverEvents, a)
}

func TestSubscribersLeaveRoomForOtherConnections(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--max-connections", "2")
	var streams []Stream
	for range 3 {
		for _, over := range Transports {
			streams = append(streams, c.subscribe(t, over, ask("a", authors)))
			receive(t, streams[len(streams)-1])
		}
	}
	c.Query(t, "{ __typename }", nil)
	c.main.Exec(t, "DELETE FROM authors WHERE id = 1")
	for _, s := range streams {
		expect(t, s, "[2] +[] ~[] -[]")
	}
}

func TestADrainHasClientsConnectAgain(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	events, socket := c.subscribe(t, OverEvents, ask("a", authors)), c.subscribe(t, OverSocket, ask("a", authors))
	receive(t, events)
	receive(t, socket)
	c.Terminate()
	if _, err := events.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the events ended with %v", err)
	}
	if code := closing(socket.(*Socket)); code != websocket.StatusServiceRestart {
		t.Errorf("the socket closed with %d", code)
	}
	systemtest.Must(t, c.Wait())
}

func TestAQuietSocketHearsOfAReload(t *testing.T) {
	c := newChat(t, "sqlite")
	file := filepath.Join(t.TempDir(), "chat.graphqls")
	systemtest.Must(t, os.WriteFile(file, []byte(chatSchema), 0o600))
	s := c.serve(t, "--schema", file).subscribe(t, OverSocket, ask("a", authors))
	expect(t, s, "reset [1 2] +[] ~[] -[]")
	c.awaitPolls(t)
	narrowed := strings.Replace(chatSchema, `table: "authors"`, `table: "authors", where: "id > 1"`, 1)
	systemtest.Must(t, os.WriteFile(file, []byte(narrowed), 0o600))
	systemtest.Must(t, c.Reload())
	expect(t, s, "reset [2] +[] ~[] -[]")
	c.main.Exec(t, "DELETE FROM authors")
	expect(t, s, "[] +[] ~[] -[]")
}
