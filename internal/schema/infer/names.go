package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// companions are the endings of the types that come with a table's type.
var companions = []string{"", "Connection", "Edge", "Sort", "SortInput", "Filter"}

// reservedNames returns the names of types that mean something to GraphQL or to Riffle in any schema.
func reservedNames() []string {
	reserved := slices.AppendSeq([]string{"Query", "Mutation", "Subscription", "Node", "PageInfo", "SortDirection"}, maps.Keys(model.BuiltIns))
	doc, _ := parser.ParseSchema(&ast.Source{Input: catalog.Directives}) // catalog has parsed it already
	for _, def := range doc.Definitions {
		reserved = append(reserved, def.Name)
	}
	return reserved
}

// nameTypes names the tables' types, their columns' fields and their enums.
func (s *schema) nameTypes() {
	s.types, s.root = names{}, names{"node": true, "nodes": true}
	for _, name := range reservedNames() {
		s.types[name] = true
	}
	nouns, home, shared := map[*table]words{}, map[string]string{}, map[string]bool{}
	for _, t := range s.tables {
		nouns[t] = split(t.Name).or("table")
		if t.rank() > 0 {
			continue
		}
		name := nouns[t].singular().pascal()
		home[name] = cmp.Or(home[name], t.source.Name)
		shared[name] = shared[name] || home[name] != t.source.Name
	}
	// Short names go first, so that "orders" gets Order and OrderEdge, and "order_edges" makes way.
	byClaim := func(a, b *table) int { return cmp.Or(a.rank()-b.rank(), len(nouns[a])-len(nouns[b])) }
	for _, t := range slices.SortedStableFunc(slices.Values(s.tables), byClaim) {
		noun := nouns[t]
		if shared[noun.singular().pascal()] {
			noun = split(t.source.Name).plus(noun...)
		}
		t.noun = first(s.fitsTable, noun.singular(), noun.singular().plus("row"))
		for _, ending := range companions {
			s.types[t.noun.pascal()+ending] = true
		}
	}
	enums := map[string]*enum{}
	for _, t := range s.tables {
		t.nameColumns()
		for _, c := range t.columns {
			if len(c.Enum) > 0 && c.leftOut == "" && utf8.ValidString(strings.Join(c.Enum, " ")) {
				c.enum = s.enum(t, c, enums)
			}
		}
	}
}

// fitsTable refuses a name that ends in Connection, which Relay's tools would take for one.
func (s *schema) fitsTable(noun words) bool {
	return noun.last() != "connection" && !slices.ContainsFunc(companions, func(ending string) bool { return s.types[noun.pascal()+ending] })
}

// nameColumns leaves id to the global ID. A column whose name needs no change has the first claim to it.
func (t *table) nameColumns() {
	t.fields = names{"id": true}
	for _, plain := range []bool{true, false} {
		for _, c := range t.columns {
			name := split(c.Name).or("column")
			if c.leftOut == "" && c.field == "" && (!plain || name.camel() != "id" && model.ColumnName(name.camel()) == c.Name) {
				if name.camel() == "id" {
					c.field = t.fields.take(words.camel, words{"row", "id"}, t.noun.plus("id"))
				} else {
					c.field = t.fields.take(words.camel, name)
				}
			}
		}
	}
}

type enum struct {
	name string
	// values has a name for each label.
	labels, values []string
}

// enum shares one type among the columns of a named enum. MySQL's have no name, and take their column's.
func (s *schema) enum(t *table, c *column, known map[string]*enum) *enum {
	own := t.noun.plus(split(c.Name)...)
	noun := split(c.Type).or(own...)
	if noun[0] == "enum" {
		noun = own
	}
	id := fmt.Sprintf("%q %q %t", noun, c.Enum, c.holdsEmpty)
	if known[id] == nil {
		e, taken := &enum{name: s.types.take(words.pascal, noun, noun.plus("value")), labels: c.Enum}, names{}
		for _, label := range c.Enum {
			e.values = append(e.values, taken.take(words.upper, split(label).or("value")))
		}
		if c.holdsEmpty {
			e.labels = append(slices.Clone(e.labels), "")
			e.values = append(e.values, taken.take(words.upper, words{"empty"}))
		}
		known[id] = e
		s.enums = append(s.enums, e)
	}
	return known[id]
}
