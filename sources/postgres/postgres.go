// Package postgres is a source over PostgreSQL 13 or later, on pgx.
//
//	source, err := postgres.Open(ctx, "postgres://reader:secret@db.example.com/shop")
//
// An application that has a pool already passes it to [New]. Either way, a Fetch is one round trip,
// and works through a pooler in transaction mode and on a standby. For row-level security, see [Source.WithSession].
package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	holder
	raw
	reader
	pool *pool
	// callers is nil unless the source has a [Session].
	callers *callers
	// identify is nil unless transactions begin with settings.
	identify func(context.Context) (*identity, error)
}

type (
	core   = sqlsource.Source
	raw    = rawsql.Handle
	reader = ahead.Reader
)

// Open returns a source on a read-only pool, which connects when it is first used.
func Open(ctx context.Context, url string) (*Source, error) {
	config, searchPath, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connections, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	s := New(connections)
	s.pool.own, s.pool.alwaysNamed = true, strings.Contains(url, "default_query_exec_mode=cache_statement")
	s.pool.searchPath = searchPath
	s.pool.convoys = newConvoys(s.pool.runAlone)
	return s, nil
}

// New returns a source on an application's pool. It changes no setting of the pool's sessions.
func New(connections *pgxpool.Pool) *Source {
	p := &pool{Pool: connections, neverNamed: connections.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement}
	shared := sqlsource.New(dialect, engine{p})
	s := &Source{core: shared, raw: rawsql.HandleOf(sqlsource.Raw(shared, rawsql.PostgreSQL)), pool: p}
	s.reader = ahead.ReaderOf(s)
	return s
}

// Capabilities implements [connection.Capable].
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	return s, append(sqlsource.Capabilities(s.core), connection.CanEstimate)
}

// Fetch implements [connection.Source]. It reads again if its connection is lost, or a standby cancels it.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) (rows []connection.Rows, err error) {
	err = sqlsource.Repeat(ctx, func() error {
		rows, err = s.core.Fetch(ctx, reads)
		return err
	})
	return rows, err
}

// Close closes the pool if [Open] made it. It waits for snapshots to be released.
func (s *Source) Close() error {
	if s.pool.own {
		s.pool.Close()
	}
	return nil
}

// Ping implements [connection.Pinger].
func (s *Source) Ping(ctx context.Context) error {
	err := sqlsource.Repeat(ctx, func() error { return s.pool.ping(ctx) })
	if err != nil && refused(err) {
		return fmt.Errorf("%w: %w", connection.ErrMisconfigured, err)
	}
	if err == nil && s.callers != nil {
		return s.callers.verify(ctx)
	}
	return err
}

// PgBouncer gives all of its errors the code of a protocol violation.
var poolerRefusal = regexp.MustCompile(`authentication failed|no such (user|database)|does not exist|unsupported startup|SSL required`)

func refused(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch e.Code[:min(2, len(e.Code))] {
		case "22", "28", "3D", "42": // a bad option, credentials, the database, a privilege
			return true
		}
		return e.Code == "08P01" && poolerRefusal.MatchString(e.Message)
	}
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return distrusted || strings.Contains(err.Error(), "server refused TLS")
}

// Snapshot returns a source that sees the database as it is now, until release is called.
func (s *Source) Snapshot(ctx context.Context) (snapshot connection.Source, release func(), err error) {
	conn, session, err := s.pool.acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	end := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqlsource.CleanUpTime)
		defer cancel()
		_ = session.conn.Exec(ctx, "ROLLBACK").Close() // the pool drops a connection that is still in a transaction
		conn.Release()
	}
	err = session.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1").Close()
	if err == nil {
		err = s.pool.setSearchPath(ctx, session.conn, forTransaction)
	}
	if err == nil {
		err = s.identifySnapshot(ctx, session)
	}
	if err != nil {
		end()
		return nil, nil, err
	}
	snapshot, release = sqlsource.Snapshot(s.core, engine{session}, end)
	return snapshot, release, nil
}

// Stats returns how many connections the pool has open, how many are in use, and its limit.
func (s *Source) Stats() (open, inUse, limit int) {
	stats := s.pool.Stat()
	return int(stats.TotalConns()), int(stats.AcquiredConns()), int(stats.MaxConns())
}

// engine is an [sqlsource.Engine].
type engine struct{ sqlsource.Runner }
