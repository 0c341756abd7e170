package relay_test

import (
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql/introspection"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
)

func TestIntrospectionIsNullWhereAKindHasNoSuchPart(t *testing.T) {
	const parts = "fields interfaces possibleTypes enumValues inputFields isOneOf"
	want := map[string]string{
		"SCALAR": "", "LIST": "", "NON_NULL": "", "OBJECT": "fields interfaces", "INTERFACE": "fields interfaces possibleTypes",
		"UNION": "possibleTypes", "ENUM": "enumValues", "INPUT_OBJECT": "inputFields isOneOf",
	}
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		r := s.ask(t, `{ __schema { types { ...Parts fields { type { ...Parts ofType { ...Parts } } } } } }
			fragment Parts on __Type {
				kind fields { name } interfaces { name } possibleTypes { name } enumValues { name } inputFields { name } isOneOf
			}`)
		got := map[string]string{}
		eachObject(r.data, func(object map[string]any) {
			kind, isType := object["kind"].(string)
			if !isType {
				return
			}
			var present []string
			for part := range strings.FieldsSeq(parts) {
				if object[part] != nil {
					present = append(present, part)
				}
			}
			got[kind] = strings.Join(present, " ")
			equal(t, got[kind], want[kind])
		})
		equal(t, got, want)
	})
}

func eachObject(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachObject(item, visit)
		}
	case map[string]any:
		visit(value)
		for _, field := range value {
			eachObject(field, visit)
		}
	}
}

func TestIntrospectionHasOnlySpecifiedLocations(t *testing.T) {
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		data := string(s.ask(t, introspection.Query).Data)
		equal(t, strings.Contains(data, `"INPUT_FIELD_DEFINITION"`), true)
		equal(t, strings.Contains(data, `"DIRECTIVE_DEFINITION"`), false)
	})
}

func TestPossibleTypesAreObjects(t *testing.T) {
	s, config := setup{}.start(t)
	s.Executor = serve(t, []catalog.File{{Name: "schema.graphqls", Text: `
		type Query { authors: AuthorConnection @paginate }
		interface Named { handle: String! }
		interface Person implements Named { handle: String! }
		type Author implements Named & Person @rows(source: "main", table: "authors") { handle: String! }`}}, catalog.Options{}, config)
	equal(t, s.ask(t, `{ __type(name: "Named") { possibleTypes { name } } }`).at(t, "__type.possibleTypes.name"), "Author")
}

func TestAOneOfInputHasExactlyOneField(t *testing.T) {
	const whole = `query($f: SampleFilter) { samples(filter: $f) { nodes { code } } }`
	const inner = `query($one: OneFilter) { samples(filter: {one: $one}) { nodes { code } } }`
	setup{}.each(t, ways, func(t *testing.T, s *server) {
		for _, one := range []string{`{}`, `{"below": 1, "code": "a"}`, `{"below": null}`, `{"below": null, "code": "a"}`, `{"__typename": "OneFilter"}`} {
			err := s.ask(t, whole, `{"f": {"one": `+one+`}}`).refused(t, connection.BadUserInput)
			equal(t, err.Message, "variable $f.one: OneFilter is @oneOf; give exactly one of its fields, and not null")
			s.ask(t, inner, `{"one": `+one+`}`).refused(t, connection.BadUserInput)
		}
		for _, query := range []string{
			`query($n: Int) { samples(filter: {one: {below: $n}}) { totalCount } }`,
			`query($n: Int = 1) { samples(filter: {one: {below: $n}}) { totalCount } }`,
			`query($n: Int!) { samples(filter: {one: {below: $n}}) { totalCount } }`,
			`query($n: OneFilter = {}) { samples(filter: {one: $n}) { totalCount } }`,
		} {
			s.ask(t, query, `{"n": null}`).refused(t, "GRAPHQL_VALIDATION_FAILED")
		}
		equal(t, len(s.main.take()), 0)
		equal(t, s.ask(t, inner, `{"one": {"below": 0}}`).at(t, "samples.nodes.code"), "c")
		equal(t, s.ask(t, inner, `{"one": null}`).at(t, "samples.nodes.code"), "a b:%3A c d")
	})
}

func TestDeferIsAcceptedAndIgnored(t *testing.T) {
	setup{}.standalone(t).ask(t, `query($later: Boolean) { samples { ... @defer(if: $later, label: "a") { totalCount } ...F @defer } }
		fragment F on SampleConnection { again: totalCount }`, `{"later": true}`).is(t, `{"samples": {"totalCount": 4, "again": 4}}`)
}
