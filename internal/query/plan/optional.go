package plan

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/layout"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// optionalField plans a field that only some connections have: a count that @paginate asks for, or a field
// of an edge. It leaves any other to the application.
func (b *builder) optionalField(s *Step, within Kind, typeName string, f *Field) {
	c, name := s.Connection.Connection, f.Syntax.Name
	isCount := within == Child && b.planner.model.Counts[typeName+"."+name]
	switch {
	case isCount && name == "facets" && c.Facets != nil:
		f.Kind = Facets
		s.Counted = true
	case isCount && name == "estimatedCount" && c.Estimate:
		f.Kind = EstimatedCount
		s.want(connection.Want{Count: true, Estimate: true})
	case within == Facets:
		s.planFacet(f)
	case within == Edges:
		b.planEdgeField(s, f)
	}
	standalone := b.planner.goFields == nil
	if f.Kind == Application && (isCount || standalone && within != Child) {
		f.Kind = NotAsked
	}
}

func (s *Step) planFacet(f *Field) {
	for _, facet := range s.Connection.Connection.Facets {
		if facet.Name != f.Syntax.Name {
			continue
		}
		f.Kind, f.Model = Facet, facet
		if !slices.Contains(s.Facets, facet) {
			s.Facets = append(s.Facets, facet)
		}
	}
}

// facetSlots returns, for each member, the slots that the selected facets count.
func (s *Step) facetSlots() [][]int {
	slots := make([][]int, len(s.Members))
	for i, m := range s.Target.Members {
		for _, facet := range s.Facets {
			if own := m.Type.Field(facet.Name); own != nil {
				slots[i] = append(slots[i], own.Slots[0])
			}
		}
	}
	return slots
}

func (b *builder) planEdgeField(s *Step, f *Field) {
	for _, edgeField := range s.Connection.Connection.EdgeFields {
		if edgeField.Field.Name == f.Syntax.Name && b.readEdgeField(s, edgeField) {
			f.Kind, f.Model = LinkColumn, edgeField.Field
		}
	}
}

// readEdgeField makes a step read a field of its edges, and reports whether it does. An application keeps the
// field for itself if it has a resolver for it, or a source that cannot read it.
func (b *builder) readEdgeField(s *Step, f *model.EdgeField) bool {
	if goFields := b.planner.goFields; goFields != nil {
		if goFields[f.Edge+"."+f.Field.Name].Name == "" {
			return false
		}
		for _, table := range s.Target.Parts() {
			if !connection.Can(b.planner.sources[table.Source], connection.CanDerive) {
				return false
			}
		}
	}
	if !slices.Contains(s.EdgeFields, f) {
		s.EdgeFields = append(s.EdgeFields, f)
	}
	return true
}

// readEverything makes a step read all that an application's code may look at, in its rows and on its edges.
func (b *builder) readEverything(s *Step) {
	s.readEverything()
	if s.Connection == nil {
		return
	}
	for _, f := range s.Connection.Connection.EdgeFields {
		b.readEdgeField(s, f)
	}
}

// withTail adds to a layout the columns that the step's rows end with.
func (s *Step) withTail(l *layout.Layout, err error) (*layout.Layout, error) {
	var tail []connection.Column
	for _, f := range s.EdgeFields {
		tail = append(tail, f.Column)
	}
	if s.Expression != nil {
		tail = append(tail, s.Expression.Derived.Column)
	}
	if err != nil || tail == nil {
		return l, err
	}
	return l.WithTail(tail)
}

// LinkValue returns what a row holds for a field of the link type, which is among the step's EdgeFields.
func (s *Step) LinkValue(row []connection.Value, f *model.Field) connection.Value {
	tail := row[len(row)-len(s.EdgeFields):]
	return tail[slices.IndexFunc(s.EdgeFields, func(e *model.EdgeField) bool { return e.Field == f })]
}
