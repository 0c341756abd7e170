package telemetry

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// Memory publishes the use of the requests' memory. It is read at each scrape.
func (t *Telemetry) Memory(pool *budget.Pool) { t.metrics.limits.memory.Store(pool) }

// Connections publishes how many connections clients have open, and how many were dropped to make room.
func (t *Telemetry) Connections(stats func() (open, dropped int64)) {
	t.metrics.limits.connections.Store(&stats)
}

// limits collects the use of memory and of clients' connections.
type limits struct {
	memory      atomic.Pointer[budget.Pool]
	connections atomic.Pointer[func() (open, dropped int64)]
}

var (
	memoryBudget       = prometheus.NewDesc("riffle_memory_budget_bytes", "Memory that requests may hold together.", nil, nil)
	memoryHeld         = prometheus.NewDesc("riffle_memory_held_bytes", "Memory that requests and unsent replies hold.", nil, nil)
	memoryWaits        = prometheus.NewDesc("riffle_memory_waits_total", "Times that a request waited for memory.", nil, nil)
	memoryShed         = prometheus.NewDesc("riffle_memory_shed_total", "Requests stopped for the memory that they held.", []string{"reason"}, nil)
	connectionsOpen    = prometheus.NewDesc("riffle_client_connections", "Connections that clients have open.", nil, nil)
	connectionsDropped = prometheus.NewDesc("riffle_client_connections_dropped_total", "Stalled or idle connections closed to admit new ones.", nil, nil)
)

func (l *limits) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{memoryBudget, memoryHeld, memoryWaits, memoryShed, connectionsOpen, connectionsDropped} {
		out <- description
	}
}

func (l *limits) Collect(out chan<- prometheus.Metric) {
	if pool := l.memory.Load(); pool != nil {
		stats := pool.Stats()
		out <- prometheus.MustNewConstMetric(memoryBudget, prometheus.GaugeValue, float64(stats.Capacity))
		out <- prometheus.MustNewConstMetric(memoryHeld, prometheus.GaugeValue, float64(stats.Held))
		out <- prometheus.MustNewConstMetric(memoryWaits, prometheus.CounterValue, float64(stats.Waits))
		for reason, count := range stats.Stopped {
			out <- prometheus.MustNewConstMetric(memoryShed, prometheus.CounterValue, float64(count), budget.Reason(reason).String())
		}
	}
	if stats := l.connections.Load(); stats != nil {
		open, dropped := (*stats)()
		out <- prometheus.MustNewConstMetric(connectionsOpen, prometheus.GaugeValue, float64(open))
		out <- prometheus.MustNewConstMetric(connectionsDropped, prometheus.CounterValue, float64(dropped))
	}
}
