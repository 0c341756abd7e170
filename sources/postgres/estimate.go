package postgres

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// rowSecuritySQL sets row_security to $1 until the transaction ends, or with the empty text resets it.
const rowSecuritySQL = `SELECT set_config('row_security', nullif($1, ''), true)`

// maxEstimate keeps a sum of estimates far from overflowing. The planner's own go up to 1e100.
const maxEstimate = 1e15

// Estimate implements [sqlsource.Estimator].
//
// Statistics cover the rows that a policy hides. With row_security off, PostgreSQL refuses to plan a statement
// to which any policy would apply, even in an author's subquery, and then there are no estimates.
func (e engine) Estimate(ctx context.Context, statements []sqlsource.Statement) ([]connection.Value, error) {
	guesses := make([]connection.Value, len(statements))
	var ignored [][]connection.Value
	batch := []sqlsource.Statement{sqlsource.Gather(&ignored, rowSecuritySQL, "off")}
	for i, st := range statements {
		st.SQL = "EXPLAIN (FORMAT JSON) " + st.SQL
		st.Row = func(row []connection.Value) (err error) {
			guesses[i], err = plannedRows(row[0].String())
			return err
		}
		batch = append(batch, st)
	}
	err := e.Run(ctx, append(batch, sqlsource.Gather(&ignored, rowSecuritySQL, "")))
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Code == "42501" { // insufficient_privilege
		return make([]connection.Value, len(statements)), nil
	}
	return guesses, err
}

func plannedRows(text string) (connection.Value, error) {
	var plans [1]struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	err := json.Unmarshal([]byte(text), &plans)
	return connection.IntValue(int64(min(plans[0].Plan.Rows, maxEstimate))), err
}
