package sqlsource

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
	"github.com/riffle-graphql/riffle/internal/query/alike"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// maxFetches allows for a table's first read, a change to it, and two statements that the change broke.
const maxFetches = 5

// Fetch implements [connection.Source]. If a table is not as it was described, Fetch describes it anew and reads again.
func (s *Source) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// SQLite has no round trip to save, and compares a Match in the collation of the key that it refers to.
	if s.dialect.Batching != OneByOne && alike.IsMerged(ctx) {
		reads = alike.Unify(reads)
	}
	if level := ahead.Offered(ctx); level != nil {
		if rows, ok := s.fetchAhead(ctx, reads, level); ok {
			return rows, nil
		}
	}
	rows, err := s.fetchCurrent(ctx, reads)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return rows, err
}

func (s *Source) fetchCurrent(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	// One change can break two statements in turn, so only the same failure twice in a row is final.
	lastFailure := ""
	for try := 1; ; try++ {
		rows, err := s.fetch(ctx, reads)
		changed, isOutdated := errors.AsType[outdated](err)
		switch {
		case isOutdated && try == maxFetches:
			return nil, connection.Errorf(connection.SourceUnavailable, "%s", changed)
		case isOutdated:
			err = s.renewTables(ctx, s.tables.keysOf(changed.has))
		case errors.Is(err, ErrStale) && err.Error() != lastFailure && try < maxFetches:
			lastFailure = err.Error()
			err = s.renewTables(ctx, tableNames(reads))
		default:
			return rows, err
		}
		if err != nil {
			return nil, err
		}
	}
}

func tableNames(reads []connection.Read) []string {
	var names []string
	for i := range reads {
		if i == 0 || reads[i].Query != reads[i-1].Query {
			names = append(names, tablesOf(reads[i].Query)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// renewTables describes some tables anew.
func (s *Source) renewTables(ctx context.Context, names []string) error {
	for _, name := range names {
		if t, ok := s.tables.get(name); ok {
			// After ErrStale, the next try says what is wrong, if anything still is.
			if err := s.renew(ctx, name, t); err != nil && !errors.Is(err, ErrStale) {
				return err
			}
		}
	}
	return nil
}

func (s *Source) fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	if slices.ContainsFunc(reads, asksForEstimate) {
		return s.fetchWithEstimates(ctx, reads)
	}
	for try := 1; ; try++ {
		rows, err := s.fetchOnce(ctx, reads, try <= headsTries)
		if !errors.Is(err, errHeadsMoved) {
			return rows, err
		}
	}
}

func (s *Source) fetchOnce(ctx context.Context, reads []connection.Read, headsFirst bool) ([]connection.Rows, error) {
	if err := s.watchReads(ctx, reads); err != nil {
		return nil, err
	}
	groups, err := s.group(ctx, reads)
	if err != nil {
		return nil, err
	}
	checks, err := checksOf(groups)
	if err != nil {
		return nil, err
	}
	if headsFirst {
		groups, err = s.readHeads(ctx, groups)
	}
	if err == nil {
		err = s.run(ctx, groups, checks)
	}
	if err != nil {
		return nil, s.confirmRefusal(ctx, err, checks)
	}
	if slices.ContainsFunc(groups, (*group).missedHorizon) {
		return nil, errHeadsMoved
	}
	rows := make([]connection.Rows, len(reads))
	for _, g := range groups {
		g.deliver(rows)
	}
	return rows, nil
}

func (s *Source) run(ctx context.Context, groups []*group, checks []check, lower ...*lowerRead) error {
	out := outbox{source: s, call: budget.CallOf(ctx), statements: make([]Statement, 0, len(groups)+len(lower)+len(checks))}
	meter := budget.NewMeter(ctx)
	for _, g := range groups {
		if err := g.checkBounds(); err != nil {
			return err
		}
		g.meter = meter
		if err := g.writeStatements(ctx, &out, s.dialect); err != nil {
			return err
		}
	}
	for _, r := range lower {
		r.meter = meter
		if err := r.writeStatement(ctx, &out, s.dialect); err != nil {
			return err
		}
	}
	return s.runChecked(ctx, out.statements, checks)
}

// confirmRefusal makes sure that a table has not changed before a client is told that its value or cursor is wrong.
func (s *Source) confirmRefusal(ctx context.Context, err error, checks []check) error {
	refusal, ok := errors.AsType[*connection.Error](err)
	if !ok || refusal.Code != connection.BadUserInput && refusal.Code != connection.CursorMismatch {
		return err
	}
	if changed, ok := errors.AsType[outdated](s.runChecked(ctx, nil, checks)); ok {
		return changed
	}
	return err
}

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
	size, write := 1, g.single
	switch {
	case len(live) < 2 || !g.q.merges(d):
	case g.isLookUp():
		size, write = maxList, g.lookUp
		if g.q.match[0].ArrayParam != "" {
			size = len(live)
		}
	case d.Batching == Union:
		selects := min(maxUnion, maxPiece/max(filter, 1))
		size, write = max(1, selects/max(1, len(g.branches(d, live[0])))), g.unions
	case d.Batching == OneByOne && g.areHeads:
		size, write = max(1, headsPerUnion/max(1, len(g.branches(d, live[0])))), g.unions
	case d.Batching == OneByOne && g.areShortSeeks(d, live[0]):
		size, write = seeksPerUnion, g.shortSeeks
	case d.Batching == Lateral && g.sharesBranches():
		size, write = len(live), g.lateral
	}
	for len(live) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		parents := live[:min(size, len(live))]
		p := newPage(d, g.q, g.read)
		row := write(p, parents)
		switch {
		case row == nil:
			live = live[len(parents):]
		case len(p.args) <= maxArgs:
			if err := out.add(ctx, g.read, Statement{SQL: string(p.sql), Args: p.args, Binary: g.binary(d), Row: row}); err != nil {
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
	bounded := g.q.keys[:min(len(g.q.keys), max(len(g.read.After.Values), len(g.read.Before.Values)))]
	return len(g.q.match) > 0 && !slices.ContainsFunc(g.q.match, func(c *Column) bool {
		return c.ArrayParam == "" || slices.ContainsFunc(bounded, func(k key) bool { return k.column.is(c) })
	})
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

// A rowFunc takes the rows of a statement. Each of the next four methods writes a statement for some parents
// and returns its rowFunc, or nil if it can have no rows.
type rowFunc = func([]connection.Value) error

func (g *group) single(p *page, parents []*parent) rowFunc {
	branches := g.branches(p.dialect, parents[0])
	if len(branches) == 0 {
		return nil
	}
	p.whole(branches, true)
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
