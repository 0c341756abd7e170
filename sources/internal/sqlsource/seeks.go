package sqlsource

import "slices"

// Where reads go one by one, each statement takes a lock on the file and starts the driver's goroutines, and sorts its
// rows so that it can be interrupted. That costs more than a short seek does. So the seeks of several parents share
// a statement, which sorts nothing: it is over too soon to need an interrupt.

const (
	// seeksPerUnion is small because each length of a union is another statement to keep prepared.
	seeksPerUnion = 8
	// maxSeekRows admits a page of the default largest size, and the row after it.
	maxSeekRows = 101
)

// areShortSeeks reports whether each of the group's reads is a short range of one index, like that of one parent.
// The order of their rows rests on how the engine runs a union, so it must be one that package connection checks.
func (g *group) areShortSeeks(d *Dialect, one *parent) bool {
	q := g.q
	isComputed := func(c *Column) bool { return c.Computed }
	if g.read.CountOnly || g.read.Limit > maxSeekRows || len(g.read.Before.Values) > 0 || !q.path.forced || q.opaque > 0 ||
		len(q.filters) > 0 || slices.ContainsFunc(q.outputs, isComputed) {
		return false
	}
	branches := g.branches(d, one)
	return len(branches) == 1 && q.seeks(&branches[0])
}

// shortSeeks writes one statement for some parents, whose rows come one parent after another.
func (g *group) shortSeeks(p *page, parents []*parent) rowFunc {
	all := make([]branch, 0, len(parents))
	for _, one := range parents {
		branches := g.branches(p.dialect, one)
		if len(branches) != 1 {
			return g.unions(p, parents)
		}
		all = append(all, branches[0])
	}
	p.unseen = true
	for i := range all {
		if i > 0 {
			p.SQL(" UNION ALL ")
		}
		p.SQL("SELECT * FROM (")
		p.branch(&all[i], true, i+1)
		p.SQL(")")
	}
	return g.numbered(parents)
}
