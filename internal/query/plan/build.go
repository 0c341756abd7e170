package plan

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// maxWork bounds the selections that planning visits. Each counts once for each type that it may apply to.
const maxWork = 500_000

// stepKey identifies a step within a document.
type stepKey struct {
	target    *model.Target
	selection string
	columns   Columns
}

// builder adds to a document's plans, under its lock.
type builder struct {
	*Operation
	columns Columns
	work    int
	added   []stepKey
}

// Step plans a field that reads a target's rows, with all the fields below it.
func (o *Operation) Step(f *model.Field, target *model.Target, s Selection, columns Columns) (*Step, error) {
	return build(o, columns, func(b *builder) *Step { return b.step(f, target, s) })
}

// Root plans the fields of Query. Those that read rows each need a [Operation.Step] too.
func (o *Operation) Root() (*Object, error) {
	return build(o, SelectedColumns, (*builder).root)
}

// build runs some planning. It counts what that added against the cache, or takes it back if it was too much work.
func build[T any](o *Operation, columns Columns, plan func(*builder) T) (T, error) {
	d := o.document
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.bytes
	b := builder{Operation: o, columns: columns}
	planned := plan(&b)
	if b.work > maxWork {
		for _, key := range b.added {
			delete(d.steps, key)
		}
		d.bytes = before
		return planned, connection.Errorf(connection.QueryTooCostly, "the query selects too many fields on too many types; ask for less at once")
	}
	if d.bytes != before {
		o.planner.cache(d)
	}
	return planned, nil
}

// fields returns what a selection set selects on a type. Only __typename has its kind yet.
func (b *builder) fields(typeName string, set ast.SelectionSet) []Field {
	if b.work > maxWork {
		return nil
	}
	schema := b.planner.model.Public
	definition := schema.Types[typeName]
	c := collector{operation: b.context, schema: schema, object: definition, byAlias: map[string]int{}, spread: map[string]bool{}}
	c.collect(set)
	b.work += c.visited + 1
	b.document.bytes += len(c.fields) * bytesPerField

	fields := make([]Field, len(c.fields))
	for i, s := range c.fields {
		f := Field{Selection: s, Key: `"` + s.Syntax.Alias + `":`}
		if s.Syntax.Name == model.TypeName {
			f.Kind = TypeName
			f.TypeName = `"` + typeName + `"`
		} else if declared := definition.Fields.ForName(s.Syntax.Name); declared != nil {
			f.Type = declared.Type
		}
		fields[i] = f
	}
	return fields
}

// step plans a connection if f is one, and otherwise a look-up in the target.
func (b *builder) step(f *model.Field, target *model.Target, selection Selection) *Step {
	key := stepKey{target, selection.idAfter(b.setting), b.columns}
	if known := b.document.steps[key]; known != nil {
		return known
	}
	s := &Step{Selection: selection, Target: target, Members: make([]Member, len(target.Members)), Columns: b.columns}
	b.document.steps[key] = s
	b.added = append(b.added, key)

	switch f.Role {
	case model.Paginate:
		s.Connection = f
		s.Page = b.pageObject(s, Child, f.Definition.Type.Name(), selection.Set)
	case model.Subscribe:
		b.update(s, f)
	case model.Expression:
		s.Expression = f
	case model.List:
		s.Connection = f.AsPage
		s.want(connection.Want{Rows: true, HasNext: true})
		fallthrough
	default:
		for i := range s.Members {
			s.Members[i].Object = b.rowObject(s, i, selection.Set)
		}
	}
	if b.columns == AllColumns && s.Expression == nil {
		b.readEverything(s)
	}
	for range target.Parts() {
		b.document.bytes += bytesPerTable
	}
	s.prepareLayouts(b.planner.sources)
	return s
}

// pageField is a field of a connection, an edge or a PageInfo, with what the engine must work out for it.
type pageField struct {
	kind Kind
	want connection.Want
}

// pageFields holds them by the kind of the field that leads to their object. Child leads to a connection.
var pageFields = map[Kind]map[string]pageField{
	Child: {
		"edges":            {Edges, connection.Want{Rows: true}},
		"nodes":            {Nodes, connection.Want{Rows: true}},
		"pageInfo":         {PageInfo, connection.Want{}},
		"totalCount":       {TotalCount, connection.Want{Count: true}},
		"totalCountCapped": {TotalCountCapped, connection.Want{Count: true}},
		"pageSize":         {PageSize, connection.Want{}},
		"missingSources":   {MissingSources, connection.Want{Rows: true}},
	},
	Edges: {
		"node":   {Node, connection.Want{}},
		"cursor": {Cursor, connection.Want{}},
	},
	PageInfo: {
		"hasNextPage":     {HasNextPage, connection.Want{HasNext: true}},
		"hasPreviousPage": {HasPreviousPage, connection.Want{HasPrevious: true}},
		"startCursor":     {StartCursor, connection.Want{Rows: true}},
		"endCursor":       {EndCursor, connection.Want{Rows: true}},
	},
	Facets: {
		"capped": {FacetsCapped, connection.Want{}},
	},
	Facet: {
		"value": {FacetValue, connection.Want{}},
		"count": {FacetCount, connection.Want{}},
	},
}

