// Package sqlite is a source over an SQLite file. It needs no cgo.
//
//	source, err := sqlite.Open(ctx, "sqlite:shop.db")
//
// An application that has the database open already passes its pool to [New].
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Source is a [connection.Source], a [connection.Describer] and a [connection.Pinger].
type Source struct {
	*core
	db       *sql.DB
	prepared *prepared
	// path is empty if the pool is the application's.
	path string
}

type core = sqlsource.Source

var escapePath = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23")

// Open returns a source that reads the file at "sqlite:PATH" or "sqlite://PATH". It never writes to
// the file or creates it, and leaves it to [Source.Ping] to say if it is missing.
func Open(_ context.Context, url string) (*Source, error) {
	path, ok := strings.CutPrefix(url, "sqlite:")
	if path = strings.TrimPrefix(path, "//"); !ok || path == "" || path == ":memory:" {
		return nil, errors.New("an SQLite URL names a file, as in sqlite:shop.db")
	}
	file := escapePath.Replace(path)
	if strings.HasPrefix(file, "/") {
		file = "//" + file
	}
	connector, err := driver.NewConnector("file:" + file + "?mode=ro&_pragma=busy_timeout(5000)")
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	sqlsource.Size(db, max(4, 2*runtime.GOMAXPROCS(0)))
	s := New(db)
	s.path = path
	return s, nil
}

// New returns a source on an application's pool, which must not have the driver's _texttotime option.
func New(db *sql.DB) *Source {
	p := &prepared{db: db}
	return &Source{core: sqlsource.New(dialect, engine{p}), db: db, prepared: p}
}

// Close frees the source's statements, and closes the pool if [Open] made it.
func (s *Source) Close() error {
	s.prepared.close()
	if s.path == "" {
		return nil
	}
	return s.db.Close()
}

// Ping implements [connection.Pinger].
func (s *Source) Ping(ctx context.Context) error {
	_, err := sqlsource.All(ctx, engine{s.db}, "SELECT 1 FROM sqlite_schema LIMIT 1")
	if err == nil {
		return nil
	}
	if file, missing := os.Stat(s.path); s.path != "" && (errors.Is(missing, os.ErrNotExist) || missing == nil && file.IsDir()) {
		return fmt.Errorf("%w: there is no file %s; check the path", connection.ErrMisconfigured, s.path)
	}
	switch code(err) {
	case codes.SQLITE_CANTOPEN, codes.SQLITE_NOTADB, codes.SQLITE_PERM, codes.SQLITE_READONLY, codes.SQLITE_CORRUPT:
		return fmt.Errorf("%w: cannot read %s as an SQLite database: %w", connection.ErrMisconfigured, cmp.Or(s.path, "the file"), err)
	}
	return err
}

// Snapshot returns a source that sees the database as it is now, until release is called. Unless the
// database is in WAL mode, writers wait for that.
func (s *Source) Snapshot(ctx context.Context) (snapshot connection.Source, release func(), err error) {
	conn, end, err := sqlsource.Begin(ctx, s.db, "BEGIN", "SELECT count(*) FROM sqlite_schema")
	if err != nil {
		return nil, nil, err
	}
	snapshot, release = sqlsource.Snapshot(s.core, engine{conn}, end)
	return snapshot, release, nil
}

// Stats returns how many connections the pool has open, how many are in use, and its limit.
func (s *Source) Stats() (open, inUse, limit int) { return sqlsource.Stats(s.db) }

// engine is an [sqlsource.Engine].
type engine struct{ sqlsource.Querier }

func (e engine) Run(ctx context.Context, statements []sqlsource.Statement) error {
	for _, st := range statements {
		err := sqlsource.Query(ctx, e, st, false)
		if code(err) == codes.SQLITE_ERROR {
			return sqlsource.Stale(err)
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
