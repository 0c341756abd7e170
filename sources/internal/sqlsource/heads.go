package sqlsource

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/budget"
)

// A timeline is the newest posts of 500 authors: "author_id IN (…) ORDER BY made DESC". A page from each author
// is 10,000 rows, and a walk of the order's own index passes every newer post of everyone else. So a long list
// is read in two steps:
//
//  1. The head of each value: its first row after the cursor. That is one entry of the index each.
//  2. The page. For 21 rows, only the values with the first 21 heads matter, and only as far as the last of
//     those heads, which is the horizon.
//
// If a head is deleted between the steps, the page may reach past the horizon, where it would lack rows of the
// other values. The read then starts again.

const (
	// maxSharedHeads is the most heads for parents that share a list. Past it, each parent's rows are sorted.
	maxSharedHeads = 20_000
	// headsPerUnion is the SELECTs in one statement, where reads otherwise go one by one. A head costs far less
	// than a statement does, and a statement this short is kept prepared.
	headsPerUnion = 32
	// headsTries is how often a read tries heads, before it has the engine sort.
	headsTries = 3
)

var errHeadsMoved = errors.New("rows changed between the two steps of a read")

// longList is an IN that is read heads first.
type longList struct {
	// of is the query of a group, or the alternative at a place in it. test is the IN's place among its tests.
	of                *query
	alternative, test int
}

func (l longList) values() []connection.Value { return l.of.tests[l.test].values }

// ordered returns the number of leading keys that Go can compare.
func (q *query) ordered() int { return len(q.keys) - q.opaque }

func (g *group) longLists(d *Dialect) (lists []longList) {
	if g.read.CountOnly || g.q.link != nil || g.q.ordered() == 0 {
		return nil
	}
	queries := g.q.alternatives
	if queries == nil {
		queries = []*query{g.q}
	}
	for i, q := range queries {
		at := slices.IndexFunc(q.tests, func(t test) bool {
			long := len(t.values) > max(maxRanges, g.read.Limit)
			affordable := len(g.parents) == 1 || len(g.parents)*len(t.values) <= maxSharedHeads
			// If the order starts with the column, the index gives the whole list's rows in order.
			return long && affordable && q.path.inFront(t.column) && !q.keys[0].column.is(t.column)
		})
		if at >= 0 && q.path.walked > 0 && !q.empty && q.merges(d) {
			lists = append(lists, longList{q, i, at})
		}
	}
	return lists
}

// headsQuery returns the query of the keys of one value's rows. The value is the last of Match.
func (l longList) headsQuery() *query {
	return l.of.rewritten(func(q *query) {
		q.match = append(q.match, q.tests[l.test].column)
		q.tests = slices.Delete(q.tests, l.test, l.test+1)
		q.outputs = q.outputs[:len(q.keys)]
	})
}

// heads is the first step of one read, for one list.
type heads struct {
	longList
	// page is the group of the second step, which has that read alone, and found has a parent for each value.
	page, found *group
}

// readHeads makes the first step of each read that has a long list. It returns the groups that remain to be read.
func (s *Source) readHeads(ctx context.Context, groups []*group) ([]*group, error) {
	if !slices.ContainsFunc(groups, func(g *group) bool { return g.longLists(s.dialect) != nil }) {
		return groups, nil
	}
	var all []heads
	var first, second []*group
	for _, g := range groups {
		lists := g.longLists(s.dialect)
		if lists == nil {
			second = append(second, g)
			continue
		}
		for _, one := range g.parents {
			page := &group{q: g.q, read: new(*g.read), parents: []parent{one}}
			second = append(second, page)
			if one.done {
				continue
			}
			for _, list := range lists {
				if err := budget.CallOf(ctx).Charge(len(list.values()) * headSize); err != nil {
					return nil, err
				}
				h := newHeads(list, page)
				all, first = append(all, h), append(first, h.found)
			}
		}
	}
	// The second step ends by checking the tables' versions, which covers this one too.
	if err := s.run(ctx, first, nil); err != nil {
		return nil, err
	}
	for _, h := range all {
		h.shorten()
	}
	return second, nil
}

const headSize = int(unsafe.Sizeof(parent{}) + unsafe.Sizeof(connection.Value{}))

func newHeads(list longList, page *group) heads {
	read := *page.read
	read.Limit = 1
	found := &group{q: list.headsQuery(), read: &read, areHeads: true, parents: make([]parent, len(list.values()))}
	for i, v := range list.values() {
		found.parents[i] = parent{index: i, equal: append(slices.Clip(page.parents[0].equal), v)}
	}
	return heads{list, page, found}
}

// head is the keys of a value's first row.
type head struct {
	value connection.Value
	keys  []connection.Value
}

// sorted returns the heads that were found, each row once: under a collation, "a" and "A" find the same one.
func (h heads) sorted() []head {
	var all []head
	seen := map[connection.Value]bool{}
	for i, one := range h.found.parents {
		if one.rows == 0 {
			continue
		}
		keys := h.found.cells[one.start : one.start+len(h.of.keys)]
		if row := connection.ListValue(keys...); !seen[row] {
			seen[row] = true
			all = append(all, head{h.values()[i], keys[:h.of.ordered()]})
		}
	}
	slices.SortFunc(all, func(a, b head) int { return h.page.compare(a.keys, b.keys) })
	return all
}

func (g *group) compare(a, b []connection.Value) int { return g.read.Query.Compare(a, b) }

// shorten leaves in the page's list only the values that can have a row in it.
func (h heads) shorten() {
	page, all := h.page, h.sorted()
	if limit := page.read.Limit; len(all) > limit {
		horizon := all[limit-1].keys
		all = slices.DeleteFunc(all, func(one head) bool { return page.compare(one.keys, horizon) > 0 })
		page.lookNoFurther(horizon)
	}
	values := make([]connection.Value, len(all))
	for i, one := range all {
		values[i] = one.value
	}
	short := oneOfStored(h.of.tests[h.test].column, values)
	shortened := h.of.rewritten(func(q *query) {
		q.tests[h.test].op, q.tests[h.test].value, q.tests[h.test].values = short.op, short.value, short.values
		q.empty = short.op == never
	})
	if page.q.alternatives == nil {
		page.q, page.parents[0].done = shortened, shortened.empty
		return
	}
	page.q = page.q.clone()
	page.q.alternatives = slices.Clone(page.q.alternatives)
	page.q.alternatives[h.alternative] = shortened
}

// lookNoFurther notes that a whole page lies at or before a place in the order.
func (g *group) lookNoFurther(horizon []connection.Value) {
	if g.horizon != nil && g.compare(g.horizon, horizon) <= 0 {
		return
	}
	// The read's own far bound stays, since it may lie among the rows that tie with the horizon.
	if len(g.read.Before.Values) == 0 || slices.Equal(g.read.Before.Values, g.horizon) && g.read.Before.Inclusive {
		g.read.Before = connection.Bound{Values: horizon, Inclusive: true}
	}
	g.horizon = horizon
}

// missedHorizon reports whether a page that was read is not the whole page that its heads promised.
func (g *group) missedHorizon() bool {
	if g.horizon == nil {
		return false
	}
	last := len(g.cells) - len(g.q.outputs)
	return g.parents[0].rows < g.read.Limit || g.compare(g.cells[last:], g.horizon) > 0
}
