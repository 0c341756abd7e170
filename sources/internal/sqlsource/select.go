package sqlsource

import (
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// page writes the SELECTs of reads that differ only in Equal. Inside a statement, the columns of a row
// are named _0, _1 and so on, then _in, which says whether it is within the far bound.
type page struct {
	*Writer
	q    *query
	read *connection.Read
	// outputs are the columns to select: only the keys, for a count.
	outputs []*Column
	// unnested is true if the values of Match come from the columns _e0, _e1 and so on.
	unnested bool
	// listed is as for a group.
	listed bool
	// These are as for a [Statement].
	reusable bool
	mostRows int
}

func newPage(d *Dialect, q *query, read *connection.Read) *page {
	p := &page{Writer: &Writer{dialect: d, sql: make([]byte, 0, 512), values: &q.values}, q: q, read: read, outputs: q.outputs}
	if read.CountOnly {
		p.outputs = q.outputs[:len(q.keys)]
	}
	return p
}

func (p *page) bounded() bool { return len(p.read.Before.Values) > 0 }

// whole writes all that one read needs: its rows, or their number. Only the last SELECT of a statement is final.
func (p *page) whole(branches []branch, final bool) {
	if !p.read.CountOnly {
		p.rows(branches, final)
		return
	}
	p.SQL("SELECT count(*) FROM (")
	p.rows(branches, false)
	p.SQL(") _c")
	if p.bounded() {
		p.SQL(" WHERE _in")
	}
}

func (p *page) rows(branches []branch, final bool) {
	eager := final && p.dialect.Eager != "" && p.read.Limit > 1
	if len(branches) == 1 && !eager {
		p.branch(&branches[0], final, 0)
		return
	}
	p.SQL("SELECT ")
	if p.dialect.DistinctOn && overlap(branches) {
		p.SQL("DISTINCT ON (")
		for i := range p.q.keys {
			p.comma(i).SQL(passed(i))
		}
		p.SQL(") ")
	}
	p.passOn(final)
	p.SQL(" FROM (")
	if len(branches) == 1 {
		p.branch(&branches[0], false, 0)
	} else {
		p.union(branches, 0, p.unionOf(branches))
	}
	p.SQL(") _p")
	p.merge(" ORDER BY ", eager)
	if len(branches) > 1 || p.read.Limit > maxSorted {
		p.SQL(" LIMIT ").Int(p.read.Limit)
	}
}

// maxSorted is the most rows that an eager statement sorts without a LIMIT. SQLite is quicker at that, but holds half
// of the rows in memory if they are large, where no budget sees them. With a LIMIT it keeps them in a file.
const maxSorted = 32

// unionOf returns the operator that joins the branches of some reads.
func (p *page) unionOf(reads ...[]branch) string {
	if !p.dialect.DistinctOn && slices.ContainsFunc(reads, overlap) {
		return " UNION "
	}
	return " UNION ALL "
}

func (p *page) union(branches []branch, number int, operator string) {
	before, after, _ := strings.Cut(string(p.dialect.Arm), "{}")
	for i := range branches {
		if i > 0 {
			p.SQL(operator)
		}
		if i == maxUnion-1 { // SQLite takes no more terms
			p.SQL("SELECT * FROM (")
			p.union(branches[i:], number, operator)
			p.SQL(") _m")
			return
		}
		p.SQL(before)
		p.branch(&branches[i], false, number)
		p.SQL(after)
	}
}

// passed names a column of the derived table _p.
func passed(i int) string { return "_p._" + strconv.Itoa(i) }

// passOn selects the columns of the derived table _p.
func (p *page) passOn(final bool) {
	if !final || len(p.outputs) == 0 {
		p.SQL("_p.*")
		return
	}
	for i, c := range p.outputs {
		p.comma(i).SQL(c.Output.Of(passed(i)))
	}
	if p.bounded() {
		p.SQL(", _p._in")
	}
}

// merge orders the rows of the derived table _p.
func (p *page) merge(joiner string, eager bool) {
	for i, k := range p.q.keys {
		sql, direction := passed(i), k.Direction
		if eager {
			sql = p.dialect.Eager.Of(sql)
		}
		if !k.nullable {
			direction = p.q.scanned(p.dialect, i)
		}
		p.SQL(joiner).sortKey(sql, direction)
		joiner = ", "
	}
}

// branch writes one limited SELECT. A number above 0 becomes its last column, _n.
func (p *page) branch(b *branch, final bool, number int) {
	if b.query != nil {
		own := *p
		own.q = b.query
		p = &own
	}
	p.SQL("SELECT ")
	p.columns(b, final)
	if number > 0 {
		p.SQL(", ").Int(number).SQL(" AS _n")
	}
	p.from(p.q, p.hint())
	anchor, anchored := p.anchor()
	gate := p.q.gate(b)
	p.where(func() {
		for i, t := range b.tests {
			p.and()
			p.branchTest(i, t, anchor.SQL)
		}
		p.filters(b, gate)
		if len(b.arms) > 1 || len(b.arms[0].tests) > 0 {
			p.and()
			p.anyOf(b.arms, anchor.SQL)
		}
	})
	p.order(b, anchor, anchored)
	p.limit(b, gate)
}

// branchTest writes the test at a place among those of a branch, the first of which are for Match.
func (p *page) branchTest(i int, t test, anchor string) {
	switch isMatch := i < len(p.q.match); {
	case isMatch && p.unnested:
		p.equality(t.column, anchor, func() { p.SQL("_u._e").Int(i) })
	case isMatch && p.listed:
		p.equality(t.column, anchor, func() { p.Bind(listItem, t.value) })
	default:
		p.condition(t, anchor)
	}
}

func (p *page) columns(b *branch, final bool) {
	for i, c := range p.outputs {
		sql := c.SQL
		if i < len(p.q.keys) && c.Info.Collation == "" {
			sql = p.q.keys[i].column.SQL // a link's copy shows the planner that the rows are in order
		}
		sql = c.Carry.Of(sql)
		if final {
			sql = c.Output.Of(sql)
		}
		p.comma(i).SQL(sql, " AS _").Int(i)
	}
	if p.bounded() {
		reversed := slices.Clone(p.q.keys)
		for i := range reversed {
			reversed[i].Direction = reversed[i].Reversed()
		}
		p.comma(len(p.outputs)).SQL("(")
		p.anyOf(beyond(reversed, p.read.Before, b.tests, p.dialect.RowValues), "")
		p.SQL(") AS _in")
	} else if len(p.outputs) == 0 {
		p.SQL("1 AS _0")
	}
}

func (p *page) hint() string {
	if p.q.path.forced {
		return p.q.path.index.Hint
	}
	return ""
}

// anchor returns the first key of the index as it is scanned, for a planner that takes no hints.
//
// Given "a = 1 ORDER BY a, id", PostgreSQL drops a from the order, and may then walk the primary key
// in the hope of meeting a = 1 soon. It cannot drop a from "a = ANY(ARRAY[1]) ORDER BY a, id".
func (p *page) anchor() (IndexKey, bool) {
	path := p.q.path
	if !path.forced || !p.dialect.Anchors {
		return IndexKey{}, false
	}
	first := path.index.Keys[0]
	if path.backward {
		first.Direction = first.Reversed()
	}
	if l := p.q.link; l != nil {
		i := slices.IndexFunc(l.inside, func(c *Column) bool { return c.SQL == first.SQL })
		if i < 0 {
			return IndexKey{}, false
		}
		first.SQL = l.outside[i].SQL
	}
	return first, true
}

func (p *page) condition(t test, anchor string) {
	if t.op == equal && t.column.SQL == anchor {
		p.equality(t.column, anchor, func() { p.Bind(t.column.Param, t.value) })
	} else {
		p.test(t)
	}
}

func (p *page) equality(c *Column, anchor string, value func()) {
	if c.SQL != anchor || c.ArrayParam == "" {
		p.comparison(c, equal, value)
		return
	}
	p.SQL(c.SQL, " ", c.spell(equal), " ANY(ARRAY[")
	value()
	p.SQL("])")
}

func (p *page) anyOf(arms []arm, anchor string) {
	if len(arms) == 0 {
		p.SQL("FALSE")
	}
	if len(arms) > 1 {
		p.SQL("(")
		defer p.SQL(")")
	}
	for i, a := range arms {
		if i > 0 {
			p.SQL(" OR ")
		}
		p.arm(a, anchor)
	}
}

func (p *page) arm(a arm, anchor string) {
	if len(a.tests) == 0 {
		p.SQL("TRUE")
	}
	for i, t := range a.tests {
		if i > 0 {
			p.SQL(" AND ")
		}
		if a.run > 1 && i == len(a.tests)-a.run {
			p.rowComparison(a.tests[i:])
			return
		}
		p.condition(t, anchor)
	}
}

// order asks for a branch's rows as the index has them, wherever that is the order that is wanted.
func (p *page) order(b *branch, anchor IndexKey, anchored bool) {
	// Any rows will do for a count, and the index does not have those of a whole list in order.
	isList := func(t test) bool { return t.op == among && p.q.path.inFront(t.column) }
	if p.read.CountOnly && !p.bounded() && slices.ContainsFunc(b.tests, isList) {
		return
	}
	joiner := " ORDER BY "
	add := func(sql string, direction connection.Direction) {
		p.SQL(joiner).sortKey(sql, direction)
		joiner = ", "
	}
	if anchored && slices.ContainsFunc(b.tests, func(t test) bool { return t.op == equal && t.column.SQL == anchor.SQL }) {
		add(anchor.SQL, anchor.Direction)
	}
	for i, k := range p.q.keys[:len(p.q.keys)-p.q.path.redundant] {
		nullness := b.nullness(k.column)
		switch {
		case isFixed(b.tests, k.column) && !p.q.path.stepsThrough(k.column):
		case nullness == isNull && p.dialect.SortsByNull:
		case k.nullable && nullness == "":
			add(k.column.SQL, k.Direction)
		default:
			add(k.column.SQL, p.q.scanned(p.dialect, i))
		}
	}
}

// lateral writes one statement for many reads: a column of Equal values for each of Match, joined to the page.
func (p *page) lateral(branches []branch, equals [][]connection.Value) {
	p.SQL("SELECT ")
	if p.read.CountOnly {
		p.SQL("_p.*")
	} else {
		p.passOn(true)
	}
	p.SQL(", _u._n FROM ")
	p.unnest(equals)
	p.SQL(", LATERAL (")
	p.whole(branches, false)
	p.SQL(") _p")
}

// unnest writes the table _u, which has a numbered row for each parent.
func (p *page) unnest(equals [][]connection.Value) {
	p.unnested = true
	p.SQL("unnest(")
	values := make([]connection.Value, len(equals))
	for i, c := range p.q.match {
		for j, equal := range equals {
			values[j] = equal[i]
		}
		p.comma(i).hidden(c, values)
	}
	p.SQL(") WITH ORDINALITY _u(")
	for i := range p.q.match {
		p.SQL("_e").Int(i).SQL(", ")
	}
	p.SQL("_n)")
}

// hidden binds an array whose length the planner cannot see. If it sees a short one, PostgreSQL takes
// its kept plan for the worse, and spends more on planning each statement anew than on running it.
func (w *Writer) hidden(c *Column, values []connection.Value) *Writer {
	return w.SQL("(SELECT ").Bind(c.ArrayParam, connection.ListValue(values...)).SQL(")")
}

// unions writes one statement for many reads, each of which has its branches.
func (p *page) unions(reads [][]branch) {
	operator := " UNION ALL "
	if !p.read.CountOnly {
		operator = p.unionOf(reads...)
		p.SQL("SELECT ")
		p.passOn(true)
		if len(p.outputs) > 0 {
			p.SQL(", _p._n")
		}
		p.SQL(" FROM (")
	}
	for i, branches := range reads {
		if i > 0 {
			p.SQL(operator)
		}
		if p.read.CountOnly {
			p.SQL("SELECT (")
			p.whole(branches, false)
			p.SQL("), ").Int(i + 1)
		} else {
			p.union(branches, i+1, operator)
		}
	}
	if p.read.CountOnly {
		return
	}
	p.SQL(") _p")
	isMerge := func(branches []branch) bool { return len(branches) > 1 }
	if p.read.Limit > 1 || slices.ContainsFunc(reads, isMerge) { // or else no read has two rows to put in order
		p.SQL(" ORDER BY _p._n")
		p.merge(", ", false)
	}
}

// lookUp writes one statement for the rows with any of some values of a unique column, which it selects last.
func (p *page) lookUp(values []connection.Value) {
	c := p.q.match[0]
	p.SQL("SELECT ")
	p.columns(nil, true)
	p.SQL(", ", c.Output.Of(c.Carry.Of(c.SQL))).from(p.q, p.q.path.index.Hint)
	p.where(func() {
		p.and()
		if c.ArrayParam == "" {
			p.test(test{column: c, op: among, values: values})
		} else { // without coalesce, ANY would go through the subquery's rows and not the array's items
			p.SQL(c.SQL, " ", c.spell(equal), " ANY(coalesce(").hidden(c, values).SQL("))")
		}
		for _, t := range p.q.tests {
			p.and().test(t)
		}
		for _, f := range p.q.filters {
			p.and().filter(f, false)
		}
	})
}
