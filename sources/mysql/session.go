package mysql

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// A session starts with the server's defaults, and then init_connect may change anything. This file
// overrules the settings that would change which rows a statement gives. It leaves sql_mode alone, since
// an author's SQL may rely on it, so Riffle's own SQL must mean the same in every mode.

const (
	// A TIMESTAMP is shown and compared in the session's zone.
	utc = "'+00:00'"
	// A sort looks only at so many bytes of a value. The default is less than an index can hold.
	sortLength = "8192"
	// sql_select_limit silently cuts short a SELECT that has no LIMIT of its own.
	noSelectLimit = "sql_select_limit=18446744073709551615"

	// unicodeSQL makes a session speak UTF-8. One that does so already keeps its collation, and another
	// gets the one that the driver asks for.
	unicodeSQL = "SET character_set_client = 'utf8mb4', character_set_results = 'utf8mb4', " +
		"collation_connection = IF(@@character_set_connection = 'utf8mb4', @@collation_connection, 'utf8mb4_general_ci')"
)

// statementSettings go with each statement on an application's pool. With sql_auto_is_null, "id IS NULL"
// would find the row that the application inserted last.
var statementSettings = []string{"time_zone=" + utc, "max_sort_length=" + sortLength, noSelectLimit, "sql_auto_is_null=0"}

// emptyLiteral spells empty text and empty bytes. Under MariaDB's EMPTY_STRING_IS_NULL, a parameter or a pair
// of quotes would be NULL.
func emptyLiteral(v connection.Value) string {
	switch {
	case v.Kind() == connection.Text && v.String() == "":
		return "_utf8mb4 X''"
	case v.Kind() == connection.Bytes && len(v.Bytes()) == 0:
		return "_binary X''"
	}
	return ""
}

// ownSessions makes the sessions of a pool that is Riffle's own. They cannot write.
type ownSessions struct {
	sqldriver.Connector
	timeout time.Duration
	server  *server
}

func (o ownSessions) Connect(ctx context.Context) (sqldriver.Conn, error) {
	// The driver's own timeout covers only the dial. database/sql also connects in the background, with
	// no deadline, and a server that never greets would keep that place in the pool for good.
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	conn, err := o.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	f, err := flavorOfConn(ctx, conn)
	if err == nil {
		err = o.setUp(ctx, conn, f)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	if f == mariaDB {
		return &preparingSession{driverConn: conn.(driverConn), server: o.server, tag: tagOf(randomID())}, nil
	}
	return conn, nil
}

func (o ownSessions) setUp(ctx context.Context, conn sqldriver.Conn, f flavor) error {
	statements := []string{"SET SESSION TRANSACTION READ ONLY"}
	if f != vitess { // whose sessions are its own, and not the server's
		statements = append(statements, unicodeSQL+", "+noSelectLimit)
	}
	for _, statement := range statements {
		sent := time.Now()
		if _, err := conn.(sqldriver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return err
		}
		o.server.noteRoundTrip(time.Since(sent))
	}
	return nil
}

func flavorOfConn(ctx context.Context, conn sqldriver.Conn) (flavor, error) {
	rows, err := conn.(sqldriver.QueryerContext).QueryContext(ctx, versionSQL, nil)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	row := make([]sqldriver.Value, 1)
	if err := rows.Next(row); err != nil {
		return 0, err
	}
	return flavorOf(fmt.Sprintf("%s", row[0])), nil
}

// encoding is how a session spells text.
type encoding struct {
	client, connection, collation string
	results                       sql.NullString
}

func readEncoding(ctx context.Context, on sqlsource.Querier) (encoding, error) {
	var e encoding
	rows, err := on.QueryContext(ctx, "SELECT @@character_set_client, @@character_set_connection, @@collation_connection, @@character_set_results LIMIT 1")
	if err != nil {
		return e, err
	}
	defer rows.Close()
	if rows.Next() {
		if err := rows.Scan(&e.client, &e.connection, &e.collation, &e.results); err != nil {
			return e, err
		}
	}
	return e, rows.Err()
}

func (e encoding) isUnicode() bool {
	return e.client == "utf8mb4" && e.connection == "utf8mb4" && e.results.String == "utf8mb4"
}

// inUnicode does work on a session that speaks UTF-8. A character set cannot be given for one statement,
// so where an application's pool has another, a session is changed for the work and then changed back.
func (e engine) inUnicode(ctx context.Context, work func(engine) error) error {
	if !e.otherEncoding.Load() {
		return work(e)
	}
	conn, held := e.on.(*sql.Conn)
	if !held {
		var err error
		if conn, err = e.db.Conn(ctx); err != nil {
			return err
		}
		defer conn.Close()
	}
	before, err := readEncoding(ctx, conn)
	if err != nil {
		return err
	}
	defer before.restore(ctx, conn)
	if _, err := conn.ExecContext(ctx, unicodeSQL); err != nil {
		return err
	}
	return work(engine{e.server, conn})
}

// restore gives a session its encoding back, or else keeps it out of the pool.
func (e encoding) restore(ctx context.Context, conn *sql.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqlsource.CleanUpTime)
	defer cancel()
	quote := sqlsource.QuoteWith("'")
	results := "NULL"
	if e.results.Valid {
		results = quote(e.results.String)
	}
	statement := "SET character_set_client = " + quote(e.client) + ", collation_connection = " + quote(e.collation) + ", character_set_results = " + results
	if _, err := conn.ExecContext(ctx, statement); err != nil {
		sqlsource.Drop(conn)
	}
}
