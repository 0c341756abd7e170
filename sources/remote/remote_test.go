package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen(t *testing.T, service http.Handler) string {
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, address string, options Options) *Source {
	source := must(Open(address, options))
	t.Cleanup(func() { source.Close() })
	return source
}

func serve(t *testing.T, service http.Handler) *Source { return open(t, listen(t, service), Options{}) }

// expose serves every column of the tables, and the paths that the conformance kit uses.
func expose(tables ...memory.Table) http.Handler {
	var exposed []Table
	for _, t := range tables {
		columns := []string{"doc.size", "doc.parts.0.sku"}
		for _, c := range t.Columns {
			columns = append(columns, c.Name)
		}
		exposed = append(exposed, Table{t.Name, columns})
	}
	return Handler(must(memory.New(tables...)), exposed...)
}

var (
	ts   = connection.Column{Name: "ts", Kind: connection.Time}
	id   = connection.Column{Name: "id", Kind: connection.Int}
	kind = connection.Column{Name: "kind", Kind: connection.Int}

	byTime = &connection.Query{Table: "events", Order: []connection.Key{{Column: ts}, {Column: id}}}
)

// events has n rows, three to an instant, stored out of order. A double cannot hold their keys.
func events(n int) http.Handler {
	t := memory.Table{Name: "events", PrimaryKey: []string{"id"}}
	for _, c := range []connection.Column{ts, id, kind} {
		t.Columns = append(t.Columns, connection.ColumnInfo{Name: c.Name, Kind: c.Kind})
	}
	for i := range int64(n) {
		k := i * 7 % int64(n)
		t.Rows = append(t.Rows, []connection.Value{
			connection.TimeValue(time.Unix(1714557600+k/3, 0)), connection.IntValue(1<<60 + k), connection.IntValue(k % 2),
		})
	}
	return expose(t)
}

func canned(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// describing replaces a service's description.
func describing(description string, service http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", canned(description))
	mux.Handle("POST /", service)
	return mux
}

// tamper makes a faulty service of a sound one, by changing each read before it is answered.
func tamper(service http.Handler, change func(*wireRead)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message request
		if json.NewDecoder(r.Body).Decode(&message) == nil {
			for i := range message.Reads {
				change(&message.Reads[i])
			}
			r.Body = io.NopCloser(bytes.NewReader(marshal(message)))
		}
		service.ServeHTTP(w, r)
	})
}

func counting(posts *atomic.Int64, service http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		service.ServeHTTP(w, r)
	})
}

func TestConformance(t *testing.T) {
	service := expose(sourcetest.Tables()...)
	for name, service := range map[string]http.Handler{
		"the handler": validating(t, service),
		"a service with one read a request, few rows, microseconds and no counts": describing(
			`{"version": 1, "maxRows": 30, "timeDigits": 6}`,
			tamper(service, func(r *wireRead) {
				if r.CountOnly = false; r.Limit > 30 {
					t.Errorf("a limit of %d is over maxRows", r.Limit)
				}
			})),
	} {
		t.Run(name, func(t *testing.T) {
			source := serve(t, service)
			if err := source.Ping(t.Context()); err != nil { // which learns the features to check
				t.Fatal(err)
			}
			if err := sourcetest.Check(t.Context(), source, sourcetest.Through); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestReadsShareAsFewRequestsAsTheServiceAllows(t *testing.T) {
	reads := make([]connection.Read, 10)
	for i := range reads {
		reads[i] = connection.Read{Query: byTime, Limit: 5}
	}
	for description, want := range map[string]int64{
		`{"version": 1}`:                                 10,
		`{"version": 1, "maxReads": 4}`:                  3,
		`{"version": 1, "maxReads": 100}`:                1,
		`{"version": 1, "maxReads": 100, "maxRows": 25}`: 2,
		`{"version": 1, "maxReads": 100, "maxRows": 2}`:  30,
	} {
		var posts atomic.Int64
		answers, err := serve(t, counting(&posts, describing(description, events(30)))).Fetch(t.Context(), reads)
		if err != nil || posts.Load() != want || answers[9].Len != 5 {
			t.Errorf("%s: %d requests, want %d; error %v", description, posts.Load(), want, err)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the redirect was followed, with %v", r.Header)
	}))
	for _, status := range []int{301, 302, 303, 307, 308} {
		redirect := http.RedirectHandler(elsewhere, status)
		for _, service := range []http.Handler{redirect, describing(`{"version": 1}`, redirect)} {
			source := open(t, listen(t, service), Options{Headers: http.Header{"X-Api-Key": {"secret"}}})
			_, err := source.Fetch(t.Context(), []connection.Read{{Query: byTime, Limit: 1}})
			if err == nil || !strings.Contains(err.Error(), "give the final URL") {
				t.Errorf("status %d: %v", status, err)
			}
		}
	}
}

func TestCredentials(t *testing.T) {
	service := events(3)
	address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" && r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		service.ServeHTTP(w, r)
	}))
	for _, source := range []*Source{
		open(t, address, Options{Headers: http.Header{"authorization": {"Bearer token\r\n"}}}),
		open(t, strings.Replace(address, "//", "//me:hunter2@", 1), Options{}),
	} {
		if _, err := source.Fetch(t.Context(), []connection.Read{{Query: byTime, Limit: 1}}); err != nil {
			t.Error(err)
		}
	}
	if err := open(t, address, Options{}).Ping(t.Context()); !errors.Is(err, connection.ErrMisconfigured) {
		t.Errorf("without credentials: %v", err)
	}
}

func TestPing(t *testing.T) {
	for description, misconfigured := range map[string]bool{
		`{"version": 2}`: true, `<html>`: false, `{}`: false, `{"version": 1, "timeDigits": 10}`: false, `{"version": 1, "maxRows": -1}`: false,
	} {
		if err := serve(t, canned(description)).Ping(t.Context()); err == nil || errors.Is(err, connection.ErrMisconfigured) != misconfigured {
			t.Errorf("%s: %v", description, err)
		}
	}
}

func TestOpenRefusesBadSettingsWithoutShowingThem(t *testing.T) {
	for address, options := range map[string]Options{
		"ftp://me:hunter2@service.example":     {},
		"http://me:hunter2%zz@service.example": {},
		"http:///hunter2":                      {},
		"http://service.example/limit":         {MaxReplyBytes: -1},
		"http://service.example/header":        {Headers: http.Header{"X-Key": {"hunter2\nX-Other: 1"}}},
	} {
		if _, err := Open(address, options); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestATimeoutEndsTheRequestAtTheServiceToo(t *testing.T) {
	// Closing the server waits for this handler, so the test ends only if the request was dropped.
	address := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	source := open(t, address+"/?key=hunter2", Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := source.Fetch(ctx, []connection.Read{{Query: byTime, Limit: 1}})
	if !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
