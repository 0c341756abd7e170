// Package plan turns the selections of a GraphQL document into steps, and caches them. A plan depends on the
// document alone, never on arguments or claims, so requests share it.
//
// Take this query:
//
//	{ orders { nodes { total customer { name } } } }
//
// It has two steps. The first reads a page of orders, with the columns of total and of the customer's key. Its
// child reads the customers of all those orders at once. Each step also says what JSON its rows become.
package plan

import (
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Step is a selection that reads rows: a connection, or a look-up of one row.
type Step struct {
	Selection
	Target *model.Target
	// Members has an entry for each type of the target.
	Members  []Member
	Children []*Step
	Columns  Columns
	// NeedsGo is true if an application's code stands between any of its rows and the reply. That includes
	// the rows of its children.
	NeedsGo bool

	// Connection is the paginated field. It is nil for a look-up, and then so are the fields below.
	Connection *model.Field
	// Page is the connection's object in the reply, or nil for a plain list. Want says what the engine must work out.
	Page *Object
	Want connection.Want
	// Fill says which parts of the page an application's structs need.
	Fill struct{ Edges, Nodes, Cursors bool }
	// Facets holds those that are selected. Counted is true if anything of the connection's facets is.
	Facets  []*model.Field
	Counted bool
	// EdgeFields holds the fields of the link that it reads. Each row ends with their values.
	EdgeFields []*model.EdgeField

	// Parent is set for a subscription to a nested list. It looks up the row that the list belongs to.
	Parent *Step

	// Expression is set for a look-up that reads such a field. Each row ends with its value.
	Expression *model.Field

	// layouts has one entry for a look-up. A connection has two for each sort: ascending, then descending.
	layouts []func() (*layout.Layout, error)
	// facetLayouts is like layouts, for the rows that facets are counted in.
	facetLayouts []func() (*layout.Layout, error)
}

// Columns says which columns a step reads.
type Columns uint8

const (
	// SelectedColumns are those that the selected fields need.
	SelectedColumns Columns = iota
	// AllColumns is for rows that go to an application's code, which may look at any column.
	AllColumns
)

// Member is what a step does with the rows of one type.
type Member struct {
	// Object is a row's object in the reply to a look-up or a plain list.
	Object *Object
	// Relations are the fields by which these rows lead to the step's children.
	Relations []Relation

	slots []int
}

// Relation is a field of a row, and the index of the child step that reads it.
type Relation struct {
	Field *model.Field
	Child int
}

// Object is what to write for an object of one type.
type Object struct {
	Fields []Field
}

// Field is one field of an [Object].
type Field struct {
	Selection
	Kind Kind
	Type *ast.Type
	// Key is the field's key in JSON, with its quotes and its colon.
	Key string
	// TypeName is the JSON of __typename.
	TypeName string
	// Model is set for a field of a row or of the root. For a facet or a field of an edge, it is the field behind it.
	Model *model.Field
	// Child is the index, among the step's children, of the step that reads a relation.
	Child int
	// Object is set for edges, pageInfo, facets and introspection.
	Object *Object
	// Rows is set for node and nodes. It has an object for each member.
	Rows []*Object
}

// Kind says where the value of a [Field] comes from.
type Kind uint8

// The kinds of field. Those from Edges on are named after the fields of a connection.
const (
	Application Kind = iota // an application's own code
	TypeName
	Column
	GlobalID
	Child // a relation, or a nested connection
	Root  // a field of Query that reads rows
	Introspection
	Edges
	Nodes
	Node
	Cursor
	PageInfo
	TotalCount
	TotalCountCapped
	PageSize
	MissingSources
	HasNextPage
	HasPreviousPage
	StartCursor
	EndCursor
	EstimatedCount
	Facets
	FacetsCapped
	Facet // the values of one field
	FacetValue
	FacetCount
	LinkColumn // a field of an edge
	NotAsked   // a field that only other connections of the same type have, which is null here
)

// ByKey returns the step that reads whole rows of a type by their keys.
func (p *Planner) ByKey(t *model.Type) *Step {
	s := &Step{Target: t.ByKey, Members: []Member{{slots: allSlots(t)}}}
	s.prepareLayouts(p.sources)
	return s
}

// Layout returns the engine's list for one of the connection's sorts. A look-up has only sort 0, ascending.
func (s *Step) Layout(sort int, descending bool) (*layout.Layout, error) {
	return s.layouts[orderIndex(sort, descending)]()
}

// FacetLayout is [Step.Layout] for the rows that facets are counted in.
func (s *Step) FacetLayout(sort int, descending bool) (*layout.Layout, error) {
	return s.facetLayouts[orderIndex(sort, descending)]()
}

func orderIndex(sort int, descending bool) int {
	if descending {
		return 2*sort + 1
	}
	return 2 * sort
}

// prepareLayouts leaves each order to be laid out when it is first asked for.
func (s *Step) prepareLayouts(sources map[string]connection.Source) {
	slots := make([][]int, len(s.Members))
	for i, m := range s.Members {
		slots[i] = m.slots
	}
	if s.Connection == nil {
		s.layouts = append(s.layouts, sync.OnceValues(func() (*layout.Layout, error) {
			return s.withTail(layout.Lookup(s.Target, slots, sources))
		}))
		return
	}
	for _, sort := range s.Connection.Connection.Sorts {
		for _, descending := range []bool{false, true} {
			s.layouts = append(s.layouts, sync.OnceValues(func() (*layout.Layout, error) {
				return s.withTail(layout.Page(s.Connection, sort, descending, slots, sources))
			}))
			if s.Counted {
				s.facetLayouts = append(s.facetLayouts, sync.OnceValues(func() (*layout.Layout, error) {
					return layout.Page(s.Connection, sort, descending, s.facetSlots(), sources)
				}))
			}
		}
	}
}

// readEverything makes the step read every column, and fill every part of a page that has rows.
func (s *Step) readEverything() {
	s.Want.Rows = true
	s.Fill.Edges = true
	s.Fill.Nodes = true
	s.Fill.Cursors = true
	for i := range s.Members {
		s.Members[i].slots = allSlots(s.Target.Members[i].Type)
	}
}

func allSlots(t *model.Type) []int {
	slots := make([]int, len(t.Columns))
	for i := range slots {
		slots[i] = i
	}
	return slots
}

func (s *Step) want(more connection.Want) {
	s.Want.Rows = s.Want.Rows || more.Rows
	s.Want.HasNext = s.Want.HasNext || more.HasNext
	s.Want.HasPrevious = s.Want.HasPrevious || more.HasPrevious
	s.Want.Count = s.Want.Count || more.Count
	s.Want.Estimate = s.Want.Estimate || more.Estimate
}

// addChild returns the index of a child step. Members whose relations lead to the same rows have the same child.
func (s *Step) addChild(m *Member, f *model.Field, child *Step) int {
	i := slices.Index(s.Children, child)
	if i < 0 {
		i = len(s.Children)
		s.Children = append(s.Children, child)
		s.NeedsGo = s.NeedsGo || child.NeedsGo
	}
	relation := Relation{Field: f, Child: i}
	if !slices.Contains(m.Relations, relation) {
		m.Relations = append(m.Relations, relation)
	}
	return i
}

func (m *Member) read(slots []int) {
	for _, slot := range slots {
		if !slices.Contains(m.slots, slot) {
			m.slots = append(m.slots, slot)
		}
	}
}
