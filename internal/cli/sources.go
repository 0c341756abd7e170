package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/guard"
	"github.com/riffle-graphql/riffle/internal/server/config"
	"github.com/riffle-graphql/riffle/internal/server/telemetry"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/remote"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// sources holds open sources by name.
type sources map[string]connection.Source

// openSources connects to nothing yet. observer may be nil.
func openSources(ctx context.Context, settings []config.Source, observer *telemetry.Telemetry) (sources, error) {
	opened := sources{}
	var mistakes []error
	for _, s := range settings {
		source, err := openSource(ctx, s, observer)
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("source %q: %w", s.Name, err))
			continue
		}
		opened[s.Name] = source
		if pool, ok := source.(interface {
			Stats() (open, inUse, limit int)
		}); ok && observer != nil {
			observer.Pool(s.Name, pool.Stats)
		}
	}
	if len(mistakes) > 0 {
		opened.close()
		return nil, errors.Join(mistakes...)
	}
	return opened, nil
}

func openSource(ctx context.Context, s config.Source, observer *telemetry.Telemetry) (connection.Source, error) {
	scheme, _, _ := strings.Cut(s.URL, ":")
	scheme = strings.ToLower(scheme)
	if s.Session != nil && scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("only PostgreSQL takes a session; remove it, and use @restrict")
	}
	if scheme == "http" || scheme == "https" {
		options := remote.Options{Headers: http.Header{}}
		for name, value := range s.Headers {
			options.Headers.Set(name, value)
		}
		if observer != nil {
			options.Transport = observer.Transport(remote.NewTransport())
		}
		return remote.Open(s.URL, options)
	}
	if len(s.Headers) > 0 {
		return nil, errors.New("only an HTTP service takes headers; remove them")
	}
	switch scheme {
	case "postgres", "postgresql":
		return openPostgres(ctx, s)
	case "mysql", "mariadb":
		return mysql.Open(ctx, s.URL)
	case "sqlite":
		return sqlite.Open(ctx, s.URL)
	}
	return nil, errors.New("the URL must start with postgres://, mysql://, sqlite:, http:// or https://; for a file, write sqlite:PATH")
}

func openPostgres(ctx context.Context, s config.Source) (connection.Source, error) {
	source, err := postgres.Open(ctx, s.URL)
	if err != nil || s.Session == nil {
		return source, err
	}
	session := postgres.Session{}
	for name, setting := range s.Session {
		session[name] = postgres.Setting(setting)
	}
	asCaller, err := source.WithSession(session)
	if err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return asCaller, nil
}

func (s sources) close() {
	for _, source := range s {
		if closer, ok := source.(io.Closer); ok {
			_ = closer.Close() // they were only read
		}
	}
}

// ping returns the failure of each source that cannot be reached.
func (s sources) ping(ctx context.Context) map[string]error {
	failures := guard.NewSet(slices.Collect(maps.Keys(s)), s, guard.Options{}).Contact(ctx)
	for name, err := range failures {
		failures[name] = fmt.Errorf("cannot use the source %q: %w", name, err)
	}
	return failures
}
