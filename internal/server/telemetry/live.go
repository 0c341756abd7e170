package telemetry

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// LiveStats describes the subscriptions of a server at one moment.
type LiveStats struct{ Subscriptions, Events, Pages, Reads, UnprunedLogs int64 }

// Live publishes the statistics of subscriptions. They are read at each scrape.
func (t *Telemetry) Live(stats func() LiveStats) { t.metrics.live.stats.Store(&stats) }

type liveCollector struct {
	stats atomic.Pointer[func() LiveStats]
}

var (
	liveSubscriptions = prometheus.NewDesc("riffle_subscriptions", "Subscriptions that are open.", nil, nil)
	liveEvents        = prometheus.NewDesc("riffle_subscription_events_total", "Events sent to subscribers.", nil, nil)
	livePages         = prometheus.NewDesc("riffle_live_pages", "Different pages that are kept current.", nil, nil)
	liveReads         = prometheus.NewDesc("riffle_live_reads_total", "Times that a live page was read.", nil, nil)
	unprunedLogs      = prometheus.NewDesc("riffle_unpruned_change_logs", "Change logs in use that are not being pruned.", nil, nil)
)

func (c *liveCollector) Describe(out chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{liveSubscriptions, liveEvents, livePages, liveReads, unprunedLogs} {
		out <- description
	}
}

func (c *liveCollector) Collect(out chan<- prometheus.Metric) {
	read := c.stats.Load()
	if read == nil {
		return
	}
	stats := (*read)()
	out <- prometheus.MustNewConstMetric(liveSubscriptions, prometheus.GaugeValue, float64(stats.Subscriptions))
	out <- prometheus.MustNewConstMetric(liveEvents, prometheus.CounterValue, float64(stats.Events))
	out <- prometheus.MustNewConstMetric(livePages, prometheus.GaugeValue, float64(stats.Pages))
	out <- prometheus.MustNewConstMetric(liveReads, prometheus.CounterValue, float64(stats.Reads))
	out <- prometheus.MustNewConstMetric(unprunedLogs, prometheus.GaugeValue, float64(stats.UnprunedLogs))
}

// WithRequestID returns a context that logs under the ID of the request that another belongs to.
func WithRequestID(ctx, of context.Context) context.Context {
	return context.WithValue(ctx, requestKey{}, &Request{ID: RequestID(of)})
}
