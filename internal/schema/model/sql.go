package model

import (
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
)

// SQL is an author's condition or expression, cut at its parameters.
type SQL struct {
	Written string
	// Pieces has one more entry than Parameters, which go between them.
	Pieces     []string
	Parameters []Parameter
}

// Parameter is a :claim, or an $argument.
type Parameter struct {
	// Claim is empty for an argument.
	Claim string
	// Argument names an argument of the field, or a field of the input type.
	Argument string
	Scalar   *Scalar
	Default  *ast.Value
}

// IsFixed reports whether the SQL is the same for every request.
func (s *SQL) IsFixed() bool { return len(s.Parameters) == 0 }

// String returns the SQL as it was written, and "" for nil.
func (s *SQL) String() string {
	if s == nil {
		return ""
	}
	return s.Written
}

// Blank returns the SQL with NULL for each parameter.
func (s *SQL) Blank() connection.Clause {
	clause := connection.Clause{Text: s.Pieces}
	for _, p := range s.Parameters {
		clause.Values = append(clause.Values, connection.Value{})
		clause.Claims = append(clause.Claims, p.Claim)
	}
	return clause
}

// Derived is a column whose value may depend on the request: SQL, a field of a related row, or a restricted field.
type Derived struct {
	// Column stands for it in the queries that requests share. Package bind makes each request a substitute.
	// Without that it is harmless: its parameters are NULL, it finds no related row, and no row passes its rule.
	Column connection.Column
	SQL    *SQL
	// Steps are relations to one row each, and Field is a field of the last row.
	Steps []*Field
	Field *Field
	// OfLink is true if Field is instead one of the link type of a many-to-many.
	OfLink bool
	// Rule, if set, says who sees the column in the slot Raw. For other callers it is NULL.
	Rule *Restriction
	Raw  int
}
