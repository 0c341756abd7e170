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
	// blank binds NULL in every gap of a clause.
	blank bool
	// joiner goes before the next condition.
	joiner string
}

// SQL appends text.
func (w *Writer) SQL(parts ...string) *Writer {
	for _, part := range parts {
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
	w.args = append(w.args, v)
	before, after, _ := strings.Cut(string(param), "{}")
	if w.dialect.Numbered {
		return w.SQL(before, "$").Int(len(w.args)).SQL(after)
	}
	return w.SQL(before, "?", after)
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
	if w.SQL(sql); direction.Descending {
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
	if t.aside {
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
	case t.op == contains:
		c.Contains(w, c.SQL, t.value)
	case t.op.isEquality() && c.bySpelling():
		w.spelled(t)
	case c.Operators != nil:
		w.ownTest(t)
	case t.op == among || t.op == notAmong:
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
	if t.op == unequal || t.op == notAmong {
		w.SQL("(NOT (")
		defer w.SQL("))")
	}
	t.column.Spelled(w, t.column.SQL, values)
}

func (w *Writer) among(t test) {
	c := t.column
	if c.ArrayParam != "" {
		op := " = ANY("
		if t.op == notAmong {
			op = " <> ALL("
		}
		w.SQL(c.SQL, op).Bind(c.ArrayParam, connection.ListValue(t.values...)).SQL(")")
		return
	}
	n := len(t.values)
	if t.op == among && w.dialect.Batching == OneByOne && n < 1024 {
		n = 1 << bits.Len(uint(n-1)) // so that lists of many lengths share a prepared statement
	}
	w.SQL(c.SQL, " ", string(t.op), " (")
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

// clauses writes conditions whose values [resolver.clauses] has fitted.
func (w *Writer) clauses(clauses []connection.Clause) {
	for _, c := range clauses {
		w.and().SQL("(", c.Text[0])
		for i, after := range c.Text[1:] {
			var v connection.Value
			if !w.blank {
				v = c.Values[i]
			}
			w.Bind("", v).SQL(after)
		}
		w.SQL(closing(c.Text[len(c.Text)-1]))
	}
}
