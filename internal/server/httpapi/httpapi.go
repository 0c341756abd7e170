// Package httpapi serves a GraphQL schema over HTTP, with what it needs to face the internet.
//
// [New] builds a [Server], which is an [http.Handler]; [Server.Serve] runs it on a listener until a
// signal, and drains it. A request to /graphql is identified (caller.go), read (request.go),
// admitted and executed (transport.go), and answered (reply.go). All the while it is charged for the
// memory that it holds (memory.go), and its connection counts against a limit (conn.go).
//
// A subscription begins as such a request (subscribe.go), and goes on as server-sent events (events.go) or
// on a WebSocket (socket.go). [Server.Replace] changes the schema under all of them (edition.go, feed.go).
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/rs/cors"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/graphiql"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
)

// Options configures a [Server]. Every field may be left out.
type Options struct {
	Config    *config.Config
	Logger    *slog.Logger
	Telemetry *telemetry.Telemetry

	// Extensions are added to gqlgen's handler, in order.
	Extensions []graphql.HandlerExtension
	// WithClaims puts a verified token's claims where the schema looks for them. It is not called
	// for a request without a token. The claims are shared, and must not be changed.
	WithClaims func(ctx context.Context, claims map[string]any) context.Context
	// Ready reports whether queries can be answered. /readyz shows only a *connection.Error's message.
	Ready func(ctx context.Context) error
	// Hint, if set, returns what to add to the message of an error in a document, or "".
	Hint func(message string) string
	// Examples are the tabs that GraphiQL opens on.
	Examples []graphiql.Example
}

// Server answers every route.
type Server struct {
	config    *config.Config
	logger    *slog.Logger
	transport *transport
	graphql   http.Handler
	metrics   http.Handler
	others    *http.ServeMux
	checkHost bool
	memory    *budget.Pool
	streams   *streams
	telemetry *telemetry.Telemetry
	draining  atomic.Bool
}

// New returns a Server for a schema, which must not keep the data of its responses: that memory is reused.
// If tokens are verified with a JWK set, it fetches the keys now
// and refreshes them until ctx ends.
func New(ctx context.Context, schema graphql.ExecutableSchema, options Options) (*Server, error) {
	options.Config = cmp.Or(options.Config, config.Default())
	options.Logger = cmp.Or(options.Logger, slog.Default())
	var err error
	if options.Telemetry == nil {
		if options.Telemetry, err = telemetry.New(ctx, options.Logger, ""); err != nil {
			return nil, err
		}
	}
	settings := options.Config.HTTP
	s := &Server{
		config: options.Config, logger: options.Logger, metrics: options.Telemetry.Metrics(), others: http.NewServeMux(),
		checkHost: settings.Loopback() || len(settings.AllowedHosts) > 0,
	}
	s.memory = budget.NewPool(options.Config.Limits.MaxMemory)
	s.telemetry = options.Telemetry
	s.telemetry.Memory(s.memory)
	s.streams = newStreams(options.Config.Limits, s.memory)
	s.telemetry.Live(s.streams.stats)
	if s.transport, err = newTransport(ctx, schema, options, s.memory, s.streams, &s.draining); err != nil {
		return nil, err
	}
	s.graphql = s.transport
	// Given no origins, the library would allow them all.
	if len(settings.CORSOrigins) > 0 {
		s.graphql = allowOrigins(settings.CORSOrigins).Handler(s.graphql)
	}
	s.others.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, "") })
	s.others.Handle("GET /readyz", &readiness{check: s.ready, draining: &s.draining, logger: s.logger})
	if settings.Metrics && settings.MetricsListen == "" {
		s.others.Handle("GET /metrics", s.metrics)
	}
	if settings.GraphiQL {
		graphiql.Mount(s.others, s.graphiQL)
	}
	return s, nil
}

func allowOrigins(origins []string) *cors.Cors {
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodGet, http.MethodPost},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Link", "Retry-After", telemetry.RequestIDHeader},
		MaxAge:         7200,
	})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.checkHost && !s.answersTo(r.Host):
		refuse(http.StatusForbidden, connection.BadUserInput,
			"this server does not answer to the request's Host; use localhost, or start it with --allowed-host").write(w, r)
	case r.URL.Path == "/graphql" || r.URL.Path == "/graphql/":
		s.graphql.ServeHTTP(w, r)
	default:
		if s.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		s.others.ServeHTTP(w, r)
	}
}

// answersTo stops DNS rebinding, in which a web page points its own name at this machine to become
// the same origin. That needs a name that someone else's DNS resolves, so addresses are safe.
func (s *Server) answersTo(authority string) bool {
	host := (&url.URL{Host: authority}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.Contains(s.config.HTTP.AllowedHosts, host)
}
