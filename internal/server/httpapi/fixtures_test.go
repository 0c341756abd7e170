package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/query/execute"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var testSchema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	scalar JSON
	type Query { text(size: Int!): String  echo(value: JSON): JSON  claims: JSON  wait: Int  fail: Int  crash: Int  page(after: String, first: Int): Int }
	type Mutation { touch: Int }`})

type claimsKey struct{}

// toy is a schema whose fields each show one thing that a schema can do to the server.
type toy struct {
	entered chan struct{} // gets a value when wait starts
	release chan struct{} // ends wait
}

func (toy) Schema() *ast.Schema { return testSchema }

func (toy) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

func (s toy) Exec(context.Context) graphql.ResponseHandler {
	return func(ctx context.Context) *graphql.Response {
		op, data := graphql.GetOperationContext(ctx), map[string]any{}
		for _, field := range graphql.CollectFields(op, op.Operation.SelectionSet, nil) {
			data[field.Alias] = s.resolve(ctx, field.Name, field.ArgumentMap(op.Variables))
		}
		return &graphql.Response{Data: must(json.Marshal(data))}
	}
}

func (s toy) resolve(ctx context.Context, field string, args map[string]any) any {
	switch field {
	case "__typename":
		return "Query"
	case "text":
		return strings.Repeat("x", int(args["size"].(int64)))
	case "echo":
		return args["value"]
	case "claims":
		return ctx.Value(claimsKey{})
	case "fail":
		graphql.AddErrorf(ctx, "failed")
	case "crash":
		panic("postgres://user:hunter2@db/")
	case "page":
		if graphql.GetOperationContext(ctx).Extensions[execute.LinksKey] == true {
			graphql.RegisterExtension(ctx, execute.LinksKey, map[string]map[string]string{"first": {"after": ""}, "next": {"after": "c>2", "first": "#20"}})
		}
	case "wait":
		s.entered <- struct{}{}
		select {
		case <-s.release:
			return 1
		case <-ctx.Done():
			graphql.AddError(ctx, ctx.Err())
		}
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// running is a server on a loopback port of its own.
type running struct {
	*Server
	toy
	t       *testing.T
	address string
	client  *http.Client
	log     *testkit.Output
	stop    context.CancelFunc
	stopped func() error // waits for Serve to return
}

func start(t *testing.T, change func(*Options)) *running {
	t.Helper()
	r := &running{
		t: t, toy: toy{make(chan struct{}, 100), make(chan struct{})}, log: &testkit.Output{},
		client: &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 100}},
	}
	options := Options{
		Config: config.Default(), Logger: telemetry.NewLogger(r.log, config.Log{Level: slog.LevelDebug}),
		WithClaims: func(ctx context.Context, claims map[string]any) context.Context {
			return context.WithValue(ctx, claimsKey{}, claims)
		},
	}
	options.Config.HTTP.DrainDelay = 0
	if change != nil {
		change(&options)
	}
	r.Server = must(New(t.Context(), r.toy, options))
	listener := must(Listen("127.0.0.1:0"))
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- r.Serve(ctx, listener) }()
	r.address, r.stop, r.stopped = listener.Addr().String(), stop, sync.OnceValue(func() error { return <-result })
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		stop()
		if err := r.stopped(); err != nil {
			t.Error(err)
		}
	})
	return r
}

type received struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// send makes a request. Headers are names and values in turn.
func (r *running) send(method, target, body string, headers ...string) received {
	r.t.Helper()
	request := must(http.NewRequest(method, "http://"+r.address+target, strings.NewReader(body)))
	request.Header.Set("Content-Type", mediaJSON)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	if request.Header.Get("Transfer-Encoding") == "chunked" {
		request.ContentLength = -1
	}
	response, err := r.client.Do(request)
	if err != nil {
		r.t.Error(err)
		return received{t: r.t}
	}
	defer response.Body.Close()
	return received{r.t, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (r *running) query(text string, headers ...string) received {
	r.t.Helper()
	return r.send(http.MethodPost, "/graphql", string(must(json.Marshal(map[string]string{"query": text}))), headers...)
}

func (r *running) get(parameters url.Values, headers ...string) received {
	r.t.Helper()
	return r.send(http.MethodGet, "/graphql?"+parameters.Encode(), "", headers...)
}

func (r *running) dial() net.Conn {
	conn := must(net.Dial("tcp", r.address))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// is checks the status, and that the body holds each of some texts.
func (r received) is(status int, texts ...string) received {
	r.t.Helper()
	for _, text := range append(texts, "") {
		if r.status != status || !strings.Contains(r.body, text) {
			r.t.Errorf("got %d %.300s\nwant %d with %q", r.status, r.body, status, texts)
			break
		}
	}
	return r
}

func (r received) has(header, value string) received {
	r.t.Helper()
	if got := r.header.Get(header); got != value {
		r.t.Errorf("%s is %q, want %q", header, got, value)
	}
	return r
}

func (r received) lacks(text string) received {
	r.t.Helper()
	if strings.Contains(r.body, text) {
		r.t.Errorf("%.300s holds %q", r.body, text)
	}
	return r
}
