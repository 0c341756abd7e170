package httpapi

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

const (
	readyTimeout = 2 * time.Second
	// readyFor is how long a verdict is reused, so that anyone who can reach /readyz cannot load the sources with it.
	readyFor = 250 * time.Millisecond
)

// readiness answers /readyz.
type readiness struct {
	check    func(context.Context) error
	draining *atomic.Bool
	logger   *slog.Logger

	mu      sync.Mutex
	checked time.Time
	problem string
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch {
	case r.draining.Load():
		writeHealth(w, "draining")
	default:
		// Other probes share the verdict, so this one's leaving must not spoil it.
		writeHealth(w, r.verdict(context.WithoutCancel(request.Context())))
	}
}

func (r *readiness) verdict(ctx context.Context) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) < readyFor {
		return r.problem
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	problem, err := "", r.check(ctx)
	if public, ok := errors.AsType[*connection.Error](err); ok {
		problem, err = "not ready: "+public.Message, errors.Join(public, public.Cause)
	} else if err != nil {
		problem = "not ready; the log has the cause"
	}
	switch {
	case problem == r.problem:
	case err != nil:
		r.logger.Warn("not ready", "error", err)
	default:
		r.logger.Info("ready again")
	}
	r.checked, r.problem = time.Now(), problem
	return problem
}

func writeHealth(w http.ResponseWriter, problem string) {
	w.Header().Set("Cache-Control", "no-store")
	if problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the prober has left
}
