package model

import (
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// Format is the way in which a scalar is read and written.
type Format int

// The formats. Opaque is a scalar that only the application understands.
const (
	Opaque Format = iota
	Int
	Float
	String
	Boolean
	ID
	BigInt
	Decimal
	DateTime
	Date
	UUID
	JSON
	Enum
)

// Scalar is a scalar or an enum, or a list of them.
type Scalar struct {
	Name   string
	Format Format
	// Kind is that of one item.
	Kind connection.Kind
	// Depth is the number of lists around it.
	Depth int
	// For an Enum, Stored maps names to stored values, and Names maps their spellings back.
	Stored map[string]connection.Value
	Names  map[string]string
}

// BuiltIn is a scalar that Riffle knows, the kind that it asks sources for, and the other kinds that it can show.
type BuiltIn struct {
	Format Format
	Kind   connection.Kind
	Shows  []connection.Kind
}

var (
	numbers   = []connection.Kind{connection.Int, connection.Float, connection.Decimal}
	spellable = append([]connection.Kind{connection.Bytes, connection.Time, connection.Date, connection.UUID, connection.JSON}, numbers...)
)

// BuiltIns holds them by name.
var BuiltIns = map[string]BuiltIn{
	"Int":      {Int, connection.Int, nil},
	"Float":    {Float, connection.Float, numbers},
	"String":   {String, connection.Text, spellable},
	"Boolean":  {Boolean, connection.Bool, nil},
	"ID":       {ID, connection.Text, spellable},
	"BigInt":   {BigInt, connection.Int, []connection.Kind{connection.Decimal}},
	"Decimal":  {Decimal, connection.Decimal, numbers},
	"DateTime": {DateTime, connection.Time, []connection.Kind{connection.Date}},
	"Date":     {Date, connection.Date, nil},
	"UUID":     {UUID, connection.UUID, nil},
	"JSON":     {JSON, connection.JSON, append([]connection.Kind{connection.Bool, connection.Text, connection.List}, spellable...)},
}

// ListOf puts as many lists around the name of an item's type as a column of lists has.
func ListOf(item string, c connection.ColumnInfo) string {
	depth := max(c.Dimensions, 1)
	return strings.Repeat("[", depth) + item + strings.Repeat("]", depth)
}

// ScalarFor returns the name of the scalar, or list of them, that best shows a column.
func ScalarFor(c connection.ColumnInfo) string {
	switch c.Kind {
	case connection.List:
		item := c
		item.Kind = c.Item
		return ListOf(ScalarFor(item), c)
	case connection.Int:
		if c.Small {
			return "Int"
		}
		return "BigInt"
	case connection.Text, connection.Bytes, connection.Null:
		return "String"
	default:
		for name, f := range BuiltIns {
			if f.Kind == c.Kind {
				return name
			}
		}
		return "String"
	}
}
