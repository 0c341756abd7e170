package sqlsource

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// shape is all of a query that decides its index. With a link, it is about the link's table.
type shape struct {
	table  *Table
	fronts []front
	// keys stop before the first that is derived, or in another table; cut is true if there is one.
	keys []key
	cut  bool
	// joined is true if a row of the table may give several of the query.
	joined bool
	// narrowed holds the columns whose tests are likely to leave few rows.
	narrowed []*Column
	// where holds the conditions in SQL that bind nothing, which a partial index may match.
	where []string
	// implied holds the tests for NULL that every row of the query passes, which a partial index may match too.
	implied []test
	// equated holds the columns that an author's SQL fixes. They go in front only if an index then serves all.
	equated []front
	// derivedFront is true if a column that would go in front is derived.
	derivedFront bool
	// unhinted is true if the planner must be free to choose the index.
	unhinted bool
}

// front is a column that a read fixes, so that the best index has it in front of the order.
type front struct {
	column *Column
	// match is true for a column of Match, and many for one with a list of values.
	match, many bool
}

// outline gives a query its shape. The conditions are those of the table whose index is read.
func (r *resolver) outline(q *query, conditions []connection.Condition) {
	s, tested := &q.shape, &q.selection
	s.table, s.keys, s.unhinted = q.table, q.keys, r.fullText
	if l := q.link; l != nil {
		s.table, s.keys, s.joined, tested = l.table, slices.Clone(q.keys), true, &l.selection
	}
	for i, k := range q.keys {
		c := q.indexed(k.column)
		if c == nil || c.derived {
			s.keys, s.cut = s.keys[:i], true
			break
		}
		s.keys[i].column = c
	}
	for _, f := range tested.filters {
		if f.fixed && q.link == nil {
			s.where = append(s.where, f.sql)
		}
	}
	s.equated, s.narrowed = tested.equated, slices.Clip(tested.joined)
	for _, c := range q.match {
		s.addFront(front{column: q.indexed(c), match: true})
	}
	own := scope{table: s.table}
	for _, cond := range conditions {
		switch isFront := cond.Op == connection.Eq || cond.Op == connection.In; {
		case cond.Column.Derived != nil:
			s.derivedFront = s.derivedFront || isFront
		case isFront:
			s.addFront(front{column: r.find(own, cond.Column, true), many: cond.Op == connection.In})
		case cond.Op == connection.Prefix:
			s.narrowed = append(s.narrowed, r.find(own, cond.Column, false))
		}
	}
	if r.err == nil && s.table.mayHavePartialIndex() {
		r.imply(s, conditions)
	}
}

// mayHavePartialIndex knows that a partial index is described as one that serves no order.
func (t *Table) mayHavePartialIndex() bool { return t.Indirect || len(t.OtherIndexes) > 0 }

// imply works out which columns are sure to be NULL, or not to be: "parent = 7" implies "parent IS NOT NULL".
// An index on a value, such as WHERE status = 'open', is left to the planner, since values differ between reads.
func (r *resolver) imply(s *shape, conditions []connection.Condition) {
	own := scope{table: s.table}
	add := func(c *Column, op operator) {
		if r.err == nil && c.Info.Nullable {
			s.implied = append(s.implied, test{column: c, op: op})
		}
	}
	for _, f := range s.fronts {
		add(f.column, notNull)
	}
	for _, cond := range conditions {
		switch {
		case cond.Column.Derived != nil:
		case comparisons[cond.Op].isRange() || cond.Op == connection.Ne:
			add(r.find(own, cond.Column, true), notNull)
		case cond.Op != connection.IsNull || len(cond.Values) == 0:
		case cond.Values[0].Bool():
			add(r.find(own, cond.Column, false), isNull)
		default:
			add(r.find(own, cond.Column, false), notNull)
		}
	}
}

func (s *shape) addFront(f front) {
	switch {
	case f.column == nil: // after an error
	case f.column.derived:
		s.derivedFront = true
	case s.front(f.column.SQL) < 0:
		s.fronts = append(s.fronts, f)
	}
}

