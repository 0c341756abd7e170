package httpapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var eventually = testkit.Poll{Every: 2 * time.Millisecond, Limit: 20 * time.Second}.Until

func TestBusyPortIsNamed(t *testing.T) {
	taken := start(t, nil).address
	if _, err := Listen(taken); err == nil || !strings.Contains(err.Error(), taken+": the port is already in use") {
		t.Errorf("got %v", err)
	}
}

func TestRoutesCanBeTurnedOffOrMoved(t *testing.T) {
	on := start(t, nil)
	on.query("{ nothing }").is(200)
	on.query("{ __schema { description } }").is(200).lacks("errors")
	on.send(http.MethodGet, "/", "").is(200, "graphiql.js")
	eventually(t, "the metrics", func() bool {
		return strings.Contains(on.send(http.MethodGet, "/metrics", "").body, `riffle_request_errors_total{code="GRAPHQL_VALIDATION_FAILED"} 1`)
	})

	off := start(t, func(o *Options) {
		h := &o.Config.HTTP
		h.Introspection, h.GraphiQL, h.MetricsListen = false, false, "127.0.0.1:0"
	})
	off.query("{ __schema { description } }").is(200, "turned off")
	for _, path := range []string{"/", "/graphiql/graphiql.js", "/metrics"} {
		off.send(http.MethodGet, path, "").is(404)
	}
	off.address = regexp.MustCompile(`http://([\d.:]+)/metrics`).FindStringSubmatch(off.log.String())[1]
	off.send(http.MethodGet, "/metrics", "").is(200, "riffle_build_info")
	off.query("{ echo }").is(404)

	start(t, func(o *Options) { o.Config.HTTP.Metrics = false }).send(http.MethodGet, "/metrics", "").is(404)
}

func TestReadinessFollowsTheSources(t *testing.T) {
	var problem atomic.Pointer[error]
	problem.Store(new(error))
	s := start(t, func(o *Options) { o.Ready = func(context.Context) error { return *problem.Load() } })
	for _, c := range []struct {
		err    error
		status int
		text   string
	}{
		{nil, 200, "ok"},
		{&connection.Error{Message: `source "shop" is down`, Cause: errors.New("db.internal refused")}, 503, "shop"},
		{errors.New("db.internal hung"), 503, "the log has the cause"},
		{nil, 200, "ok"},
	} {
		problem.Store(&c.err)
		eventually(t, c.text, func() bool { return strings.Contains(s.send(http.MethodGet, "/readyz", "").body, c.text) })
		s.send(http.MethodGet, "/readyz", "").is(c.status).lacks("db.internal")
		s.send(http.MethodGet, "/healthz", "").is(200)
	}
	if log := s.log.String(); strings.Count(log, "db.internal refused") != 1 {
		t.Errorf("want the cause once in %s", log)
	}
}

func TestSIGTERMLetsRunningRequestsFinish(t *testing.T) {
	s := start(t, nil)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { s.query("{ wait }").is(200, `"wait":1`) })
		<-s.entered
	}
	if err := must(os.FindProcess(os.Getpid())).Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the drain", s.draining.Load)
	time.Sleep(lastCall + 100*time.Millisecond) // into the last phase
	if strings.Contains(s.log.String(), "stopped") {
		t.Error("stopped with requests running")
	}
	close(s.release)
	clients.Wait()
	if err := s.stopped(); err != nil {
		t.Error(err)
	}
}

func TestDrainingServerFailsReadinessButStillServes(t *testing.T) {
	s := start(t, nil)
	conn := s.dial()
	replies := bufio.NewReader(conn)
	closes := func() bool {
		must(io.WriteString(conn, "GET /graphql?query={echo} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		received{t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}.is(200, "echo")
		return response.Close
	}
	if closes() {
		t.Error("the connection was closed before the drain")
	}
	s.draining.Store(true) // as for the length of the delay
	s.send(http.MethodGet, "/readyz", "").is(503, "draining")
	s.send(http.MethodGet, "/healthz", "").is(200)
	s.query("{ echo }").is(200)
	if !closes() {
		t.Error("the client was not told to take its next request elsewhere")
	}
}

func TestDrainLastsAtLeastItsDelay(t *testing.T) {
	const delay = 200 * time.Millisecond
	s := start(t, func(o *Options) { o.Config.HTTP.DrainDelay = delay })
	began := time.Now()
	s.stop()
	if err := s.stopped(); err != nil || time.Since(began) < delay {
		t.Errorf("%v after %v", err, time.Since(began))
	}
}

func TestLeavingCancelsTheOperation(t *testing.T) {
	s := start(t, nil)
	conn := s.dial()
	must(io.WriteString(conn, "GET /graphql?query={wait} HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	<-s.entered
	_ = conn.Close()
	eventually(t, "status 499", func() bool {
		return strings.Contains(s.send(http.MethodGet, "/metrics", "").body, `riffle_request_duration_seconds_count{status="499"} 1`)
	})
}
