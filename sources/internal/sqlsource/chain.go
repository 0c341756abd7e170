package sqlsource

import (
	"slices"
	"strings"
)

// Without LATERAL, nested pages are a union of one seek for each parent. Sorting that union can cost more than its
// seeks do, so a chain of seeks sorts nothing: each parent's rows follow those of the one before.
//
// No engine promises that order. But a seek's LIMIT alone decides which rows its parent gets, and package connection
// refuses them if they are out of order.

const (
	// Each length of a chain is another statement to keep prepared. SQLite's statements are the cheaper to start.
	localChain, batchedChain = 8, 25
	// A shorter chain than leastReused is not worth one of a session's few prepared statements.
	leastReused = 3
	// maxSeekRows admits a page of the default largest size, and the row after it.
	maxSeekRows = 101
)

// chainLength returns how many of the group's reads may go in one chain, or 0 if they cannot. Each has branches like these.
func (g *group) chainLength(s *Source, branches []branch) int {
	q := g.q
	switch {
	case len(branches) != 1 || g.read.CountOnly || len(g.read.Before.Values) > 0 || g.areHeads:
	case q.opaque > 0 || q.table.MergesByColumns: // Go could not check the order, or Vitess would mix the parents
	case s.batcher() != nil:
		return batchedChain
	case s.dialect.Batching == Union: // each statement takes a round trip
		return maxUnion
	case g.read.Limit <= maxSeekRows && q.path.forced && q.isPlain() && q.seeks(&branches[0]):
		// SQLite can be interrupted only while it sorts, so a chain must be over too soon to need that.
		return localChain
	}
	return 0
}

// chain writes one statement for some parents, whose rows come one parent after another.
func (g *group) chain(p *page, parents []*parent) rowFunc {
	all := make([]branch, 0, len(parents))
	for _, one := range parents {
		branches := g.branches(p.dialect, one)
		if len(branches) != 1 {
			return g.unions(p, parents)
		}
		all = append(all, branches[0])
	}
	p.unseen = p.dialect.Batching == OneByOne
	p.reusable = len(all) >= leastReused && g.q.isPlain() && g.q.link == nil && all[0].query == nil
	before, after, _ := strings.Cut(string(p.dialect.Arm), "{}")
	for i := range all {
		if i > 0 {
			p.SQL(" UNION ALL ")
		}
		p.SQL(before)
		p.branch(&all[i], true, i+1)
		p.SQL(after)
		if i == 0 {
			p.sql = slices.Grow(p.sql, (len(all)-1)*(len(p.sql)+16))
		}
	}
	return g.numbered(parents)
}
