// These tests hold the three SQL sources to one standard, on real servers.
package sqltest

import (
	"context"
	"fmt"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

// source is what the SQL sources have in common.
type source interface {
	connection.Source
	connection.Describer
	connection.Pinger
	Snapshot(context.Context) (connection.Source, func(), error)
	Stats() (open, inUse, limit int)
	Close() error
}

func openURL(ctx context.Context, engine, url string) (source, error) {
	switch engine {
	case "postgres":
		return postgres.Open(ctx, url)
	case "mysql":
		return mysql.Open(ctx, url)
	}
	return sqlite.Open(ctx, url)
}

func open(t testing.TB, db *testdb.DB) source {
	t.Helper()
	s, err := openURL(t.Context(), db.Engine, db.URL)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func onEveryEngine(t *testing.T, test func(*testing.T, *testdb.DB)) {
	t.Parallel()
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, testdb.New(t, engine))
		})
	}
}

func createIndexes(t testing.TB, db *testdb.DB, indexes ...string) {
	t.Helper()
	for i, index := range indexes {
		db.Exec(t, fmt.Sprintf("CREATE INDEX i%d ON %s", i, index))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
