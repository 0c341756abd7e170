package connection

import (
	"context"
	"slices"
)

// Edge is a row, and the index of the part that it came from.
type Edge struct {
	Part int
	Row  []Value
}

// Page is one page of a list. If Err is set, nothing else is.
type Page struct {
	Err                  error
	Edges                []Edge
	HasNext, HasPrevious bool
	// Count is the length of the whole filtered list, or with Capped a number that it may exceed.
	Count  int
	Capped bool
	// Estimate is set if it is wanted and Count is capped. It is an Int, no less than Count, or NULL if some
	// source gives no estimate.
	Estimate Value
	// Size is the page size that was used.
	Size int
	// Missing names the sources that a partial page goes without.
	Missing []string

	pager   *pager
	parent  Parent
	stamp   stamp
	missing sourceSet
	// beyond holds the next row, if there is one. If opaque, Go can compare only the first knownKeys of the order.
	beyond    []Edge
	opaque    bool
	knownKeys int
}

// AppendCursor appends the cursor of Edges[i]. It fails if the row's sort values are too long for one.
func (p *Page) AppendCursor(b []byte, i int) ([]byte, error) {
	w, e := p.pager, p.Edges[i]
	return w.list.appendCursor(b, &p.stamp, w.list.gapAt(e, 0), w.list.advance(&w.near, e, w.sign, p.missing))
}

// Pages returns a page for each of the request's parents, or one page if it has none. The sources are read
// in parallel, and the number of calls to each does not depend on the number of parents or rows.
func (l *Listing) Pages(ctx context.Context, r *Request) []Page {
	if r.Around != nil && r.After == "" && r.Before == "" {
		return l.pages(r, func(w *pager, pages []*Page) error { return w.fillAround(ctx, pages) })
	}
	return l.pages(r, func(w *pager, pages []*Page) error { return w.fillFromAnywhere(ctx, pages) })
}

// Heads is [Listing.Pages] for the start of each list: its first CountCap rows, whatever the request's sizes and
// cursors. HasNext says whether there may be more. The cursors of a pinned walk still say where the list ends.
func (l *Listing) Heads(ctx context.Context, r *Request) []Page {
	return l.pages(r, func(w *pager, pages []*Page) error {
		return w.from(listEdge(-1), 1, r.Limits.CountCap, Want{Rows: true, HasNext: true}).fillFromAnywhere(ctx, pages)
	})
}

// pages admits the request's parents, and has fill read their pages.
func (l *Listing) pages(r *Request, fill func(*pager, []*Page) error) []Page {
	parents := r.parents()
	pages := make([]Page, len(parents))
	w, err := l.start(r)
	live := make([]*Page, 0, len(pages))
	for i := range pages {
		p := &pages[i]
		p.Err = err
		if err == nil {
			p.Err = w.admit(p, parents[i])
		}
		if p.Err == nil {
			live = append(live, p)
		}
	}
	if len(live) == 0 {
		return pages
	}
	if err := fill(w, live); err != nil {
		for _, p := range live {
			*p = Page{Err: err}
		}
	}
	return pages
}

// fillFromAnywhere reads the pages from the list's copy if that can serve them, and otherwise from its parts.
func (w *pager) fillFromAnywhere(ctx context.Context, pages []*Page) error {
	if w.list.copy != nil && pages[0].parent.Narrow == nil {
		return w.fillFromCopy(ctx, pages)
	}
	return w.fill(ctx, pages)
}

// from returns a pager of the same filtered list that goes from a gap towards one end.
func (w *pager) from(start gap, sign, size int, want Want) *pager {
	request := *w.request
	request.Want = want
	return &pager{
		window: window{sign: sign, size: size, last: -1}, list: w.list, request: &request, stamp: w.stamp, narrow: w.narrow,
		near: frontier{gap: start}, far: frontier{gap: listEdge(sign)},
	}
}

// PageOf returns a page of one row, which the caller has read, so that the row can be given a cursor.
func (l *Listing) PageOf(r *Request, e Edge) Page {
	p := Page{Edges: []Edge{e}}
	w, err := l.start(r)
	if err == nil {
		err = w.admit(&p, r.parents()[0])
	}
	if err != nil {
		return Page{Err: err}
	}
	return p
}

var noParent = []Parent{{}}

func (r *Request) parents() []Parent {
	if r.Parents == nil {
		return noParent
	}
	return r.Parents
}

