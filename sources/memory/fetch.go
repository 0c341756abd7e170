package memory

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/sources/internal/jsonpath"
)

var errSQL = errors.New("a memory source has no SQL; use columns and conditions")

// Capabilities implements [connection.Capable].
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	return s, []connection.Capability{connection.CanCount, connection.CanFilter, connection.CanExists, connection.CanSubstring, connection.CanDerive}
}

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
	t, err := s.table(q.Table)
	if err != nil {
		return nil, err
	}
	var columns []connection.Column
	for _, key := range q.Order {
		columns = append(columns, key.Column)
	}
	columns = append(columns, q.Columns...)
	where := predicateOf(q, equal)
	if err := s.checkNames(t, columns, where); err != nil {
		return nil, err
	}
	var rows [][]connection.Value
	for _, stored := range t.Rows {
		r := row{source: s, table: t, stored: stored}
		if q.Through != nil {
			r.link = &linkSearch{query: q, equal: equal}
		}
		passes, err := predicate.Holds(where, r)
		if err != nil {
			return nil, err
		}
		if !passes {
			continue
		}
		values := make([]connection.Value, len(columns))
		for i, c := range columns {
			values[i], err = r.Value(c)
			if err != nil {
				return nil, err
			}
		}
		rows = append(rows, values)
	}
	return rows, nil
}

// predicateOf returns all that a row of a read must pass. Through a link table, it must have a link to the parent.
func predicateOf(q *connection.Query, equal []connection.Value) connection.Predicate {
	var match connection.And
	for i, c := range q.Match {
		match = append(match, predicate.Test(c, connection.Eq, equal[i]))
	}
	link := q.Through
	if link == nil {
		return predicate.All(match, predicate.OfQuery(q))
	}
	linked := connection.Exists{Table: link.Table, From: link.To, To: link.From, Where: predicate.All(match, predicate.OfLink(link))}
	return predicate.All(linked, predicate.OfQuery(q))
}

// checkNames fails for a table or a column that does not exist, even if no row would come to it.
func (s *Source) checkNames(t *table, columns []connection.Column, where connection.Predicate) error {
	for _, c := range columns {
		if _, err := s.describe(t, c); err != nil {
			return err
		}
	}
	_, err := predicate.Rewrite(where, func(leaf connection.Predicate) (connection.Predicate, error) {
		switch leaf := leaf.(type) {
		case connection.Condition:
			return leaf, s.checkNames(t, []connection.Column{leaf.Column}, nil)
		case connection.Exists:
			related, err := s.table(leaf.Table)
			if err != nil {
				return leaf, err
			}
			return leaf, errors.Join(s.checkNames(t, leaf.From, nil), s.checkNames(related, leaf.To, leaf.Where))
		default:
			return leaf, errSQL
		}
	})
	return err
}

// row is a stored row, as a [predicate.Row].
type row struct {
	source *Source
	table  *table
	stored []connection.Value
	// link is set for a row that is read through a link table.
	link *linkSearch
}

func (r row) Value(c connection.Column) (connection.Value, error) {
	switch derived := c.Derived.(type) {
	case *connection.Related:
		return r.related(derived)
	case *connection.Linked:
		return r.linked(derived.Column)
	case *connection.Guarded:
		passes, err := predicate.Holds(derived.When, r)
		if !passes {
			return connection.Value{}, err
		}
		return r.Value(derived.Column)
	}
	at, info, err := r.table.column(c)
	if err != nil {
		return connection.Value{}, err
	}
	v := r.stored[at]
	if v.IsNull() || c.Path == "" && info.Kind == r.table.Columns[at].Kind {
		return v, nil
	}
	v, err = jsonpath.Extract([]byte(v.String()), c)
	if err != nil {
		return v, connection.Errorf(connection.SourceUnavailable, "column %s: %v", c, err)
	}
	return v, nil
}

// related returns a column of the related row that has the lowest key, or NULL.
func (r row) related(related *connection.Related) (connection.Value, error) {
	q := &connection.Query{Table: related.Row.Table, Columns: []connection.Column{related.Column}, Match: related.Row.To, Filter: related.Row.Where}
	for _, c := range related.Key {
		q.Order = append(q.Order, connection.Key{Column: c})
	}
	var equal []connection.Value
	for _, from := range related.Row.From {
		v, err := r.Value(from)
		if err != nil || v.IsNull() {
			return connection.Value{}, err
		}
		equal = append(equal, v)
	}
	rows, err := r.source.matching(q, equal)
	if len(rows) == 0 {
		return connection.Value{}, err
	}
	return slices.MinFunc(rows, q.Compare)[len(q.Order)], nil
}

func (r row) Table(name string) ([]predicate.Row, error) {
	t, err := r.source.table(name)
	if err != nil {
		return nil, err
	}
	rows := make([]predicate.Row, len(t.Rows))
	for i, stored := range t.Rows {
		rows[i] = row{source: r.source, table: t, stored: stored}
	}
	return rows, nil
}
