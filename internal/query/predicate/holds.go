package predicate

import (
	"errors"

	"github.com/riffle-graphql/riffle/connection"
)

// errSQL is the failure to evaluate a Clause, which only a database can do.
var errSQL = errors.New("a condition in SQL needs a database")

// Row is a row that [Holds] can test.
type Row interface {
	Value(connection.Column) (connection.Value, error)
	// Table returns all the rows of another table of its source.
	Table(name string) ([]Row, error)
}

// Holds reports whether a row passes a predicate. It tests operands in order, and stops at one that decides.
func Holds(p connection.Predicate, row Row) (bool, error) {
	switch p := p.(type) {
	case nil:
		return true, nil
	case connection.And:
		failed, err := anyGives(false, p, row)
		return err == nil && !failed, err
	case connection.Or:
		return anyGives(true, p, row)
	case connection.Not:
		passes, err := Holds(p.Operand, row)
		return err == nil && !passes, err
	case connection.Condition:
		v, err := row.Value(p.Column)
		return err == nil && p.Holds(v), err
	case connection.Exists:
		return exists(p, row)
	default:
		return false, errSQL
	}
}

// anyGives reports whether any of the operands has that outcome for the row.
func anyGives(outcome bool, operands []connection.Predicate, row Row) (bool, error) {
	for _, p := range operands {
		passes, err := Holds(p, row)
		if err != nil {
			return false, err
		}
		if passes == outcome {
			return true, nil
		}
	}
	return false, nil
}

func exists(e connection.Exists, row Row) (bool, error) {
	var where connection.And
	for i, from := range e.From {
		v, err := row.Value(from)
		if err != nil || v.IsNull() {
			return false, err
		}
		where = append(where, Test(e.To[i], connection.Eq, v))
	}
	where = append(where, e.Where) // last, so that only related rows are put to it
	candidates, err := row.Table(e.Table)
	if err != nil {
		return false, err
	}
	for _, candidate := range candidates {
		passes, err := Holds(where, candidate)
		if passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}
