package telemetry

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// RequestIDHeader carries a request's ID: from a proxy, back to the client, and on to HTTP sources.
const RequestIDHeader = "X-Request-Id"

const maxRequestID = 128

type requestKey struct{}

// Request is a GraphQL request under observation.
type Request struct {
	ID    string
	Start time.Time

	owner *Telemetry
	span  trace.Span
}

// Outcome is how a request ended.
type Outcome struct {
	Status    int
	Operation string // its name, if it has one
	Code      string // of the first error, if there was any
}

// Begin starts to observe a request, and returns the context to serve it in. Call [Request.End].
func (t *Telemetry) Begin(r *http.Request) (context.Context, *Request) {
	request := &Request{ID: requestID(r.Header), Start: time.Now(), owner: t}
	t.metrics.inFlight.Inc()
	ctx := context.WithValue(r.Context(), requestKey{}, request)
	if t.tracer != nil {
		ctx = propagator.Extract(ctx, propagation.HeaderCarrier(r.Header))
		ctx, request.span = t.tracer.Start(ctx, r.Method+" /graphql", trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
			attribute.String("http.request.method", r.Method), attribute.String("http.route", "/graphql"),
			attribute.String("riffle.request_id", request.ID)))
	}
	return ctx, request
}

// End records the outcome.
func (r *Request) End(outcome Outcome) {
	m := r.owner.metrics
	m.inFlight.Dec()
	m.requests.get(outcome.Status).Observe(time.Since(r.Start).Seconds())
	if outcome.Code != "" {
		m.requestErrors.WithLabelValues(outcome.Code).Inc()
	}
	if r.span != nil {
		r.span.SetAttributes(attribute.Int("http.response.status_code", outcome.Status),
			attribute.String("graphql.operation.name", outcome.Operation))
		endSpan(r.span, outcome.Code)
	}
}

// RequestID returns the ID of the request that ctx belongs to, or "".
func RequestID(ctx context.Context) string {
	if request, ok := ctx.Value(requestKey{}).(*Request); ok {
		return request.ID
	}
	return ""
}

// requestID keeps the ID that a request came with, if it is fit for logs and headers.
func requestID(header http.Header) string {
	id := header.Get(RequestIDHeader)
	if id != "" && len(id) <= maxRequestID && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return id
	}
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	return hex.EncodeToString(random[:])
}
