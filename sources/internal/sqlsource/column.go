package sqlsource

import (
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Type says how to compare and read the values of a column. A stored value is one in the form that the
// engine binds and returns, such as text for a time in SQLite.
type Type struct {
	// Stored is the kind of the column where no other is asked for. It is Null if only the rows can tell.
	Stored connection.Kind
	// Fit finds the place among stored values of a value that compares with the column's kind.
	Fit func(connection.Value) Fitted
	// FitEqual, if set, replaces Fit in tests of equality. An enum's label needs no known rank for those.
	FitEqual func(connection.Value) Fitted
	// Compare orders stored values as the engine does. It is nil if only the engine knows.
	Compare func(a, b connection.Value) int
	// Lift, if set, reads a stored value other than NULL. A key must be one that Fit gives back exactly.
	Lift func(v connection.Value, key bool) (connection.Value, bool)
	// Expected tells a client what Lift wants.
	Expected string
	// Keyed is true if stored values are equal just when they are ==.
	Keyed bool

	// Param surrounds a parameter, and ArrayParam one that holds a list of values.
	Param, ArrayParam Template
	// Carry surrounds the column on its way to a sort outside its table, and Output on its way to the driver.
	Carry, Output Template
	// Test, if set, writes a comparison in place of the plain operator.
	Test func(w *Writer, column, op string, v connection.Value)
	// Spelled, if set, writes a test that the column is spelled exactly as one of the values. It is for text
	// that the engine compares loosely by default. Claims use it, and with AlwaysSpelled so does every equality.
	Spelled       func(w *Writer, column string, values []connection.Value)
	AlwaysSpelled bool
	// Prefix writes a test for a prefix. It is nil if a range of bytes does that.
	Prefix func(w *Writer, column, prefix string)
	// Operators is nil if the plain operators compare the type.
	Operators *Operators
	// Contains writes a test that a list holds an item.
	Contains func(w *Writer, column string, item connection.Value)
	// Detach, if set, adjusts a column whose carried value is the result of a CASE or of a subquery, and so
	// has lost what the engine knew of it.
	Detach func(*Column)
	// Label, if set, gives the text of a value that is carried with more than that.
	Label Template
	// NoIndex says what to do instead, if no index can hold the column.
	NoIndex string
}

// Column is a column, expression or path, ready for use in SQL.
type Column struct {
	Info connection.ColumnInfo
	Type
	SQL string
	// Computed is true if SQL is more than a name, so that only the planner knows its indexes.
	Computed bool
	// Unenforced is true if the column is declared NOT NULL, but nothing keeps NULL out, as in a foreign table.
	Unenforced bool
	// NullTest surrounds a test for NULL, to hide it from a planner that would answer it from that declaration.
	NullTest Template
	// Collate names the collation, for the dialect's own use.
	Collate string
	Loose

	// unlearned is true if the type depends on values, and the column had none.
	unlearned bool
	// derived is true if its value depends on the request, so that no index has it. Its SQL may have placeholders.
	derived bool
	// claimed is true if the values that it is compared with are claims.
	claimed bool
}

func (c *Column) mayBeNull() bool { return c.Info.Nullable || c.Unenforced }

// fit places any value but NULL among the column's stored values.
func (c *Column) fit(v connection.Value) Fitted {
	convert := connection.Value.Convert
	if c.claimed {
		convert = convertClaim
	}
	converted, ok := convert(v, c.Info.Kind)
	if !ok {
		return Fitted{Place: Nowhere}
	}
	return c.Fit(converted)
}

// forEquality returns the column as tests of equality use it, with claims or with other values.
func (c *Column) forEquality(claims bool) *Column {
	if !claims && c.FitEqual == nil {
		return c
	}
	tested := *c
	tested.claimed = claims
	if c.FitEqual != nil {
		tested.Fit = c.FitEqual
	}
	return &tested
}

// bySpelling reports whether tests of equality go through Spelled.
func (c *Column) bySpelling() bool {
	return c.Spelled != nil && (c.AlwaysSpelled || c.claimed && c.Info.Kind == connection.Text)
}

// hidesRankOf reports whether a value may be a label of an enum that MySQL's catalog spells with a question mark.
func (c *Column) hidesRankOf(v connection.Value) bool {
	masked := strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, v.String())
	return c.FitEqual != nil && masked != v.String() && c.fit(v).Place == Nowhere && slices.Contains(c.Info.Enum, masked)
}
