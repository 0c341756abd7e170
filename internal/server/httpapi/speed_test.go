package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// canned is a schema that costs nothing: its data is always itself.
type canned json.RawMessage

func (canned) Schema() *ast.Schema { return testSchema }

func (canned) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

func (c canned) Exec(context.Context) graphql.ResponseHandler {
	return graphql.OneShot(&graphql.Response{Data: json.RawMessage(c)})
}

// A request and a reply of about the sizes of a page of 50 edges.
var (
	pageRequest = `{"query": "query Page($after: String, $first: Int) {\n  page(after: $after, first: $first)` + strings.Repeat(`\n    __typename`, 12) +
		`\n}", "operationName": "Page", "variables": {"first": 50, "after": "` + strings.Repeat("c", 80) + `"}}`
	pageData = canned(`{"page":"` + strings.Repeat("x", 12_000) + `"}`)
)

// discarding is a ResponseWriter that allocates nothing.
type discarding struct {
	header http.Header
	status int
}

func (d *discarding) Header() http.Header         { return d.header }
func (d *discarding) Write(p []byte) (int, error) { return len(p), nil }
func (d *discarding) WriteHeader(status int)      { d.status = status }

// cachedRequest returns a function that passes one request through the handler, without a network.
func cachedRequest(t testing.TB) func() {
	server := must(New(t.Context(), pageData, Options{Logger: slog.New(slog.DiscardHandler)}))
	body, w := strings.NewReader(pageRequest), &discarding{header: http.Header{}}
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080/graphql", body)
	r.Header.Set("Content-Type", mediaJSON)
	r.Header.Set("Accept", mediaGraphQL+", application/json;q=0.9")
	return func() {
		body.Reset(pageRequest)
		if server.ServeHTTP(w, r); w.status != http.StatusOK {
			t.Fatalf("status %d", w.status)
		}
	}
}

// The race detector makes pools forget some of their items, hence the margin.
func TestCachedDocumentAllocatesLittle(t *testing.T) {
	if allocations := testing.AllocsPerRun(200, cachedRequest(t)); allocations > 85 {
		t.Errorf("%v allocations for a request", allocations)
	}
}

func BenchmarkCachedDocument(b *testing.B) {
	serve := cachedRequest(b)
	b.ReportAllocs()
	for b.Loop() {
		serve()
	}
}

// BenchmarkLoopback adds net/http and the kernel, and a client that allocates nothing.
func BenchmarkLoopback(b *testing.B) {
	server := must(New(b.Context(), pageData, Options{Logger: slog.New(slog.DiscardHandler)}))
	listener := must(Listen("127.0.0.1:0"))
	go func() { _ = server.Serve(b.Context(), listener) }()
	conn := must(net.Dial("tcp", listener.Addr().String()))
	defer conn.Close()
	request, replies := rawPost(pageRequest), bufio.NewReaderSize(conn, 64<<10)
	b.ReportAllocs()
	for b.Loop() {
		must(conn.Write(request))
		for len(must(replies.ReadSlice('\n'))) > len("\r\n") {
			continue
		}
		must(replies.Discard(len(`{"data":}`) + len(pageData)))
	}
}

func rawPost(body string) []byte {
	return fmt.Appendf(nil, "POST /graphql HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// Each write to a pipe ends a read, so the first read shows all of the first write.
func TestReplyIsOneWrite(t *testing.T) {
	client, served := net.Pipe()
	defer client.Close()
	server := must(New(t.Context(), pageData, Options{Logger: slog.New(slog.DiscardHandler)}))
	server.config.HTTP.DrainDelay = 0
	listener := &pipeListener{conns: make(chan net.Conn, 1), closed: t.Context().Done()}
	listener.conns <- served
	go func() { _ = server.Serve(t.Context(), listener) }()
	must(client.Write(rawPost(pageRequest)))
	first := make([]byte, 64<<10)
	if first = first[:must(client.Read(first))]; !strings.HasSuffix(string(first), string(pageData)+"}") {
		t.Errorf("the first write is only %d bytes", len(first))
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed <-chan struct{}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, io.EOF
	}
}

func (*pipeListener) Close() error   { return nil }
func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
