package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// Under a session, the login role may have no privileges, and no one role need have them all: perhaps "anon" reads
// posts, and only "member" reads drafts. All callers share a table's description, so this file makes it from what
// the callers' roles may read together. PostgreSQL then holds each read to its own role's privileges.

// rolesSQL lists the roles that the login role may become, and whether they pass over row security. $1 holds the
// roles that the session names, which come first, and $2 is true if callers can have no others.
const rolesSQL = `SELECT rolname::text, rolsuper OR rolbypassrls FROM pg_roles
WHERE pg_has_role(session_user, oid, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END)
AND rolname <> session_user AND (rolname = ANY ($1::text[]) OR NOT $2 AND rolname !~ '^pg_')
ORDER BY rolname <> ALL ($1::text[]), rolname LIMIT cardinality($1::text[]) + $3`

// maxUnnamedRoles bounds the work of describing where each user has a role. Such roles are alike as a rule.
const maxUnnamedRoles = 16

// role is one that callers may have. Its name is empty for the login role, if the session sets no other.
type role struct {
	name     string
	bypasses bool
}

type roleCache struct {
	// last is what the server last said. It is asked again whenever tables are described.
	last atomic.Pointer[[]role]
	// verified is set once the roles that the session names have been found.
	verified atomic.Bool
}

// loadRoles returns the callers' roles. Those under row security come first.
func (c *callers) loadRoles(ctx context.Context) ([]role, error) {
	if c.roleAt < 0 {
		return []role{{}}, nil
	}
	setting := c.session.Settings[c.roleAt]
	var rows [][]connection.Value
	list := sqlsource.Gather(&rows, rolesSQL)
	list.Args = []connection.Value{
		connection.ListValue(sqlsource.Strings(setting.Roles())...),
		connection.BoolValue(setting.Claim == "" || setting.Allow != nil),
		connection.IntValue(maxUnnamedRoles),
	}
	if err := c.pool.Run(ctx, []sqlsource.Statement{list}); err != nil {
		return nil, err
	}
	var held, bypassing []role
	for _, row := range rows {
		if r := (role{row[0].String(), row[1].Bool()}); r.bypasses {
			bypassing = append(bypassing, r)
		} else {
			held = append(held, r)
		}
	}
	roles := slices.Concat(held, bypassing)
	c.roles.last.Store(&roles)
	return roles, nil
}

func (c *callers) knownRoles(ctx context.Context) ([]role, error) {
	if roles := c.roles.last.Load(); roles != nil {
		return *roles, nil
	}
	return c.loadRoles(ctx)
}

var errNoRoles = errors.New("the session sets a role, and the login role may become none; run GRANT role TO login for each that callers have")

// verify fails if a role that the session names cannot be used. Once it has passed it asks no more, so that a
// role which is revoked later fails only its own callers.
func (c *callers) verify(ctx context.Context) error {
	if c.roleAt < 0 || c.roles.verified.Load() {
		return nil
	}
	roles, err := c.loadRoles(ctx)
	if err != nil {
		return err
	}
	for _, name := range c.session.Settings[c.roleAt].Roles() {
		if !slices.ContainsFunc(roles, func(r role) bool { return r.name == name }) {
			return fmt.Errorf("%w: the session names the role %q, which is the login role or is not granted to it; "+
				"name another, or run GRANT %s TO the login role", connection.ErrMisconfigured, name, dialect.Quote(name))
		}
	}
	if len(roles) == 0 {
		return fmt.Errorf("%w: %w", connection.ErrMisconfigured, errNoRoles)
	}
	c.roles.verified.Store(true)
	return nil
}

// zeros is valid as a number, a UUID and text.
const zeros = "00000000000000000000000000000000"

// standIns holds values for the settings that have no default, in the order in which they are tried. The planner
// evaluates a policy such as tenant = current_setting('app.tenant')::uuid, even for a statement that reads no rows.
var standIns = []struct{ claim, allClaims string }{
	{"", "{}"},
	{zeros, `{"sub": "` + zeros + `"}`},
	{"{}", "{}"},
}

// asRole runs statements under one role, for no caller. It hands over no rows unless all of them succeed.
type asRole struct {
	*callers
	role role
}

// Run implements [sqlsource.Runner].
func (r asRole) Run(ctx context.Context, statements []sqlsource.Statement) error {
	var first error
	for _, standIn := range standIns {
		values := make([]string, len(r.session.Settings))
		for i, setting := range r.session.Settings {
			switch {
			case i == r.roleAt:
				values[i] = r.role.name
			case setting.Claim == caller.AllClaims:
				values[i] = standIn.allClaims
			default:
				values[i] = cmp.Or(setting.Default, standIn.claim)
			}
		}
		err := r.runWhole(ctx, r.identityOf(values), statements)
		if !hasCode(err, valueClass) && !hasCode(err, raisedClass) {
			return err
		}
		first = cmp.Or(first, err)
	}
	return fmt.Errorf("%w; if a policy fails because there is no caller, let it take an empty setting, or give the setting a default", first)
}

