package systemtest

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

func TestMetricsAndLogsTellWhatHappened(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	options := shop.Options(append(unhurried, "--log-requests")...)
	s := Serve(t, options)
	s.Query(t, firstPage, nil)
	s.Ask(t, `{ feed(after: "nonsense") { nodes { id } } }`, nil)
	shop.Proxies["refunds"].Reset(t)
	s.Header.Set("X-Request-Id", "the-partial-one")
	s.Query(t, "{ feed(first: 5, allowPartial: true) { nodes { id } } }", nil)

	Eventually(t, "the last request is logged", func() bool { return strings.Count(s.Log(), `"msg":"request"`) == 3 })
	for series, want := range map[string]float64{
		`riffle_request_duration_seconds_count{status="200"}`:                     3,
		`riffle_request_errors_total{code="CURSOR_INVALID"}`:                      1,
		`riffle_page_duration_seconds_count{connection="Query.feed"}`:             3,
		`riffle_page_errors_total{code="CURSOR_INVALID",connection="Query.feed"}`: 1,
		`riffle_partial_pages_total{connection="Query.feed"}`:                     1,
		`riffle_rows_served_total{connection="Query.feed"}`:                       30 + 5,
		`riffle_rows_read_total{source="orders"}`:                                 31 + 6,
		`riffle_rows_read_total{source="refunds"}`:                                31,
		`riffle_fetch_duration_seconds_count{source="disputes"}`:                  2,
		`riffle_fetch_errors_total{source="refunds"}`:                             1,
	} {
		if got := s.Metric(t, series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if s.Metric(t, `riffle_pool_open_connections{source="orders"}`) == 0 {
		t.Error("the pool of orders shows no connection")
	}
	_, failure, _ := strings.Cut(s.Log(), `"msg":"fetch failed"`)
	if line, _, _ := strings.Cut(failure, "\n"); !strings.Contains(line, `"source":"refunds"`) || !strings.Contains(line, "the-partial-one") {
		t.Errorf("the failure is logged as %s", line)
	}
	for _, source := range feedSources {
		u, err := url.Parse(options.Sources[source])
		Must(t, err)
		if password, _ := u.User.Password(); strings.Contains(s.Log(), password) {
			t.Errorf("the log shows the password of %s", source)
		}
	}
}

func TestATraceContinuesIntoAService(t *testing.T) {
	t.Parallel()
	const traceID, callerSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	var spans sync.Map // by ID
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err != nil || proto.Unmarshal(body, &export) != nil {
			t.Errorf("the export is not OTLP: %v", err)
		}
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					if hex.EncodeToString(span.TraceId) == traceID {
						spans.Store(hex.EncodeToString(span.SpanId), span)
					}
				}
			}
		}
	}))
	defer receiver.Close()
	shop := newShop(t)
	options := shop.Options(unhurried...)
	options.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL}
	s := Serve(t, options)
	s.Header.Set("Traceparent", fmt.Sprintf("00-%s-%s-01", traceID, callerSpan))
	reply := s.Ask(t, firstPage, nil)
	Must(t, s.Stop()) // which sends the spans

	heard := *shop.Heard.Load()
	if got := heard.Get("X-Request-Id"); got == "" || got != reply.Header.Get("X-Request-Id") {
		t.Errorf("the service got the request ID %q", got)
	}
	parent := strings.Split(heard.Get("Traceparent"), "-")
	if len(parent) != 4 || parent[1] != traceID {
		t.Fatalf("the service got the traceparent %q", parent)
	}
	var path []string
	for id := parent[2]; id != callerSpan; {
		found, ok := spans.Load(id)
		if !ok {
			t.Fatalf("from the service, the spans %q do not lead back to the caller", path)
		}
		span := found.(*trace.Span)
		path, id = append(path, span.Name), hex.EncodeToString(span.ParentSpanId)
	}
	if !slices.Contains(path, "fetch disputes") {
		t.Errorf("from the service, the spans are %q", path)
	}
	missing := map[string]bool{"page Query.feed": true, "fetch orders": true, "fetch refunds": true}
	for _, span := range spans.Range {
		delete(missing, span.(*trace.Span).Name)
	}
	if len(missing) > 0 {
		t.Errorf("the trace lacks %v", missing)
	}
}
