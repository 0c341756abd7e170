package connection

import (
	"context"
	"slices"
	"strings"
)

// Source is a database or a service that holds tables. Package sourcetest checks an implementation.
type Source interface {
	// Fetch answers each read with its Rows, in the order of the reads. One call carries all that a level
	// of a request wants from the source, so it should cost one round trip where the store allows.
	//
	// Fetch returns soon after ctx ends, is safe for concurrent use, and does not change its arguments.
	// Clients see only the name of a source that fails, unless the error is an [*Error].
	Fetch(ctx context.Context, reads []Read) ([]Rows, error)
}

// Read asks for the first Limit rows of a query that lie between two bounds. Fewer rows mean that none remain.
//
// A value in a read or a condition need not fit its column. It may be finer (1.5 against integers,
// nanoseconds against seconds), out of range, or of another kind; it compares as [Value.Convert] and
// [Compare] say, and equals no row if it does not convert.
type Read struct {
	// Query is shared by reads that differ only in the fields below, such as a level of nested pages.
	Query *Query
	// Equal holds a value, never NULL, for each column of Query.Match.
	Equal []Value
	// After and Before are the near and far bounds, in the query's order.
	After, Before Bound
	// Limit is at least 1.
	Limit int
	// CountOnly lets the source set Rows.Len and leave Rows.Cells empty. It may ignore the offer.
	CountOnly bool
	// Estimate asks for no rows, but for Rows.Estimate. The read has no bounds, and its Limit does not apply.
	// Only a source that declares [CanEstimate] is sent one.
	Estimate bool
}

// Bound is a place in an order. One with no values does not bound anything.
type Bound struct {
	// Values belong to the leading keys of the order, or to all of them. They may be NULL.
	Values []Value
	// Inclusive admits the rows that equal Values in those keys.
	Inclusive bool
}

// Query says which rows of a table to read, and in what order. A row holds the values of Order's
// columns, then those of Columns. Its conditions all apply.
type Query struct {
	Table string
	// Order is a total order of the rows that match. It is empty in a look-up of at most one row.
	Order   []Key
	Columns []Column
	// Match names the columns that equal Read.Equal: those of the link table, if there is one.
	Match   []Column
	Where   []Condition
	SQL     []Clause
	Through *Link
	// Filter holds the tests that Where and SQL cannot, such as an Or. It is nil unless the source has
	// declared [CanFilter].
	Filter Predicate
	// MatchClaims counts the leading columns of Match whose values are claims. See [Condition.Claim].
	MatchClaims int
}

// Width returns the number of values in a row.
func (q *Query) Width() int { return len(q.Order) + len(q.Columns) }

// Reversed returns the query that lists the same rows backward.
func (q *Query) Reversed() *Query {
	r := *q
	r.Order = slices.Clone(q.Order)
	for i := range r.Order {
		r.Order[i].Direction = r.Order[i].Reversed()
	}
	return &r
}

// Compare orders two rows or bounds by the keys of the order that both have.
func (q *Query) Compare(a, b []Value) int {
	for i := range min(len(q.Order), len(a), len(b)) {
		if c := q.Order[i].Compare(a[i], b[i]); c != 0 {
			return c
		}
	}
	return 0
}

// Column is a value that each row of a table has. Columns are comparable with ==.
type Column struct {
	// Name is the column's name. It is empty if SQL is set.
	Name string
	// SQL is an expression over the table's columns, from the schema's author.
	SQL string
	// Path leads into a JSON column: keys and array indexes, separated by dots, as in "items.0.sku".
	Path string
	// Kind is what the schema expects, or Null if it does not say; Item is the same for the items of a List.
	// It decides where storage does not: integers or text as a Time or Date, integers as a Bool, text or
	// 16 bytes as a UUID, text as JSON, JSON as a List, and whatever a Path leads to. Elsewhere a source
	// gives the column's own kind.
	Kind, Item Kind
	// Derived, if set, takes the place of Name and SQL.
	Derived Derivation
}

func (c Column) String() string {
	name := c.Name + c.SQL
	if c.Derived != nil {
		name = c.Derived.String()
	}
	if c.Path != "" {
		return name + "." + c.Path
	}
	return name
}

// Key is one column of an order.
type Key struct {
	Column Column
	Direction
}

