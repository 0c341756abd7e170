package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

func TestLongStatementsStayPreparedUpToATotalSize(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), testdb.New(t, "postgres").URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	s := newSession(conn, false, true)
	ask := func(sql string) (answer string) {
		t.Helper()
		keep := func(row []connection.Value) error {
			answer = row[0].String()
			return nil
		}
		if err := s.Run(t.Context(), []sqlsource.Statement{{SQL: sql, Row: keep}}); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	const size, fit = 100_000, maxPreparedBytes / 100_000
	for n := range 3 * fit {
		if got := ask(fmt.Sprintf("SELECT %d /*%s*/", n, strings.Repeat("x", size))); got != strconv.Itoa(n) {
			t.Fatalf("statement %d gave %s", n, got)
		}
	}
	kept := ask("SELECT count(*) FROM pg_prepared_statements WHERE length(statement) > 1000")
	if kept != strconv.Itoa(fit) {
		t.Errorf("the server keeps %s long statements, want %d", kept, fit)
	}
}
