package httpapi

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestAQuietSocketIsPingedAgainAndAgain(t *testing.T) {
	s := must(New(t.Context(), toy{}, Options{}))
	s.streams.keepAlive = time.Millisecond
	server := httptest.NewServer(s)
	defer server.Close()

	ctx, enough := context.WithTimeout(t.Context(), time.Minute)
	defer enough()
	pings := 0
	conn, _, err := websocket.Dial(ctx, server.URL+"/graphql", &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		Subprotocols: []string{subprotocol},
		OnPingReceived: func(context.Context, []byte) bool {
			pings++
			if pings == 3 {
				enough()
			}
			return true
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	err = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"connection_init"}`))
	for err == nil {
		_, _, err = conn.Read(ctx)
	}
	if pings < 3 {
		t.Errorf("after %d pings: %v", pings, err)
	}
}

func TestAQuietStreamGetsCommentsAndAnEventStaysOnOneLine(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &eventWriter{w: w, keepAlive: time.Hour}
		out.open()
		defer out.close()
		event := &reply{executed: true}
		event.Data = []byte("{\"json\":[1,\r\n2]}")
		if err := out.next(event); err != nil {
			t.Error(err)
		}
		out.keepAlive = time.Millisecond
		_ = out.write(comment) // the client checks it
		<-r.Context().Done()
	}))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	const want = "event: next\ndata: {\"data\":{\"json\":[1,  2]}}\n\n:\n\n:\n\n:\n\n"
	if got := must(io.ReadAll(io.LimitReader(response.Body, int64(len(want))))); string(got) != want {
		t.Errorf("got %q", got)
	}
}
