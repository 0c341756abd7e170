package sqlsource

import "github.com/riffle-graphql/riffle/connection"

// Operators are the comparisons of a PostgreSQL type that brings its own, as citext does. A plain ">" is
// looked up in the search path, and outside it finds the ">" of text, whereas ORDER BY always uses the
// type's own order. A walk that mixed the two would lose rows.
//
// The zero value is for operators that the user may not name, for lack of USAGE on their schema.
type Operators struct {
	// Names spells each of <, <=, =, >= and >, as in "OPERATOR(public.>)".
	Names map[string]string
}

// spell returns an operator as the column's type names it.
func (c *Column) spell(op operator) string {
	if c.Operators == nil {
		return string(op)
	}
	return c.Operators.Names[string(op)]
}

// comparison compares a column with what operand writes.
func (w *Writer) comparison(c *Column, op operator, operand func()) {
	switch {
	case c.Operators != nil && op == unequal:
		w.SQL("NOT (")
		w.comparison(c, equal, operand)
		w.SQL(")")
	case c.Operators != nil && c.Operators.Names == nil:
		// Arrays compare their items in the order of the items' type, with no name to look up. No index
		// seeks by this. The inner CASEs give both sides the column's base type.
		w.SQL("CASE WHEN ", c.SQL, " IS NOT NULL THEN ARRAY[CASE WHEN TRUE THEN ", c.SQL, " END] ", string(op))
		w.SQL(" ARRAY[CASE WHEN FALSE THEN ", c.SQL, " ELSE ")
		operand()
		w.SQL(" END] END")
	default:
		w.SQL(c.SQL, " ", c.spell(op), " ")
		operand()
	}
}

// ownTest writes a comparison, or a test for a list of values, on a column that has Operators.
func (w *Writer) ownTest(t test) {
	c := t.column
	if t.op != among {
		w.comparison(c, t.op, func() { w.Bind(c.Param, t.value) })
		return
	}
	w.SQL("(")
	defer w.SQL(")")
	if c.ArrayParam != "" {
		w.comparison(c, equal, func() { w.SQL("ANY(").Bind(c.ArrayParam, connection.ListValue(t.values...)).SQL(")") })
		return
	}
	for i, v := range t.values {
		if i > 0 {
			w.SQL(" OR ")
		}
		w.comparison(c, equal, func() { w.Bind(c.Param, v) })
	}
}

// joinOn writes the equality of two columns. If only one has Operators, as with citext and text, those do
// not apply to the pair, and the server compares the two in the plainer type.
func (w *Writer) joinOn(a, b *Column) {
	if b.Operators == nil {
		w.SQL(a.Label.Of(a.SQL), " = ", b.Label.Of(b.SQL))
		return
	}
	w.comparison(a, equal, func() { w.SQL(b.SQL) })
}
