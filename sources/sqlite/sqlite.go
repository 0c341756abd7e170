// Package sqlite is a source over an SQLite file. It needs no cgo.
//
//	source, err := sqlite.Open(ctx, "sqlite:shop.db")
//
// An application that has the database open already passes its pool to [New].
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/fault"
	"github.com/riffle-graphql/riffle/internal/query/rawsql"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	raw
	pools *pools
}

type (
	core = sqlsource.Source
	raw  = rawsql.Handle
)

// Open returns a source that reads the file at "sqlite:PATH" or "sqlite://PATH". It never writes to
// the file or creates it, and leaves it to [Source.Ping] to say if it is missing. If another file takes
// its place, the source reads that one.
func Open(_ context.Context, url string) (*Source, error) {
	path, ok := strings.CutPrefix(url, "sqlite:")
	path = strings.TrimPrefix(path, "//")
	if !ok || path == "" || path == ":memory:" {
		return nil, errors.New("an SQLite URL names a file, as in sqlite:shop.db")
	}
	first, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return newSource(first), nil
}

// New returns a source on an application's pool, which must not have the driver's _texttotime option.
func New(db *sql.DB) *Source { return newSource(newPool(db, nil)) }

func newSource(first *pool) *Source {
	p := new(pools)
	p.current.Store(first)
	shared := sqlsource.New(dialect, inspector{engine{p}, p.anyRow})
	return &Source{core: shared, raw: rawsql.HandleOf(sqlsource.Raw(shared, rawsql.SQLite)), pools: p}
}

// Close frees the source's statements, and closes the pool if [Open] made it.
func (s *Source) Close() error { return s.pools.close() }

// Capabilities implements [connection.Capable].
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	return s, sqlsource.Capabilities(s.core)
}

// Fetch implements [connection.Source]. All of its rows come from the file that is at the path.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	before, err := s.follow()
	if err != nil {
		return nil, err
	}
	rows, failure := s.core.Fetch(ctx, reads)
	after, err := s.follow()
	switch {
	case err != nil:
		return nil, err
	case after != before:
		sqlsource.Forget(s.core) // the read may have described a table of the old file
		return nil, errReplaced
	}
	return rows, failure
}

// Tables implements [connection.Describer].
func (s *Source) Tables(ctx context.Context) ([]*connection.Table, error) {
	if _, err := s.follow(); err != nil {
		return nil, err
	}
	return s.core.Tables(ctx)
}

// Table implements [connection.Describer].
func (s *Source) Table(ctx context.Context, name string) (*connection.Table, error) {
	if _, err := s.follow(); err != nil {
		return nil, err
	}
	return s.core.Table(ctx, name)
}

// follow returns the pool of the file that is at the path, which may have been replaced.
func (s *Source) follow() (*pool, error) {
	return s.pools.follow(func() { sqlsource.Forget(s.core) })
}

// Ping implements [connection.Pinger].
func (s *Source) Ping(ctx context.Context) error {
	p, err := s.follow()
	if err != nil {
		return err
	}
	_, err = sqlsource.All(ctx, engine{p.db}, firstRead)
	return unreadable("the file", err)
}

// Snapshot returns a source that sees the database as it is now, until release is called. Unless the
// database is in WAL mode, writers wait for that. Its reads fail once the file has been replaced.
func (s *Source) Snapshot(ctx context.Context) (snapshot connection.Source, release func(), err error) {
	p, err := s.follow()
	if err != nil {
		return nil, nil, err
	}
	conn, end, err := sqlsource.Begin(ctx, p.db, "BEGIN", "SELECT count(*) FROM sqlite_schema")
	if err != nil {
		return nil, nil, err
	}
	on, found := engine{transaction{conn, p, s.pools}}, new(findings)
	anyRow := func(ctx context.Context, t *sqlsource.Table, condition string) (bool, error) {
		return found.anyRow(ctx, on, t, condition, 0) // the rows of a snapshot have one version
	}
	snapshot, release = sqlsource.Snapshot(s.core, inspector{on, anyRow}, end)
	return snapshot, release, nil
}

// Stats returns how many connections the pool has open, how many are in use, and its limit.
func (s *Source) Stats() (open, inUse, limit int) { return sqlsource.Stats(s.pools.current.Load().db) }

// engine is an [sqlsource.Engine].
type engine struct{ sqlsource.Querier }

func (e engine) Run(ctx context.Context, statements []sqlsource.Statement) error {
	for _, st := range statements {
		err := sqlsource.Query(ctx, e, st, false)
		if code(err) == codes.SQLITE_ERROR {
			return sqlsource.Stale(fault.Mark(forClient(err), fault.BadSQL))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// code returns the primary result code of an error, or 0.
func code(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
