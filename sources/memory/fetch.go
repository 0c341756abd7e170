package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/jsonpath"
)

var errSQL = errors.New("a memory source has no SQL; use columns and conditions")

// Fetch implements [connection.Source].
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	answers := make([]connection.Rows, len(reads))
	for i, read := range reads {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows, err := s.matching(read.Query, read.Equal)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(row []connection.Value) bool {
			return !inside(read.Query, row, read.After, 1) || !inside(read.Query, row, read.Before, -1)
		})
		slices.SortFunc(rows, read.Query.Compare)
		rows = rows[:min(len(rows), read.Limit)]
		answers[i] = connection.Rows{Len: len(rows), Cells: slices.Concat(rows...)}
	}
	return answers, nil
}

// inside reports whether a row lies on the given side of a bound: 1 is after it, and -1 is before it.
func inside(q *connection.Query, row []connection.Value, bound connection.Bound, side int) bool {
	for i, v := range bound.Values {
		if converted, ok := v.Convert(row[i].Kind()); ok {
			v = converted
		}
		if order := q.Order[i].Compare(row[i], v); order != 0 {
			return order*side > 0
		}
	}
	return bound.Inclusive || len(bound.Values) == 0
}

// matching returns the rows of a query, in no order.
func (s *Source) matching(q *connection.Query, equal []connection.Value) ([][]connection.Value, error) {
	if hasSQL(q) {
		return nil, errSQL
	}
	var columns []connection.Column
	for _, key := range q.Order {
		columns = append(columns, key.Column)
	}
	columns = append(columns, q.Columns...)
	link := q.Through
	if link == nil {
		return s.scan(q.Table, columns, withEqual(q.Where, q.Match, equal))
	}
	pairs, err := s.scan(link.Table, link.From, withEqual(link.Where, q.Match, equal))
	if err != nil {
		return nil, err
	}
	var rows [][]connection.Value
	for _, from := range pairs {
		linked, err := s.scan(q.Table, columns, withEqual(q.Where, link.To, from))
		if err != nil {
			return nil, err
		}
		rows = append(rows, linked...)
	}
	return rows, nil
}

func hasSQL(q *connection.Query) bool {
	return len(q.SQL) > 0 || q.Through != nil && len(q.Through.SQL) > 0
}

func withEqual(where []connection.Condition, columns []connection.Column, values []connection.Value) []connection.Condition {
	where = slices.Clone(where)
	for i, c := range columns {
		where = append(where, connection.Condition{Column: c, Op: connection.Eq, Values: values[i : i+1]})
	}
	return where
}

// scan returns some columns of the rows that pass all of the conditions.
func (s *Source) scan(table string, columns []connection.Column, where []connection.Condition) ([][]connection.Value, error) {
	t, err := s.table(table)
	if err != nil {
		return nil, err
	}
	kept := t.Rows
	for _, condition := range where {
		values, err := t.values(condition.Column, kept)
		if err != nil {
			return nil, err
		}
		var passed [][]connection.Value
		for i, v := range values {
			if condition.Holds(v) {
				passed = append(passed, kept[i])
			}
		}
		kept = passed
	}
	rows := make([][]connection.Value, len(kept))
	for i := range rows {
		rows[i] = make([]connection.Value, len(columns))
	}
	for j, c := range columns {
		values, err := t.values(c, kept)
		if err != nil {
			return nil, err
		}
		for i, v := range values {
			rows[i][j] = v
		}
	}
	return rows, nil
}

// values returns what each of the stored rows has in a column.
func (t *table) values(c connection.Column, rows [][]connection.Value) ([]connection.Value, error) {
	at, info, err := t.column(c)
	if err != nil {
		return nil, err
	}
	values := make([]connection.Value, len(rows))
	for i, row := range rows {
		v := row[at]
		if !v.IsNull() && (c.Path != "" || info.Kind != t.Columns[at].Kind) {
			if v, err = jsonpath.Extract([]byte(v.String()), c); err != nil {
				return nil, connection.Errorf(connection.SourceUnavailable, "column %s: %v", c, err)
			}
		}
		values[i] = v
	}
	return values, nil
}
