package connection

import (
	"bytes"
	"cmp"
	"slices"
)

// gap is a place between two rows of a list: just before or just after a position.
type gap struct {
	// values are a row's sort values and key, or with no key space the first few of them.
	values   []Value
	keySpace int
	side     int // -1 before, 1 after, in the list's own order
}

const noKeySpace = -1

// listEdge returns the start of the list for side -1, and its end for 1.
func listEdge(side int) gap { return gap{keySpace: noKeySpace, side: side} }

func (g gap) same(other gap) bool {
	return g.keySpace == other.keySpace && g.side == other.side && slices.Equal(g.values, other.values)
}

func (l *Listing) gapAt(e Edge, side int) gap {
	p := &l.parts[e.Part]
	return gap{values: e.Row[:len(p.Query.Order)], keySpace: p.keySpace, side: side}
}

// compare orders a row and the position of a gap in the list's total order.
func (l *Listing) compare(e Edge, g gap) int {
	p := &l.parts[e.Part]
	if g.keySpace == noKeySpace && len(g.values) == 1 {
		// Sources convert the value of a seek to the kind of their key.
		if sought, ok := g.values[0].Convert(e.Row[0].kind); ok {
			return p.Query.Order[0].Compare(e.Row[0], sought)
		}
	}
	if g.keySpace == noKeySpace || g.keySpace == p.keySpace {
		return p.Query.Compare(e.Row, g.values)
	}
	return cmp.Or(p.Query.Compare(e.Row, g.values[:l.sorted]), cmp.Compare(p.keySpace, g.keySpace)*l.tie)
}

// cut translates a gap for one part, in the direction of travel. It returns a place in the part's own
// order, and whether the gap comes after the rows at that place.
//
// Take a gap after Order 7 at 10:00, in a list of disputes, orders and refunds by time. Disputes at 10:00
// sort before it and refunds at 10:00 after it, whatever their keys. So a page from there reads
// disputes with time > 10:00, orders with (time, key) > (10:00, 7), and refunds with time >= 10:00.
func (l *Listing) cut(g gap, p *part, sign int) (values []Value, after bool) {
	if g.keySpace == noKeySpace || g.keySpace == p.keySpace {
		return g.values, g.side*sign > 0
	}
	return g.values[:l.sorted], (p.keySpace-g.keySpace)*l.tie*sign < 0
}

// between returns the read of a part's rows between two gaps, and false if there can be none.
func (l *Listing) between(from, to gap, p *part, sign int) (Read, bool) {
	near, pastNear := l.cut(from, p, sign)
	far, pastFar := l.cut(to, p, sign)
	if len(near) == 0 && pastNear || len(far) == 0 && !pastFar {
		return Read{}, false
	}
	var r Read
	if len(near) > 0 {
		r.After = Bound{Values: near, Inclusive: !pastNear}
	}
	if len(far) > 0 {
		r.Before = Bound{Values: far, Inclusive: pastFar}
	}
	return r, true
}

// frontier is where each source stands in a walk. Usually they all stand at one gap. A source that was down
// for a partial page stays behind, and later catches up.
type frontier struct {
	gap
	stragglers []stragglers
}

// stragglers are sources that stand at another gap than the rest.
type stragglers struct {
	gap
	sources sourceSet
}

func (f *frontier) of(source int) gap {
	for _, a := range f.stragglers {
		if a.sources.has(source) {
			return a.gap
		}
	}
	return f.gap
}

// advance returns the stragglers for the cursor of a row, in a page that started at f. A missing source stays
// where it was. One that answered moves to the row, unless it was already further on.
func (l *Listing) advance(f *frontier, e Edge, sign int, missing sourceSet) []stragglers {
	if len(f.stragglers) == 0 && missing.empty() {
		return nil
	}
	rest := stragglers{gap: f.gap}
	for source := range l.sources {
		rest.sources.add(source)
	}
	for _, a := range f.stragglers {
		rest.sources = rest.sources.without(a.sources)
	}
	var own sourceSet
	own.add(l.parts[e.Part].source)
	var stay []stragglers
	for _, a := range append([]stragglers{rest}, f.stragglers...) {
		order := l.compare(e, a.gap)
		if order == 0 && a.keySpace == noKeySpace {
			order = -a.side
		}
		if order*sign >= 0 {
			a.sources = a.sources.and(missing)
		}
		// The row's source has reached it, even where a collation hides that from compare.
		a.sources = a.sources.without(own)
		if a.sources.empty() {
			continue
		}
		if i := slices.IndexFunc(stay, func(b stragglers) bool { return a.same(b.gap) }); i >= 0 {
			stay[i].sources = stay[i].sources.or(a.sources)
		} else {
			stay = append(stay, a)
		}
	}
	// Equal positions must give equal cursors, whatever path led to them.
	slices.SortFunc(stay, func(a, b stragglers) int { return bytes.Compare(a.sources[:], b.sources[:]) })
	return stay
}

// sourceSet is a set of indexes into Listing.sources.
type sourceSet [MaxSources / 8]byte

func (s *sourceSet) add(i int)     { s[i/8] |= 1 << (i % 8) }
func (s sourceSet) has(i int) bool { return s[i/8]&(1<<(i%8)) != 0 }
func (s sourceSet) empty() bool    { return s == sourceSet{} }

func (s sourceSet) and(other sourceSet) sourceSet { return s.without(s.without(other)) }

func (s sourceSet) or(other sourceSet) sourceSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s sourceSet) without(other sourceSet) sourceSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}