func (c *callers) runWhole(ctx context.Context, id *identity, statements []sqlsource.Statement) error {
	rows := make([][][]connection.Value, len(statements))
	held := slices.Clone(statements)
	for i := range held {
		held[i].Row = sqlsource.Gather(&rows[i], "").Row
	}
	if err := c.pool.runAs(ctx, id, held); err != nil {
		return err
	}
	for i, st := range statements {
		for _, row := range rows[i] {
			if err := st.Row(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasCode reports whether an error is the server's, with a code or in a class.
func hasCode(err error, prefix string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && strings.HasPrefix(e.Code, prefix)
}

// cannotRun reports whether another role might do better. One that may not use a schema is told that the tables and
// functions in it do not exist.
func cannotRun(err error) bool { return hasCode(err, "42") }

// moreTelling prefers any failure to a lack of privilege, which may only mean that the role was the wrong one.
func moreTelling(first, next error) error {
	if first == nil || hasCode(first, deniedCode) && !hasCode(next, deniedCode) {
		return next
	}
	return first
}

// runAsAnyRole runs statements under the first of the callers' roles that can.
func (c *callers) runAsAnyRole(ctx context.Context, statements []sqlsource.Statement) error {
	roles, err := c.knownRoles(ctx)
	if err != nil {
		return err
	}
	var failure error
	for _, r := range roles {
		err := asRole{c, r}.Run(ctx, statements)
		if !cannotRun(err) {
			return err
		}
		failure = moreTelling(failure, err)
	}
	return cmp.Or(failure, errNoRoles)
}

// sessionEngine reads as the caller, and describes for all callers.
type sessionEngine struct {
	engine
	callers *callers
}

func (e sessionEngine) as(r role) engine { return engine{asRole{e.callers, r}} }

// Describe gives the tables and columns that any of the roles may read. Their names in SQL have their schemas, since
// the search path differs from role to role.
func (e sessionEngine) Describe(ctx context.Context, name string) ([]*sqlsource.Table, error) {
	roles, err := e.callers.loadRoles(ctx)
	if err != nil {
		return nil, err
	}
	var all []*sqlsource.Table
	bySQL := map[string]*sqlsource.Table{}
	for _, r := range roles {
		tables, err := e.as(r).describe(ctx, name, qualifiedName)
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			if known := bySQL[t.SQL]; known != nil {
				addColumns(known, t)
			} else {
				bySQL[t.SQL] = t
				all = append(all, t)
			}
		}
	}
	return all, nil
}

// addColumns adds to a table the columns that only another role's description of it has.
func addColumns(t, other *sqlsource.Table) {
	for _, c := range other.Columns {
		if t.Named(c.Info.Name) == nil {
			t.Columns = append(t.Columns, c)
		}
	}
	if t.Enums == nil {
		t.Enums = other.Enums
	} else {
		maps.Copy(t.Enums, other.Enums)
	}
}

func (e sessionEngine) Versions(ctx context.Context, t *sqlsource.Table) (sqlsource.Versions, error) {
	return e.engine.Versions(caller.Describing(ctx), t)
}

func (e sessionEngine) Expression(ctx context.Context, t *sqlsource.Table, sql string) (*sqlsource.Column, error) {
	return e.engine.Expression(caller.Describing(ctx), t, sql)
}

func (e sessionEngine) Path(ctx context.Context, t *sqlsource.Table, base *sqlsource.Column, steps []string, kind connection.Kind) (*sqlsource.Column, error) {
	return e.engine.Path(caller.Describing(ctx), t, base, steps, kind)
}

// Probe asks under each role until one uses an index, since a role that no policy admits gets a plan with no scan.
// A role that passes over row security counts only if no other may read the table.
func (e sessionEngine) Probe(ctx context.Context, t *sqlsource.Table, where, orderBy string) (*sqlsource.Index, error) {
	roles, err := e.callers.knownRoles(ctx)
	if err != nil {
		return nil, err
	}
	var failure error
	planned := false
	for _, r := range roles {
		if planned && r.bypasses {
			break
		}
		index, err := e.as(r).Probe(ctx, t, where, orderBy)
		switch {
		case cannotRun(err):
			failure = moreTelling(failure, err)
		case err != nil || index != nil:
			return index, err
		default:
			planned = true
		}
	}
	if planned {
		return nil, nil
	}
	return nil, cmp.Or(failure, errNoRoles)
}
