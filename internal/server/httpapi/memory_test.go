package httpapi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func soon(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testkit.Poll{Every: 5 * time.Millisecond, Limit: time.Minute}.Until(t, what, holds)
}

// wasDropped waits for the server to end a connection.
func wasDropped(conn net.Conn) bool {
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute)) // it fails only on a closed connection
	_, err := io.Copy(io.Discard, conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// statusOn reads one reply from a connection.
func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
	return response.StatusCode
}

func TestANewConnectionReplacesAStalledOneAndThenAnIdleOne(t *testing.T) {
	r := start(t, func(o *Options) { o.Config.Limits.MaxConnections = 3 })
	atWork, unused, stalled := r.dial(), r.dial(), r.dial()
	must(atWork.Write(rawPost(`{"query": "{ wait }"}`)))
	<-r.entered
	must(unused.Write(rawPost(`{"query": "{ __typename }"}`)))
	statusOn(unused)
	must(stalled.Write([]byte("POST /graphql HTTP/1.1\r\n")))
	time.Sleep(2 * budget.StalledAfter)

	for _, victim := range []net.Conn{stalled, unused} {
		newcomer := r.dial()
		must(newcomer.Write(rawPost(`{"query": "{ wait }"}`)))
		defer newcomer.Close()
		<-r.entered
		if !wasDropped(victim) {
			t.Fatal("another connection was dropped")
		}
	}
	close(r.release)
	if status := statusOn(atWork); status != http.StatusOK {
		t.Errorf("the request at work got %d", status)
	}
	r.send(http.MethodGet, "/metrics", "").is(http.StatusOK, "riffle_client_connections_dropped_total 3")
}

func TestUnreadRepliesAreDroppedWhenMemoryIsShort(t *testing.T) {
	// The pool has room for two replies. Each is far more than the kernel's buffers take.
	const size = 12 << 20
	r := start(t, func(o *Options) { o.Config.Limits.MaxMemory = 80 << 20 })
	request := rawPost(fmt.Sprintf(`{"query": "{ text(size: %d) }"}`, size))
	var readers []net.Conn
	for range 2 {
		conn := r.dial()
		must(conn.Write(request))
		must(conn.Read(make([]byte, 1)))
		readers = append(readers, conn)
	}
	if stats := r.memory.Stats(); stats.Held < 2*size || stats.Stopped != [3]int64{} {
		t.Fatalf("with two replies unread: %+v", stats)
	}

	// Decoding this takes about 11 MB, which only one of those can give.
	needy := `{"query": "{ __typename }", "extensions": {"list": [` + strings.Repeat(`{"a":1},`, 25_000) + `{}]}}`
	time.Sleep(2 * budget.StalledAfter)
	soon(t, "a client that does not read makes room", func() bool { return r.send(http.MethodPost, "/graphql", needy).status == http.StatusOK })
	if stats := r.memory.Stats(); stats.Held >= 2*size || stats.Held < size || stats.Waits == 0 {
		t.Errorf("with one reply dropped: %+v", stats)
	}
	r.send(http.MethodGet, "/metrics", "").is(http.StatusOK, "riffle_memory_budget_bytes 3.3554432e+07")
	for _, conn := range readers {
		_ = conn.Close()
	}
	soon(t, "all memory comes back", func() bool { return r.memory.Stats().Held == 0 })
}

func TestABodyIsChargedForWhatItDecodesTo(t *testing.T) {
	r := start(t, func(o *Options) { o.Config.Limits.MaxMemory = 64 << 20 })
	post := func(item string, count int) received {
		return r.send(http.MethodPost, "/graphql", `{"query": "{ __typename }", "extensions": {"list": [`+strings.Repeat(item+",", count)+`0]}}`)
	}
	post(`"`+strings.Repeat("x", 1000)+`"`, 900).is(http.StatusOK, `{"__typename":"Query"}`)
	post(`{"a":1}`, 100_000).is(http.StatusOK, "QUERY_TOO_COSTLY", "max-memory")
	r.send(http.MethodGet, "/metrics", "").is(http.StatusOK, `riffle_memory_shed_total{reason="too_large"} 1`)
}

func TestWhatAClientHasSentIsChargedUntilItLeaves(t *testing.T) {
	r := start(t, nil)
	whole := rawPost(strings.Repeat(" ", 500_000))
	for part, sent := range map[string]string{
		"headers": "POST /graphql HTTP/1.1\r\n" + strings.Repeat("A: b\r\n", 8000),
		"body":    string(whole[:len(whole)-1]),
	} {
		conn := r.dial()
		must(io.WriteString(conn, sent))
		soon(t, "there is a charge for the "+part, func() bool { return r.memory.Stats().Held >= 500_000 })
		_ = conn.Close()
		soon(t, "the charge ends for the "+part, func() bool { return r.memory.Stats().Held == 0 })
	}
}

func TestLargeHeadersBeforeAStalledBodyMakeRoom(t *testing.T) {
	r := start(t, func(o *Options) { o.Config.Limits.MaxMemory = 64 << 20 })
	headers := "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 2\r\n" + strings.Repeat("A: b\r\n", 5000) + "\r\n"
	// Each is charged half a megabyte, and together they fill the pool.
	for i := range int64(51) {
		must(io.WriteString(r.dial(), headers))
		soon(t, "the headers are charged for", func() bool { return r.memory.Stats().Held >= (i+1)<<19 })
	}
	time.Sleep(2 * budget.StalledAfter)
	r.query("{ __typename }"+strings.Repeat(" ", 200_000)).is(http.StatusOK, `{"__typename":"Query"}`)
	if stopped := r.memory.Stats().Stopped; stopped[budget.Stalled] == 0 || stopped[budget.Busy] > 0 {
		t.Errorf("stopped, by reason: %v", stopped)
	}
}
