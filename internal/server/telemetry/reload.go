package telemetry

// Reloaded records an attempt to load the schema again.
func (t *Telemetry) Reloaded(succeeded bool) {
	if succeeded {
		t.metrics.reloadFailed.Set(0)
	} else {
		t.metrics.reloadFailed.Set(1)
	}
}

// ResetBreaker records that a source has a new circuit breaker, which is closed.
func (t *Telemetry) ResetBreaker(source string) { t.metrics.sources.get(source).breaker.Set(0) }
