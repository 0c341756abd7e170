package documents

import "github.com/vektah/gqlparser/v2/ast"

// A document may ask for this many values for each part of the schema, and this many besides.
// The standard query is priced at about 40 a part, most of them in ofType chains that end early.
const (
	valuesPerPart = 80
	spareValues   = 50_000
)

// schemaSize knows how long the lists of introspection can be.
type schemaSize struct {
	lists  map[string]listSize // by the name of the field that returns them
	budget float64
}

type listSize struct{ longest, total float64 }

func sizeOf(schema *ast.Schema) *schemaSize {
	s := &schemaSize{lists: map[string]listSize{}, budget: spareValues}
	note := func(name string, length int) {
		n, list := float64(length), s.lists[name]
		s.lists[name] = listSize{max(list.longest, n), list.total + n}
		s.budget += valuesPerPart * n
	}
	note("types", len(schema.Types))
	note("directives", len(schema.Directives))
	for _, directive := range schema.Directives {
		note("args", len(directive.Arguments))
	}
	for _, t := range schema.Types {
		note("interfaces", len(t.Interfaces))
		note("enumValues", len(t.EnumValues))
		if t.IsAbstractType() {
			note("possibleTypes", len(schema.GetPossibleTypes(t)))
		}
		if t.Kind == ast.InputObject {
			note("inputFields", len(t.Fields))
			continue
		}
		note("fields", len(t.Fields))
		for _, field := range t.Fields {
			note("args", len(field.Arguments))
		}
	}
	return s
}

// priceOf bounds the values that selections give on n objects of introspection.
//
// Under types { fields { … } } the objects are distinct, so their args add up to no more than the
// schema has. Under fields { type { … } } every one of them might be the type with the most fields.
func (c *checker) priceOf(sets []ast.SelectionSet, n float64, distinct bool) float64 {
	price := 0.0
	for _, g := range c.collect(sets) {
		name, inner := g[0].Name, n
		list, isList := c.introspection.lists[name]
		if isList {
			inner = n * list.longest
			if distinct {
				inner = min(inner, list.total)
			}
		}
		stillDistinct := distinct && (name == "types" || name == "directives" || name == "fields")
		price += n + c.priceOf(g.below(), inner, stillDistinct)
	}
	return price
}
