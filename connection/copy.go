package connection

import (
	"context"
	"errors"
	"slices"
)

// Copy is one table that holds the rows of all the parts of a list, so that a page needs no merge.
type Copy interface {
	// Queries returns queries of the table that, between them, give each of the rows once. Their order is
	// the list's total order, sort keys first. It returns false if the table cannot apply the narrowing.
	Queries(Share) ([]*Query, bool)
	// Place returns the values that a position has in the order of the queries.
	Place(Position) []Value
	// Restore turns rows of the queries into those that the parts would have given.
	Restore([]Edge) error
}

// Share is some of the rows of a list.
type Share struct {
	// Parts holds the indexes of their parts, ascending.
	Parts []int
	// Narrow is empty, or has an entry for each part of the list.
	Narrow []Narrowing
	// Marks is empty, or has for each part the highest value of its Pin column to admit.
	Marks []Value
}

type copied struct {
	Copy
	name   string
	source Source
}

// WithCopy returns the same list, with the same cursors, but reading its pages from a copy in a source.
func (l *Listing) WithCopy(c Copy, sourceName string, source Source) *Listing {
	with := *l
	with.copy = &copied{c, sourceName, source}
	return &with
}

// class is some parts that stand at the same gaps, so that one set of the copy's queries serves them. Most
// requests have a single class. There are several if a cursor has sources that lag, or if parents rule out shards.
type class struct {
	near, far gap
	shard     string
	parts     []int
}

// fillFromCopy is fill for a list that has a copy. It pages through a list of the copy's queries, between
// the same gaps, and leaves the cursors to the outer pager.
func (w *pager) fillFromCopy(ctx context.Context, pages []*Page) error {
	l, c := w.list, w.list.copy
	share := Share{Narrow: w.narrow}
	if w.request.Pinned && w.request.Want != (Want{}) {
		if len(w.stamp.pins) == 0 {
			if err := w.readMarks(ctx); err != nil {
				return err
			}
		}
		for i := range l.parts {
			share.Marks = append(share.Marks, w.markOf(&l.parts[i]))
		}
	}
	request := *w.request
	request.Pinned, request.AllowPartial = false, false
	inner := &pager{window: w.window, request: &request, stamp: w.stamp, list: &Listing{name: l.name, tie: 1, keySpaces: []keySpace{{}}}}
	for source, class := range w.classes(share.Marks, slices.ContainsFunc(pages, func(p *Page) bool { return p.parent.Shard != "" })) {
		share.Parts = class.parts
		queries, ok := c.Queries(share)
		if !ok {
			return w.fill(ctx, pages)
		}
		inner.stand(source, w.inCopy(class.near), w.inCopy(class.far))
		inner.list.sources = append(inner.list.sources, c.name)
		for _, q := range queries {
			counting := *q
			counting.Columns = nil
			inner.list.parts = append(inner.list.parts, part{
				Part: Part{Type: l.name, Shard: class.shard, Source: c.source, Query: q}, source: source, reversed: q.Reversed(), counting: &counting,
			})
		}
	}
	if len(inner.list.parts) == 0 {
		return w.fill(ctx, pages) // every part is ruled out, so this reads nothing
	}
	if err := inner.fill(ctx, pages); err != nil {
		return err
	}
	for _, p := range pages {
		if err := errors.Join(c.Restore(p.Edges), c.Restore(p.beyond)); err != nil {
			return unavailable([]failure{{c.name, err}})
		}
	}
	return nil
}

// stand sets where a source of a new pager stands.
func (w *pager) stand(source int, near, far gap) {
	if source == 0 {
		w.near.gap, w.far.gap = near, far
		return
	}
	var only sourceSet
	only.add(source)
	w.near.stragglers = append(w.near.stragglers, stragglers{near, only})
	w.far.stragglers = append(w.far.stragglers, stragglers{far, only})
}

func (w *pager) classes(marks []Value, byShard bool) (classes []class) {
	for i := range w.list.parts {
		if len(w.narrow) > 0 && w.narrow[i].Exclude || len(marks) > 0 && marks[i].IsNull() {
			continue
		}
		p := &w.list.parts[i]
		own := class{near: w.near.of(p.source), far: w.far.of(p.source)}
		if byShard {
			own.shard = p.Shard
		}
		at := slices.IndexFunc(classes, func(c class) bool { return c.shard == own.shard && c.near.same(own.near) && c.far.same(own.far) })
		if at < 0 {
			at = len(classes)
			classes = append(classes, own)
		}
		classes[at].parts = append(classes[at].parts, i)
	}
	return classes
}

// inCopy translates a gap. One with no key space has only sort values, which lead both orders.
func (w *pager) inCopy(g gap) gap {
	if g.keySpace == noKeySpace {
		return g
	}
	p := &w.list.parts[slices.IndexFunc(w.list.parts, func(p part) bool { return p.keySpace == g.keySpace })]
	return gap{values: w.list.copy.Place(Position{p.Type, p.Shard, g.values}), side: g.side}
}
