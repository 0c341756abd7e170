package sqlsource

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Writer builds a statement and its arguments.
type Writer struct {
	dialect *Dialect
	sql     []byte
	args    []connection.Value
	// values holds what placeholders stand for. It is nil if there are none.
	values *[]connection.Value
	// fragment is true if the SQL is to be part of other statements, and so has placeholders for parameters.
	fragment bool
	// numbers holds the parameter that each placeholder has become, where parameters are numbered.
	numbers map[int]int
	// blank binds NULL for every placeholder.
	blank bool
	// unseen hides the values of parameters from SQLite's planner. Once ANALYZE has taken samples, it compiles a
	// statement again for each new value that it can see.
	unseen bool
	// joiner goes before the next condition.
	joiner string
}

// SQL appends text.
func (w *Writer) SQL(parts ...string) *Writer {
	expands := w.values != nil && !w.fragment && len(*w.values) > 0
	for _, part := range parts {
		if expands {
			part = w.expand(part)
		}
		w.sql = append(w.sql, part...)
	}
	return w
}

// Int appends a literal number.
func (w *Writer) Int(n int) *Writer {
	w.sql = strconv.AppendInt(w.sql, int64(n), 10)
	return w
}

// Bind appends a parameter that holds a stored value.
func (w *Writer) Bind(param Template, v connection.Value) *Writer {
	if w.dialect.Literal != nil {
		if literal := w.dialect.Literal(v); literal != "" {
			return w.SQL(param.Of(literal))
		}
	}
	before, after, _ := strings.Cut(string(param), "{}")
	w.SQL(before)
	if w.fragment {
		w.placeholder(v)
	} else {
		w.parameter(v)
	}
	return w.SQL(after)
}

func (w *Writer) parameter(v connection.Value) {
	w.args = append(w.args, v)
	switch {
	case w.dialect.Numbered:
		w.SQL("$").Int(len(w.args))
	case w.unseen:
		w.SQL("+?")
	default:
		w.SQL("?")
	}
}

func (w *Writer) comma(i int) *Writer {
	if i > 0 {
		w.SQL(", ")
	}
	return w
}

// where writes a WHERE clause, if the function gives it any conditions.
func (w *Writer) where(conditions func()) {
	w.joiner = " WHERE "
	conditions()
}

func (w *Writer) and() *Writer {
	w.SQL(w.joiner)
	w.joiner = " AND "
	return w
}

func (w *Writer) sortKey(sql string, direction connection.Direction) {
	unnatural := direction != w.dialect.natural(direction.Descending)
	if unnatural && !w.dialect.NullsClause {
		w.SQL(sql, " IS NULL")
		if direction.NullsFirst {
			w.SQL(" DESC")
		}
		w.SQL(", ")
	}
	w.SQL(sql)
	if direction.Descending {
		w.SQL(" DESC")
	}
	switch {
	case !unnatural || !w.dialect.NullsClause:
	case direction.NullsFirst:
		w.SQL(" NULLS FIRST")
	default:
		w.SQL(" NULLS LAST")
	}
}

func (w *Writer) test(t test) {
	if t.fenced {
		w.SQL("(")
		defer w.SQL(") IS TRUE")
	}
	switch c := t.column; {
	case t.op == never:
		w.SQL(string(never))
	case t.op == isNull || t.op == notNull:
		w.SQL(c.NullTest.Of(c.SQL + " " + string(t.op)))
	case t.op == startsWith:
		c.Prefix(w, c.SQL, t.value.String())
	case t.op == includes:
		w.dialect.Substring(w, c, t.value.String())
	case t.op == contains:
		c.Contains(w, c.SQL, t.value)
	case t.op.isEquality() && c.bySpelling():
		w.spelled(t)
	case c.Operators != nil:
		w.ownTest(t)
	case t.op == among:
		w.among(t)
	case c.Test != nil:
		c.Test(w, c.SQL, string(t.op), t.value)
	default:
		w.SQL(c.SQL, " ", string(t.op), " ").Bind(c.Param, t.value)
	}
}

func (w *Writer) spelled(t test) {
	values := t.values
	if t.op == equal || t.op == unequal {
		values = []connection.Value{t.value}
	}
	if t.op == unequal {
		w.SQL("(NOT (")
		defer w.SQL("))")
	}
	t.column.Spelled(w, t.column.SQL, values)
}

func (w *Writer) among(t test) {
	c := t.column
	if c.ArrayParam != "" {
		w.SQL(c.SQL, " = ANY(").Bind(c.ArrayParam, connection.ListValue(t.values...)).SQL(")")
		return
	}
	n := len(t.values)
	if w.dialect.PadsLists && n < 1024 {
		n = 1 << bits.Len(uint(n-1)) // so that lists of many lengths share a prepared statement
	}
	w.SQL(c.SQL, " IN (")
	for i := range n {
		w.comma(i).Bind(c.Param, t.values[min(i, len(t.values)-1)])
	}
	w.SQL(")")
}

func (w *Writer) rowComparison(run []test) {
	w.SQL("(")
	for i, t := range run {
		w.comma(i).SQL(t.column.SQL)
	}
	w.SQL(") ", string(run[len(run)-1].op), " (")
	for i, t := range run {
		w.comma(i).Bind(t.column.Param, t.value)
	}
	w.SQL(")")
}
