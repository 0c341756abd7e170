// Package telemetry tells operators what the server does: logs, Prometheus metrics and
// OpenTelemetry traces.
//
// Metrics cost a few atomic additions. Tracing costs nothing until the OTEL_ variables turn it on.
package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/riffle-graphql/riffle/connection"
)

// Telemetry observes requests, pages and sources. It is safe for concurrent use.
type Telemetry struct {
	logger   *slog.Logger
	metrics  *metrics
	provider *sdktrace.TracerProvider // nil unless tracing is on
	tracer   trace.Tracer             // likewise

	slowAfter time.Duration
}

// New returns a Telemetry, which traces if the standard OTEL_ variables ask for it.
func New(ctx context.Context, logger *slog.Logger, version string) (*Telemetry, error) {
	provider, err := newProvider(ctx, logger, version)
	if err != nil {
		return nil, err
	}
	t := &Telemetry{logger: logger, metrics: newMetrics(version), provider: provider}
	if provider != nil {
		t.tracer = provider.Tracer("github.com/riffle-graphql/riffle")
	}
	return t, nil
}

// Close sends the spans that are still waiting, for a few seconds at most.
func (t *Telemetry) Close() error {
	if t.provider == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return t.provider.Shutdown(ctx)
}

// Metrics returns the handler that Prometheus scrapes.
func (t *Telemetry) Metrics() http.Handler {
	return promhttp.HandlerFor(t.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// Fetch observes one call to a source. Make the call with the context that it returns, and then
// call the function.
func (t *Telemetry) Fetch(ctx context.Context, source string) (context.Context, func(rows int, err error)) {
	start, m := time.Now(), t.metrics.sources.get(source)
	traced, span := ctx, trace.Span(nil)
	if t.tracer != nil {
		traced, span = t.tracer.Start(ctx, "fetch "+source, trace.WithAttributes(attribute.String("riffle.source", source)))
	}
	return traced, func(rows int, err error) {
		m.duration.Observe(time.Since(start).Seconds())
		m.rows.Add(float64(rows))
		var code connection.Code
		if sourceAtFault(err) {
			code = connection.SourceUnavailable
			m.failures.Inc()
			m.logging.Do(func() { t.logger.WarnContext(ctx, "fetch failed", "source", source, "error", err) })
		}
		if span != nil {
			span.SetAttributes(attribute.Int("riffle.rows", rows))
			endSpan(span, string(code))
		}
	}
}

// sourceAtFault is false for a client that left, or that sent a value which the source refuses.
func sourceAtFault(err error) bool {
	return err != nil && !errors.Is(err, context.Canceled) && codeOf(err) != connection.BadUserInput
}

// Page records a page of a connection that has just been served, or has failed.
func (t *Telemetry) Page(ctx context.Context, name string, took time.Duration, served int, partial bool, err error) {
	m := t.metrics.connections.get(name)
	m.duration.Observe(took.Seconds())
	m.rows.Add(float64(served))
	if partial {
		m.partial.Inc()
	}
	var code connection.Code
	if err != nil && !errors.Is(err, context.Canceled) {
		code = codeOf(err)
		t.metrics.pageErrors.WithLabelValues(name, string(code)).Inc()
	}
	if t.tracer != nil {
		_, span := t.tracer.Start(ctx, "page "+name, trace.WithTimestamp(time.Now().Add(-took)), trace.WithAttributes(
			attribute.String("riffle.connection", name), attribute.Int("riffle.rows", served), attribute.Bool("riffle.partial", partial)))
		endSpan(span, string(code))
	}
}

// Breaker records that a source's circuit breaker has opened or closed.
func (t *Telemetry) Breaker(source string, open bool) {
	gauge := t.metrics.sources.get(source).breaker
	if open {
		gauge.Set(1)
		t.logger.Warn("breaker opened: requests to the source fail at once until it recovers", "source", source)
		return
	}
	gauge.Set(0)
	t.logger.Info("breaker closed", "source", source)
}

// Pool publishes the statistics of a source's connection pool. They are read at each scrape.
func (t *Telemetry) Pool(source string, stats func() (open, inUse, limit int)) {
	t.metrics.pools.stats.Store(source, poolStats(stats))
}

func codeOf(err error) connection.Code {
	if known, ok := errors.AsType[*connection.Error](err); ok {
		return known.Code
	}
	return connection.Internal
}
