package relay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/graph"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

const cursorKey = "a key for tests, of 32 characters or more"

// tester is a *testing.T, a *testing.B or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// spy is a source that records its calls, and can be made to fail.
type spy struct {
	*memory.Source
	down atomic.Bool

	mu    sync.Mutex
	calls [][]connection.Read
}

func (s *spy) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if s.down.Load() {
		return nil, errors.New("postgres://user:secret@host is down")
	}
	s.mu.Lock()
	s.calls = append(s.calls, slices.Clone(reads))
	s.mu.Unlock()
	return s.Source.Fetch(ctx, reads)
}

// take returns the calls since it was last called.
func (s *spy) take() (calls [][]connection.Read) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

// setup says how a server differs from the usual one.
type setup struct {
	flawed      bool
	config      relay.Config
	application *relay.Application
	resolver    testapp.Resolver
	// restrictions is SDL that gives @restrict to the types that the application and the standalone schema share.
	restrictions string
	// before and after are added to an application's handler, around Riffle's extension.
	before, after func(*executor.Executor)
}

type server struct {
	*executor.Executor
	main, far *spy
}

func newSpy(t tester, tables ...memory.Table) *spy {
	source, err := memory.New(tables...)
	check(t, err)
	return &spy{Source: source}
}

func (s setup) start(t tester) (*server, relay.Config) {
	tables := testapp.Tables(s.flawed)
	started := &server{main: newSpy(t, tables["main"]...), far: newSpy(t, tables["far"]...)}
	if s.config.Sources == nil {
		s.config.Sources = map[string]connection.Source{"main": started.main, "far": started.far}
	}
	return started, quiet(s.config)
}

func quiet(config relay.Config) relay.Config {
	config.CursorKeys, config.Logger = []string{cursorKey}, slog.New(slog.DiscardHandler)
	config.SourceTimeout = 1 << 40 // a loaded machine fails no test
	return config
}

func newExecutor(schema graphql.ExecutableSchema) *executor.Executor {
	e := executor.New(schema)
	e.SetQueryCache(lru.New[*ast.QueryDocument](16))
	e.Use(extension.Introspection{})
	return e
}

func serve(t tester, files []catalog.File, options catalog.Options, config relay.Config) *executor.Executor {
	t.Helper()
	c, err := catalog.Load(files, options)
	check(t, err)
	schema, err := relay.NewSchema(context.Background(), c, quiet(config))
	check(t, err)
	return newExecutor(schema)
}

// restricted adds the restrictions to a schema, if there are any, with those of its other types.
func (s setup) restricted(files []catalog.File, others string) []catalog.File {
	if s.restrictions == "" {
		return files
	}
	return append(slices.Clone(files), catalog.File{Name: "restrictions.graphqls", Text: s.restrictions + others})
}

func (s setup) standalone(t tester) *server {
	started, config := s.start(t)
	started.Executor = serve(t, s.restricted(testapp.Standalone, ""), catalog.Options{}, config)
	return started
}

func (s setup) direct(t tester) *server {
	started, config := s.start(t)
	if s.application == nil {
		s.application = &relay.Application{Nodes: []string{"Author", "Post", "Photo", "Sample"}}
	}
	binding := graph.Riffle
	binding.Schema = s.restricted(binding.Schema, " extend type Note @restrict(public: true) extend type Vault @restrict(public: true)")
	riffle, err := relay.NewExtension(context.Background(), binding, *s.application, config)
	check(t, err)
	started.Executor = newExecutor(testapp.NewSchema(&s.resolver))
	if s.before != nil {
		s.before(started.Executor)
	}
	started.Use(riffle)
	if s.after != nil {
		s.after(started.Executor)
	}
	return started
}

// generated has field middleware, so that gqlgen's generated code writes every field.
func (s setup) generated(t tester) *server {
	started := s.direct(t)
	started.AroundFields(func(ctx context.Context, next graphql.Resolver) (any, error) { return next(ctx) })
	return started
}

type way struct {
	name  string
	start func(setup, tester) *server
}

var ways = []way{{"standalone", setup.standalone}, {"direct", setup.direct}, {"generated", setup.generated}}

func (s setup) each(t *testing.T, ways []way, test func(*testing.T, *server)) {
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) { test(t, w.start(s, t)) })
	}
}

// reply is a response, decoded.
type reply struct {
	*graphql.Response
	data any
}

func (s *server) run(ctx context.Context, params *graphql.RawParams) *graphql.Response {
	ctx = graphql.StartOperationTrace(ctx)
	op, errs := s.CreateOperationContext(ctx, params)
	if errs != nil {
		return &graphql.Response{Errors: errs}
	}
	next, ctx := s.DispatchOperation(ctx, op)
	return next(ctx)
}

// ask runs a query, with variables in JSON if there are any.
func (s *server) ask(t tester, query string, variables ...string) reply {
	t.Helper()
	return s.askAs(context.Background(), t, query, variables...)
}

func (s *server) askAs(ctx context.Context, t tester, query string, variables ...string) reply {
	t.Helper()
	params := &graphql.RawParams{Query: query}
	for _, text := range variables {
		params.Variables = decode(t, []byte(text)).(map[string]any)
	}
	r := reply{Response: s.run(ctx, params)}
	if len(r.Data) > 0 {
		r.data = decode(t, r.Data)
	}
	return r
}

// decode keeps numbers as they are spelled.
func decode(t tester, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || decoder.More() {
		t.Fatalf("%v: %s", err, text)
	}
	return value
}

// is fails unless the reply has this data, and errors with these paths and codes, as in "a.b[0] CODE".
func (r reply) is(t tester, data string, failures ...string) {
	t.Helper()
	if diff := cmp.Diff(failures, r.failures()); diff != "" {
		t.Fatalf("errors (-want +got):\n%s\n%v", diff, r.Errors)
	}
	if diff := cmp.Diff(decode(t, []byte(data)), r.data); diff != "" {
		t.Fatalf("data (-want +got):\n%s", diff)
	}
}

func codeOf(e *gqlerror.Error) string {
	code, _ := e.Extensions["code"].(string)
	return code
}

func (r reply) failures() (failures []string) {
	for _, e := range r.Errors {
		failures = append(failures, strings.TrimSpace(e.Path.String()+" "+codeOf(e)))
	}
	slices.Sort(failures)
	return slices.Compact(failures)
}

// refused returns the reply's one error, which must have the code.
func (r reply) refused(t tester, code connection.Code) gqlerror.Error {
	t.Helper()
	if len(r.Errors) != 1 || codeOf(r.Errors[0]) != string(code) {
		t.Fatalf("want one %s, got %v: %v, with %.300s", code, r.failures(), r.Errors, r.Data)
	}
	return *r.Errors[0]
}

// at returns the values at a path, with spaces between them. It goes through every item of a list.
func (r reply) at(t tester, path string) string {
	t.Helper()
	if len(r.Errors) > 0 {
		t.Fatalf("%v", r.Errors)
	}
	return strings.Join(valuesAt(r.data, strings.Split(path, ".")), " ")
}

func valuesAt(value any, path []string) (values []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			values = append(values, valuesAt(item, path)...)
		}
		return values
	case map[string]any:
		return valuesAt(value[path[0]], path[1:])
	}
	return []string{fmt.Sprint(value)}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func id(typeName string, key int) string {
	name, shard, _ := strings.Cut(typeName, "@")
	return globalid.Standard{}.Encode(globalid.ID{Type: name, Shard: shard, Key: []connection.Value{connection.IntValue(int64(key))}})
}
