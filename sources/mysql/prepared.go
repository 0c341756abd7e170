package mysql

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// MariaDB takes about as long to parse a union of twenty seeks as to run it, so Riffle's own sessions keep such
// statements prepared. They use PREPARE and EXECUTE in SQL, since the protocol's own commands cannot join a batch.
// MySQL's EXECUTE takes neither values nor a time limit, so it is not used.

const (
	// These two bound the memory that a session holds in the server.
	maxPrepared    = 16
	maxPreparedSQL = 16 << 10
)

// cannotPrepare are the errors that say: no such prepared statement, as a proxy may cause, a statement that cannot be
// prepared, max_prepared_stmt_count is reached, and preparing it again keeps failing.
var cannotPrepare = []uint16{1243, 1295, 1461, 1615}

// driverConn is all that database/sql uses of the driver's connections.
type driverConn interface {
	sqldriver.Conn
	sqldriver.ConnBeginTx
	sqldriver.ConnPrepareContext
	sqldriver.ExecerContext
	sqldriver.QueryerContext
	sqldriver.NamedValueChecker
	sqldriver.Pinger
	sqldriver.SessionResetter
	sqldriver.Validator
}

// preparingSession is a connection of Riffle's own pool to MariaDB.
type preparingSession struct {
	driverConn
	server *server
	// tag is the session's and not a query's, because the server shows a running statement as it was prepared.
	tag string
	// prepared starts with the one that was used last.
	prepared []preparedStatement
}

// preparedStatement has a name that no other ever has. Behind a proxy that shares the server's sessions, a name that
// was used twice could run another query.
type preparedStatement struct{ name, sql string }

// IsValid implements [sqldriver.Validator]. Closing a session frees the statements that it will not use again.
func (s *preparingSession) IsValid() bool {
	return s.driverConn.IsValid() && (len(s.prepared) == 0 || !s.server.refusesToPrepare.Load())
}

func isWorthPreparing(st sqlsource.Statement) bool {
	return st.Reusable && len(st.SQL) <= maxPreparedSQL
}

// prepares reports whether a batch is to use prepared statements. A snapshot's does not.
func (e engine) prepares(f flavor, statements []sqlsource.Statement) bool {
	return f == mariaDB && e.on == sqlsource.Querier(e.db) && !e.refusesToPrepare.Load() && slices.ContainsFunc(statements, isWorthPreparing)
}

// sendPrepared is [engine.send] on a session that keeps statements prepared.
func (e engine) sendPrepared(ctx context.Context, statements []sqlsource.Statement) (done int, begun bool, err error) {
	conn, err := e.db.Conn(ctx)
	if err != nil {
		return 0, false, err
	}
	defer conn.Close()
	s, ok := preparingSessionOf(conn)
	if !ok { // the address now leads to another kind of server
		return engine{e.server, conn}.send(ctx, mariaDB, statements)
	}
	var b batch
	for _, st := range statements {
		if isWorthPreparing(st) {
			name := s.prepare(&b, st.SQL)
			b.add(st.Args, mariaDBSettings(ctx, nil), "EXECUTE ", name, using(len(st.Args)))
		} else {
			b.add(st.Args, s.tag, e.withSettings(ctx, mariaDB, st.SQL))
		}
	}
	done, begun, err = b.query(ctx, conn, statements)
	if slices.Contains(cannotPrepare, number(err)) {
		e.refusesToPrepare.Store(true)
	}
	if err != nil {
		sqlsource.Drop(conn) // nobody knows which statements it has now, and no later query must have its tag
	}
	e.stopIfCancelled(ctx, err, s.tag)
	return done, begun, err
}

// preparingSessionOf returns a session that is the caller's for as long as it holds the connection.
func preparingSessionOf(conn *sql.Conn) (s *preparingSession, ok bool) {
	_ = conn.Raw(func(inner any) error { // it fails only on a closed connection, and ok is then false
		s, ok = inner.(*preparingSession)
		return nil
	})
	return s, ok
}

// prepare returns the name of a statement. If the session lacks it, the batch prepares it, in place of the one that
// was used longest ago if there is no room.
func (s *preparingSession) prepare(b *batch, sql string) (name string) {
	var used preparedStatement
	if i := slices.IndexFunc(s.prepared, func(p preparedStatement) bool { return p.sql == sql }); i >= 0 {
		used = s.prepared[i]
		s.prepared = slices.Delete(s.prepared, i, i+1)
	} else {
		if last := maxPrepared - 1; len(s.prepared) > last {
			b.add(nil, "DEALLOCATE PREPARE ", s.prepared[last].name)
			s.prepared = s.prepared[:last]
		}
		used = preparedStatement{name: "riffle_" + randomID(), sql: sql}
		b.add([]connection.Value{connection.TextValue(s.tag + sql)}, "PREPARE ", used.name, " FROM ?")
	}
	s.prepared = slices.Insert(s.prepared, 0, used)
	return used.name
}

func using(args int) string {
	if args == 0 {
		return ""
	}
	return " USING ?" + strings.Repeat(",?", args-1)
}
