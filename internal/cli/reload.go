package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/server/httpapi"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// A loader makes an API from the files and the sources as they are now. It reports to the given observer.
type loader func(ctx context.Context, observer *heldObserver) (httpapi.API, error)

// heldObserver keeps an API's gauges out of the metrics until it is served, which it may never be.
type heldObserver struct {
	*telemetry.Telemetry
	turns map[string]func() guard.Usage
}

func (p *process) newObserver() *heldObserver {
	return &heldObserver{p.telemetry, map[string]func() guard.Usage{}}
}

// Turns implements [guard.TurnObserver].
func (o *heldObserver) Turns(source string, usage func() guard.Usage) { o.turns[source] = usage }

func (o *heldObserver) publish() {
	for source, usage := range o.turns {
		o.Telemetry.Turns(source, usage)
		o.ResetBreaker(source)
	}
}

// reloader loads a running server's API again: on SIGHUP, and under --watch when it may have changed.
type reloader struct {
	*process
	server *httpapi.Server
	load   loader
	// sources is empty in the demo, whose schema is built in.
	sources sources
	// watcher is nil without --watch.
	watcher *watcher
	// mistake is what the last load failed with, or empty.
	mistake string
}

// run returns when ctx ends.
func (r *reloader) run(ctx context.Context) {
	var ticks <-chan time.Time
	if r.watcher != nil {
		ticker := time.NewTicker(filePeriod)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.hangups:
			r.mistake = ""
			r.reload(ctx)
		case <-ticks:
			switch {
			case r.watcher.changed(ctx):
				r.mistake = ""
				r.reload(ctx)
			case r.mistake != "" && r.watcher.retries.isDue(): // the remedy may be in a database, as a missing index's is
				r.watcher.retries.do(func() { r.reload(ctx) })
			}
		}
	}
}

// reload logs a mistake only if it is not the one that it logged last.
func (r *reloader) reload(ctx context.Context) {
	err := r.replace(ctx)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		r.mistake = ""
		r.telemetry.Reloaded(true)
		r.logger.Info("reloaded")
	case err.Error() != r.mistake:
		r.mistake = err.Error()
		r.telemetry.Reloaded(false)
		for _, problem := range problemsOf(err) {
			r.logger.Error("cannot reload, so the last schema stays", slog.String("error", problem.String()))
		}
	}
}

// describeTimeout keeps a source that hangs from holding up every later reload.
const describeTimeout = time.Minute

func (r *reloader) replace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	// A source remembers its tables, and the new schema may be about a column or an index that is newer. One that
	// cannot list them now is reported by the load, or is done without after a degraded start.
	for _, s := range r.config.Sources {
		if describer, ok := r.sources[s.Name].(connection.Describer); ok && r.answers(ctx, s.Name, s.Timeout) {
			_, _ = describer.Tables(ctx)
		}
	}
	observer := r.newObserver()
	api, err := r.load(ctx, observer)
	if err == nil {
		err = r.server.Replace(api)
	}
	if err == nil {
		observer.publish()
	}
	return err
}

func (r *reloader) answers(ctx context.Context, source string, timeout time.Duration) bool {
	pinger, ok := r.sources[source].(connection.Pinger)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return !ok || pinger.Ping(ctx) == nil
}