func (s *shape) front(sql string) int {
	return slices.IndexFunc(s.fronts, func(f front) bool { return f.column.SQL == sql })
}

func (s *shape) name() string {
	b := make([]byte, 0, 256)
	add := func(sql string, flags ...bool) {
		b = append(append(b, sql...), 0)
		for _, flag := range flags {
			b = strconv.AppendBool(b, flag)
		}
	}
	add("", s.cut, s.joined, s.unhinted)
	for _, f := range s.fronts {
		add(f.column.SQL, f.match, f.many)
	}
	for _, k := range s.keys {
		add(k.column.SQL, k.Descending, k.NullsFirst, k.nullable)
	}
	for _, c := range s.narrowed {
		add(c.SQL)
	}
	for _, sql := range s.where {
		add(sql, true)
	}
	for _, t := range s.implied {
		add(t.column.SQL)
		add(string(t.op))
	}
	return string(b)
}

// path is an access path: how far one index serves a shape. For "owner = ? ORDER BY made, id" and an index on
// (owner, made), it has one front and serves one key.
type path struct {
	index *Index // nil if none helps
	// fronts counts the index's leading keys that are in front of the order, and matches those of them in Match.
	fronts, matches int
	// keys counts the leading keys of the order that it serves, and walked those of them that it steps through.
	keys, walked int
	// redundant counts the last keys of the order that decide nothing, since those before them are unique together.
	redundant int
	// single is true if the columns in front leave one row at most.
	single   bool
	backward bool
	// nullsFirst says for each served key where the scan meets its NULLs.
	nullsFirst []bool
	// forced is true if the planner should be held to the index.
	forced bool
	// partial is true if the index serves only under the shape's constant conditions.
	partial bool
	// full is true if no index can do better.
	full  bool
	found time.Time
}

// choosePath finds the best path, and settles whether the shape's equated columns are in front.
func (s *Source) choosePath(ctx context.Context, sh *shape) (*path, error) {
	if len(sh.equated) == 0 {
		return s.path(ctx, sh)
	}
	wider := sh.withEquated()
	p, err := s.path(ctx, &wider)
	if err != nil || p.full {
		*sh = wider
		return p, err
	}
	if len(sh.fronts) == 0 {
		for _, f := range sh.equated {
			sh.narrowed = append(sh.narrowed, f.column)
		}
	}
	return s.path(ctx, sh)
}

func (s *shape) withEquated() shape {
	wider := *s
	wider.fronts, wider.equated = slices.Clip(s.fronts), nil
	for _, f := range s.equated {
		wider.addFront(f)
	}
	return wider
}

func (s *Source) path(ctx context.Context, sh *shape) (*path, error) {
	name := sh.name()
	if p, ok := sh.table.paths.get(name); ok {
		return p, nil
	}
	best := new(path)
	for _, index := range sh.table.Indexes {
		best = better(best, sh.walk(index, s.dialect))
	}
	if !sh.servedBy(best) && sh.needsPlanner() {
		index, err := s.probe(ctx, sh, "")
		if err != nil {
			return nil, err
		}
		if index != nil {
			best = better(best, sh.walk(index, s.dialect))
		}
	}
	if !sh.servedBy(best) && len(sh.where)+len(sh.implied) > 0 {
		var err error
		if best, err = s.underConditions(ctx, sh, best); err != nil {
			return nil, err
		}
	}
	best.full, best.found = sh.servedBy(best), time.Now()
	best.forced = best.walked > 0 && !sh.unhinted && !sh.hasCompetingIndex(best)
	sh.table.paths.put(name, best)
	return best, nil
}

func (s *shape) servedBy(p *path) bool {
	return (p.single || p.fronts == len(s.fronts)) && p.keys == len(s.keys)
}

// better prefers the path that finds one row, then the one with more fronts, more keys, or the smaller index.
func better(a, b *path) *path {
	if b.fronts+b.walked == 0 {
		return a
	}
	if a.index == nil || b.single && !a.single {
		return b
	}
	gain := cmp.Or(b.matches-a.matches, b.fronts-a.fronts, b.keys-a.keys, len(a.index.Keys)-len(b.index.Keys))
	if gain > 0 && a.single == b.single {
		return b
	}
	return a
}

