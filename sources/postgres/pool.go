package postgres

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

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
	// searchPath is empty unless the URL gave one.
	searchPath string
	// losses counts the connections that were found dead. What kills one often kills all, so after each
	// loss every other is pinged before its next use.
	losses atomic.Int64
	// convoys is nil unless the pool is Riffle's own.
	convoys *convoys
}

const (
	sessionKey = "riffle"

	// A page is too little work to repay compiling it, however costly the planner takes it to be.
	//
	// If most authors have 20 posts, the planner expects 20 of any, and a page to need them all. At the default cost
	// of a random read it then prefers a bitmap scan and a sort, which for one author in a hundred reads thousands.
	// At the cost of a sequential read, that never beats the index in order.
	sessionSQL = "SET default_transaction_read_only = on; SET jit = off; " +
		"SELECT set_config('random_page_cost', current_setting('seq_page_cost'), false)"

	// A pooler lends the session to others, so there the settings last for one transaction. The timeout
	// stops a query if the request to cancel it is lost.
	transactionSQL = "SELECT set_config('transaction_read_only', 'on', true), set_config('jit', 'off', true), " +
		"set_config('random_page_cost', current_setting('seq_page_cost'), true), " +
		"set_config('statement_timeout', coalesce($1, current_setting('statement_timeout')), true), " +
		"set_config('search_path', coalesce($2, current_setting('search_path')), true)"

	searchPathSQL = "SELECT set_config('search_path', $1, $2)"
)

func (p *pool) Run(ctx context.Context, statements []sqlsource.Statement) error {
	if p.convoys != nil {
		return p.convoys.Run(ctx, statements)
	}
	return p.runAlone(ctx, statements)
}

func (p *pool) runAlone(ctx context.Context, statements []sqlsource.Statement) error {
	return p.runAs(ctx, nil, statements)
}

// runAs runs statements on one connection, under a caller's settings or with nil under none.
func (p *pool) runAs(ctx context.Context, id *identity, statements []sqlsource.Statement) error {
	conn, s, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	statements, err = s.assume(id, statements)
	if err != nil {
		return err
	}
	if p.own && s.pooled {
		settings := sqlsource.Statement{SQL: transactionSQL, Args: make([]connection.Value, 2), Row: sqlsource.Discard}
		if limit, ok := sqlsource.TimeLimit(ctx); ok {
			settings.Args[0] = connection.IntValue(limit.Milliseconds())
		}
		if p.searchPath != "" {
			settings.Args[1] = connection.TextValue(p.searchPath)
		}
		statements = append([]sqlsource.Statement{settings}, statements...)
	}
	err = s.runWithSignals(ctx, id, statements)
	return p.failure(ctx, s.conn, err)
}

func (p *pool) ping(ctx context.Context) error {
	conn, s, err := p.acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return p.failure(ctx, s.conn, conn.Ping(ctx))
}

// failure classifies an error of a connection, which may be nil.
func (p *pool) failure(ctx context.Context, conn *pgconn.PgConn, err error) error {
	if err != nil && conn.IsClosed() && ctx.Err() == nil {
		p.losses.Add(1)
		return sqlsource.Interrupted(err)
	}
	return classify(err)
}

// acquire passes over dead connections. At worst all are, and the one after those is new.
func (p *pool) acquire(ctx context.Context) (*pgxpool.Conn, *session, error) {
	for dead := int32(0); ; dead++ {
		conn, err := p.Acquire(ctx)
		if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == "57P01" { // killed while it logged in
			return nil, nil, sqlsource.Interrupted(err)
		}
		if err != nil {
			return nil, nil, err
		}
		wire := conn.Conn().PgConn()
		s, err := p.ready(ctx, wire)
		if err == nil {
			return conn, s, nil
		}
		lost := wire.IsClosed()
		conn.Release()
		if !lost || ctx.Err() != nil || dead == p.Stat().MaxConns() {
			return nil, nil, err
		}
	}
}

// ready returns the session of a connection, which it greets or pings if that is due.
func (p *pool) ready(ctx context.Context, conn *pgconn.PgConn) (s *session, err error) {
	losses := p.losses.Load()
	s, known := conn.CustomData()[sessionKey].(*session)
	if !known {
		s, err = p.greet(ctx, conn)
	} else if s.losses != losses {
		err = conn.Ping(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !known {
		conn.CustomData()[sessionKey] = s
	}
	s.losses = losses
	return s, nil
}

// scope is how long a setting lasts, as the last argument of set_config.
type scope string

const (
	forSession     scope = "false"
	forTransaction scope = "true"
)

func (p *pool) setSearchPath(ctx context.Context, conn *pgconn.PgConn, lasting scope) error {
	if p.searchPath == "" {
		return nil
	}
	_, err := conn.ExecParams(ctx, searchPathSQL, [][]byte{[]byte(p.searchPath), []byte(lasting)}, nil, nil, nil).Close()
	return err
}

// greet learns whether a connection leads to a pooler. One has to make up the process ID that it
// announces, since it does not yet know which server process will answer.
func (p *pool) greet(ctx context.Context, conn *pgconn.PgConn) (*session, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid(), session_user").ReadAll()
	if err != nil {
		return nil, err
	}
	pooled := string(results[0].Rows[0][0]) != strconv.FormatUint(uint64(conn.PID()), 10)
	if p.own && !pooled {
		if err := conn.Exec(ctx, sessionSQL).Close(); err != nil {
			return nil, err
		}
		if err := p.setSearchPath(ctx, conn, forSession); err != nil {
			return nil, err
		}
	}
	s := newSession(conn, pooled, p.alwaysNamed || !pooled && !p.neverNamed)
	s.login = string(results[0].Rows[0][1])
	return s, nil
}