// pageObject plans a connection, an edge or a PageInfo. within is the kind of the field that leads to it.
func (b *builder) pageObject(s *Step, within Kind, typeName string, set ast.SelectionSet) *Object {
	fields := b.fields(typeName, set)
	for i := range fields {
		f := &fields[i]
		if known, ok := pageFields[within][f.Syntax.Name]; ok {
			f.Kind = known.kind
			s.want(known.want)
		} else if f.Kind == Application {
			b.optionalField(s, within, typeName, f)
		}
		goField := b.planner.goFields[typeName+"."+f.Syntax.Name]
		if f.Kind == Application || f.hasDirective || goField.Code || goField.Directives != nil {
			s.NeedsGo = true
			b.readEverything(s)
		}
		switch f.Kind {
		case Application:
			// A field of the application's, such as pageCount, is made from the others.
			if within != Edges {
				s.want(connection.Want{HasNext: true, HasPrevious: true, Count: within == Child})
			}
		case Edges:
			s.Fill.Edges = true
			f.Object = b.pageObject(s, Edges, f.Type.Name(), f.Set)
		case PageInfo, Facets, Facet:
			f.Object = b.pageObject(s, f.Kind, f.Type.Name(), f.Set)
		case Nodes:
			s.Fill.Nodes = true
			f.Rows = b.rowObjects(s, f.Set)
		case Node:
			f.Rows = b.rowObjects(s, f.Set)
		case Cursor:
			s.Fill.Cursors = true
		default:
		}
	}
	return &Object{fields}
}

func (b *builder) rowObjects(s *Step, set ast.SelectionSet) []*Object {
	objects := make([]*Object, len(s.Members))
	for i := range objects {
		objects[i] = b.rowObject(s, i, set)
	}
	return objects
}

// rowObject plans the rows of one member, and the steps that they lead to.
func (b *builder) rowObject(s *Step, member int, set ast.SelectionSet) *Object {
	t, m := s.Target.Members[member].Type, &s.Members[member]
	fields := b.fields(t.Name, set)
	for i := range fields {
		f := &fields[i]
		f.Model = t.Field(f.Syntax.Name)
		if f.Model == nil {
			s.NeedsGo = s.NeedsGo || f.Kind != TypeName || f.hasDirective
			continue
		}
		slots, needsGo := b.needs(f)
		m.read(slots)
		s.NeedsGo = s.NeedsGo || needsGo
		switch f.Model.Role {
		case model.Column:
			f.Kind = Column
		case model.GlobalID:
			f.Kind = GlobalID
		case model.Relation, model.Paginate, model.List, model.Expression:
			f.Kind = Child
			f.Child = s.addChild(m, f.Model, b.step(f.Model, f.Model.Reads(), f.Selection))
		default:
		}
	}
	return &Object{fields}
}

// needs returns the slots that a field of a row reads, and whether an application's code runs for it. Such
// code may read any column, unless it is a resolver whose @computed names them.
func (b *builder) needs(f *Field) (slots []int, needsGo bool) {
	goField := b.planner.goFields[f.Model.Path()]
	hasDirective := f.hasDirective || goField.Directives != nil || goField.Arguments != nil
	computed := f.Model.Role == model.Computed
	switch {
	case computed && !hasDirective && f.Model.Slots != nil:
		return f.Model.Slots, true
	case computed || hasDirective || goField.Code:
		return allSlots(f.Model.Owner), true
	}
	return f.Model.Slots, false
}

func (b *builder) root() *Object {
	operation, query := b.context.Operation, b.planner.model.Query
	key := b.setting + " " + operation.Name
	if known := b.document.roots[key]; known != nil {
		return known
	}
	root := &Object{b.fields(query.Name, operation.SelectionSet)}
	for i := range root.Fields {
		f := &root.Fields[i]
		f.Model = query.Field(f.Syntax.Name)
		switch {
		case f.Kind == TypeName:
		case strings.HasPrefix(f.Syntax.Name, "__") || f.Model.Role == model.Service:
			f.Kind = Introspection
			f.Object = b.introspectionObject(f.Type.Name(), f.Selection, map[string]*Object{})
		default:
			f.Kind = Root
		}
	}
	if b.work <= maxWork {
		b.document.roots[key] = root
	}
	return root
}

// introspectionObject plans each selection once, however many fragment spreads lead to it.
func (b *builder) introspectionObject(typeName string, of Selection, known map[string]*Object) *Object {
	key := of.idAfter(typeName)
	if known[key] != nil {
		return known[key]
	}
	fields := b.fields(typeName, of.Set)
	for i := range fields {
		f := &fields[i]
		if f.Kind == TypeName {
			continue
		}
		f.Kind = Introspection
		if len(f.Set) > 0 {
			f.Object = b.introspectionObject(f.Type.Name(), f.Selection, known)
		}
	}
	known[key] = &Object{fields}
	return known[key]
}
