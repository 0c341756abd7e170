package postgres

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/fault"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// classify says what to do about a statement's failure: run it again, describe its table anew, or tell the
// client what is wrong. The codes are in appendix A of PostgreSQL's manual.
func classify(err error) error {
	if _, refused := errors.AsType[*connection.Error](err); refused {
		return err
	}
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case e.Code == "40001", e.Code == "40P01": // a standby's conflict with recovery, or a deadlock
		return sqlsource.Interrupted(err)
	case outdated(e):
		return sqlsource.Stale(err)
	case strings.HasPrefix(e.Code, "42"):
		return sqlsource.Stale(fault.Mark(err, reason(e)))
	}
	return fault.Mark(err, reason(e))
}

// reason is empty for an error that may pass.
func reason(e *pgconn.PgError) string {
	switch {
	case e.Code == "42P01":
		return fault.NoTable
	case e.Code == "42703":
		return fault.NoColumn
	case e.Code == "42501":
		return fault.Denied
	case e.Code == "55000" && e.Routine == "ExecOpenScanRelation":
		return "a materialized view has not been filled; the server's operator must refresh it"
	case e.Code == "57014", e.Code == "53400": // statement_timeout or a cancel request, temp_file_limit
		return fault.Stopped
	case strings.HasPrefix(e.Code, "42"), e.Code == "25006": // the latter is SQL that writes
		return fault.BadSQL
	case strings.HasPrefix(e.Code, "22"), e.Code == "21000": // a failed cast or the like, a subquery of several rows
		return fault.BadValue
	}
	return ""
}
