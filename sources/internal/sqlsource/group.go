package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// group is the reads that differ only in Equal, and then their rows.
type group struct {
	q       *query
	read    *connection.Read
	parents []parent
	cells   []connection.Value
	meter   *budget.Meter
	// areHeads is true in the first step of a read of a long list, and horizon may be set in the second. See heads.go.
	areHeads bool
	horizon  []connection.Value
	// listed is true if each parent stands for an item of a list that only the database has yet. See aheadlist.go.
	listed bool
}

// parent is one read of a group: the values that it matches, and its rows.
type parent struct {
	index int
	equal []connection.Value // as stored
	// Its rows start at a place in the group's cells. It is done at its limit or its far bound.
	start, rows int
	done        bool
}

func (s *Source) group(ctx context.Context, reads []connection.Read) ([]*group, error) {
	var groups []*group
	stored := make([]connection.Value, 0, len(reads))
	for i := range reads {
		read := &reads[i]
		g, q := findGroup(groups[max(0, len(groups)-maxOpen):], read)
		if q == nil {
			// A resolved query has its own copy of the filter's values.
			err := budget.CallOf(ctx).Charge(filterSize(read.Query))
			if err != nil {
				return nil, err
			}
			if q, err = s.resolveOrReuse(ctx, read.Query); err != nil {
				return nil, err
			}
		}
		if g == nil {
			g = &group{q: q, read: read}
			groups = append(groups, g)
		}
		if len(read.Equal) != len(q.match) {
			return nil, fmt.Errorf("a read of %s has %d values for %d columns", read.Query.Table, len(read.Equal), len(q.match))
		}
		one, start := parent{index: i, done: q.empty}, len(stored)
		for j, v := range read.Equal {
			f := q.match[j].fit(v)
			stored = append(stored, f.Value)
			one.done = one.done || f.Place != Exact
		}
		one.equal = stored[start:]
		if g.parents == nil && len(q.match) > 0 && reads[len(reads)-1].Query == read.Query {
			g.parents = make([]parent, 0, min(len(reads)-i, 128))
		}
		g.parents = append(g.parents, one)
	}
	return groups, nil
}

// findGroup returns the group that a read belongs to, and its resolved query. Either may be nil.
func findGroup(groups []*group, read *connection.Read) (_ *group, q *query) {
	same := func(a, b connection.Bound) bool {
		return a.Inclusive == b.Inclusive && slices.Equal(a.Values, b.Values)
	}
	for _, g := range slices.Backward(groups) {
		if r := g.read; r.Query == read.Query {
			q = g.q
			if r.Limit == read.Limit && r.CountOnly == read.CountOnly && same(r.After, read.After) && same(r.Before, read.Before) {
				return g, q
			}
		}
	}
	return nil, q
}

// add takes the next row of a parent.
func (g *group) add(one *parent, row []connection.Value) error {
	width := len(g.q.outputs)
	switch {
	case g.read.CountOnly:
		one.rows = int(row[0].Int())
		return nil
	case one.done || len(g.read.Before.Values) > 0 && !row[width].Bool():
		one.done = true
		return nil
	case one.rows == 0:
		one.start = len(g.cells)
	case one.start+one.rows*width != len(g.cells):
		return errors.New("the database mixed the rows of several reads")
	}
	for i, c := range g.q.outputs {
		v, key, ok := row[i], i < len(g.q.keys), true
		if v.IsNull() {
			ok = !key || g.q.keys[i].nullable
		} else if c.Lift != nil {
			v, ok = c.Lift(v, key)
		}
		if !ok {
			return g.unreadable(c, row[i], key)
		}
		g.cells = append(g.cells, v)
	}
	one.rows++
	one.done = one.rows == g.read.Limit
	return g.meter.Add(sizeOf(g.cells[len(g.cells)-width:]))
}

// unreadable tells the client what is wrong with a stored value, without showing it.
func (g *group) unreadable(c *Column, v connection.Value, key bool) error {
	what, role := "an expression", "a value"
	if c.Info.Name != "" {
		what = fmt.Sprintf("column %q", c.Info.Name)
	}
	if key {
		role = "a sort value"
	}
	fault := "is not " + c.Expected
	if v.IsNull() {
		fault = "is NULL, though the column is a key or is declared NOT NULL"
	}
	err := connection.Errorf(connection.SourceUnavailable, "%s of %q holds %s that %s; correct the stored data", what, g.q.table.Info.Name, role, fault)
	err.Cause = Stale(errors.New(err.Message)) // the table may have changed since its types were learned
	return err
}

func (g *group) deliver(rows []connection.Rows) {
	for _, one := range g.parents {
		rows[one.index] = connection.Rows{Len: one.rows, Opaque: g.q.opaque}
		if end := one.start + one.rows*len(g.q.outputs); !g.read.CountOnly && one.rows > 0 {
			rows[one.index].Cells = g.cells[one.start:end:end]
		}
	}
}
