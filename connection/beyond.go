package connection

// Beyond returns the row that would be next on the page if the page were longer: the one after it, or with last
// the one before it. It reports false if the list ends there.
func (p *Page) Beyond() (Edge, bool) {
	if len(p.beyond) == 0 {
		return Edge{}, false
	}
	return p.beyond[0], true
}

// Backward reports whether the page was taken from the end, as with last.
func (p *Page) Backward() bool { return p.pager.sign < 0 }

// Reaches reports whether a row that the same request once gave surely stood short of [Page.Beyond]. If such a row
// is not on the page, it has left its place. The answer is false where only a source's collation could tell.
// Only the values of the row's order are looked at.
func (p *Page) Reaches(e Edge) bool {
	next, more := p.Beyond()
	if !more {
		return true
	}
	list := p.pager.list
	if !p.opaque {
		return list.compare(e, list.gapAt(next, 0))*p.pager.sign < 0
	}
	known := min(p.knownKeys, list.sorted)
	return list.parts[e.Part].Query.Compare(e.Row, next.Row[:known])*p.pager.sign < 0
}

// noteBeyond keeps the first of the rows that the page has no room for, and which of its keys Go can compare.
func (p *Page) noteBeyond(rest []Edge, reads []task) {
	p.beyond = rest[:min(len(rest), 1)]
	for i := range reads {
		t := &reads[i]
		known := max(len(t.read.Query.Order)-t.rows.Opaque, 0)
		if t.rows.Opaque > 0 && (!p.opaque || known < p.knownKeys) {
			p.opaque, p.knownKeys = true, known
		}
	}
}
