// Package postgres is a source over PostgreSQL 13 or later, on pgx.
//
//	source, err := postgres.Open(ctx, "postgres://reader:secret@db.example.com/shop")
//
// An application that has a pool already passes it to [New]. Either way, a Fetch is one round trip,
// and works through a pooler in transaction mode and on a standby.
package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	pool *pool
}

type core = sqlsource.Source

// Open returns a source on a read-only pool, which connects when it is first used.
func Open(ctx context.Context, url string) (*Source, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connections, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	s := New(connections)
	s.pool.own, s.pool.alwaysNamed = true, strings.Contains(url, "default_query_exec_mode=cache_statement")
	return s, nil
}

// New returns a source on an application's pool. It changes no setting of the pool's sessions.
func New(connections *pgxpool.Pool) *Source {
	p := &pool{Pool: connections, neverNamed: connections.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement}
	return &Source{core: sqlsource.New(dialect, engine{p}), pool: p}
}

var (
	quotedURL = regexp.MustCompile("(?s)^cannot parse `.*`: ")
	// unverified is what node-postgres calls sslmode=require.
	unverified = regexp.MustCompile(`([?&]sslmode=)no-verify\b`)
)

// foreignOptions are for other clients. pgx would send them to the server, which refuses what it does not know.
var foreignOptions = []string{
	"connection_limit", "schema", "pgbouncer", "pool_timeout", "supa", "uselibpqcompat", "sslcompression",
	"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "fallback_application_name",
}

func parseURL(url string) (*pgxpool.Config, error) {
	url, err := sqlsource.EscapePassword(url)
	if err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(unverified.ReplaceAllString(url, "${1}require"))
	if err != nil {
		return nil, errors.New("cannot use the PostgreSQL URL: " + quotedURL.ReplaceAllString(err.Error(), ""))
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = int32(sqlsource.Connections())
	}
	// A connection that is being made keeps its place in the pool after its caller has left. With pgx's two
	// minutes, a host that went silent would block the pool for that long after its successor was up.
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = sqlsource.ConnectTime
	}
	// Providers print some options that are meant for Prisma or for their own dashboards.
	options := config.ConnConfig.RuntimeParams
	if n, err := strconv.ParseUint(options["connection_limit"], 10, 16); err == nil && n > 0 {
		config.MaxConns = int32(n)
	}
	if schema := options["schema"]; schema != "" && schema != "public" {
		options["search_path"] = dialect.Quote(schema)
	}
	for _, name := range foreignOptions {
		delete(options, name)
	}
	if options["gssencmode"] == "require" {
		return nil, errors.New("the PostgreSQL URL requires GSS encryption, which pgx lacks; remove gssencmode, and use sslmode")
	}
	delete(options, "gssencmode")
	if options["client_encoding"] = "UTF8"; options["application_name"] == "" {
		options["application_name"] = "riffle"
	}
	return config, nil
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
	err := s.pool.Ping(ctx)
	if err != nil && refused(err) {
		return fmt.Errorf("%w: %w", connection.ErrMisconfigured, err)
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
	if err := session.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1").Close(); err != nil {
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
