package sqlsource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// conjunction is the predicates that a row must all pass, sorted by what an index can do with them.
type conjunction struct {
	conditions []connection.Condition
	clauses    []connection.Clause
	// trees are the rest: each is an Or, a Not or an Exists.
	trees []connection.Predicate
}

func conjunctionOf(where []connection.Condition, sql []connection.Clause, filter connection.Predicate) conjunction {
	all := conjunction{conditions: slices.Clip(where), clauses: slices.Clip(sql)}
	if slices.ContainsFunc(where, func(c connection.Condition) bool { return c.Column.Derived != nil }) {
		all.conditions = nil
		for _, c := range where {
			all = all.with(c)
		}
	}
	return all.with(filter)
}

// with returns a conjunction that has one more predicate. It leaves the memory of the old one alone.
func (all conjunction) with(p connection.Predicate) conjunction {
	switch p := p.(type) {
	case nil:
	case connection.And:
		for _, operand := range p {
			all = all.with(operand)
		}
	case connection.Condition:
		// The column behind a guard has the index.
		if guarded, ok := p.Column.Derived.(*connection.Guarded); ok && p.Op != connection.IsNull {
			p.Column = guarded.Column
			return all.with(guarded.When).with(p)
		}
		all.conditions = append(slices.Clip(all.conditions), p)
	case connection.Clause:
		all.clauses = append(slices.Clip(all.clauses), p)
	default:
		all.trees = append(slices.Clip(all.trees), p)
	}
	return all
}

// selection is a conjunction in the terms of its table.
type selection struct {
	tests   []test
	filters []filter
	// equated holds the columns of the tests that were lifted out of an author's SQL, such as "author_id = :sub".
	equated []front
	// joined holds the columns that a client's argument narrows, as in "id IN (SELECT … WHERE tag = $tag)".
	joined []*Column
}

// filter is a predicate that is no plain test of a column, in SQL.
type filter struct {
	// sql needs no parentheses, and may hold placeholders. See [resolver.fragment].
	sql string
	// fixed is true of an author's SQL that binds nothing.
	fixed bool
	// size is the bytes of its values.
	size int
	rule
}

func (r *resolver) selection(s scope, all conjunction) selection {
	found := selection{tests: r.tests(s, all.conditions)}
	for _, whole := range all.clauses {
		for _, c := range r.dialect.split(whole) {
			r.addClause(&found, s, c)
		}
	}
	for _, p := range all.trees {
		found.filters = append(found.filters, filter{sql: r.predicate(s, p), size: sizeOfTests(p), rule: r.rule(s.table, p)})
	}
	return found
}

func (r *resolver) addClause(to *selection, s scope, c connection.Clause) {
	if r.err != nil {
		return
	}
	read := r.dialect.read(c.Text)
	if t, ok := r.equality(s, c, read); ok {
		to.tests = append(to.tests, t)
		to.equated = append(to.equated, front{column: t.column, many: read.Gaps[0].InList})
		return
	}
	if column := s.table.own(read.Joined, r.dialect); column != nil && slices.Contains(c.Claims, "") {
		to.joined = append(to.joined, column)
	}
	to.filters = append(to.filters, filter{sql: r.clause(s.table, c), fixed: len(c.Text) == 1, size: sizeOfTests(c), rule: r.rule(s.table, c)})
}

// predicate returns SQL that is true of the rows that pass. For the others it is false or NULL.
func (r *resolver) predicate(s scope, p connection.Predicate) string {
	if r.err != nil {
		return ""
	}
	switch p := p.(type) {
	case nil:
		return "TRUE"
	case connection.And:
		return r.operands(s, p, " AND ", "TRUE")
	case connection.Or:
		return r.operands(s, p, " OR ", "FALSE")
	case connection.Not:
		if _, ok := p.Operand.(connection.Exists); ok { // which planners know as an anti-join
			return "(NOT " + r.predicate(s, p.Operand) + ")"
		}
		// SQL's own NOT would drop the rows for which the operand is NULL.
		return "(" + r.predicate(s, p.Operand) + " IS NOT TRUE)"
	case connection.Exists:
		related := r.related(s, p)
		return r.fragment(func(w *Writer) {
			w.SQL("EXISTS (SELECT 1").subquery(related)
			w.SQL(")")
		})
	case connection.Condition:
		return r.condition(s, p)
	case connection.Clause:
		return r.clause(s.table, p)
	}
	r.err = fmt.Errorf("an SQL source cannot test a %T", p)
	return ""
}

