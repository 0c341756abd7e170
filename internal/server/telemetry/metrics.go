package telemetry

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
)

var latencyBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// metrics has no label whose value a client chooses, so its size is bounded by the schema.
type metrics struct {
	registry      *prometheus.Registry
	inFlight      prometheus.Gauge
	reloadFailed  prometheus.Gauge
	requests      labelled[int, prometheus.Observer]
	requestErrors *prometheus.CounterVec
	connections   labelled[string, *connectionMetrics]
	pageErrors    *prometheus.CounterVec
	sources       labelled[string, *sourceMetrics]
	pools         pools
	limits        limits
	live          liveCollector
}

type connectionMetrics struct {
	duration      prometheus.Observer
	rows, partial prometheus.Counter
}

type sourceMetrics struct {
	duration       prometheus.Observer
	rows, failures prometheus.Counter
	breaker        prometheus.Gauge
	logging        rate.Sometimes // a source that is down fails thousands of times a second
}

func newMetrics(version string) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &m.pools, &m.limits, &m.live)
	f := factory{promauto.With(m.registry)}
	f.gauge("riffle_build_info", "Always 1.", "version").WithLabelValues(version).Set(1)

	m.reloadFailed = f.gauge("riffle_reload_failed", "1 if the last reload failed, so that an older schema is being served.").WithLabelValues()

	m.inFlight = f.gauge("riffle_requests_in_flight", "GraphQL requests being served.").WithLabelValues()
	m.requestErrors = f.counter("riffle_request_errors_total", "GraphQL replies with errors, by the code of the first.", "code")
	requests := f.latency("riffle_request_duration_seconds", "Time to answer a GraphQL request.", "status")
	m.requests.create = func(status int) prometheus.Observer { return requests.WithLabelValues(strconv.Itoa(status)) }

	m.pageErrors = f.counter("riffle_page_errors_total", "Pages that failed.", "connection", "code")
	pages := f.latency("riffle_page_duration_seconds", "Time to load a page.", "connection")
	served := f.counter("riffle_rows_served_total", "Rows in the pages served.", "connection")
	partial := f.counter("riffle_partial_pages_total", "Pages served with a source missing.", "connection")
	m.connections.create = func(name string) *connectionMetrics {
		return &connectionMetrics{pages.WithLabelValues(name), served.WithLabelValues(name), partial.WithLabelValues(name)}
	}

	fetches := f.latency("riffle_fetch_duration_seconds", "Time of a call to a source.", "source")
	read := f.counter("riffle_rows_read_total", "Rows that a source returned. It may have examined far more, which riffle explain shows.", "source")
	failures := f.counter("riffle_fetch_errors_total", "Calls to a source that failed or timed out.", "source")
	breakers := f.gauge("riffle_breaker_open", "1 while a source's circuit breaker is open.", "source")
	m.sources.create = func(name string) *sourceMetrics {
		return &sourceMetrics{
			duration: fetches.WithLabelValues(name), rows: read.WithLabelValues(name), failures: failures.WithLabelValues(name),
			breaker: breakers.WithLabelValues(name), logging: rate.Sometimes{Interval: time.Second},
		}
	}
	return m
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (f factory) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return f.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func (f factory) latency(name, help string, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: latencyBuckets}, labels)
}

// labelled keeps the series of each label value, to spare the hot path a look-up for each of them.
type labelled[K comparable, V any] struct {
	series sync.Map
	create func(K) V
}

func (l *labelled[K, V]) get(label K) V {
	found, ok := l.series.Load(label)
	if !ok {
		found, _ = l.series.LoadOrStore(label, l.create(label))
	}
	return found.(V)
}

type poolStats func() (open, inUse, limit int)

// pools collects the statistics of connection pools.
type pools struct{ stats sync.Map }

var poolDescriptions = [...]*prometheus.Desc{
	prometheus.NewDesc("riffle_pool_open_connections", "Connections open to a source.", []string{"source"}, nil),
	prometheus.NewDesc("riffle_pool_in_use_connections", "Connections to a source that are busy.", []string{"source"}, nil),
	prometheus.NewDesc("riffle_pool_max_connections", "Most connections that a source's pool opens.", []string{"source"}, nil),
}

func (p *pools) Describe(out chan<- *prometheus.Desc) {
	for _, description := range poolDescriptions {
		out <- description
	}
}

func (p *pools) Collect(out chan<- prometheus.Metric) {
	for source, stats := range p.stats.Range {
		open, inUse, limit := stats.(poolStats)()
		for i, n := range [...]int{open, inUse, limit} {
			out <- prometheus.MustNewConstMetric(poolDescriptions[i], prometheus.GaugeValue, float64(n), source.(string))
		}
	}
}
