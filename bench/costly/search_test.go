// Package costly searches for requests that take too much memory. It draws documents, aliases, variables and sizes
// of cells inside the default limits, and sends them to the real command over each kind of source. See docs/scale.md.
//
// The tests are a short search. This is the long one:
//
//	RIFFLE_TEST_SEED=random go test ./bench/costly -run '^$' -bench . -v -timeout 30m
package costly

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

var (
	requests = flag.Int("requests", 300, "requests that the long search sends one at a time")
	crowds   = flag.Int("crowds", 20, "crowds that the long search sends")
	patience = flag.Duration("patience", 5*time.Second, "how long a client of the long search stays; raise it on a busy machine")
)

func TestShortSearch(t *testing.T) {
	s := newSite(t, testkit.Rand(t, 0))
	s.search(t, effort{alone: append(knownRequests(), drawRequests(testkit.Rand(t, 1), 10)...), crowds: 1, clients: 40, patience: time.Second})
}

func BenchmarkSearch(b *testing.B) {
	s := newSite(b, testkit.Rand(b, 0))
	s.search(b, effort{alone: append(knownRequests(), drawRequests(testkit.Rand(b, 1), *requests)...), crowds: *crowds, clients: 600, patience: *patience})
}

// BenchmarkExport exports tiny rows and then large ones, from each source.
func BenchmarkExport(b *testing.B) {
	s := newSite(b, testkit.Rand(b, 0))
	schema := filepath.Join(b.TempDir(), "schema.graphqls")
	systemtest.Must(b, os.WriteFile(schema, []byte(s.Schema), 0o600))
	for _, source := range sources {
		b.Run(source, func(b *testing.B) { s.export(b, source, schema) })
	}
}

