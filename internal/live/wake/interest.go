package wake

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
)

// maxChoices is the most values of an IN that a page waits for one by one.
const maxChoices = 32

// interests is what a page depends on.
type interests struct {
	// tokens is sorted.
	tokens []token
	shapes []*shape
	// polled is true if the page also depends on something that no log reports.
	polled bool
}

func (in *interests) has(t token) bool {
	_, found := slices.BinarySearch(in.tokens, t)
	return found
}

// shape is a set of columns in which a page's rows have given values. A changed row with those may enter the page.
type shape struct {
	table   *table
	token   token
	columns []connection.Column
}

func (w *Watcher) interestsOf(read *live.Footprint) *interests {
	in := new(interests)
	for _, r := range read.Reads {
		tail := w.tails[r.Source]
		if tail == nil {
			in.polled = true
			continue
		}
		in.tokens = append(in.tokens, tail.token)
		if tail.status == nil {
			in.polled = true
			continue
		}
		gatherer{in, tail}.addRead(r)
	}
	slices.Sort(in.tokens)
	in.tokens = slices.Clone(slices.Compact(in.tokens))
	return in
}

// gatherer adds the interests of reads from one source.
type gatherer struct {
	*interests
	tail *tail
}

// watched returns a table whose entries are being read, or nil.
func (g gatherer) watched(name string) *table {
	status := g.tail.status.Tables[name]
	g.polled = g.polled || status.Coverage != changelog.Whole
	if !status.Logs() {
		return nil
	}
	t := g.tail.tables[name]
	g.tokens = append(g.tokens, t.token)
	return t
}

func (g gatherer) addRead(r live.SourceRead) {
	q := r.Query
	var matched []connection.Predicate
	for i, column := range q.Match {
		matched = append(matched, predicate.Test(column, connection.Eq, r.Equal[i]))
	}
	tests := predicate.OfQuery(q)
	if link := q.Through; link != nil {
		g.addSubquery(link.Table, predicate.All(append(matched, predicate.OfLink(link))...))
		g.addColumns(slices.Concat(link.From, link.To)...)
	} else {
		tests = predicate.All(append(matched, tests)...)
	}
	for _, key := range q.Order {
		g.addColumns(key.Column)
	}
	g.addColumns(q.Columns...)
	g.addNested(tests)

	t := g.watched(q.Table)
	if t == nil || g.addLookup(t, tests) {
		return
	}
	g.addEntering(t, tests)
	if !g.addHeld(t, r) {
		g.tokens = append(g.tokens, t.oldRows())
	}
}

// addSubquery adds a table whose rows the page depends on, but does not hold.
func (g gatherer) addSubquery(name string, tests connection.Predicate) {
	g.addNested(tests)
	if t := g.watched(name); t != nil {
		g.addEntering(t, tests)
		g.tokens = append(g.tokens, t.oldRows())
	}
}

// equalities returns the tests that every row must pass, and that a token can stand for.
func equalities(tests connection.Predicate) []connection.Condition {
	var found []connection.Condition
	for _, p := range predicate.Conjuncts(tests) {
		c, ok := p.(connection.Condition)
		isEquality := ok && (c.Op == connection.Eq || c.Op == connection.In) && len(c.Values) <= maxChoices
		if isEquality && c.Column.Name != "" && !slices.ContainsFunc(c.Values, func(v connection.Value) bool { return !folds(v) }) {
			found = append(found, c)
		}
	}
	return found
}

// addLookup adds the one row that the tests allow, if they give its key.
func (g gatherer) addLookup(t *table, tests connection.Predicate) bool {
	known := equalities(tests)
	var key []connection.Value
	for _, column := range t.key {
		at := slices.IndexFunc(known, func(c connection.Condition) bool { return sameColumn(c.Column, column) && len(c.Values) == 1 })
		if at < 0 {
			return false
		}
		key = append(key, known[at].Values[0])
	}
	g.tokens = append(g.tokens, t.row(key))
	return true
}

func sameColumn(a, b connection.Column) bool { return a.Name == b.Name && a.Path == b.Path }

// addHeld adds the rows that a read gave, if they show their keys.
func (g gatherer) addHeld(t *table, r live.SourceRead) bool {
	if r.Rows.Len == 0 {
		return true
	}
	var places []int
	for _, column := range t.key {
		places = append(places, slices.IndexFunc(r.Query.Order, func(k connection.Key) bool { return sameColumn(k.Column, column) }))
	}
	if r.CountOnly || slices.Contains(places, -1) {
		return false
	}
	key := make([]connection.Value, len(places))
	for row := range slices.Chunk(r.Rows.Cells, r.Query.Width()) {
		for i, at := range places {
			key[i] = row[at]
		}
		g.tokens = append(g.tokens, t.row(key))
	}
	return true
}

// addEntering adds the values that a row must have to pass the tests.
func (g gatherer) addEntering(t *table, tests connection.Predicate) {
	s := &shape{table: t, token: t.token.and("shape")}
	combinations := [][]connection.Value{nil}
	for _, c := range equalities(tests) {
		if len(combinations)*len(c.Values) > maxChoices {
			continue
		}
		s.columns = append(s.columns, c.Column)
		s.token = s.token.and(c.Column.String())
		var longer [][]connection.Value
		for _, start := range combinations {
			for _, v := range c.Values {
				longer = append(longer, append(slices.Clip(start), v))
			}
		}
		combinations = longer
	}
	g.tokens = append(g.tokens, s.token)
	for _, values := range combinations {
		g.tokens = append(g.tokens, s.token.andValues(values))
	}
	if !slices.ContainsFunc(g.shapes, func(other *shape) bool { return other.token == s.token }) {
		g.shapes = append(g.shapes, s)
	}
}

// addNested adds the other tables that predicates read.
func (g gatherer) addNested(predicates ...connection.Predicate) {
	for _, p := range predicates {
		switch p := p.(type) {
		case nil:
		case connection.And:
			g.addNested(p...)
		case connection.Or:
			g.addNested(p...)
		case connection.Not:
			g.addNested(p.Operand)
		case connection.Condition:
			g.addColumns(p.Column)
		case connection.Clause:
			g.addSQL(p.Text...)
		case connection.Exists:
			g.addSubquery(p.Table, p.Where)
			g.addColumns(slices.Concat(p.From, p.To)...)
		default:
			g.polled = true
		}
	}
}

func (g gatherer) addColumns(columns ...connection.Column) {
	for _, c := range columns {
		switch d := c.Derived.(type) {
		case nil:
			g.addSQL(c.SQL)
		case *connection.Expression:
			g.addSQL(d.Text...)
		case *connection.Related:
			g.addNested(d.Row)
			g.addColumns(d.Column)
		case *connection.Guarded:
			g.addNested(d.When)
			g.addColumns(d.Column)
		case *connection.Linked:
			g.addColumns(d.Column)
		default:
			g.polled = true
		}
	}
}

func (g gatherer) addSQL(pieces ...string) {
	g.polled = g.polled || slices.ContainsFunc(pieces, changelog.LooksBeyondItsRow)
}
