package model

import "github.com/riffle-graphql/riffle/connection"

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
