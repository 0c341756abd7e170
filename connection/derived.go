package connection

import "strings"

// Derivation says how a source works out a column whose value depends on the request. It is an [*Expression],
// a [*Related], a [*Guarded] or a [*Linked]. Only a source that declares [CanDerive] is sent one.
type Derivation interface {
	String() string
	needs([]Capability) []Capability
}

// Expression is an author's SQL over a table's columns, with values bound in it as in a [Clause].
type Expression Clause

func (e *Expression) String() string { return strings.Join(e.Text, "?") }

func (e *Expression) needs(found []Capability) []Capability { return append(found, CanSQL) }

// Related is a column of a related row. It is NULL if there is no such row.
type Related struct {
	// Row says which rows are related. If there are several, it is the one with the lowest Key.
	Row Exists
	Key []Column
	// Column is a column of the related row's table.
	Column Column
}

func (r *Related) String() string { return r.Row.Table + "." + r.Column.String() }

func (r *Related) needs(found []Capability) []Capability { return r.Column.needs(r.Row.needs(found)) }

// Guarded is a column that is NULL in the rows that fail a test.
type Guarded struct {
	When   Predicate
	Column Column
}

func (g *Guarded) String() string { return g.Column.String() }

func (g *Guarded) needs(found []Capability) []Capability {
	return g.Column.needs(append(found, needsOfFilter(g.When)...))
}

// Linked is a column of the row of [Query.Through] that leads to a row. It stands among the columns of the
// query's own table: in its Order, Columns, Where and Filter.
type Linked struct {
	// Column is a column of the link table.
	Column Column
}

func (l *Linked) String() string { return "through." + l.Column.String() }

func (l *Linked) needs(found []Capability) []Capability { return l.Column.needs(found) }

func (c Column) needs(found []Capability) []Capability {
	if c.Derived == nil {
		return found
	}
	return c.Derived.needs(append(found, CanDerive))
}

func needsOfColumns(found []Capability, columns []Column) []Capability {
	for _, c := range columns {
		found = c.needs(found)
	}
	return found
}
