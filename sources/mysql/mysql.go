// Package mysql is a source over MySQL 8.0.17 or later, or MariaDB 10.6 or later.
//
//	source, err := mysql.Open(ctx, "mysql://reader:secret@db.example.com/shop?ssl-mode=VERIFY_IDENTITY")
//
// An application that has a pool of go-sql-driver/mysql already passes it to [New].
package mysql

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	raw
	reader
	server *server
}

type (
	core   = sqlsource.Source
	raw    = rawsql.Handle
	reader = ahead.Reader
)

// Open returns a source on a read-only pool, which connects when it is first used.
func Open(_ context.Context, url string) (*Source, error) {
	config, connections, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	own := &server{own: true}
	own.db = sql.OpenDB(ownSessions{connector, config.Timeout, own})
	sqlsource.Size(own.db, connections)
	s := sourceOn(own)
	s.reader = ahead.ReaderOf(s)
	return s, nil
}

// New returns a source on an application's pool. It leaves the settings of the pool's sessions as they were.
// Without the driver's interpolateParams option, each statement takes two round trips. In a character set
// other than utf8mb4, each read takes three more.
func New(db *sql.DB) *Source { return sourceOn(&server{db: db}) }

func sourceOn(s *server) *Source {
	shared := sqlsource.New(dialect, engine{s, s.db})
	return &Source{core: shared, raw: rawOf(shared, s), server: s}
}

// Capabilities implements [connection.Capable].
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	return s, append(sqlsource.Capabilities(s.core), connection.CanEstimate)
}

// Fetch implements [connection.Source]. It reads again if its connection is lost.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) (rows []connection.Rows, err error) {
	err = sqlsource.Repeat(ctx, func() error {
		rows, err = s.core.Fetch(ctx, reads)
		return err
	})
	return rows, err
}

// Close waits for cancelled queries to be stopped, and closes the pool if [Open] made it.
func (s *Source) Close() error {
	s.server.wait()
	if !s.server.own {
		return nil
	}
	return s.server.db.Close()
}

// refusals are the errors that say: no access to the database, wrong credentials, no such database,
// a host that is not allowed, a user that needs another way to log in, an expired password, TLS required.
var refusals = []uint16{1044, 1045, 1049, 1130, 1698, 1820, 1862, 3159}

// Ping implements [connection.Pinger].
func (s *Source) Ping(ctx context.Context) error {
	err := sqlsource.Repeat(ctx, func() error { return classify(s.server.db.PingContext(ctx), nil) })
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	if distrusted || unknown || errors.Is(err, driver.ErrNoTLS) || slices.Contains(refusals, number(err)) {
		return fmt.Errorf("%w: %w", connection.ErrMisconfigured, err)
	}
	return err
}

// Snapshot returns a source that sees the InnoDB tables as they are now, until release is called.
func (s *Source) Snapshot(ctx context.Context) (snapshot connection.Source, release func(), err error) {
	conn, end, err := sqlsource.Begin(ctx, s.server.db,
		"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	if err != nil {
		return nil, nil, err
	}
	snapshot, release = sqlsource.Snapshot(s.core, engine{s.server, conn}, end)
	return snapshot, release, nil
}

// Stats returns how many connections the pool has open, how many are in use, and its limit.
func (s *Source) Stats() (open, inUse, limit int) { return sqlsource.Stats(s.server.db) }
