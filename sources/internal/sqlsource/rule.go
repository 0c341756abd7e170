package sqlsource

import (
	"errors"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// A filter with a subquery can undo a seek. Take a page of one room's messages, under the rule
//
//	room_id IN (SELECT room_id FROM members WHERE account_id = ?)
//
// A planner may start from the members, and then read and sort the whole room. A fence, "(rule) IS TRUE",
// keeps it to the index. But for a stranger that tests every message, and finds none. So where a filter depends
// only on columns that the page fixes, a gate tests it once, on any one row, before the page is read.

// rule is what decides whether a filter is fenced or gated. It is zero for a filter with no subquery.
type rule struct {
	// restricts is true if the filter tests claims, and nothing that a client chose.
	restricts bool
	// reads holds all the columns of the row that the filter depends on. It is empty if they are not known.
	reads []*Column
	// authored is true if the filter has an author's SQL, whose gate never replaces the test of each row.
	authored bool
}

func (r *resolver) rule(t *Table, p connection.Predicate) rule {
	var subquery, claims, arguments, authored bool
	walk(p, func(p connection.Predicate) {
		switch p := p.(type) {
		case connection.Exists:
			subquery = true
		case connection.Condition:
			claims, arguments = claims || p.Claim, arguments || !p.Claim
		case connection.Clause:
			authored = true
			subquery = subquery || r.dialect.read(p.Text).Subquery
			claims, arguments = claims || len(p.Claims) > 0, arguments || slices.Contains(p.Claims, "")
		}
	})
	if !subquery || r.err != nil || r.spansShards() {
		return rule{}
	}
	reads, known := r.dependencies(t, p)
	if !known {
		reads = nil
	}
	return rule{restricts: claims && !arguments, reads: reads, authored: authored}
}

// dependencies returns the columns of a row that some predicates read, if that can be told.
func (r *resolver) dependencies(t *Table, predicates ...connection.Predicate) (all []*Column, known bool) {
	for _, p := range predicates {
		var reads []*Column
		switch p := p.(type) {
		case connection.And:
			reads, known = r.dependencies(t, p...)
		case connection.Or:
			reads, known = r.dependencies(t, p...)
		case connection.Not:
			reads, known = r.dependencies(t, p.Operand)
		case connection.Exists:
			reads, known = r.stored(t, p.From...)
		case connection.Condition:
			reads, known = r.stored(t, p.Column)
		case connection.Clause:
			reads, known = r.readBy(t, p)
		default:
			known = true
		}
		if !known {
			return nil, false
		}
		all = append(all, reads...)
	}
	return all, true
}

// stored returns some columns as their table has them, unless one is derived or an expression.
func (r *resolver) stored(t *Table, columns ...connection.Column) (found []*Column, ok bool) {
	for _, c := range columns {
		column := t.find(c.Name, r.dialect)
		if column == nil || c.Derived != nil {
			return nil, false
		}
		found = append(found, column)
	}
	return found, true
}

// clauseReads is the result of [resolver.readBy].
type clauseReads struct {
	columns []*Column
	known   bool
}

// readBy returns the columns of a table that an author's SQL may read. In doubt, a name counts as the table's.
func (r *resolver) readBy(t *Table, c connection.Clause) (columns []*Column, known bool) {
	text := strings.Join(c.Text, "\x00")
	if cached, ok := t.reads.get(text); ok {
		return cached.columns, cached.known
	}
	outline := r.dialect.read(c.Text).Outline
	known = !outline.Unclear
	for _, name := range outline.Names {
		before := len(columns)
		for _, column := range t.Columns {
			if strings.EqualFold(column.Info.Name, name.Column) && !r.isOfSubquery(name) {
				columns = append(columns, column)
			}
		}
		// The whole row, as in to_jsonb(messages), or a function of it, as in messages.is_secret.
		if t.isNamed(name.Column) || t.isNamed(name.Qualifier) && len(columns) == before {
			known = false
		}
	}
	if r.err == nil {
		t.reads.put(text, clauseReads{columns, known})
	}
	return columns, known
}

// isOfSubquery reports whether a table of a subquery has a column, which then hides that of the row.
func (r *resolver) isOfSubquery(name sqlclause.Name) bool {
	for _, table := range name.Tables {
		if table == "" {
			break
		}
		t, err := r.table(r.ctx, table)
		if err == nil && t.find(name.Column, r.dialect) != nil {
			return true
		}
		if err != nil && !errors.Is(err, connection.ErrNoTable) {
			r.err = err
		}
	}
	return false
}

// isNamed reports whether SQL may mean the table by a word.
func (t *Table) isNamed(word string) bool {
	_, bare, _ := strings.Cut(t.Info.Name, ".")
	return word != "" && (strings.EqualFold(word, t.Info.Name) || strings.EqualFold(word, bare))
}

// own returns the table's column of a name that stands outside any subquery, or nil.
func (t *Table) own(name sqlclause.Name, d *Dialect) *Column {
	if name.Column == "" || name.Qualifier != "" && !t.isNamed(name.Qualifier) {
		return nil
	}
	return t.find(name.Column, d)
}

// identifies reports whether a column holds what keys are made of.
func (c *Column) identifies() bool {
	kind := c.Info.Kind
	return kind == connection.Int || kind == connection.Text || kind == connection.UUID
}

// equality turns "author_id = :sub" or "org IN (:orgs)" into a test, which can go in front of an index.
// It does so only where the test is sure to be written as the same comparison.
func (r *resolver) equality(s scope, c connection.Clause, read sqlclause.Clause) (test, bool) {
	named := s.table.own(read.Equated, r.dialect)
	if named == nil || named.Computed {
		return test{}, false
	}
	column := r.find(s, connection.Column{Name: named.Info.Name}, true)
	if r.err != nil || !column.identifies() || column.SQL != r.dialect.Quote(named.Info.Name) ||
		column.unlearned || column.Operators != nil || column.Info.Enum != nil {
		return test{}, false
	}
	parameters, err := r.parameters(s.table, c, read, 0)
	if err != nil {
		return test{}, false // it is reported of the clause
	}
	var stored []connection.Value
	for _, p := range parameters {
		switch {
		case p.value.IsNull():
		case p.value.Kind() == column.Stored:
			stored = append(stored, p.value)
		default:
			return test{}, false
		}
	}
	return oneOfStored(column, stored), true
}

// fences reports whether the index is a better way to a page than any that a rule can offer.
func (p *path) fences() bool { return p.forced && p.fronts > 0 }

func (w *Writer) filter(f filter, fenced bool) {
	w.SQL(f.sql)
	if fenced && f.restricts {
		w.SQL(" IS TRUE")
	}
}

// forOneRow keeps an EXISTS in a SELECT list to one look-up for each row that is returned.
//
// PostgreSQL prices that list as if there were no LIMIT. So for "has the caller liked this post?" it would hash all of
// the caller's likes, to answer for 20 posts. It does not hash an EXISTS that refers to a row two levels out.
func (d *Dialect) forOneRow(sql string) string {
	if !d.HashesExists {
		return sql
	}
	return "(SELECT " + sql + ")"
}

// gate is a test of a branch's filters on one row that has the branch's values in the front of the index.
type gate struct {
	// fixed holds the places among the branch's tests of the equalities that find such a row.
	fixed   []int
	filters []filter
}

// gate returns that of a branch. It has no filters if none depends on fixed columns alone.
func (q *query) gate(b *branch) (g gate) {
	filters := q.filters
	if q.link != nil {
		filters = q.link.filters
	}
	if q.path.fronts == 0 || q.path.single || !slices.ContainsFunc(filters, func(f filter) bool { return len(f.reads) > 0 }) {
		return g
	}
	var alike []*Column // the columns in which all rows of the branch hold the very same value
	for _, k := range q.path.index.Keys[:q.path.fronts] {
		i := slices.IndexFunc(b.tests, func(t test) bool {
			c := q.indexed(t.column)
			return t.op == equal && c != nil && c.SQL == k.SQL
		})
		if i < 0 {
			break
		}
		g.fixed = append(g.fixed, i)
		if c := q.indexed(b.tests[i].column); c.Keyed && c.identifies() {
			alike = append(alike, c)
		}
	}
	varies := func(c *Column) bool { return !slices.ContainsFunc(alike, c.is) }
	for _, f := range filters {
		if len(f.reads) > 0 && !slices.ContainsFunc(f.reads, varies) {
			g.filters = append(g.filters, f)
		}
	}
	return g
}

// indexed returns a column as the table of the query's index has it, or nil if it is of another table.
func (q *query) indexed(c *Column) *Column {
	if q.link != nil {
		return q.link.source(c)
	}
	return c
}

// filters writes those of a branch, and its gate unless that goes in the LIMIT.
func (p *page) filters(b *branch, g gate) {
	if len(g.filters) > 0 && !p.dialect.GatesInLimit {
		p.and()
		p.gate(b, g)
	}
	for _, f := range p.q.filters {
		gated := p.q.link == nil && slices.ContainsFunc(g.filters, func(other filter) bool { return other.sql == f.sql })
		switch {
		case gated && !f.authored:
		case gated:
			p.and().SQL(f.sql, " IS TRUE")
		default:
			p.and().filter(f, p.q.path.fences())
		}
	}
}

func (p *page) limit(b *branch, g gate) {
	p.SQL(" LIMIT ")
	if len(g.filters) == 0 || !p.dialect.GatesInLimit {
		p.Int(p.read.Limit)
		return
	}
	p.SQL("CASE WHEN ")
	p.gate(b, g)
	p.SQL(" THEN ").Int(p.read.Limit).SQL(" ELSE 0 END")
}

func (p *page) gate(b *branch, g gate) {
	sh, index := &p.q.shape, p.q.path.index
	p.joiner = "(SELECT "
	for _, f := range g.filters {
		p.and().SQL(p.dialect.forOneRow(f.sql))
	}
	p.SQL(" FROM ", sh.table.SQL, index.Hint)
	var anchor IndexKey
	if p.dialect.Anchors {
		anchor = index.Keys[0]
	}
	p.where(func() {
		for _, i := range g.fixed {
			t := b.tests[i]
			t.column = p.q.indexed(t.column)
			p.and()
			p.branchTest(i, t, anchor.SQL)
		}
		if p.q.path.partial {
			p.constants(sh)
		}
	})
	if anchor.SQL != "" {
		p.SQL(" ORDER BY ").sortKey(anchor.SQL, anchor.Direction)
	}
	p.SQL(" LIMIT 1)")
}
