package infer

import (
	"fmt"
	"slices"
)

// sortEnum is the orders of one or more connections over a table.
type sortEnum struct {
	name string
	// indexed holds the orders that an index serves, the default first. If it is empty, the default is
	// @sort(key: true), which keeps the cursors that the connection has without a sort enum.
	indexed []order
	// scanned holds those that follow, with scan: true.
	scanned []order
}

// addSorts gives the connections their sort enums. Those with the same indexed orders share one.
//
// Clients depend on the names, so the enums with indexed orders take theirs first.
func (s *schema) addSorts() {
	known := map[string]*sortEnum{}
	use := func(l *listing, name func() string) {
		e := s.sortEnumOf(l)
		id := fmt.Sprintf("%s %q", l.table.noun.pascal(), mapped(e.indexed, order.by))
		if known[id] == nil && len(e.indexed)+len(e.scanned) > 0 {
			e.name = name()
			known[id] = e
			l.ownsSort = true
		}
		l.sort = known[id]
	}
	for _, t := range s.tables {
		if !t.link {
			use(t.all, func() string { return t.noun.pascal() + "Sort" })
		}
	}
	for _, sorted := range []bool{true, false} {
		for _, t := range s.tables {
			for _, r := range t.relations {
				if r.listing == nil || r.listing.sorted() != sorted {
					continue
				}
				noun := t.noun.plus(split(r.name)...)
				if !sorted {
					noun = r.target.noun.plus("nested")
				}
				use(r.listing, func() string { return s.takeSortName(noun) })
			}
		}
	}
}

func (s *schema) takeSortName(noun words) string {
	free := func(w words) bool { return !s.types[w.pascal()] && !s.types[w.pascal()+"Input"] }
	name := first(free, noun.plus("sort")).pascal()
	s.types[name] = true
	s.types[name+"Input"] = true
	return name
}

// sortEnumOf returns the enum of a connection, with no name. A nested connection also has the orders of its table's
// root connection, in which a page sorts the rows of its parent.
func (s *schema) sortEnumOf(l *listing) *sortEnum {
	t := l.table
	e := &sortEnum{}
	offered := slices.Clone(t.all.orders)
	if l.sorted() {
		e.indexed, offered = l.shown(), t.all.shown()
	}
	for _, c := range t.columns {
		if s.Unindexed && c.searchable() && !t.isWholeKey(c) {
			offered = append(offered, order{{c, natural(false)}})
		}
	}
	for _, o := range offered {
		// An order by a foreign key is of little use.
		if len(o) == 0 || o[0].foreign {
			continue
		}
		same := func(other order) bool { return slices.Equal(o, other) }
		if !slices.ContainsFunc(e.indexed, same) && !slices.ContainsFunc(e.scanned, same) {
			e.scanned = append(e.scanned, o)
		}
	}
	return e
}