// walk follows an index along the shape.
func (s *shape) walk(index *Index, d *Dialect) *path {
	p := &path{index: index}
	exact := true // whether the keys so far have one value each, other than NULL, in a run of tied rows
	for _, part := range index.Keys {
		i := s.front(part.SQL)
		if i < 0 {
			break
		}
		p.fronts++
		if s.fronts[i].match {
			p.matches++
		}
		exact = exact && !s.fronts[i].many
	}
	p.single = exact && index.Unique > 0 && p.fronts >= index.Unique
	next, exact := p.fronts, true
	for _, k := range s.keys {
		if p.single && !s.joined || exact && index.Unique > 0 && next >= index.Unique && p.walked > 0 && s.isTotal(p) {
			if !index.Unenforced {
				p.redundant = len(s.keys) - p.keys
			}
			p.keys = len(s.keys)
			break
		}
		nullsFirst := k.Descending != d.NullsLow
		if !s.fixed(p, k.column) {
			if next == len(index.Keys) || !p.follows(k, index.Keys[next]) {
				break
			}
			if p.backward && s.table.MixedForwardOnly && mixed(index.Keys[:next+1]) {
				break
			}
			nullsFirst = index.Keys[next].NullsFirst != p.backward
			exact = exact && !k.nullable
			next++
			p.walked++
		} else if next < len(index.Keys) && index.Keys[next].SQL == k.column.SQL {
			next++
		}
		p.keys++
		p.nullsFirst = append(p.nullsFirst, nullsFirst)
	}
	return p
}

// isTotal reports whether rows that differ in a unique index must differ in the order's keys too.
func (s *shape) isTotal(p *path) bool {
	return !s.joined && !slices.ContainsFunc(p.index.Keys[:p.fronts], func(k IndexKey) bool { return s.fronts[s.front(k.SQL)].many })
}

// fixed reports whether a column has one value in each range that is read.
func (s *shape) fixed(p *path, c *Column) bool {
	i := s.front(c.SQL)
	return i >= 0 && (!s.fronts[i].many || p.inFront(c))
}

func (p *path) inFront(c *Column) bool {
	return p.index != nil && slices.ContainsFunc(p.index.Keys[:p.fronts], func(k IndexKey) bool { return k.SQL == c.SQL })
}

// stepsThrough reports whether a column is among the index's keys after those in front.
func (p *path) stepsThrough(c *Column) bool {
	return p.index != nil && !p.inFront(c) && slices.ContainsFunc(p.index.Keys, func(k IndexKey) bool { return k.SQL == c.SQL })
}

// follows reports whether the scan can go on from a key of the order to a part of its index. The first
// key sets the scan's direction, and its NULLs are read apart, so they may lie at either end.
func (p *path) follows(k key, part IndexKey) bool {
	backward := k.Descending != part.Descending
	if part.SQL != k.column.SQL {
		return false
	}
	if p.walked == 0 {
		p.backward = backward
		return true
	}
	return backward == p.backward && (!k.nullable || k.NullsFirst == (part.NullsFirst != backward))
}

// hasCompetingIndex reports whether another index starts with a tested column that the path does not seek by.
// Only the planner's statistics can then tell which is better.
func (s *shape) hasCompetingIndex(p *path) bool {
	tested := slices.Clone(s.narrowed)
	for _, f := range s.fronts {
		tested = append(tested, f.column)
	}
	return slices.ContainsFunc(tested, func(c *Column) bool {
		return !p.inFront(c) && p.index.Keys[p.fronts].SQL != c.SQL &&
			slices.ContainsFunc(s.table.Indexes, func(other *Index) bool { return other.Keys[0].SQL == c.SQL })
	})
}

// needsPlanner reports whether an index that the catalog does not show may serve: one of a view's table, or on an expression.
func (s *shape) needsPlanner() bool {
	return s.table.Indirect ||
		slices.ContainsFunc(s.fronts, func(f front) bool { return f.column.Computed }) ||
		slices.ContainsFunc(s.keys, func(k key) bool { return k.column.Computed })
}
