package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// nested is a source with one session, over 60 parents. Parent p has the items 100p, 100p + 1 and so on up to 100p + 29.
type nested struct {
	*Source
	db *testdb.DB
}

func newNested(t *testing.T) nested {
	db := testdb.MySQL(t)
	var rows []string
	for i := range 60 * 30 {
		rows = append(rows, fmt.Sprintf("(%d, %d, 'it''s ?')", i/30*100+i%30, i/30))
	}
	db.Exec(t, "CREATE TABLE items (id integer PRIMARY KEY, parent integer NOT NULL, note varchar(9) NOT NULL, KEY (parent, id));"+
		"INSERT INTO items VALUES "+strings.Join(rows, ", "))
	s, err := Open(t.Context(), db.URL+"?pool_max_conns=1")
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return nested{s, db}
}

func pagesOf(parents, limit int) []connection.Read {
	q := &connection.Query{
		Table: "items", Order: []connection.Key{{Column: connection.Column{Name: "id"}}}, Match: []connection.Column{{Name: "parent"}},
		Where: []connection.Condition{{Column: connection.Column{Name: "note"}, Op: connection.Eq, Values: []connection.Value{connection.TextValue("it's ?")}}},
	}
	reads := make([]connection.Read, parents)
	for p := range reads {
		reads[p] = connection.Read{Query: q, Equal: []connection.Value{connection.IntValue(int64(p))}, Limit: limit}
	}
	return reads
}

// checkPages reads the first items of the first parents.
func (n nested) checkPages(t *testing.T, parents, limit int) {
	t.Helper()
	pages, err := n.Fetch(t.Context(), pagesOf(parents, limit))
	must(t, err)
	for p, page := range pages {
		if page.Len != limit || page.Cells[0].Int() != int64(100*p) || page.Cells[limit-1].Int() != int64(100*p+limit-1) {
			t.Fatalf("the first %d items of parent %d are %v", limit, p, page.Cells)
		}
	}
}

func (n nested) status(t *testing.T, name string) (value int) {
	t.Helper()
	must(t, n.server.db.QueryRow("SHOW STATUS LIKE '"+name+"'").Scan(&name, &value))
	return value
}

// checkCount holds a counter of the session to what MariaDB should have. MySQL is sent no PREPARE.
func (n nested) checkCount(t *testing.T, counter string, want int) {
	t.Helper()
	if flavor(n.server.known.Load()) != mariaDB {
		want = 0
	}
	if got := n.status(t, counter); got != want {
		t.Errorf("%s is %d, want %d", counter, got, want)
	}
}

func TestNestedPagesArePreparedOnce(t *testing.T) {
	n := newNested(t)
	for range 3 {
		n.checkPages(t, 60, 2) // chains of 25, 25 and 10
	}
	n.checkCount(t, "Com_prepare_sql", 2)
	n.checkCount(t, "Com_execute_sql", 9)
}

func TestASessionKeepsOnlySomeStatements(t *testing.T) {
	n := newNested(t)
	for limit := 2; limit <= 30; limit++ {
		n.checkPages(t, 3, limit)
		n.checkPages(t, 3, 1) // which is never the one that was used longest ago
	}
	n.checkCount(t, "Com_prepare_sql", 30)
	if held := n.status(t, "Prepared_stmt_count"); held > maxPrepared {
		t.Errorf("the server holds %d statements", held)
	}
}

// A proxy may give two of Riffle's sessions one session of the server.
func TestSessionsThatShareABackendKeepTheirOwnStatements(t *testing.T) {
	n := newNested(t)
	n.checkPages(t, 3, 2)
	swap := func(prepared []preparedStatement) (before []preparedStatement) {
		conn, err := n.server.db.Conn(t.Context())
		must(t, err)
		defer conn.Close()
		if s, ok := preparingSessionOf(conn); ok {
			before, s.prepared = s.prepared, prepared
		}
		return before
	}
	first := swap(nil)
	n.checkPages(t, 3, 1)
	swap(first)
	n.checkPages(t, 3, 2)
}

