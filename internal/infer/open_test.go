package infer_test

import (
	"io"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testdb"
	"github.com/riffle-graphql/riffle/sources/mysql"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

type database interface {
	connection.Source
	connection.Describer
	io.Closer
}

func open(t testing.TB, db *testdb.DB) (source database) {
	t.Helper()
	var err error
	switch db.Engine {
	case "postgres":
		source, err = postgres.Open(t.Context(), db.URL)
	case "mysql":
		source, err = mysql.Open(t.Context(), db.URL)
	default:
		source, err = sqlite.Open(t.Context(), db.URL)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { source.Close() })
	return source
}
