package telemetry

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/server/config"
)

// open returns a Telemetry that sees only the given OTEL_ variables, and its log.
func open(t *testing.T, variables ...string) (*Telemetry, *bytes.Buffer, error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	log := &bytes.Buffer{}
	telemetry, err := New(t.Context(), NewLogger(log, config.Log{}), "1.2.3")
	return telemetry, log, err
}

func mustOpen(t *testing.T, variables ...string) (*Telemetry, *bytes.Buffer) {
	t.Helper()
	telemetry, log, err := open(t, variables...)
	if err != nil {
		t.Fatal(err)
	}
	return telemetry, log
}

func post(header http.Header) *http.Request {
	return &http.Request{Method: http.MethodPost, Header: header}
}

func TestMetricsCountWhatHappenedAndAreInTheManual(t *testing.T) {
	telemetry, log := mustOpen(t)
	ctx, request := telemetry.Begin(post(nil))
	refused := errors.New("refused")
	for _, err := range []error{nil, refused, refused, context.Canceled, connection.Errorf(connection.BadUserInput, "no")} {
		_, done := telemetry.Fetch(ctx, "shop")
		done(10, err)
	}
	telemetry.Page(ctx, "Query.orders", time.Second, 20, true, nil)
	telemetry.Page(ctx, "Query.orders", time.Second, 0, false, connection.Errorf(connection.CursorExpired, "old"))
	telemetry.Breaker("shop", true)
	telemetry.Pool("shop", func() (int, int, int) { return 2, 1, 8 })
	request.End(Outcome{Status: http.StatusOK, Operation: "ChosenByTheClient", Code: "CURSOR_EXPIRED"})

	scrape := httptest.NewRecorder()
	telemetry.Metrics().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	var got []string
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "riffle_") && !strings.Contains(line, "_bucket") && !strings.Contains(line, "_sum") {
			got = append(got, strings.TrimSpace(line))
		}
	}
	if diff := cmp.Diff([]string{
		`riffle_breaker_open{source="shop"} 1`,
		`riffle_build_info{version="1.2.3"} 1`,
		`riffle_fetch_duration_seconds_count{source="shop"} 5`,
		`riffle_fetch_errors_total{source="shop"} 2`,
		`riffle_page_duration_seconds_count{connection="Query.orders"} 2`,
		`riffle_page_errors_total{code="CURSOR_EXPIRED",connection="Query.orders"} 1`,
		`riffle_partial_pages_total{connection="Query.orders"} 1`,
		`riffle_pool_in_use_connections{source="shop"} 1`,
		`riffle_pool_max_connections{source="shop"} 8`,
		`riffle_pool_open_connections{source="shop"} 2`,
		`riffle_reload_failed 0`,
		`riffle_request_duration_seconds_count{status="200"} 1`,
		`riffle_request_errors_total{code="CURSOR_EXPIRED"} 1`,
		`riffle_requests_in_flight 0`,
		`riffle_rows_read_total{source="shop"} 50`,
		`riffle_rows_served_total{connection="Query.orders"} 20`,
	}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if !strings.Contains(log.String(), `"source":"shop","error":"refused","request_id":"`+request.ID) {
		t.Errorf("the failure is not in the log: %s", log)
	}

	manual, err := os.ReadFile("../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`# TYPE (riffle_\w+)`).FindAllStringSubmatch(scrape.Body.String(), -1) {
		if !bytes.Contains(manual, []byte("`"+name[1]+"`")) {
			t.Errorf("the manual lacks %s", name[1])
		}
	}
}

