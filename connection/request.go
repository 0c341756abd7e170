package connection

import "slices"

// Request asks for one page of a list, or for one page under each of many parents.
type Request struct {
	Paging
	Limits Limits
	Want   Want
	Keys   *Keys
	// Parents is nil for a list that is not nested.
	Parents []Parent
	// Narrow is empty, or has an entry for each part of the list.
	Narrow []Narrowing
	// Filter and Viewer say what Narrow stands for: the client's conditions, and the claims used.
	// Cursors are bound to them.
	Filter, Viewer []Criterion
}

// Paging holds a client's paging arguments.
type Paging struct {
	First, Last   *int
	After, Before string
	// Seek starts the page at this value of the leading key, unless it is NULL or a cursor says where.
	Seek Value
	// Around, if set, puts a row in the middle of the page, unless a cursor says where the page is.
	Around *Anchor
	Skip   int
	// Pinned leaves out the rows that were added after the walk's first page.
	Pinned bool
	// AllowPartial serves the other sources when some fail.
	AllowPartial bool
}

// Limits bound what a client may ask of a list.
type Limits struct {
	DefaultSize, MaxSize int
	// Clamp cuts a size down to MaxSize, where it would otherwise be an error.
	Clamp    bool
	CountCap int
	MaxSkip  int
}

// Want says which parts of a page to compute. The rest are left zero, and cost nothing.
type Want struct {
	Rows, HasNext, HasPrevious, Count bool
	// Estimate goes with Count. A source guesses from all the rows of a table, so do not ask for it where
	// the request's narrowings hide some of them from the caller.
	Estimate bool
}

// Parent is the row that a nested page or a look-up belongs to.
type Parent struct {
	// Equal has a value for each Match column of the list's queries. With a NULL, no row matches.
	Equal []Value
	// Shard, if set, rules out the parts that have another label.
	Shard string
	// Type, if set, rules out the parts of other types in a look-up.
	Type string
	// Narrow, if set, says which rows are this parent's, with an entry for each part of the list. The queries
	// then have no Match, and Equal and Shard only tie cursors to the parent.
	Narrow []Narrowing
}

// Narrowing is what one request adds to the query of one part.
type Narrowing struct {
	// Exclude rules the part out, so that it gets no query.
	Exclude   bool
	Where     []Condition
	SQL       []Clause
	LinkWhere []Condition
	LinkSQL   []Clause
	// Filter and LinkFilter need a source that has the capabilities which [Needs] lists for them.
	Filter, LinkFilter Predicate
	// Substitute replaces columns of the query's Order, Columns and Match. It gives derived columns the values
	// and the restrictions of this request.
	Substitute map[Column]Column
}

func (n *Narrowing) apply(q *Query) *Query {
	if len(n.Where)+len(n.SQL)+len(n.LinkWhere)+len(n.LinkSQL)+len(n.Substitute) == 0 && n.Filter == nil && n.LinkFilter == nil {
		return q
	}
	narrow := *q
	narrow.Where = slices.Concat(q.Where, n.Where)
	narrow.SQL = slices.Concat(q.SQL, n.SQL)
	narrow.Filter = both(q.Filter, n.Filter)
	if q.Through != nil {
		link := *q.Through
		link.Where = slices.Concat(link.Where, n.LinkWhere)
		link.SQL = slices.Concat(link.SQL, n.LinkSQL)
		link.Filter = both(link.Filter, n.LinkFilter)
		narrow.Through = &link
	}
	if len(n.Substitute) > 0 {
		narrow.Columns = n.substituteAll(q.Columns)
		narrow.Match = n.substituteAll(q.Match)
		narrow.Order = slices.Clone(q.Order)
		for i, key := range q.Order {
			narrow.Order[i].Column = n.substitute(key.Column)
		}
	}
	return &narrow
}

func (n *Narrowing) substitute(c Column) Column {
	if with, ok := n.Substitute[c]; ok {
		return with
	}
	return c
}

func (n *Narrowing) substituteAll(columns []Column) []Column {
	var all []Column
	for _, c := range columns {
		all = append(all, n.substitute(c))
	}
	return all
}

func both(a, b Predicate) Predicate {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return And{a, b}
}

// window is a request's sizes, checked and put in terms of the direction of travel.
type window struct {
	sign int // 1 forward, -1 backward
	size int
	last int // when first is given too; otherwise -1
	skip int
}

// limit is one more than the rows that the page needs: the extra row shows that there are more.
func (w window) limit() int { return w.skip + max(w.size, w.last) + 1 }

func (w window) pageSize() int {
	if w.last >= 0 {
		return min(w.size, w.last)
	}
	return w.size
}

// Size checks the sizes in p. It returns the most rows that the page can hold, and the most that it passes.
func (l Limits) Size(p Paging) (size, passed int, err error) {
	w, err := l.window(p)
	return w.pageSize(), w.limit() - 1, err
}

func (l Limits) window(p Paging) (window, error) {
	first, err := l.check("first", p.First)
	if err != nil {
		return window{}, err
	}
	last, err := l.check("last", p.Last)
	if err != nil {
		return window{}, err
	}
	switch {
	case p.Skip < 0 || p.Skip > l.MaxSkip:
		return window{}, Errorf(BadUserInput, "skip is %d; give a number from 0 to %d, and use a cursor to go further", p.Skip, l.MaxSkip)
	case first >= 0:
		return window{1, first, last, p.Skip}, nil
	case last >= 0:
		return window{-1, last, -1, p.Skip}, nil
	case p.Before != "" && p.After == "":
		return window{-1, l.DefaultSize, -1, p.Skip}, nil
	}
	return window{1, l.DefaultSize, -1, p.Skip}, nil
}

// check returns the size to use, or -1 if none was given.
func (l Limits) check(name string, size *int) (int, error) {
	switch {
	case size == nil:
		return -1, nil
	case *size < 0:
		return 0, Errorf(BadUserInput, "%s is %d; give a size from 0 to %d", name, *size, l.MaxSize)
	case *size > l.MaxSize && !l.Clamp:
		err := Errorf(PageTooLarge, "%s is %d, and a page holds at most %d rows; ask for fewer, and follow the cursor", name, *size, l.MaxSize)
		err.Max = l.MaxSize
		return 0, err
	}
	return min(*size, l.MaxSize), nil
}
