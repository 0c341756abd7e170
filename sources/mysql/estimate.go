package mysql

import (
	"context"
	"math"
	"strconv"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// explainSQL asks each server for its plan as a table whose last columns are rows, filtered and Extra.
var explainSQL = map[flavor]string{mySQL: "EXPLAIN FORMAT=TRADITIONAL ", mariaDB: "EXPLAIN EXTENDED "}

// maxEstimate keeps a sum of estimates far from overflowing.
const maxEstimate = 1e15

// Estimate implements [sqlsource.Estimator]. Vitess has none, since it would ask only one of its shards.
func (e engine) Estimate(ctx context.Context, statements []sqlsource.Statement) ([]connection.Value, error) {
	guesses := make([]connection.Value, len(statements))
	f, err := e.flavor(ctx)
	if err != nil || f == vitess {
		return guesses, err
	}
	for i, st := range statements {
		var plan [][]connection.Value
		st.SQL = explainSQL[f] + st.SQL
		st.Row = sqlsource.Gather(&plan, st.SQL).Row
		switch err := e.Run(ctx, []sqlsource.Statement{st}); {
		case number(err) == cannotExplainView: // an author's SQL reads one
		case err != nil:
			return nil, err
		default:
			guesses[i] = plannedRows(plan)
		}
	}
	return guesses, nil
}

// plannedRows works out the rows of a plan's outermost SELECT. Each of its tables is read once for each row of
// those before it: 200 links, and then 1 row for each of which 50% pass, make 100.
func plannedRows(plan [][]connection.Value) connection.Value {
	product, known := 1.0, false
	for _, table := range plan {
		rows, rowsErr := strconv.ParseFloat(table[len(table)-3].String(), 64)
		percent, percentErr := strconv.ParseFloat(table[len(table)-2].String(), 64)
		if table[0].String() == "1" && rowsErr == nil && percentErr == nil {
			product *= rows * percent / 100
			known = true
		}
	}
	if !known {
		return connection.Value{}
	}
	return connection.IntValue(int64(math.Round(min(product, maxEstimate))))
}
