package model

import (
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
)

// TypeName is the Field of a filter that picks members of a merge.
const TypeName = "__typename"

// LinkPrefix starts the name of a link type's field in a sort or a filter, as in "through.likedAt".
const LinkPrefix = "through."

// FilterInput is a set of filters that all apply: the arguments of a connection, or the fields of an input type.
// Inputs may lead to each other, and to themselves.
type FilterInput struct {
	// Target is the rows that it tests. An input type that is used for two targets has a FilterInput for each.
	Target  *Target
	Filters []*Filter
	// Values names the arguments or input fields that are no filters, and that the SQL of a filter reads.
	Values []string
}

// Filter is an argument or an input field that narrows a list.
type Filter struct {
	Name     string
	Default  *ast.Value
	Kind     FilterKind
	Position *ast.Position
	// Steps names the relations that lead from the row to those that are tested, as "customer" does in
	// "customer.country". It is empty if the row itself is tested.
	Steps []string
	// Reached holds the rows that each of the steps leads to.
	Reached []*Target

	// Tested, Field and Op are set for a Test. A member of Tested that lacks the field counts as NULL there.
	Tested *Target
	Field  string
	Op     connection.Op
	// OfLink is true if Tested is the link type of the connection.
	OfLink bool
	// ByID is true if the values of a Test are global IDs.
	ByID bool
	// Scalar is set for a Test and for InSQL.
	Scalar *Scalar
	// SQL is set for InSQL.
	SQL *SQL
	// Input is set for the other kinds.
	Input *FilterInput
}

// Spelled returns the field of a Test as it is written after the Steps: with [LinkPrefix] if it is the link's.
func (f *Filter) Spelled() string {
	if f.OfLink {
		return LinkPrefix + f.Field
	}
	return f.Field
}

// FilterKind says what a [Filter] does with its value.
type FilterKind uint8

// The kinds of filter.
const (
	Test  FilterKind = iota // compares a field with it
	InSQL                   // binds it in an author's condition
	Group                   // applies an input; it has no @filter of its own
	And                     // applies all of a list of inputs
	Or                      // applies any of a list of inputs
	Not                     // keeps the rows that an input does not
	Some                    // wants a related row that passes an input
	None                    // wants no related row that passes it
	Every                   // wants no related row that fails it
)

// The limits of one filter: how deep its inputs nest, and how many conditions it holds.
const (
	MaxFilterDepth      = 8
	MaxFilterConditions = 200
)
