package connection

import (
	"context"
	"slices"
)

// Anchor names the row that a page opens around.
type Anchor struct {
	// Type and Shard are those of the parts that may hold it.
	Type, Shard string
	// Key holds tests that only this row passes.
	Key []Condition
}

// keyIn returns the tests of the key for a link table, which may be nil. They let its index find the one link,
// where a database would otherwise go through all the links of the parent.
func (a *Anchor) keyIn(link *Link) (tests []Condition) {
	if link == nil {
		return nil
	}
	for _, test := range a.Key {
		if i := slices.Index(link.To, test.Column); i >= 0 {
			test.Column = link.From[i]
			tests = append(tests, test)
		}
	}
	return tests
}

// fillAround reads pages that have the request's anchor in the middle. It first finds the anchor's place in each
// parent's list, and then reads both ways from there.
//
// Such a page is never partial: a cursor can record where a missing source stands for one direction only.
func (w *pager) fillAround(ctx context.Context, pages []*Page) error {
	if w.skip > 0 || !w.request.Seek.IsNull() {
		return Errorf(BadUserInput, "around says where the page is, and so do seek and skip; give one of them")
	}
	complete := *w.request
	complete.AllowPartial = false
	w.request = &complete
	if w.request.Pinned {
		if err := w.readMarks(ctx); err != nil {
			return err
		}
	}
	places, err := w.locate(ctx, pages)
	if err != nil {
		return err
	}
	for _, at := range places {
		if err := w.fillBothWays(ctx, at.gap, at.pages); err != nil {
			return err
		}
	}
	return nil
}

// place is the gap before the anchor, and the pages in whose lists it is there. Parents differ in it only if
// the order goes by their link table.
type place struct {
	gap   gap
	pages []*Page
}

// locate finds the anchor. It fails the pages whose lists lack it, in the same words whatever the reason.
func (w *pager) locate(ctx context.Context, pages []*Page) ([]place, error) {
	anchor := w.request.Around
	finder := w.from(listEdge(-1), 1, 1, Want{Rows: true})
	finder.narrow = make([]Narrowing, len(w.list.parts))
	copy(finder.narrow, w.narrow)
	for i := range finder.narrow {
		p, n := &w.list.parts[i], &finder.narrow[i]
		n.Exclude = n.Exclude || p.Type != anchor.Type || p.Shard != anchor.Shard
		n.Where = slices.Concat(n.Where, anchor.Key)
		n.LinkWhere = slices.Concat(n.LinkWhere, anchor.keyIn(p.Query.Through))
	}
	found := copyPages(pages)
	if err := finder.fillFromAnywhere(ctx, found); err != nil {
		return nil, err
	}
	var places []place
	for i, p := range pages {
		if len(found[i].Edges) == 0 {
			*p = Page{Err: Errorf(BadUserInput, "around: this list has no such row; give the id of one of its rows, or leave it out")}
			continue
		}
		before := w.list.gapAt(found[i].Edges[0], -1)
		at := slices.IndexFunc(places, func(known place) bool { return known.gap.same(before) })
		if at < 0 {
			at = len(places)
			places = append(places, place{gap: before})
		}
		places[at].pages = append(places[at].pages, p)
	}
	return places, nil
}

// fillBothWays reads enough on each side of a gap to fill a page from that side alone, and joins the two.
// A page of 5 has 2 rows before the anchor, or 4 if the anchor is the last row.
func (w *pager) fillBothWays(ctx context.Context, start gap, pages []*Page) error {
	size := w.pageSize()
	earlier := copyPages(pages)
	if err := w.from(start, -1, max(size-1, 0), Want{Rows: true, HasPrevious: true}).fillFromAnywhere(ctx, earlier); err != nil {
		return err
	}
	want := w.request.Want
	want.Rows = true
	want.HasNext = true
	want.HasPrevious = false
	if err := w.from(start, 1, size, want).fillFromAnywhere(ctx, pages); err != nil {
		return err
	}
	for i, p := range pages {
		before, rest := earlier[i].Edges, p.Edges
		taken := min(len(before), max(size/2, size-len(rest)))
		kept := min(len(rest), size-taken)
		p.Edges = slices.Concat(before[len(before)-taken:], rest[:kept])
		p.HasPrevious = earlier[i].HasPrevious || taken < len(before)
		p.HasNext = p.HasNext || kept < len(rest)
	}
	return nil
}

func copyPages(pages []*Page) []*Page {
	copies := make([]*Page, len(pages))
	for i, p := range pages {
		copies[i] = new(*p)
	}
	return copies
}
