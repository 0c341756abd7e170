package documents

import (
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
)

// PrepareVariables checks an operation's variables, and readies them in place for gqlparser's coercion.
func (s *Store) PrepareVariables(op *ast.OperationDefinition, variables map[string]any) *gqlerror.Error {
	if err := s.CheckVariables(variables); err != nil {
		return err
	}
	gqlspec.RespellIntegers(s.schema, op, variables)
	return gqlspec.CheckOneOf(s.schema, op, variables)
}

// CheckVariables holds the values of variables to the limits on literals: list length and nesting.
func (s *Store) CheckVariables(variables map[string]any) *gqlerror.Error {
	for name, value := range variables {
		if err := s.checkVariable(name, value, 1); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) checkVariable(name string, value any, level int) *gqlerror.Error {
	if level > s.maxNesting() {
		return tooCostly("variable $%s nests more than %d deep (max-depth); flatten it", name, s.maxNesting())
	}
	switch value := value.(type) {
	case []any:
		if len(value) > s.limits.MaxList {
			return s.listTooLong("a list in variable $" + name)
		}
		for _, item := range value {
			if err := s.checkVariable(name, item, level+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, field := range value {
			if err := s.checkVariable(name, field, level+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) listTooLong(what string) *gqlerror.Error {
	return tooCostly("%s has more than %d items (max-list); send them in several requests", what, s.limits.MaxList)
}
