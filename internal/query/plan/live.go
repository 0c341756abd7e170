package plan

import (
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Subscribed returns the live list that a subscription selects.
func (o *Operation) Subscribed() (*model.Field, Selection, error) {
	root := o.planner.model.Subscription
	fields, err := build(o, SelectedColumns, func(b *builder) []Field {
		// The fields are not kept, so they do not count against the cache.
		defer func(bytes int) { b.document.bytes = bytes }(b.document.bytes)
		return b.fields(root.Name, o.context.Operation.SelectionSet)
	})
	if err != nil {
		return nil, Selection{}, err
	}
	if len(fields) != 1 || fields[0].Kind == TypeName {
		return nil, Selection{}, connection.Errorf(connection.BadUserInput, "a subscription must select exactly one live list")
	}
	return root.Field(fields[0].Syntax.Name), fields[0].Selection, nil
}

// update plans a step that reads a live list once for all the fields of an event. The event is the step's Page.
func (b *builder) update(s *Step, f *model.Field) {
	s.Connection = f.Live.List
	s.Want.Rows = true
	for i, m := range s.Target.Members {
		s.Members[i].read(m.Type.Key)
	}
	typeName := f.Definition.Type.Name()
	s.Page = &Object{b.fields(typeName, s.Set)}
	for i := range s.Page.Fields {
		field := &s.Page.Fields[i]
		switch field.Syntax.Name {
		case "page":
			field.Object = b.pageObject(s, Child, field.Type.Name(), field.Set)
		case "added", "changed":
			field.Object = b.pageObject(s, Edges, field.Type.Name(), field.Set)
		}
		goField := b.planner.goFields[typeName+"."+field.Syntax.Name]
		if field.hasDirective || goField.Code || goField.Directives != nil {
			s.NeedsGo = true
			b.readEverything(s)
		}
	}
	if f.Live.Parent != "" {
		s.Parent = &Step{Target: s.Connection.Owner.ByKey, Members: []Member{{slots: s.Connection.Slots}}}
		s.Parent.prepareLayouts(b.planner.sources)
	}
}

// Whole returns a step that reads whole rows and edges of a connection, for an application's code.
func (p *Planner) Whole(f *model.Field) *Step {
	s := &Step{Target: f.Target, Members: make([]Member, len(f.Target.Members)), Columns: AllColumns, Connection: f, Page: &Object{}}
	b := builder{Operation: &Operation{planner: p}}
	b.readEverything(s)
	s.prepareLayouts(p.sources)
	return s
}