func TestTraceRunsFromTheClientIntoASource(t *testing.T) {
	exports, calls := make(chan []byte, 10), make(chan http.Header, 1)
	peer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/traces" {
			calls <- r.Header
		} else if body, err := io.ReadAll(r.Body); err == nil {
			exports <- body
		}
	}))
	defer peer.Close()
	telemetry, log := mustOpen(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+peer.URL)

	const traceID, clientSpan = "000102030405060708090a0b0c0d0e0f", "1011121314151617"
	ctx, request := telemetry.Begin(post(http.Header{"Traceparent": {"00-" + traceID + "-" + clientSpan + "-01"}, "Baggage": {"a=b"}}))
	fetching, done := telemetry.Fetch(ctx, "billing")
	call, _ := http.NewRequestWithContext(fetching, http.MethodGet, peer.URL+"/rows?token=hunter2", nil)
	response, err := telemetry.Transport(nil).RoundTrip(call)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	done(0, errors.New("SELECT hunter2"))
	telemetry.Page(ctx, "Query.orders", time.Millisecond, 3, false, nil)
	request.End(Outcome{Status: http.StatusOK})
	if err := telemetry.Close(); err != nil {
		t.Fatal(err)
	}

	close(exports)
	names, parents := map[string]string{clientSpan: "client"}, map[string]string{}
	for body := range exports {
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || bytes.Contains(body, []byte("hunter2")) {
			t.Fatalf("%v in %v", err, &export)
		}
		for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			names[hex.EncodeToString(span.GetSpanId())], parents[span.GetName()] = span.GetName(), hex.EncodeToString(span.GetParentSpanId())
		}
	}
	header := <-calls
	parents["source"] = strings.TrimSuffix(strings.TrimPrefix(header.Get("Traceparent"), "00-"+traceID+"-"), "-01")
	for name, id := range parents {
		parents[name] = names[id]
	}
	if diff := cmp.Diff(map[string]string{
		"POST /graphql": "client", "page Query.orders": "POST /graphql", "fetch billing": "POST /graphql", "GET": "fetch billing", "source": "GET",
	}, parents); diff != "" {
		t.Errorf("parents, -want +got:\n%s", diff)
	}
	if header.Get(RequestIDHeader) != request.ID || header.Get("Baggage") != "" || !strings.Contains(log.String(), traceID) {
		t.Errorf("the source got %v, and the log is %s", header, log)
	}
}

func TestTracingIsOffOrSaysWhyItCannotWork(t *testing.T) {
	for variables, want := range map[string]string{
		"": "",
		"OTEL_TRACES_EXPORTER=otlp OTEL_SDK_DISABLED=true":           "",
		"OTEL_TRACES_EXPORTER=zipkin":                                "only otlp",
		"OTEL_TRACES_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=grpc": "http/protobuf",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector.invalid:4318":         "must be a URL",
	} {
		telemetry, _, err := open(t, strings.Fields(variables)...)
		if (want == "") != (err == nil) || (err == nil && telemetry.tracer != nil) || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, want %q", variables, err, want)
		}
	}
}

func TestRequestIDIsKeptOnlyIfPlain(t *testing.T) {
	for id, kept := range map[string]bool{"a-1=/": true, "": false, "a b": false, "a\x1b[2J": false, "é": false, strings.Repeat("a", 129): false} {
		if got := requestID(http.Header{RequestIDHeader: {id}}); (got == id) != kept || got == "" {
			t.Errorf("%q became %q", id, got)
		}
	}
}

func TestLogsHidePasswordsAndKeepTextOnOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"dial postgres://ada:hun@ter2@db/shop: refused":      "dial postgres://ada:xxxxx@db/shop: refused",
		`Get "https://h/rows?a=1&api_key=hunter2": EOF`:      `Get "https://h/rows?a=1&api_key=xxxxx": EOF`,
		"mysql://h:3306/db?password=hunter2&tls=true":        "mysql://h:3306/db?password=xxxxx&tls=true",
		"http://h:8080/@ada\n{\"level\":\"ERROR\"} and more": "http://h:8080/@ada\n{\"level\":\"ERROR\"} and more",
	} {
		var log bytes.Buffer
		NewLogger(&log, config.Log{}).With("fixed", text).Info(text, slog.Any("error", errors.New(text)))
		var got struct{ Msg, Fixed, Error string }
		if err := json.Unmarshal(log.Bytes(), &got); err != nil || got.Msg != want || got.Fixed != want || got.Error != want {
			t.Errorf("%v: %s", err, &log)
		}
	}
}
