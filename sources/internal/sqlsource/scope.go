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

// tie adds equalities between columns of the inner table and columns around it.
func (j *join) tie(d *Dialect, own, around []*Column) {
	for i := range own {
		a, b := d.joinable(own[i], around[i])
		j.own = append(j.own, j.expose(a))
		j.around = append(j.around, b)
	}
}

// joinable returns two columns in forms that the engine compares as their served values compare.
func (d *Dialect) joinable(a, b *Column) (*Column, *Column) {
	a, b = spelledAlike(a, b)
	asText := func(c *Column) *Column {
		text := *c
		text.SQL, text.Operators = d.AsText.Of(c.SQL), nil
		text.Info.Kind, text.Stored = connection.Text, connection.Text
		return &text
	}
	// PostgreSQL refuses to compare text with an integer, and MySQL takes '7f3a' to equal 7.
	isID := func(c *Column) bool { return c.Stored == connection.Int || c.Stored == connection.UUID }
	switch {
	case a.Stored == connection.Text && isID(b):
		return a, asText(b)
	case b.Stored == connection.Text && isID(a):
		return asText(a), b
	}
	return a, b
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
