package predicate

import (
	"errors"

	"github.com/riffle-graphql/riffle/connection"
)

// ErrSQL is the failure to evaluate a Clause, which only a database can do.
var ErrSQL = errors.New("a condition in SQL needs a database")

// Row is a row that [Holds] can test.
type Row interface {
	Value(connection.Column) (connection.Value, error)
	// Table returns all the rows of another table of its source.
	Table(name string) ([]Row, error)
}

// Holds reports whether a row passes a predicate. It replaces each leaf by its outcome, which leaves a constant.
func Holds(p connection.Predicate, row Row) (bool, error) {
	outcome, err := Rewrite(p, func(leaf connection.Predicate) (connection.Predicate, error) {
		switch leaf := leaf.(type) {
		case connection.Condition:
			v, err := row.Value(leaf.Column)
			return Constant(err == nil && leaf.Holds(v)), err
		case connection.Exists:
			found, err := exists(leaf, row)
			return Constant(found), err
		default:
			return False, ErrSQL
		}
	})
	return err == nil && IsTrue(outcome), err
}

func exists(e connection.Exists, row Row) (bool, error) {
	related := []connection.Predicate{e.Where}
	for i, from := range e.From {
		v, err := row.Value(from)
		if err != nil || v.IsNull() {
			return false, err
		}
		related = append(related, Test(e.To[i], connection.Eq, v))
	}
	candidates, err := row.Table(e.Table)
	if err != nil {
		return false, err
	}
	where := All(related...)
	for _, candidate := range candidates {
		passes, err := Holds(where, candidate)
		if passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}
