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
	members []member
	cells   []connection.Value
	meter   *budget.Meter
	// areHeads is true in the first step of a read of a long list, and horizon may be set in the second. See heads.go.
	areHeads bool
	horizon  []connection.Value
}

// member is one read of a group.
type member struct {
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
			if q, err = s.resolve(ctx, read.Query); err != nil {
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
		m, start := member{index: i, done: q.empty}, len(stored)
		for j, v := range read.Equal {
			f := q.match[j].fit(v)
			stored, m.done = append(stored, f.Value), m.done || f.Place != Exact
		}
		m.equal = stored[start:]
		if g.members == nil && len(q.match) > 0 && reads[len(reads)-1].Query == read.Query {
			g.members = make([]member, 0, min(len(reads)-i, 128))
		}
		g.members = append(g.members, m)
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
			if q = g.q; r.Limit == read.Limit && r.CountOnly == read.CountOnly && same(r.After, read.After) && same(r.Before, read.Before) {
				return g, q
			}
		}
	}
	return nil, q
}

// add takes the next row of a member.
func (g *group) add(m *member, row []connection.Value) error {
	width := len(g.q.outputs)
	switch {
	case g.read.CountOnly:
		m.rows = int(row[0].Int())
		return nil
	case m.done || len(g.read.Before.Values) > 0 && !row[width].Bool():
		m.done = true
		return nil
	case m.rows == 0:
		m.start = len(g.cells)
	case m.start+m.rows*width != len(g.cells):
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
	m.rows++
	m.done = m.rows == g.read.Limit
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
	for _, m := range g.members {
		rows[m.index] = connection.Rows{Len: m.rows, Opaque: g.q.opaque}
		if end := m.start + m.rows*len(g.q.outputs); !g.read.CountOnly && m.rows > 0 {
			rows[m.index].Cells = g.cells[m.start:end:end]
		}
	}
}
