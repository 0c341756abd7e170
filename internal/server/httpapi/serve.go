package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	readHeaderTimeout = 10 * time.Second
	readTimeout       = 30 * time.Second
	// sendTimeout is what a client has, at least, to take its reply.
	sendTimeout = 30 * time.Second
	// idleTimeout outlasts the 60 s to 10 min of common load balancers, which must be the ones to hang up.
	idleTimeout = 620 * time.Second
	// maxHeaderBytes includes the URL of a GET.
	maxHeaderBytes = 64 << 10

	// lastCall is how long an idle connection stays open after the listener has closed, for a request
	// that is already on its way.
	lastCall = 500 * time.Millisecond
	// finishMargin is added to the request timeout when waiting for the last requests.
	finishMargin = 5 * time.Second
)

// Listen opens a TCP address. Calling it early finds a busy port before any slow start-up work.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot listen on %s: the port is already in use; stop what has it, or choose another with --listen HOST:PORT", address)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("cannot listen on %s: permission denied; choose a port above 1023", address)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	return listener, nil
}

// Serve answers requests until ctx ends or SIGTERM or SIGINT arrives. Then it drains, and returns
// nil once every request has had its reply. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	stopMetrics, err := s.serveMetrics()
	if err != nil {
		return err
	}
	defer stopMetrics()

	clients := newClientListener(listener, s.config.Limits.MaxConnections, s.memory)
	s.telemetry.Connections(clients.stats)
	server := s.httpServer(s)
	server.ConnContext = rememberConn
	server.ConnState = clients.changeState
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(clients) }()
	s.announce(listener.Addr())
	select {
	case err := <-stopped:
		return fmt.Errorf("cannot accept connections: %w", err)
	case <-ctx.Done():
	}
	stop() // a second signal ends the process at once

	// From here /readyz fails, and each reply closes its connection.
	s.draining.Store(true)
	s.logger.Info("draining", "delay", s.config.HTTP.DrainDelay.String())
	time.Sleep(s.config.HTTP.DrainDelay)
	_ = clients.Close() // its only effect that matters is that Serve returns
	if err := <-stopped; !errors.Is(err, net.ErrClosed) {
		s.logger.Warn("cannot accept connections", "error", err)
	}
	s.streams.drain() // only now, so that their clients cannot come back to this server
	return s.finish(server, &clients.open)
}

// finish waits for the open connections. Shutdown alone would hang up on an idle one at once, and
// drop a request that it has just read.
func (s *Server) finish(server *http.Server, open *atomic.Int64) error {
	for end := time.Now().Add(lastCall); open.Load() > 0 && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
	}
	patience := s.config.Limits.RequestTimeout + finishMargin
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := errors.Join(server.Shutdown(ctx), s.streams.awaitSockets(ctx)); err != nil {
		return fmt.Errorf("gave up on %d connections that were still busy after %v: %w", open.Load(), patience, err)
	}
	s.logger.Info("stopped")
	return nil
}

func (s *Server) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      readTimeout + s.config.Limits.RequestTimeout + sendTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
}

// serveMetrics serves /metrics on its own address, if it has one.
func (s *Server) serveMetrics() (stop func(), err error) {
	settings := s.config.HTTP
	if !settings.Metrics || settings.MetricsListen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", settings.MetricsListen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; choose another address with --metrics-listen", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", s.metrics)
	server := s.httpServer(routes)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("cannot serve metrics", "error", err)
		}
	}()
	s.logger.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return func() { _ = server.Close() }, nil
}

func (s *Server) announce(address net.Addr) {
	base := "http://" + address.String()
	attrs := []any{"graphql", base + "/graphql"}
	if s.config.HTTP.GraphiQL {
		attrs = append(attrs, "graphiql", base+"/")
	}
	s.logger.Info("listening", attrs...)
}