// pager serves one request, put in terms of its direction of travel. Paging backward is paging forward
// through the reversed queries, so all that follows is written once.
type pager struct {
	window
	list      *Listing
	request   *Request
	cursors   [2]*cursor // near and far; either may be nil
	near, far frontier
	stamp     stamp
	narrow    []Narrowing
	failed    sourceSet
	failures  map[int]error
}

func (l *Listing) start(r *Request) (*pager, error) {
	window, err := r.Limits.window(r.Paging)
	if err != nil {
		return nil, err
	}
	w := &pager{window: window, list: l, request: r, narrow: r.Narrow}
	w.cursors[0], err = l.decode(r, "after", r.After, 1)
	if err != nil {
		return nil, err
	}
	w.cursors[1], err = l.decode(r, "before", r.Before, -1)
	if err != nil {
		return nil, err
	}
	if w.sign < 0 {
		slices.Reverse(w.cursors[:])
	}
	w.near.gap, w.far.gap = listEdge(-w.sign), listEdge(w.sign)
	signer := r.Keys.keys[0]
	w.stamp = stamp{key: signer, print: signer.fingerprint(l, r), expiry: r.Keys.expiry()}
	if c := w.cursors[1]; c != nil {
		w.far, w.stamp.pins = c.frontier, c.pins
	}
	if c := w.cursors[0]; c != nil {
		w.near, w.stamp.pins = c.frontier, c.pins
	}
	if !r.Seek.IsNull() && w.cursors == [2]*cursor{} {
		if l.sorted == 0 && len(l.keySpaces) > 1 {
			return nil, Errorf(BadUserInput, "seek needs a sort key, and this list has none")
		}
		w.near.values = []Value{r.Seek}
	}
	return w, nil
}

// admit starts the page of a parent, unless a cursor belongs to another.
func (w *pager) admit(p *Page, parent Parent) error {
	for _, c := range w.cursors {
		if c != nil && !c.belongsTo(w.list, parent) {
			return mismatch(c.argument, fingerprintParts[:1])
		}
	}
	p.pager = w
	p.parent = parent
	p.Size = w.pageSize()
	p.stamp = w.stamp
	p.stamp.print[0] = p.stamp.key.parentPart(w.list, parent)
	return nil
}

// finish turns what was read for a page into the page. rows is its merged rows, up to the window's limit.
func (w *pager) finish(p *Page, rows []Edge, reads []task) {
	var behind, answered bool
	for i := range reads {
		t := &reads[i]
		switch source := w.list.parts[t.part].source; {
		case w.failed.has(source):
			p.missing.add(source)
			behind = behind || t.purpose == forBehind
			continue
		case t.purpose == forBehind:
			behind = behind || t.rows.Len > 0
		case t.purpose == forCount:
			p.Count += t.rows.Len
		}
		answered = true
	}
	skipped := min(w.skip, len(rows))
	rows = rows[skipped:]
	ahead := len(rows) > w.size
	p.Edges = rows[:min(w.size, len(rows))]
	p.noteBeyond(rows[len(p.Edges):], reads)
	behind = behind || skipped > 0
	if w.last >= 0 {
		p.Edges = p.Edges[max(len(p.Edges)-w.last, 0):]
		behind = len(rows) > w.last
	}
	limit := w.request.Limits.CountCap
	p.Capped = p.Count > limit
	p.Count = min(p.Count, limit)
	p.stamp.pins = w.stamp.pins
	if !p.missing.empty() {
		if !answered || w.needsRows() && len(p.Edges) == 0 {
			*p = Page{Err: w.unavailable(p.missing)}
			return
		}
		// The missing sources may have more rows.
		ahead = true
		p.Capped = w.request.Want.Count
		p.Missing = w.unavailable(p.missing).Sources
	}
	p.HasPrevious, p.HasNext = behind, ahead
	if w.sign < 0 {
		slices.Reverse(p.Edges)
		p.HasPrevious, p.HasNext = ahead, behind
	}
}

// flags returns the wanted flags in terms of the direction of travel.
func (w *pager) flags() (ahead, behind bool) {
	if w.sign < 0 {
		return w.request.Want.HasPrevious, w.request.Want.HasNext
	}
	return w.request.Want.HasNext, w.request.Want.HasPrevious
}

func (w *pager) needsRows() bool {
	ahead, behind := w.flags()
	return w.request.Want.Rows || ahead || behind && (w.last >= 0 || w.skip > 0)
}
