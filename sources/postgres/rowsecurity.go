package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/internal/query/fault"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Session holds the settings that each read runs under, by name. A name is "role", or has a dot, as
// "request.jwt.claims" does.
type Session map[string]Setting

// Setting says where one value of a [Session] comes from.
type Setting struct {
	// Claim names one of the caller's claims, or is "*" for all of them as a JSON object. A claim that is not
	// text is given as JSON.
	Claim string
	// Default is the value for a caller who lacks the claim, and with no Claim for every caller. If the role has
	// none, such a caller is refused.
	Default string
	// Allow, if not nil, lists the values that the claim may have besides Default. Other callers are refused.
	Allow []string
}

// WithSession returns a source that runs each read as its caller, so that row-level security applies. The settings
// last for the read's transaction, and travel in its round trip. The login role needs no privileges of its own.
//
// The new source shares the pool of s, so closing either closes both. Give it to package relay or export, which tell
// it who the caller is. A type that wraps it must embed it.
func (s *Source) WithSession(session Session) (*Source, error) {
	settings := map[string]caller.Setting{}
	for name, setting := range session {
		settings[name] = caller.Setting(setting)
	}
	checked, err := caller.NewSession(settings)
	if err != nil {
		return nil, err
	}
	callers := newCallers(s.pool, checked)
	unrestricted := &Source{core: sqlsource.New(dialect, engine{everyRow{s.pool}}), pool: s.pool, identify: everyRow{}.identify}
	restricted := &Source{
		core:     sqlsource.New(dialect, sessionEngine{engine{callers}, callers}),
		holder:   caller.Hold(checked, unrestricted),
		pool:     s.pool,
		callers:  callers,
		identify: callers.identify,
	}
	restricted.reader = ahead.ReaderOf(restricted)
	return restricted, nil
}

type holder = caller.Holder

// identity is the settings that make one transaction a caller's.
type identity struct {
	// role is empty if the login role stays.
	role string
	sql  string
	args []connection.Value
	// applied is set once the server has taken the settings.
	applied bool
}

// statement must come first in a transaction. If it fails, PostgreSQL runs none of the rest.
func (id *identity) statement() sqlsource.Statement {
	return sqlsource.Statement{SQL: id.sql, Args: id.args, Row: func([]connection.Value) error {
		id.applied = true
		return nil
	}}
}

// settingsPrefix starts the statement of an identity. set_config returns its value, and num_nulls keeps the server
// from sending a whole token back.
const settingsPrefix = "SELECT num_nulls("

// settingsSQL sets each name to a parameter until the transaction ends, however it ends.
func settingsSQL(names ...string) string {
	calls := make([]string, len(names))
	for i, name := range names {
		calls[i] = fmt.Sprintf("set_config(%s, $%d, true)", literal(name), i+1)
	}
	return settingsPrefix + strings.Join(calls, ", ") + ")"
}

var errLoginRole = errors.New("the role is the login role")

// assume returns the statements with an identity's in front. id may be nil.
func (s *session) assume(id *identity, statements []sqlsource.Statement) ([]sqlsource.Statement, error) {
	s.role = ""
	if id == nil {
		return statements, nil
	}
	if id.role == s.login {
		return nil, caller.RefusedRole(errLoginRole)
	}
	s.role = id.role
	return append([]sqlsource.Statement{id.statement()}, statements...), nil
}

// preparedKey names a prepared statement. Each role has its own, since a plan has the role's policies in it.
// PostgreSQL would plan a shared one again at each change of role, and some releases forget to (CVE-2024-10976).
type preparedKey struct{ role, sql string }

func (s *session) keyOf(sql string) preparedKey {
	if strings.HasPrefix(sql, settingsPrefix) || strings.HasPrefix(sql, signalPrefix) { // they read no table
		return preparedKey{sql: sql}
	}
	return preparedKey{s.role, sql}
}

// callers runs statements as the caller in their context.
type callers struct {
	pool    *pool
	session *caller.Session
	sql     string
	// roleAt is the place of the role among the settings, or -1.
	roleAt int
	roles  roleCache
}

func newCallers(p *pool, session *caller.Session) *callers {
	return &callers{pool: p, session: session, sql: settingsSQL(session.Names...), roleAt: slices.Index(session.Names, caller.Role)}
}

func (c *callers) identityOf(values []string) *identity {
	id := &identity{sql: c.sql, args: sqlsource.Strings(values)}
	if c.roleAt >= 0 {
		id.role = values[c.roleAt]
	}
	return id
}

func (c *callers) identify(ctx context.Context) (*identity, error) {
	values, err := c.session.Values(ctx)
	if err != nil {
		return nil, err
	}
	return c.identityOf(values), nil
}

// Run implements [sqlsource.Runner].
func (c *callers) Run(ctx context.Context, statements []sqlsource.Statement) error {
	if caller.IsDescribing(ctx) {
		return c.runAsAnyRole(ctx, statements)
	}
	id, err := c.identify(ctx)
	if err != nil {
		return err
	}
	return id.blame(c.pool.runAs(ctx, id, statements))
}

// The codes for a lack of privilege, and for the classes of bad values and of errors that a function raises.
const (
	deniedCode  = "42501"
	valueClass  = "22"
	raisedClass = "P0"
)

// blame tells a caller of the failures that are their own. A privilege that their role lacks is no sign that the
// table has changed, so it must not make the source describe that again.
func (id *identity) blame(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	_, isArgument := errors.AsType[*connection.Error](err)
	isValue := strings.HasPrefix(e.Code, valueClass)
	switch {
	case !id.applied && id.role != "" && (e.Code == deniedCode || isValue):
		return caller.RefusedRole(e)
	case !id.applied, isArgument:
		return err
	case e.Code == deniedCode && id.role != "":
		return &connection.Error{Code: connection.Unauthenticated, Cause: e,
			Message: "the caller's role may not read a table or a column that this needs; send a token whose role may"}
	case isValue, strings.HasPrefix(e.Code, raisedClass):
		return fault.Mark(e, fault.BadClaim)
	}
	return err
}

// everyRow runs statements as the login role. PostgreSQL fails one that a policy would take rows from.
type everyRow struct{ pool *pool }

func (everyRow) identify(context.Context) (*identity, error) {
	return &identity{sql: settingsSQL("row_security"), args: sqlsource.Strings([]string{"off"})}, nil
}

// Run implements [sqlsource.Runner].
func (r everyRow) Run(ctx context.Context, statements []sqlsource.Statement) error {
	id, _ := r.identify(ctx) // it cannot fail
	return r.pool.runAs(ctx, id, statements)
}

// identifySnapshot gives a transaction that has begun the settings of the caller in ctx, if the source has any.
func (s *Source) identifySnapshot(ctx context.Context, conn *session) error {
	conn.role = ""
	if s.identify == nil {
		return nil
	}
	id, err := s.identify(ctx)
	if err != nil {
		return err
	}
	statements, err := conn.assume(id, nil)
	if err != nil {
		return err
	}
	return id.blame(conn.Run(ctx, statements))
}
