package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Fetch implements [connection.Source].
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rows, err := s.fetch(ctx, reads)
	if errors.Is(err, ErrStale) {
		for i := range reads {
			s.forget(reads[i].Query)
		}
		rows, err = s.fetch(ctx, reads)
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return rows, err
}

func (s *Source) fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	groups, err := s.group(ctx, reads)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	for _, g := range groups {
		statements = g.appendStatements(statements, s.dialect)
	}
	for _, st := range statements {
		if len(st.Args) > maxArgs {
			return nil, connection.Errorf(connection.BadUserInput, "the filter has too many values; use shorter lists")
		}
	}
	if len(statements) > 0 {
		if err := s.engine.Run(ctx, statements); err != nil {
			return nil, err
		}
	}
	rows := make([]connection.Rows, len(reads))
	for _, g := range groups {
		g.deliver(rows)
	}
	return rows, nil
}

const (
	// maxArgs is SQLite's limit on parameters, the lowest of the engines'.
	maxArgs = 32766
	// maxUnion and maxList are the most reads in one UNION ALL and in one list of parameters.
	maxUnion, maxList = 500, 8192
	// maxOpen is how many of the latest groups a read is compared with.
	maxOpen = 128
)

// group is the reads that differ only in Equal, and then their rows.
type group struct {
	q       *query
	read    *connection.Read
	members []member
	cells   []connection.Value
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
			var err error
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

func (g *group) appendStatements(statements []Statement, d *Dialect) []Statement {
	live := make([]*member, 0, len(g.members))
	for i := range g.members {
		if !g.members[i].done {
			live = append(live, &g.members[i])
		}
	}
	if !g.read.CountOnly {
		g.cells = make([]connection.Value, 0, min(len(live)*min(g.read.Limit, 512), 512)*len(g.q.outputs))
	}
	size, write := 1, g.single
	switch {
	case len(live) < 2:
	case g.isLookUp():
		if size, write = maxList, g.lookUp; g.q.match[0].ArrayParam != "" {
			size = len(live)
		}
	case d.Batching == Union:
		size, write = maxUnion, g.unions
	case d.Batching == Lateral && g.sharesBranches():
		size, write = len(live), g.lateral
	}
	for members := range slices.Chunk(live, size) {
		p := newPage(d, g.q, g.read)
		if row := write(p, members); row != nil {
			statements = append(statements, Statement{SQL: string(p.sql), Args: p.args, Binary: g.binary(d), Row: row})
		}
	}
	return statements
}

func (g *group) isLookUp() bool {
	q := g.q
	return len(q.keys) == 0 && len(q.match) == 1 && q.match[0].Keyed && q.link == nil && q.path.single &&
		!g.read.CountOnly && len(g.read.Before.Values) == 0
}

// sharesBranches reports whether one text of SQL serves all members, whatever their values.
func (g *group) sharesBranches() bool {
	bounded := g.q.keys[:min(len(g.q.keys), max(len(g.read.After.Values), len(g.read.Before.Values)))]
	return len(g.q.match) > 0 && !slices.ContainsFunc(g.q.match, func(c *Column) bool {
		return c.ArrayParam == "" || slices.ContainsFunc(bounded, func(k key) bool { return k.column.is(c) })
	})
}

func (g *group) binary(d *Dialect) []bool {
	if d.Batching != Union || g.read.CountOnly {
		return nil
	}
	binary := make([]bool, len(g.q.outputs), len(g.q.outputs)+1)
	for i, c := range g.q.outputs {
		binary[i] = c.Stored == connection.Bytes
	}
	if g.isLookUp() {
		binary = append(binary, g.q.match[0].Stored == connection.Bytes)
	}
	return binary
}

func (g *group) branches(d *Dialect, m *member) []branch {
	pins := make([]test, len(g.q.match))
	for i, c := range g.q.match {
		pins[i] = test{column: c, op: equal, value: m.equal[i]}
	}
	return g.q.branches(d, g.read, pins)
}

// A rowFunc takes the rows of a statement. Each of the next four methods writes a statement for some members
// and returns its rowFunc, or nil if it can have no rows.
type rowFunc = func([]connection.Value) error

func (g *group) single(p *page, members []*member) rowFunc {
	branches := g.branches(p.dialect, members[0])
	if len(branches) == 0 {
		return nil
	}
	p.whole(branches, true)
	return func(row []connection.Value) error { return g.add(members[0], row) }
}

func (g *group) lateral(p *page, members []*member) rowFunc {
	branches := g.branches(p.dialect, members[0])
	if len(branches) == 0 {
		return nil
	}
	equals := make([][]connection.Value, len(members))
	for i, m := range members {
		equals[i] = m.equal
	}
	p.lateral(branches, equals)
	return g.numbered(members)
}

func (g *group) unions(p *page, members []*member) rowFunc {
	var reads [][]branch
	var asked []*member
	for _, m := range members {
		if branches := g.branches(p.dialect, m); len(branches) > 0 {
			reads, asked = append(reads, branches), append(asked, m)
		}
	}
	if len(reads) == 0 {
		return nil
	}
	p.unions(reads)
	return g.numbered(asked)
}

func (g *group) numbered(members []*member) rowFunc {
	return func(row []connection.Value) error { return g.add(members[row[len(row)-1].Int()-1], row) }
}

func (g *group) lookUp(p *page, members []*member) rowFunc {
	values := make([]connection.Value, len(members))
	slices.SortFunc(members, func(a, b *member) int { return connection.Compare(a.equal[0], b.equal[0]) })
	for i, m := range members {
		values[i] = m.equal[0]
	}
	p.lookUp(values)
	return func(row []connection.Value) error {
		v, _ := row[len(row)-1].Convert(values[0].Kind())
		i, _ := slices.BinarySearchFunc(values, v, connection.Compare)
		for ; i < len(values) && connection.Compare(values[i], v) == 0; i++ {
			if err := g.add(members[i], row); err != nil {
				return err
			}
		}
		return nil
	}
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
	return nil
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
	err.Cause = ErrStale // the table may have changed since its types were learned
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
