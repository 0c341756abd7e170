package sqlsource

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/alike"
)

const (
	// maxArgs is SQLite's limit on parameters, the lowest of the engines'.
	maxArgs = 32766
	// maxUnion is the most SELECTs in one UNION ALL, and maxList the most reads in one list of parameters.
	maxUnion, maxList = 500, 8192
	// maxOpen is how many of the latest groups a read is compared with.
	maxOpen = 128
)

func (g *group) writeStatements(ctx context.Context, out *outbox, d *Dialect) error {
	live := make([]*parent, 0, len(g.parents))
	for i := range g.parents {
		if !g.parents[i].done {
			live = append(live, &g.parents[i])
		}
	}
	if !g.read.CountOnly {
		// Room for one whole read, such as an export's, but not for all of a level, whose pages are often short.
		one := min(g.read.Limit, 4096)
		room := max(one, 512)
		if alike.IsMerged(ctx) { // live pages are mostly full
			room = 8192
		}
		g.cells = make([]connection.Value, 0, min(len(live)*one, room)*len(g.q.outputs))
	}
	// Each branch repeats the filter: a seek for each of 100 values, beside a text of 1 MB, would take 100 MB.
	filter := g.q.size()
	if len(live) > 0 && filter > maxPiece/maxRanges && filter*len(g.branches(d, live[0])) > 4*maxPiece {
		g.q = g.q.withWholeLists()
	}
	write, size := g.form(out.source, live, filter)
	for len(live) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		parents := live[:min(size, len(live))]
		p := newPage(d, g.q, g.read)
		p.listed = g.listed
		row := write(p, parents)
		switch {
		case row == nil:
			live = live[len(parents):]
		case len(p.args) <= maxArgs:
			st := Statement{SQL: string(p.sql), Args: p.args, Binary: g.binary(d), MostRows: p.mostRows, Reusable: p.reusable, UsesVariable: g.listed, Row: row}
			if err := out.add(ctx, g.read, st); err != nil {
				return err
			}
			live = live[len(parents):]
		case len(parents) > 1:
			size = len(parents) / 2
		case g.q.path.walked > 0 || g.q.alternatives != nil:
			g.q = g.q.withWholeLists()
		default:
			return connection.Errorf(connection.BadUserInput, "the filter has too many values; use shorter lists")
		}
	}
	return nil
}

// form chooses how to write the statements for some parents, and how many share one. Each seek repeats filter bytes of values.
func (g *group) form(s *Source, parents []*parent, filter int) (write func(*page, []*parent) rowFunc, size int) {
	d := s.dialect
	switch {
	case len(parents) < 2 || !g.q.merges(d):
		return g.single, 1
	case g.isLookUp() && g.q.match[0].ArrayParam != "":
		return g.lookUp, len(parents)
	case g.isLookUp():
		return g.lookUp, maxList
	case d.Batching == Lateral && g.sharesBranches():
		return g.lateral, len(parents)
	case d.Batching == Lateral:
		return g.single, 1
	}
	branches := g.branches(d, parents[0])
	selects := max(1, min(maxUnion, maxPiece/max(filter, 1)))
	switch chain := g.chainLength(s, branches); {
	case chain > 0:
		return g.chain, min(chain, selects)
	case d.Batching == Union:
		return g.unions, max(1, selects/max(1, len(branches)))
	case g.areHeads:
		return g.unions, max(1, headsPerUnion/max(1, len(branches)))
	}
	return g.single, 1
}

// withWholeLists returns a query that writes each IN once, instead of seeking to each of its values.
// That takes fewer parameters, and leaves the sorting to the engine.
func (q *query) withWholeLists() *query {
	path := *q.path
	path.walked = 0
	whole := *q
	whole.path, whole.alternatives = &path, nil
	return &whole
}

func (g *group) isLookUp() bool {
	q := g.q
	return len(q.keys) == 0 && len(q.match) == 1 && q.match[0].Keyed && q.link == nil && q.path.single && len(q.odd) == 0 &&
		!g.read.CountOnly && len(g.read.Before.Values) == 0
}

// sharesBranches reports whether one text of SQL serves all parents, whatever their values.
func (g *group) sharesBranches() bool {
	return len(g.q.match) > 0 && !slices.ContainsFunc(g.q.match, func(c *Column) bool { return c.ArrayParam == "" || g.isBounded(c) })
}

// isBounded reports whether a column is one of the keys that the read's bounds have a value for.
func (g *group) isBounded(c *Column) bool {
	bounded := g.q.keys[:min(len(g.q.keys), max(len(g.read.After.Values), len(g.read.Before.Values)))]
	return slices.ContainsFunc(bounded, func(k key) bool { return k.column.is(c) })
}

func (g *group) binary(d *Dialect) []bool {
	if !d.TextAsBytes || g.read.CountOnly {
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

func (g *group) branches(d *Dialect, one *parent) []branch {
	return g.q.branches(d, g.read, one.equal)
}

// A rowFunc takes the rows of a statement. Each method that [group.form] chooses from writes a statement for some parents
// and returns its rowFunc, or nil if it can have no rows.
type rowFunc = func([]connection.Value) error

func (g *group) single(p *page, parents []*parent) rowFunc {
	branches := g.branches(p.dialect, parents[0])
	if len(branches) == 0 {
		return nil
	}
	p.whole(branches, true)
	p.mostRows = g.mostRows(branches, 1)
	return func(row []connection.Value) error { return g.add(parents[0], row) }
}

func (g *group) lateral(p *page, parents []*parent) rowFunc {
	branches := g.branches(p.dialect, parents[0])
	if len(branches) == 0 {
		return nil
	}
	equals := make([][]connection.Value, len(parents))
	for i, one := range parents {
		equals[i] = one.equal
	}
	p.lateral(branches, equals)
	p.mostRows = g.mostRows(branches, len(parents))
	return g.numbered(parents)
}

func (g *group) unions(p *page, parents []*parent) rowFunc {
	var reads [][]branch
	var asked []*parent
	for _, one := range parents {
		if branches := g.branches(p.dialect, one); len(branches) > 0 {
			reads, asked = append(reads, branches), append(asked, one)
		}
	}
	if len(reads) == 0 {
		return nil
	}
	p.unions(reads)
	return g.numbered(asked)
}

func (g *group) numbered(parents []*parent) rowFunc {
	return func(row []connection.Value) error { return g.add(parents[row[len(row)-1].Int()-1], row) }
}

func (g *group) lookUp(p *page, parents []*parent) rowFunc {
	values := make([]connection.Value, len(parents))
	slices.SortFunc(parents, func(a, b *parent) int { return connection.Compare(a.equal[0], b.equal[0]) })
	for i, one := range parents {
		values[i] = one.equal[0]
	}
	p.lookUp(values)
	if g.q.isPredictable() {
		p.mostRows = len(values)
	}
	return func(row []connection.Value) error {
		v, _ := row[len(row)-1].Convert(values[0].Kind())
		i, _ := slices.BinarySearchFunc(values, v, connection.Compare)
		for ; i < len(values) && connection.Compare(values[i], v) == 0; i++ {
			if err := g.add(parents[i], row); err != nil {
				return err
			}
		}
		return nil
	}
}
