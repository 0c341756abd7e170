package scalar_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
	"github.com/riffle-graphql/riffle/internal/schema/scalar"
)

var scalars = map[string]*model.Scalar{
	"Int": {Format: model.Int, Kind: connection.Int}, "BigInt": {Format: model.BigInt, Kind: connection.Int},
	"Float": {Format: model.Float, Kind: connection.Float}, "Decimal": {Format: model.Decimal, Kind: connection.Decimal},
	"String": {Format: model.String, Kind: connection.Text}, "ID": {Format: model.ID, Kind: connection.Text},
	"Boolean": {Format: model.Boolean, Kind: connection.Bool}, "UUID": {Format: model.UUID, Kind: connection.UUID},
	"DateTime": {Format: model.DateTime, Kind: connection.Time}, "Date": {Format: model.Date, Kind: connection.Date},
	"JSON": {Format: model.JSON, Kind: connection.JSON}, "Opaque": {}, "Ints": {Format: model.Int, Kind: connection.Int, Depth: 1},
	"Enum": {Format: model.Enum, Kind: connection.Int, Stored: map[string]connection.Value{"LOW": connection.IntValue(1)}, Names: map[string]string{"1": "LOW"}},
}

func decode(text string) (input any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&input)
	return input, err == nil
}

// echo reads a value and writes it again. What can be read can be written.
func echo(t *testing.T, s *model.Scalar, input any) (string, error) {
	t.Helper()
	v, err := scalar.Read(s, input)
	if err != nil {
		return "", err
	}
	typ := ast.NamedType("T", nil)
	if s.Depth > 0 {
		typ = ast.ListType(typ, nil)
	}
	out, err := scalar.Append(nil, s, typ, v)
	if err != nil || !json.Valid(out) {
		t.Fatalf("%v is read as %v, and written as %s: %v", input, v, out, err)
	}
	return string(out), nil
}

// An empty want is a refusal.
var cases = []struct{ scalar, input, want string }{
	{"Int", `7`, `7`}, {"Int", `7.0`, `7`}, {"Int", `1e3`, `1000`}, {"Int", `7.5`, ``}, {"Int", `"7"`, ``}, {"Int", `2147483648`, ``}, {"Int", `null`, `null`},
	{"BigInt", `9007199254740993`, `"9007199254740993"`}, {"BigInt", `"18446744073709551615"`, `"18446744073709551615"`},
	{"BigInt", `"NaN"`, ``}, {"BigInt", `true`, ``}, {"BigInt", `1e999999999`, ``}, {"BigInt", `""`, ``},
	{"Float", `1`, `1`}, {"Float", `0.1`, `0.1`}, {"Float", `"1"`, ``}, {"Float", `1e999`, ``},
	{"Decimal", `0.10000000000000000001`, `"0.10000000000000000001"`}, {"Decimal", `"1.50"`, `"1.50"`}, {"Decimal", `"1,5"`, ``},
	{"String", `"a\"\u0000é"`, `"a\"\u0000é"`}, {"String", `1`, ``}, {"ID", `7`, `"7"`}, {"ID", `7.5`, ``}, {"ID", `[]`, ``},
	{"Boolean", `false`, `false`}, {"Boolean", `"true"`, ``}, {"Boolean", `1`, ``},
	{"UUID", `"0B1E5A526F0C4D0E9C570123456789AB"`, `"0b1e5a52-6f0c-4d0e-9c57-0123456789ab"`}, {"UUID", `"0b1e"`, ``},
	{"DateTime", `"2024-05-01T00:30:00.000000001+01:00"`, `"2024-04-30T23:30:00.000000001Z"`}, {"DateTime", `1714521600`, ``},
	{"Date", `"2024-02-29"`, `"2024-02-29"`}, {"Date", `"2023-02-29"`, ``},
	{"JSON", `{"n": 9007199254740993}`, `{"n":9007199254740993}`}, {"Opaque", `1.50`, `1.50`}, {"Opaque", `{}`, ``},
	{"Ints", `[1, null]`, `[1,null]`}, {"Ints", `1`, `[1]`}, {"Ints", `[]`, `[]`}, {"Ints", `[[1]]`, ``},
	{"Enum", `"LOW"`, `"LOW"`}, {"Enum", `"low"`, ``}, {"Enum", `1`, ``},
}

func TestReadAndWrite(t *testing.T) {
	for _, c := range cases {
		input, _ := decode(c.input)
		if got, err := echo(t, scalars[c.scalar], input); got != c.want {
			t.Errorf("%s %s gives %s, %v; want %s", c.scalar, c.input, got, err, c.want)
		}
	}
}

// FuzzRead checks that what is served can be sent back, and then means the same.
func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		input, ok := decode(text)
		if !ok {
			input = strings.ToValidUTF8(text, "")
		}
		for name, s := range scalars {
			first, err := echo(t, s, input)
			if err != nil {
				if len(err.Error()) > 1000 {
					t.Errorf("%s has an error of %d bytes", name, len(err.Error()))
				}
				continue
			}
			again, _ := decode(first)
			if second, err := echo(t, s, again); second != first && first != "-0" {
				t.Errorf("%s %s is served as %s, and that as %s, %v", name, text, first, second, err)
			}
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("plain é")
	f.Add("\"\\\n\xff\u2028<")
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		if err := json.Unmarshal(scalar.AppendString(nil, text), &got); err != nil || got != string([]rune(text)) {
			t.Errorf("%q comes back as %q, %v", text, got, err)
		}
	})
}

func TestAScalarShowsOtherKindsOfColumn(t *testing.T) {
	parse := func(kind connection.Kind, text string) connection.Value {
		v, err := connection.Parse(kind, text)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	for _, c := range []struct {
		scalar string
		stored connection.Value
		want   string
	}{
		{"Int", parse(connection.Decimal, "7.00"), `7`}, {"Int", parse(connection.Decimal, "7.5"), ``}, {"Int", connection.TextValue("secret"), ``},
		{"BigInt", parse(connection.Decimal, "18446744073709551615"), `"18446744073709551615"`}, {"BigInt", parse(connection.Decimal, "NaN"), ``},
		{"Float", connection.IntValue(7), `7`}, {"Float", parse(connection.Decimal, "0.50"), `0.5`}, {"Decimal", connection.FloatValue(0.1), `"0.1"`},
		{"DateTime", parse(connection.Date, "2024-05-01"), `"2024-05-01T00:00:00Z"`}, {"Boolean", connection.IntValue(2), ``},
		{"String", connection.BytesValue([]byte("hi")), `"aGk="`}, {"String", connection.JSONValue(`{"a":1}`), `"{\"a\":1}"`},
		{"JSON", connection.ListValue(connection.TextValue("a"), connection.Value{}, parse(connection.Decimal, "NaN"), connection.IntValue(1)), `["a",null,"NaN",1]`},
	} {
		got, err := scalar.Append(nil, scalars[c.scalar], ast.NamedType("T", nil), c.stored)
		if string(got) != c.want || (err != nil) != (c.want == "") || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v as a %s is %s, %v; want %s", c.stored, c.scalar, got, err, c.want)
		}
	}
}
