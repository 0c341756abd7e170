package livetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
)

// bulk is more than the system's buffers take of a connection that is not read.
const bulk = 6 << 20

func TestLargeEventsAreMadeAFewAtATime(t *testing.T) {
	for name, over := range Transports {
		t.Run(name, func(t *testing.T) {
			// The requests' budget could hold the events of all these, and the room for events holds one.
			const stalled = 3
			c := newChat(t, "sqlite").serve(t, "--max-memory", "256MiB")
			c.main.Exec(t, insert(1))
			for range stalled {
				receive(t, c.subscribe(t, over, ask("a", "messages { changed { node { note } } }")))
			}
			c.main.Exec(t, "UPDATE messages SET note = ?", strings.Repeat("x", bulk))
			c.awaitMetric(t, "riffle_subscriptions", 1)
			if shed := c.Metric(t, `riffle_memory_shed_total{reason="stalled"}`); shed > 0 {
				t.Errorf("%v events were made, and then shed", shed)
			}
		})
	}
}

func TestSubscribersWhoReadAllGetALargeEvent(t *testing.T) {
	// The room holds a few of these at once. The system's buffers take each whole, so no client counts as stalled.
	const size = 60 << 10
	c := newChat(t, "sqlite").serve(t, "--max-memory", "64MiB")
	c.main.Exec(t, insert(1))
	var streams []Stream
	for range 40 {
		for _, over := range Transports {
			streams = append(streams, c.subscribe(t, over, ask("a", "messages { changed { node { note } } }")))
			receive(t, streams[len(streams)-1])
		}
	}
	for _, letter := range []string{"x", "y"} {
		note := strings.Repeat(letter, size)
		c.main.Exec(t, "UPDATE messages SET note = ?", note)
		for _, s := range streams {
			if receive(t, s).Data.List.Changed[0].Node.Note != note {
				t.Fatal("the event has another note")
			}
		}
	}
}

func TestASocketThatIsNotReadPilesUpNoReplies(t *testing.T) {
	const limit, sent = 10, 300
	c := newChat(t, "sqlite").serve(t, "--max-socket-operations", fmt.Sprint(limit))
	c.main.Exec(t, insert(1)+"UPDATE messages SET note = ?", strings.Repeat("x", bulk))
	s := c.connect(t)
	systemtest.Must(t, s.Send("subscribe", "large", Ask{Query: "{ messages { nodes { note } } }"}))
	_, _, err := s.Conn.Reader(patient(t)) // which takes only the start of the reply
	systemtest.Must(t, err)
	before := c.Metric(t, "go_goroutines")
	for i := range sent {
		// A mistake ends its operation by itself, and the client ends the others.
		id, query := fmt.Sprint(i), []string{"{ __typename }", "{ mistake }"}[i%2]
		systemtest.Must(t, s.Send("subscribe", id, Ask{Query: query}))
		time.Sleep(time.Millisecond)
		systemtest.Must(t, s.Send("complete", id, nil))
	}
	systemtest.Must(t, s.Send("subscribe", "last", ask("a", authors)))
	c.awaitMetric(t, "riffle_subscriptions", 1)
	systemtest.Eventually(t, "the stopped operations end, and the socket stays", func() bool {
		return c.Metric(t, "go_goroutines") < before+4*limit && c.Metric(t, "riffle_subscriptions") == 1
	})
}

func TestASubscribersCookiesAreNotChargedToRequests(t *testing.T) {
	c := newChat(t, "sqlite").serve(t, "--live-interval", "24h")
	header := http.Header{"Cookie": {strings.Repeat("x", 9000)}}
	s, err := Dial(patient(t), c.URL, header)
	systemtest.Must(t, err)
	exchange(t, s, "connection_init", "", nil, "connection_ack", "")
	exchange(t, s, "subscribe", "1", ask("a", authors), "next", "reset")

	request, err := http.NewRequestWithContext(patient(t), http.MethodGet, c.URL+"/graphql?query=subscription{authors{reset}}", nil)
	systemtest.Must(t, err)
	request.Header = header.Clone()
	request.Header.Set("Accept", "text/event-stream")
	response, err := client.Do(request)
	systemtest.Must(t, err)
	defer response.Body.Close()

	systemtest.Eventually(t, "two subscribers hold none of the requests' memory", func() bool {
		return c.Metric(t, "riffle_subscriptions") == 2 && c.Metric(t, "riffle_memory_held_bytes") == 0
	})
}
