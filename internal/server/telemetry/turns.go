package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/riffle-graphql/riffle/internal/query/guard"
)

// Turns implements [guard.TurnObserver]. The usage is read at each scrape.
func (t *Telemetry) Turns(source string, usage func() guard.Usage) {
	collector := turns{source: source, usage: usage}
	t.metrics.registry.Unregister(collector) // an earlier source of this name
	t.metrics.registry.MustRegister(collector)
}

// turns collects the usage of one source's turns.
type turns struct {
	source string
	usage  func() guard.Usage
}

func (c turns) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c turns) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, kind prometheus.ValueType, value float64) {
		description := prometheus.NewDesc(name, help, nil, prometheus.Labels{"source": c.source})
		out <- prometheus.MustNewConstMetric(description, kind, value)
	}
	u := c.usage()
	send("riffle_turns_max", "Most calls that may run at once on a source.", prometheus.GaugeValue, float64(u.Turns))
	send("riffle_turns_in_use", "Calls that are running on a source.", prometheus.GaugeValue, float64(u.Running))
	send("riffle_turns_slow", "Running calls that count as slow.", prometheus.GaugeValue, float64(u.Slow))
	send("riffle_turns_waiting", "Calls that are waiting for a turn.", prometheus.GaugeValue, float64(u.Waiting))
	send("riffle_turns_wait_seconds_total", "Time that calls have waited for turns.", prometheus.CounterValue, u.Waited.Seconds())
	send("riffle_turns_shed_total", "Calls that failed without getting a turn.", prometheus.CounterValue, float64(u.Shed))
}
