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
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	server *server
}

type core = sqlsource.Source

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
	db := sql.OpenDB(readOnly{connector, config.Timeout})
	sqlsource.Size(db, connections)
	s := New(db)
	s.server.own = true
	return s, nil
}

// New returns a source on an application's pool. It changes no setting of the pool's sessions.
// Without the driver's interpolateParams option, each statement takes two round trips.
func New(db *sql.DB) *Source {
	s := &server{db: db}
	return &Source{core: sqlsource.New(dialect, engine{s, db}), server: s}
}

// readOnly makes sessions that cannot write.
type readOnly struct {
	sqldriver.Connector
	timeout time.Duration
}

func (r readOnly) Connect(ctx context.Context) (sqldriver.Conn, error) {
	// The driver's own timeout covers only the dial. database/sql also connects in the background, with
	// no deadline, and a server that never greets would keep that place in the pool for good.
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	conn, err := r.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(sqldriver.ExecerContext).ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY", nil); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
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
	err := s.server.db.PingContext(ctx)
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

// number returns the number of a server's error, or 0.
func number(err error) uint16 {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return e.Number
	}
	return 0
}