func (s *site) export(b *testing.B, source, schema string) {
	args := []string{"export", "docs_" + source, "--schema", schema}
	for name, url := range s.Sources {
		args = append(args, "--source", name+"="+url)
	}
	var rows lineCounter
	var log bytes.Buffer
	export := exec.Command(s.Program, args...)
	export.Stdout, export.Stderr = &rows, &log
	systemtest.Must(b, export.Start())
	memory := watch(b, export.Process.Pid)
	err := export.Wait()
	memory.check(b, mostAlone, "the export from "+source)
	if err != nil || rows != bands*bandRows {
		b.Fatalf("the export from %s gave %d rows, and %v:\n%s", source, rows, err, &log)
	}
	b.Logf("the export from %s: at most %d MiB", source, memory.peak())
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// knownRequests returns those that would take gigabytes if nothing counted bytes, and a large one that fits.
func knownRequests() (known []request) {
	tags := make([]string, 100)
	for i := range tags {
		tags[i] = tag(i)
	}
	for _, source := range sources {
		known = append(known, request{
			outline:   "aliases of a nested page with a list, on " + source,
			Query:     "query($tags: [String!]) { users_" + source + "(first: 100) { nodes { " + repeat(400, "posts(first: 1, filter: {tags: $tags}) { nodes { id } }") + "} } }",
			Variables: map[string]any{"tags": tags},
		}, request{
			outline:   "one large variable under many aliases, on " + source,
			Query:     "query($text: String) { " + repeat(800, "posts_"+source+"(filter: {tag: $text}) { nodes { id } }") + "}",
			Variables: map[string]any{"text": strings.Repeat("x", 900_000)},
		}, request{
			outline: "aliases of a page of large cells, on " + source,
			Query:   "{ " + repeat(100, largePage(source, 30)) + "}",
			want:    "QUERY_TOO_COSTLY",
		}, request{
			outline: "a page of large cells, on " + source,
			Query:   "{ " + largePage(source, 20) + "}",
			want:    "served",
		})
	}
	return known
}

func largePage(source string, rows int) string {
	return fmt.Sprintf("docs_%s(first: %d, from: %d) { nodes { body } }", source, rows, firstLarge)
}

func drawRequests(random *rand.Rand, count int) []request {
	drawn := make([]request, count)
	for i := range drawn {
		drawn[i] = drawRequest(random)
	}
	return drawn
}

// effort is the size of a search.
type effort struct {
	alone           []request
	crowds, clients int
	// patience is how long a client stays before it hangs up.
	patience time.Duration
}

// search sends requests one at a time, and then in crowds.
func (s *site) search(t testing.TB, e effort) {
	// With more time a request can only take more memory, and a busy machine fails no test.
	s.Flags = []string{"--source-timeout", "1m", "--request-timeout", "90s"}
	v := &visit{t: t, server: systemtest.Serve(t, s.Options), patience: e.patience, outcomes: map[string]int{}}
	memory := watch(t, v.server.PID())
	for _, r := range e.alone {
		before := memory.peak()
		outcome := v.ask(r)
		v.awaitRest()
		memory.check(t, mostAlone, r.outline)
		if peak := memory.peak(); peak > before {
			t.Logf("%d MiB, %s: %s", peak, outcome, r.outline)
		}
	}
	t.Logf("%d requests, one at a time: at most %d MiB; %v", len(e.alone), memory.peak(), v.outcomes)

	clear(v.outcomes)
	random := testkit.Rand(t, 2)
	for i := range e.crowds {
		v.crowd(random, e.clients)
		v.awaitRest()
		memory.check(t, mostInAll, fmt.Sprint("crowd ", i+1))
	}
	t.Logf("%d crowds of %d: at most %d MiB; %v", e.crowds, e.clients, memory.peak(), v.outcomes)
}

// visit is the clients of one server.
type visit struct {
	t        testing.TB
	server   *systemtest.Server
	patience time.Duration

	mu       sync.Mutex
	outcomes map[string]int
}

// crowd sends a few requests many times, all at once. Some clients never read, and some never finish sending.
func (v *visit) crowd(random *rand.Rand, clients int) {
	kinds := append(drawRequests(random, 4), request{outline: "a reply near the limit", Query: "{" + largePage(dice{random}.oneOf(sources...), 30) + "}"})
	var crowd sync.WaitGroup
	for range clients {
		r := kinds[random.IntN(len(kinds))]
		switch random.IntN(4) {
		case 0:
			crowd.Go(func() { v.stall(r, 0) })
		case 1:
			crowd.Go(func() { v.stall(r, 1) })
		default:
			crowd.Go(func() { v.ask(r) })
		}
	}
	crowd.Wait()
}

// expected holds the outcomes that a request inside the limits may have. A source may time out, a filter may be
// too large for it, and the cursors are made up.
var expected = []string{"served", "left", "dropped", "QUERY_TOO_COSTLY", "RATE_LIMITED", "SOURCE_UNAVAILABLE", "BAD_USER_INPUT", "CURSOR_INVALID"}

// ask sends a request, and returns its outcome.
func (v *visit) ask(r request) string {
	outcome, message := v.post(r)
	// These refusals would mean that the search tests nothing. The steps of validation are too hard to predict.
	outside := slices.ContainsFunc([]string{"max-cost", "max-tokens", "max-body", "max-list", "max-depth"}, func(limit string) bool {
		return strings.Contains(message, limit)
	})
	if outside || !slices.Contains(expected, outcome) || r.want != "" && outcome != r.want {
		v.t.Errorf("%s: %.300s\nfor %s", outcome, message, r.outline)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.outcomes[outcome]++
	return outcome
}

func (v *visit) post(r request) (outcome, message string) {
	ctx := v.t.Context()
	if r.want == "" {
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, v.patience)
		defer hangUp()
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, v.server.URL+"/graphql", bytes.NewReader(r.body()))
	if err != nil {
		return "unsent", err.Error()
	}
	post.Header.Set("Content-Type", "application/json")
	post.Close = true
	response, err := http.DefaultClient.Do(post)
	var start []byte
	if err == nil {
		defer response.Body.Close()
		start, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
	}
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return "left", ""
	case err != nil:
		return "dropped", err.Error()
	}
	return outcomeOf(start)
}

// outcomeOf reads the start of a reply, where its errors are if it has any.
func outcomeOf(start []byte) (outcome, message string) {
	list, failed := bytes.CutPrefix(start, []byte(`{"errors":[`))
	if !failed && bytes.HasPrefix(start, []byte(`{"data":{`)) {
		return "served", ""
	}
	var first struct {
		Message    string
		Extensions struct{ Code string }
	}
	if json.NewDecoder(bytes.NewReader(list)).Decode(&first) != nil || first.Message == "" {
		return "unreadable", string(start)
	}
	return first.Extensions.Code, first.Message
}

// stall sends a request but for its last bytes, and reads nothing.
func (v *visit) stall(r request, unsent int) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(v.server.URL, "http://"))
	if err != nil {
		v.t.Error(err)
		return
	}
	defer conn.Close()
	end, body := time.Now().Add(v.patience), r.body()
	_ = conn.SetDeadline(end) // the server may drop this client at any time, so no error matters
	_, _ = fmt.Fprintf(conn, "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:len(body)-unsent])
	time.Sleep(time.Until(end))
}

// awaitRest waits until all memory has come back, and each source serves a page again.
func (v *visit) awaitRest() {
	systemtest.Eventually(v.t, "no request holds memory", func() bool {
		return v.server.Metric(v.t, "riffle_requests_in_flight") == 0 && v.server.Metric(v.t, "riffle_memory_held_bytes") == 0
	})
	systemtest.Eventually(v.t, "a small page is served", func() bool {
		return v.server.Ask(v.t, "{ feed(first: 1) { nodes { id } } }", nil).Errors == nil
	})
}
