package gqlspec

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

// CheckOneOf refuses variables in which a @oneOf input lacks exactly one field that is not null.
// gqlparser checks only the inputs that are written in the document.
func CheckOneOf(schema *ast.Schema, op *ast.OperationDefinition, variables map[string]any) *gqlerror.Error {
	for _, v := range op.VariableDefinitions {
		path, input := brokenOneOf(schema, v.Type, variables[v.Variable])
		if input != nil {
			return &gqlerror.Error{
				Message:    fmt.Sprintf("variable $%s%s: %s is @oneOf; give exactly one of its fields, and not null", v.Variable, path, input.Name),
				Extensions: map[string]any{"code": string(connection.BadUserInput)},
			}
		}
	}
	return nil
}

// brokenOneOf finds the first wrong @oneOf input in a value. It returns its path, such as "[1].by", and its type.
func brokenOneOf(schema *ast.Schema, t *ast.Type, value any) (string, *ast.Definition) {
	def := schema.Types[t.Name()]
	if value == nil || def == nil || def.Kind != ast.InputObject {
		return "", nil
	}
	if t.Elem != nil {
		for i, item := range scalar.Items(value) {
			if path, input := brokenOneOf(schema, t.Elem, item); input != nil {
				return fmt.Sprintf("[%d]%s", i, path), input
			}
		}
		return "", nil
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return "", nil
	}
	given, nulls := 0, 0
	for _, f := range def.Fields {
		field, present := fields[f.Name]
		if !present {
			continue
		}
		given++
		if field == nil {
			nulls++
		}
		if path, input := brokenOneOf(schema, f.Type, field); input != nil {
			return "." + f.Name + path, input
		}
	}
	if def.Directives.ForName("oneOf") != nil && (given != 1 || nulls != 0) {
		return "", def
	}
	return "", nil
}

// RespellIntegers rewrites in place the whole numbers that variables give for an Int: 1.0 becomes 1, and
// 1e2 becomes 100. In JSON these are the same numbers, but gqlparser reads only plain digits.
func RespellIntegers(schema *ast.Schema, op *ast.OperationDefinition, variables map[string]any) {
	for _, v := range op.VariableDefinitions {
		if value, given := variables[v.Variable]; given {
			variables[v.Variable] = respelled(schema, schema.Types[v.Type.Name()], value)
		}
	}
}

func respelled(schema *ast.Schema, def *ast.Definition, value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = respelled(schema, def, item)
		}
	case map[string]any:
		for _, f := range def.Fields {
			if field, given := value[f.Name]; given {
				value[f.Name] = respelled(schema, schema.Types[f.Type.Name()], field)
			}
		}
	case json.Number:
		if def.Name == "Int" {
			return plainInt(value)
		}
	}
	return value
}

// plainInt returns a number that is no Int unchanged, for gqlparser or the binder to refuse.
func plainInt(number json.Number) json.Number {
	f, err := number.Float64()
	if err != nil || f != math.Trunc(f) || f < math.MinInt32 || f > math.MaxInt32 {
		return number
	}
	return json.Number(strconv.Itoa(int(f)))
}