// Direction says how a key runs. NullsFirst holds whichever way the values go.
type Direction struct {
	Descending bool
	NullsFirst bool
}

// Reversed returns the exact reverse of d, NULLs included.
func (d Direction) Reversed() Direction { return Direction{!d.Descending, !d.NullsFirst} }

// Compare orders two values of the key.
func (d Direction) Compare(a, b Value) int {
	flip := d.Descending
	if a.kind == Null || b.kind == Null {
		flip = d.NullsFirst
	}
	if flip {
		return Compare(b, a)
	}
	return Compare(a, b)
}

// Op is the test that a [Condition] makes.
type Op string

// As in SQL, a NULL column passes no test but IsNull.
const (
	Eq       Op = "EQ"
	Ne       Op = "NE"
	In       Op = "IN"
	Gt       Op = "GT"
	Gte      Op = "GTE"
	Lt       Op = "LT"
	Lte      Op = "LTE"
	IsNull   Op = "IS_NULL"  // its value is a Bool, and false asks for the rows that are not NULL
	Prefix   Op = "PREFIX"   // text that starts with the value, in which no character is special
	Contains Op = "CONTAINS" // a list that holds every one of the values
	// Substring is text that holds the value, in either case of ASCII letters. Other letters follow the column's
	// collation, and no character is special. Only a source that declares [CanSubstring] is sent it.
	Substring Op = "SUBSTRING"
)

// Condition is a test of one column. It has one value, or for In and Contains one or more; none is NULL.
type Condition struct {
	Column Column
	Op     Op
	Values []Value
	// Claim marks an Eq or In whose values are a caller's claims. It matters to a source whose equality
	// is looser than its tables' authors chose, as MySQL's is for text: "acme" must not find "ACME".
	Claim bool
}

// Holds reports whether a column's value passes the test, comparing as [Compare] does.
func (c Condition) Holds(v Value) bool {
	switch {
	case c.Op == IsNull:
		return v.IsNull() == c.Values[0].Bool()
	case v.IsNull():
		return false
	case c.Op == Prefix:
		return strings.HasPrefix(v.String(), c.Values[0].String())
	case c.Op == Substring:
		return strings.Contains(lowerASCII(v.String()), lowerASCII(c.Values[0].String()))
	case c.Op == Contains:
		items := v.Items()
		return !slices.ContainsFunc(c.Values, func(want Value) bool { return !slices.ContainsFunc(items, want.equals) })
	case c.Op == Eq || c.Op == In:
		return slices.ContainsFunc(c.Values, func(want Value) bool { return want.equals(v) })
	case c.Op == Ne:
		return !c.Values[0].equals(v)
	}
	limit, ok := c.Values[0].Convert(v.kind)
	switch order := Compare(v, limit); {
	case order < 0:
		return ok && (c.Op == Lt || c.Op == Lte)
	case order > 0:
		return ok && (c.Op == Gt || c.Op == Gte)
	}
	return c.Op == Lte || c.Op == Gte
}

func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}

func (v Value) equals(stored Value) bool {
	v, ok := v.Convert(stored.kind)
	return ok && Compare(v, stored) == 0
}

// Clause is a condition in the source's own SQL, from the schema's author. Values[i] is bound between
// Text[i] and Text[i+1]. A source that has no SQL refuses it.
type Clause struct {
	Text   []string
	Values []Value
	// Claims names the claim that each value is. It is nil if the values are an application's own.
	Claims []string
}

// Link is the table between the two sides of a many-to-many relation. It has at most one row for a pair.
type Link struct {
	Table string
	// The link's columns From equal the columns To of the query's table.
	From, To []Column
	Where    []Condition
	SQL      []Clause
	// Filter is as in [Query].
	Filter Predicate
}

// Rows answers a [Read].
type Rows struct {
	Len int
	// Cells holds the rows one after another, each [Query.Width] values long.
	Cells []Value
	// Opaque is the number of trailing keys, from the first one that the source orders in its own way,
	// such as text in a locale's collation. The engine checks the order of the keys before them.
	Opaque int
	// Estimate answers [Read.Estimate] with an Int: about how many rows match. It is NULL if the source cannot
	// tell, or if its guess would rest on rows that it hides from this reader.
	Estimate Value
}