// The failure comes before a PREPARE, which the server therefore never runs.
func TestAFailedBatchDoesNotEndPreparing(t *testing.T) {
	n := newNested(t)
	n.checkPages(t, 3, 1)
	twoRows := connection.Clause{Text: []string{"id = (SELECT id FROM items other WHERE other.id < 2)"}}
	failing := connection.Read{Query: &connection.Query{Table: "items", SQL: []connection.Clause{twoRows}}, Limit: 1}
	if _, err := n.Fetch(t.Context(), append([]connection.Read{failing}, pagesOf(3, 30)...)); err == nil {
		t.Fatal("a subquery of two rows did not fail")
	}
	n.checkPages(t, 3, 30)
	n.checkCount(t, "Com_execute_sql", 1)
}

func TestNestedPagesWhereNothingMayBePrepared(t *testing.T) {
	n := newNested(t)
	n.db.Exec(t, "SET GLOBAL max_prepared_stmt_count = 0")
	defer n.db.Exec(t, "SET GLOBAL max_prepared_stmt_count = DEFAULT")
	n.checkPages(t, 30, 2)
	sessions := n.status(t, "Connections")
	n.checkPages(t, 30, 2)
	if more := n.status(t, "Connections") - sessions; more > 0 {
		t.Errorf("it tried again, and lost %d sessions", more)
	}
}

func TestAPreparedStatementCanBeFoundAndStopped(t *testing.T) {
	n := newNested(t)
	n.checkPages(t, 3, 2)
	holder, err := n.db.SQL.Conn(t.Context())
	must(t, err)
	defer sqlsource.Drop(holder)
	_, err = holder.ExecContext(t.Context(), "LOCK TABLES items WRITE")
	must(t, err)
	isRunning := func() bool {
		var count int
		must(t, n.db.SQL.QueryRow("SELECT count(*) FROM information_schema.processlist WHERE info LIKE '/* riffle %UNION ALL%'").Scan(&count))
		return count > 0
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := n.Fetch(ctx, pagesOf(3, 2))
		result <- err
	}()
	poll := testkit.Poll{Every: 10 * time.Millisecond, Limit: time.Minute}
	poll.Until(t, "the statement to show its tag", isRunning)
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	poll.Until(t, "the statement to stop", func() bool { return !isRunning() })
}

func TestAVariableIsNeverReadApartFromItsSetting(t *testing.T) {
	n := newNested(t)
	set := sqlsource.Statement{SQL: "SELECT 1 INTO @v; SELECT @v", SetsVariable: true, Row: sqlsource.Discard}
	use := sqlsource.Statement{SQL: "SELECT @v", UsesVariable: true, Row: sqlsource.Discard}
	own, applications := engine{n.server, n.server.db}, engine{&server{db: n.db.SQL}, n.db.SQL}
	must(t, own.Run(t.Context(), []sqlsource.Statement{set, use}))
	for what, err := range map[string]error{
		"in a later piece":         own.Run(t.Context(), []sqlsource.Statement{{SQL: "SELECT 1", Row: sqlsource.Discard}, use}),
		"after a failure":          own.Run(t.Context(), []sqlsource.Statement{set, {SQL: "SELECT )"}, use}),
		"on an application's pool": applications.Run(t.Context(), []sqlsource.Statement{set, use}),
	} {
		if !errors.Is(err, errApart) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestAnApplicationsPoolGetsOneStatementForALevel(t *testing.T) {
	n := newNested(t)
	n.db.SQL.SetMaxOpenConns(1)
	n.Source = New(n.db.SQL)
	n.checkPages(t, 60, 2)
	before := n.status(t, "Com_select")
	n.checkPages(t, 60, 2)
	if got := n.status(t, "Com_select") - before; got != 1 {
		t.Errorf("%d statements, each of which takes a round trip", got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
