package sqlsource

import (
	"slices"
	"strconv"

	"github.com/riffle-graphql/riffle/connection"
)

// scope is the rows that a column or a predicate is about.
type scope struct {
	table *Table
	// link is set for the table of a query that is read through one.
	link *link
}

// inner is a second table in a statement: a link, or the table of a subquery. It is written as a derived
// table that shows only private names:
//
//	(SELECT room_id AS _l0 FROM members WHERE account_id = ?) _r1
//
// Inside the parentheses, an author's SQL sees its own table under its own name. Outside, no column of it can
// hide one of the table around it, so "_r1._l0 = room_id" is right even if the two are the same table.
// Scopes therefore nest to any depth. Every planner merges such a table into the statement around it.
type inner struct {
	table *Table
	alias string
	// inside holds the columns that it selects, and outside the same under their private names.
	inside, outside []*Column
	selection
}

// newInner returns an inner table whose alias no other in the query has.
func (r *resolver) newInner(t *Table) *inner {
	r.aliases++
	return &inner{table: t, alias: "_r" + strconv.Itoa(r.aliases)}
}

// expose returns a column of the table as the scope around it sees it.
func (in *inner) expose(c *Column) *Column {
	outside := *c
	if i := slices.IndexFunc(in.inside, c.is); i >= 0 {
		outside.SQL = in.outside[i].SQL
		return &outside
	}
	outside.SQL = in.alias + "._l" + strconv.Itoa(len(in.inside))
	in.inside = append(in.inside, c)
	in.outside = append(in.outside, &outside)
	return &outside
}

// source is the reverse of expose. It returns nil for a column of another table.
func (in *inner) source(c *Column) *Column {
	if i := slices.IndexFunc(in.outside, c.is); i >= 0 {
		return in.inside[i]
	}
	return nil
}

func (w *Writer) innerTable(in *inner, hint string, fenced bool) {
	w.SQL("(SELECT ")
	for i, c := range in.inside {
		w.comma(i).SQL(c.SQL, " AS _l").Int(i)
	}
	if len(in.inside) == 0 {
		w.SQL("1 AS _l0")
	}
	w.SQL(" FROM ", in.table.SQL, hint)
	w.where(func() {
		for _, t := range in.tests {
			w.and().test(t)
		}
		for _, f := range in.filters {
			w.and().filter(f, fenced)
		}
	})
	w.SQL(") ", in.alias)
}

// join is an inner table, and the equalities that tie its rows to those of the scope around it.
type join struct {
	*inner
	// The inner table's columns own, under their private names, equal the columns around.
	own, around []*Column
}

// tie adds an equality between a column of the inner table and one around it.
func (j *join) tie(own, around *Column) {
	j.own = append(j.own, j.expose(own))
	j.around = append(j.around, around)
}

// relate is [join.tie] for two columns that may differ in type, as a text that holds the key of any table does.
// It reports false for a UUID that one holds as bytes and the other as text, which no row would match.
func (j *join) relate(d *Dialect, own, around *Column) bool {
	own, around = spelledAlike(own, around)
	if (own.Stored == connection.Bytes) != (around.Stored == connection.Bytes) && !own.unlearned && !around.unlearned {
		return false
	}
	if d.InCollationOf != nil {
		around = around.in(d.InCollationOf(own, around))
	}
	isText := func(c *Column) bool { return c.Stored == connection.Text && c.Info.Enum == nil }
	if d.AsText == "" || isText(own) == isText(around) {
		j.tie(own, around)
		return true
	}
	// PostgreSQL refuses to compare text with an integer. MySQL seeks by that, but takes '7f3a' to equal 7.
	if d.Coerces {
		j.tie(own, around)
	}
	if isText(own) {
		j.tie(own, around.in(d.AsText))
	} else {
		j.tie(own.in(d.AsText), around)
	}
	return true
}

// in returns the column inside a template, to be joined.
func (c *Column) in(t Template) *Column {
	if t == "" {
		return c
	}
	out := *c
	out.SQL, out.Label, out.Operators = t.Of(c.Label.Of(c.SQL)), "", nil
	return &out
}

// link is the table between the two sides of a many-to-many relation.
type link = join

// from writes the FROM clause of a query.
func (w *Writer) from(q *query, hint string) {
	w.SQL(" FROM ")
	l := q.link
	if l == nil {
		w.SQL(q.table.SQL, hint)
		return
	}
	w.innerTable(l.inner, hint, q.path.fences())
	w.SQL(" ", w.dialect.Join, " ", q.table.SQL)
	w.joiner = " ON "
	for i, c := range l.around {
		w.and().joinOn(c, l.own[i])
	}
}

// subquery writes the FROM and WHERE of a subquery over the related rows of the row around it.
func (w *Writer) subquery(j *join) {
	w.SQL(" FROM ")
	w.innerTable(j.inner, "", false)
	w.where(func() {
		for i, c := range j.own {
			w.and().joinOn(c, j.around[i])
		}
	})
}