func (r *resolver) operands(s scope, operands []connection.Predicate, operator, none string) string {
	if len(operands) == 0 {
		return none
	}
	written := make([]string, len(operands))
	for i, p := range operands {
		written[i] = r.predicate(s, p)
	}
	return "(" + strings.Join(written, operator) + ")"
}

func (r *resolver) condition(s scope, c connection.Condition) string {
	tests := r.tests(s, []connection.Condition{c})
	compareBooleansByMeaning(tests)
	return r.fragment(func(w *Writer) {
		w.joiner = "("
		for _, t := range tests {
			w.and().test(t)
		}
		w.SQL(")")
	})
}

// related resolves the rows that an Exists asks for. It returns nil after an error.
func (r *resolver) related(s scope, e connection.Exists) *join {
	t := r.tableNamed(e.Table)
	if r.err != nil {
		return nil
	}
	far := scope{table: t}
	from, to := r.columns(s, e.From, true, nil), r.matched(far, e.To)
	j := &join{inner: r.newInner(t)}
	if e.Where != nil {
		j.filters = []filter{{sql: r.predicate(far, e.Where)}}
	}
	if r.err == nil && len(from) != len(to) {
		r.err = fmt.Errorf("a relation has %d columns of %s for %d of %s", len(from), s.table.Info.Name, len(to), e.Table)
	}
	if r.err != nil {
		return nil
	}
	for i := range to {
		if !j.relate(r.dialect, to[i], from[i]) {
			r.err = fmt.Errorf("%s of %s cannot be joined with %s of %s, since only one of them is stored as bytes; give them one type",
				e.From[i], s.table.Info.Name, e.To[i], e.Table)
			return nil
		}
	}
	return j
}

// walk visits a predicate and all that is inside it, in related tables and in derived columns too.
func walk(p connection.Predicate, visit func(connection.Predicate)) {
	visit(p)
	switch p := p.(type) {
	case connection.And:
		for _, operand := range p {
			walk(operand, visit)
		}
	case connection.Or:
		for _, operand := range p {
			walk(operand, visit)
		}
	case connection.Not:
		walk(p.Operand, visit)
	case connection.Exists:
		walkColumns(slices.Concat(p.From, p.To), visit)
		walk(p.Where, visit)
	case connection.Condition:
		walkColumns([]connection.Column{p.Column}, visit)
	}
}

func walkColumns(columns []connection.Column, visit func(connection.Predicate)) {
	for _, c := range columns {
		switch derived := c.Derived.(type) {
		case *connection.Related:
			walk(derived.Row, visit)
			walkColumns([]connection.Column{derived.Column}, visit)
		case *connection.Guarded:
			walk(derived.When, visit)
			walkColumns([]connection.Column{derived.Column}, visit)
		case *connection.Linked:
			walkColumns([]connection.Column{derived.Column}, visit)
		}
	}
}

// tablesOf names the tables that a query reads, but for those in an author's SQL. One may come twice.
func tablesOf(q *connection.Query) []string {
	names := []string{q.Table}
	add := func(p connection.Predicate) {
		if e, ok := p.(connection.Exists); ok {
			names = append(names, e.Table)
		}
	}
	columns, conditions := slices.Concat(q.Columns, q.Match), q.Where
	walk(q.Filter, add)
	if link := q.Through; link != nil {
		names = append(names, link.Table)
		columns, conditions = slices.Concat(columns, link.From, link.To), slices.Concat(conditions, link.Where)
		walk(link.Filter, add)
	}
	for _, k := range q.Order {
		columns = append(columns, k.Column)
	}
	for _, c := range conditions {
		columns = append(columns, c.Column)
	}
	walkColumns(columns, add)
	return names
}
