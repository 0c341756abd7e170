package gqlspec_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/riffle-graphql/riffle/internal/query/gqlspec"
)

var schema = gqlparser.MustLoadSchema(&ast.Source{Input: `
	type Query { a: Int }
	scalar Decimal
	input One @oneOf { n: Int, all: [One!], in: Plain }
	input Plain { n: Int, price: Decimal, one: One }`})

// variable returns an operation with the one variable $v, and its variables.
func variable(t *testing.T, typ, value string) (*ast.OperationDefinition, map[string]any) {
	t.Helper()
	doc, err := parser.ParseQuery(&ast.Source{Input: "query($v: " + typ + ") { a }"})
	if err != nil {
		t.Fatal(err)
	}
	op := doc.Operations[0]
	op.VariableDefinitions[0].Definition = schema.Types[op.VariableDefinitions[0].Type.Name()]
	decoder := json.NewDecoder(strings.NewReader(`{"v": ` + value + `}`))
	decoder.UseNumber()
	var variables map[string]any
	if err := decoder.Decode(&variables); err != nil {
		t.Fatal(err)
	}
	return op, variables
}

func TestCheckOneOf(t *testing.T) {
	for _, c := range []struct{ typ, value, wrongAt string }{
		{"One", `{"n": 1}`, ""},
		{"One", `null`, ""},
		{"One", `{"all": []}`, ""},
		{"Plain", `{}`, ""},
		{"[One]", `[null, {"in": {}}]`, ""},
		{"One", `{}`, "$v"},
		{"One", `{"n": null}`, "$v"},
		{"One", `{"n": 1, "in": {}}`, "$v"},
		{"[One]", `{}`, "$v[0]"},
		{"[[One]]", `[[], [{"n": 1}, {}]]`, "$v[1][1]"},
		{"Plain", `{"one": {"all": [{"in": {"one": {}}}]}}`, "$v.one.all[0].in.one"},
	} {
		op, given := variable(t, c.typ, c.value)
		coerced, err := validator.VariableValues(schema, op, given)
		if err != nil {
			t.Fatal(err)
		}
		for _, variables := range []map[string]any{given, coerced} {
			wrongAt := ""
			if err := gqlspec.CheckOneOf(schema, op, variables); err != nil {
				wrongAt, _, _ = strings.Cut(strings.TrimPrefix(err.Message, "variable "), ":")
			}
			if wrongAt != c.wrongAt {
				t.Errorf("%s as %s is wrong at %q, want %q", c.value, c.typ, wrongAt, c.wrongAt)
			}
		}
	}
}

func TestRespellIntegers(t *testing.T) {
	const refused = ""
	for _, c := range []struct{ typ, value, want string }{
		{"Int", `1.0`, `1`},
		{"Int!", `1e2`, `100`},
		{"Int", `-0.0`, `0`},
		{"Int", `-2147483648.0`, `-2147483648`},
		{"[[Int]]", `[[2.50e1, null]]`, `[[25,null]]`},
		{"[Int]", `3.0`, `[3]`},
		{"Plain", `{"one": {"n": 2.0}, "price": 2.0}`, `{"one":{"n":2},"price":2.0}`},
		{"Int", `1.5`, refused},
		{"Int", `1e-2`, refused},
		{"Int", `2147483648.0`, refused},
		{"Int", `1e999999999`, refused},
		{"Int", `"1.0"`, refused},
		{"Plain", `{"n": 1.5}`, refused},
	} {
		op, variables := variable(t, c.typ, c.value)
		gqlspec.RespellIntegers(schema, op, variables)
		got := refused
		if coerced, err := validator.VariableValues(schema, op, variables); err == nil {
			text, _ := json.Marshal(coerced["v"])
			got = string(text)
		}
		if got != c.want {
			t.Errorf("%s as %s gives %q, want %q", c.value, c.typ, got, c.want)
		}
	}
}
