package sqlsource

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"runtime"
	"time"
)

// Querier is a pool of database/sql, or one of its connections.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// CleanUpTime bounds the work that follows the end of a caller's context.
const CleanUpTime = 5 * time.Second

// Size lets a pool open a number of connections, and keep them all.
func Size(db *sql.DB, connections int) {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
}

// Stats returns how many connections a pool has open, how many are in use, and its limit.
func Stats(db *sql.DB) (open, inUse, limit int) {
	stats := db.Stats()
	return stats.OpenConnections, stats.InUse, stats.MaxOpenConnections
}

// Begin takes a connection and runs the statements that start a transaction on it. Unlike an [sql.Tx],
// the transaction outlasts ctx.
func Begin(ctx context.Context, db *sql.DB, statements ...string) (conn *sql.Conn, release func(), err error) {
	held, err := db.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	end := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanUpTime)
		defer cancel()
		if _, err := held.ExecContext(ctx, "ROLLBACK"); err != nil {
			Drop(held)
		}
		held.Close()
	}
	for _, statement := range statements {
		if _, err := held.ExecContext(ctx, statement); err != nil {
			end()
			return nil, nil, err
		}
	}
	return held, end, nil
}

// Drop closes a connection, so that it does not go back to its pool.
func Drop(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // which is the error that comes back
}

// Connections is the default size of a pool on a server. Most of a read is spent waiting for the reply.
func Connections() int { return min(max(8, 4*runtime.GOMAXPROCS(0)), 32) }

// TimeLimit returns how long a server should let a statement run, if the context has a deadline.
// It ends a little later, so that the caller hears of its own deadline and not of the server's.
func TimeLimit(ctx context.Context) (time.Duration, bool) {
	deadline, ok := ctx.Deadline()
	limit := max(time.Until(deadline), 0) + 250*time.Millisecond
	return limit, ok && limit < Day
}
