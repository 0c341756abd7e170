package postgres

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// pool runs statements on any of its connections.
type pool struct {
	*pgxpool.Pool
	// own is true if the pool is not the application's, so that its sessions may be changed.
	own bool
	// Statements get names, and so keep their plans, unless a pooler is in the way. These two overrule that.
	alwaysNamed, neverNamed bool
}

const (
	sessionKey = "riffle"

	// A page is too little work to repay compiling it, however costly the planner takes it to be.
	sessionSQL = "SET default_transaction_read_only = on; SET jit = off"

	// A pooler lends the session to others, so there the settings last for one transaction. The timeout
	// stops a query if the request to cancel it is lost.
	transactionSQL = "SELECT set_config('transaction_read_only', 'on', true), set_config('jit', 'off', true), " +
		"set_config('statement_timeout', coalesce($1, current_setting('statement_timeout')), true)"
)

func (p *pool) Run(ctx context.Context, statements []sqlsource.Statement) error {
	conn, s, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if p.own && s.pooled {
		settings := sqlsource.Statement{SQL: transactionSQL, Args: make([]connection.Value, 1), Row: sqlsource.Discard}
		if limit, ok := sqlsource.TimeLimit(ctx); ok {
			settings.Args[0] = connection.IntValue(limit.Milliseconds())
		}
		statements = append([]sqlsource.Statement{settings}, statements...)
	}
	err = s.Run(ctx, statements)
	if _, refused := errors.AsType[*connection.Error](err); refused {
		return err
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && (outdated(e) || strings.HasPrefix(e.Code, "42")) {
		return sqlsource.Stale(err)
	}
	return err
}

func (p *pool) acquire(ctx context.Context) (*pgxpool.Conn, *session, error) {
	conn, err := p.Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	wire := conn.Conn().PgConn()
	s, ok := wire.CustomData()[sessionKey].(*session)
	if !ok {
		if s, err = p.greet(ctx, wire); err != nil {
			conn.Release()
			return nil, nil, err
		}
		wire.CustomData()[sessionKey] = s
	}
	return conn, s, nil
}

// greet learns whether a connection leads to a pooler. One has to make up the process ID that it
// announces, since it does not yet know which server process will answer.
func (p *pool) greet(ctx context.Context, conn *pgconn.PgConn) (*session, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return nil, err
	}
	pooled := string(results[0].Rows[0][0]) != strconv.FormatUint(uint64(conn.PID()), 10)
	if p.own && !pooled {
		if err := conn.Exec(ctx, sessionSQL).Close(); err != nil {
			return nil, err
		}
	}
	return newSession(conn, pooled, p.alwaysNamed || !pooled && !p.neverNamed), nil
}
