// Package testsource opens the databases of package testdb as sources. It stands apart from testdb, which
// the sources' own tests import.
package testsource

import (
	"context"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// Database is what the SQL sources have in common.
type Database interface {
	connection.Source
	connection.Describer
	connection.Pinger
	Snapshot(context.Context) (connection.Source, func(), error)
	Stats() (open, inUse, limit int)
	Close() error
}

// OpenURL opens a URL with the source of an engine.
func OpenURL(ctx context.Context, engine, url string) (Database, error) {
	switch engine {
	case "postgres":
		return postgres.Open(ctx, url)
	case "mysql":
		return mysql.Open(ctx, url)
	}
	return sqlite.Open(ctx, url)
}

// Open returns a source that lasts as long as the test.
func Open(t testing.TB, db *testdb.DB) Database {
	t.Helper()
	source, err := OpenURL(t.Context(), db.Engine, db.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := source.Close(); err != nil {
			t.Error(err)
		}
	})
	return source
}
