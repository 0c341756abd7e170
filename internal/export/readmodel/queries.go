package readmodel

import (
	"errors"
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// group is the parts whose rows one query reads.
type group struct {
	parts []int
	match []connection.Column
	where connection.Predicate
}

// Queries implements [connection.Copy]. Parts whose tests come to the same share a query. That is nearly always
// all of them, since a filter names a field, and a field has one column for all the types.
func (r *reader) Queries(s connection.Share) ([]*connection.Query, bool) {
	var groups []group
	for _, i := range s.Parts {
		own := group{parts: []int{i}, match: r.parts[i].match}
		if len(s.Narrow) > 0 {
			var err error
			own.where, err = r.translate(r.parts[i].typ, predicate.OfNarrowing(&s.Narrow[i]))
			if err != nil {
				return nil, false
			}
		}
		at := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.match, own.match) && reflect.DeepEqual(g.where, own.where) })
		if at < 0 {
			groups = append(groups, own)
		} else {
			groups[at].parts = append(groups[at].parts, i)
		}
	}
	var queries []*connection.Query
	for _, g := range groups {
		types, branches := r.rowsOf(g.parts, s.Marks)
		if r.canFilter {
			branches = []connection.Predicate{predicate.Any(branches...)}
		}
		// No row passes two branches, so a source that takes no Or can have a query for each.
		for _, branch := range branches {
			q := r.query
			q.Match = g.match
			predicate.NarrowQuery(&q, predicate.All(g.where, types, branch))
			if q.Filter != nil && !r.canFilter {
				return nil, false
			}
			queries = append(queries, &q)
		}
	}
	return queries, true
}

var errOtherTables = errors.New("a read model holds only the columns of its rows")

// translate puts the tests of a type's own table in terms of the read model's columns.
func (r *reader) translate(typ string, p connection.Predicate) (connection.Predicate, error) {
	return predicate.Rewrite(p, func(leaf connection.Predicate) (connection.Predicate, error) {
		c, ok := leaf.(connection.Condition)
		if !ok || c.Column.Derived != nil {
			return nil, errOtherTables
		}
		c.Column = r.column(typ, c.Column)
		return c, nil
	})
}

// identityColumns hold a row's type, shard and origin: the parts of [part.identity], from coarse to fine.
var identityColumns = []connection.Column{{Name: TypeColumn}, {Name: ShardColumn}, {Name: OriginColumn}}

// rowsOf returns the tests that keep a query to the rows of some parts, at or below their marks. A row must
// pass types, and one of the branches. It tests no more of the identity than it takes to tell the parts from the others.
func (r *reader) rowsOf(parts []int, marks []connection.Value) (types connection.Predicate, branches []connection.Predicate) {
	var names []connection.Value
	for _, i := range parts {
		names = append(names, r.parts[i].identity[0])
	}
	names = slices.Compact(names)
	if len(names) < len(r.keys) {
		types = predicate.Test(identityColumns[0], connection.In, names...)
	}
	columns := len(identityColumns)
	if len(marks) == 0 {
		columns = r.columnsToTell(parts)
	}
	if columns == 1 {
		return types, []connection.Predicate{predicate.True}
	}
	for _, i := range parts {
		var branch connection.And
		for j, column := range identityColumns[:columns] {
			branch = append(branch, predicate.Test(column, connection.Eq, r.parts[i].identity[j]))
		}
		if len(marks) > 0 {
			branch = append(branch, predicate.Test(r.parts[i].pin, connection.Lte, marks[i]))
		}
		if !slices.ContainsFunc(branches, func(other connection.Predicate) bool { return reflect.DeepEqual(other, branch) }) {
			branches = append(branches, branch)
		}
	}
	return types, branches
}

// columnsToTell returns how many of the identity's columns it takes to tell some parts from all the others:
// 1 if their types will do, 2 if it takes their shards too, and otherwise 3.
func (r *reader) columnsToTell(parts []int) int {
	columns := 1
	for other := range r.parts {
		if _, chosen := slices.BinarySearch(parts, other); chosen {
			continue
		}
		for _, i := range parts {
			a, b := r.parts[other].identity, r.parts[i].identity
			if a[0] == b[0] && a[1] == b[1] {
				return 3
			}
			if a[0] == b[0] {
				columns = 2
			}
		}
	}
	return columns
}
