package relay

import (
	"slices"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/layout"
	"github.com/riffle-graphql/riffle/internal/model"
)

// maxPlanWork bounds the selections that planning visits, once for each type that they may apply to.
const maxPlanWork = 500_000

// pageFields are the fields of a connection, of an edge and of a PageInfo, with what each needs.
var pageFields = map[op]map[string]struct {
	op   op
	want connection.Want
}{
	opChild: {
		"edges": {opEdges, connection.Want{Rows: true}}, "nodes": {opNodes, connection.Want{Rows: true}}, "pageInfo": {op: opPageInfo},
		"totalCount": {opTotalCount, connection.Want{Count: true}}, "totalCountCapped": {opCapped, connection.Want{Count: true}},
		"pageSize": {op: opPageSize}, "missingSources": {opMissing, connection.Want{Rows: true}},
	},
	opEdges: {"node": {op: opNode}, "cursor": {op: opCursor}},
	opPageInfo: {
		"hasNextPage": {opHasNext, connection.Want{HasNext: true}}, "hasPreviousPage": {opHasPrevious, connection.Want{HasPrevious: true}},
		"startCursor": {opStartCursor, connection.Want{Rows: true}}, "endCursor": {opEndCursor, connection.Want{Rows: true}},
	},
}

func union(a, b connection.Want) connection.Want {
	return connection.Want{Rows: a.Rows || b.Rows, HasNext: a.HasNext || b.HasNext, HasPrevious: a.HasPrevious || b.HasPrevious, Count: a.Count || b.Count}
}

type linkKey struct {
	target    *model.Target
	selection string
	whole     bool
}

// planner adds to a document's plans, under its lock.
type planner struct {
	*request
	// whole reads every column, for application code that may look at any.
	whole bool
	work  int
	added []linkKey
}

// plan runs some planning, and accounts for what it added.
func plan[T any](r *request, whole bool, work func(*planner) T) (T, error) {
	d, p := r.document, planner{request: r, whole: whole}
	d.mu.Lock()
	defer d.mu.Unlock()
	size := d.size
	planned := work(&p)
	if p.work > maxPlanWork {
		for _, key := range p.added {
			delete(d.links, key)
		}
		d.size = size
		return planned, connection.Errorf(connection.QueryTooCostly, "the query selects too many fields on too many types; ask for less at once")
	}
	if d.size != size && d.text != "" {
		r.plans.Add(d.text, d, d.size)
	}
	return planned, nil
}

// steps returns a step for each field that a selection has on a type, with only its name's filled in.
func (p *planner) steps(typeName string, set ast.SelectionSet) []step {
	if p.work > maxPlanWork {
		return nil
	}
	def := p.model.Public.Types[typeName]
	c := collector{op: p.operation, schema: p.model.Public, object: def, byAlias: map[string]int{}, spread: map[string]bool{}}
	c.collect(set)
	p.work += c.visited + 1
	p.document.size += len(c.fields) * bytesPerStep
	steps := make([]step, len(c.fields))
	for i, f := range c.fields {
		steps[i] = step{selected: f, key: `"` + f.Alias + `":`}
		if f.Name == "__typename" {
			steps[i].op, steps[i].text = opTypeName, `"`+typeName+`"`
		} else if field := def.Fields.ForName(f.Name); field != nil {
			steps[i].typ = field.Type
		}
	}
	return steps
}

// link plans the selection of a connection, if f is one, or else of a look-up in the target.
func (p *planner) link(f *model.Field, target *model.Target, s selected) *link {
	key := linkKey{target, s.identity(p.switches), p.whole}
	if l := p.document.links[key]; l != nil {
		return l
	}
	l := &link{selected: s, target: target, members: make([]member, len(target.Members)), plain: true, whole: p.whole}
	p.document.links[key], p.added = l, append(p.added, key)
	if f != nil && f.Role == model.Paginate {
		l.field = f
		l.page = p.pageShape(l, opChild, f.Definition.Type.Name(), s.set)
	} else {
		for i := range l.members {
			l.members[i].shape = p.rowShape(l, i, s.set)
		}
	}
	if p.whole {
		l.readAll()
	}
	for range target.Parts() {
		p.document.size += bytesPerTable
	}
	l.prepareLayouts(p.sources)
	return l
}

func (l *link) readAll() {
	l.want.Rows, l.edges, l.nodes, l.cursors = true, true, true, true
	for i := range l.members {
		l.members[i].slots = allSlots(l.target.Members[i].Type)
	}
}

func allSlots(t *model.Type) []int {
	slots := make([]int, len(t.Columns))
	for i := range slots {
		slots[i] = i
	}
	return slots
}

// prepareLayouts leaves each order to be laid out when it is first asked for.
func (l *link) prepareLayouts(sources map[string]connection.Source) {
	slots := make([][]int, len(l.members))
	for i, m := range l.members {
		slots[i] = m.slots
	}
	if l.field == nil {
		l.layouts = append(l.layouts, sync.OnceValues(func() (*layout.Layout, error) { return layout.Lookup(l.target, slots, sources) }))
		return
	}
	for _, sort := range l.field.Connection.Sorts {
		for _, descending := range []bool{false, true} {
			l.layouts = append(l.layouts, sync.OnceValues(func() (*layout.Layout, error) { return layout.Page(l.field, sort, descending, slots, sources) }))
		}
	}
}

// pageShape plans a connection, an edge or a PageInfo, as named by the step that leads to it.
func (p *planner) pageShape(l *link, within op, typeName string, set ast.SelectionSet) *shape {
	steps := p.steps(typeName, set)
	for i := range steps {
		s := &steps[i]
		field, known := pageFields[within][s.Name]
		if known {
			s.op, l.want = field.op, union(l.want, field.want)
		}
		bound := p.fields[typeName+"."+s.Name]
		if s.op == opApplication || s.directed || bound.Code || bound.Directives != nil {
			l.plain = false
			l.readAll()
		}
		if s.op == opApplication && within != opEdges {
			// A field of the application's, such as pageCount, is made from the others.
			l.want = union(l.want, connection.Want{HasNext: true, HasPrevious: true, Count: within == opChild})
		}
		l.edges, l.nodes, l.cursors = l.edges || s.op == opEdges, l.nodes || s.op == opNodes, l.cursors || s.op == opCursor
		switch s.op {
		case opEdges, opPageInfo:
			s.shape = p.pageShape(l, s.op, s.typ.Name(), s.set)
		case opNodes, opNode:
			for m := range l.members {
				s.shapes = append(s.shapes, p.rowShape(l, m, s.set))
			}
		default:
		}
	}
	return &shape{steps}
}

func (p *planner) rowShape(l *link, index int, set ast.SelectionSet) *shape {
	t := l.target.Members[index].Type
	steps := p.steps(t.Name, set)
	for i := range steps {
		s, m := &steps[i], &l.members[index]
		if s.field = t.Field(s.Name); s.field == nil {
			l.plain = l.plain && s.op == opTypeName && !s.directed
			continue
		}
		slots, bound := s.field.Slots, p.fields[s.field.Path()]
		directed, computed := s.directed || bound.Directives != nil || bound.Arguments != nil, s.field.Role == model.Computed
		if directed || computed || bound.Code {
			// Code may read any column. @computed says which its resolver does, but not which a directive does.
			if l.plain = false; directed || !computed || slots == nil {
				slots = allSlots(t)
			}
		}
		for _, slot := range slots {
			if !slices.Contains(m.slots, slot) {
				m.slots = append(m.slots, slot)
			}
		}
		switch s.field.Role {
		case model.Column:
			s.op = opColumn
		case model.GlobalID:
			s.op = opID
		case model.Relation, model.Paginate:
			s.op, s.child = opChild, l.adopt(m, s.field, p.link(s.field, s.field.Target, s.selected))
		default:
		}
	}
	return &shape{steps}
}

// adopt returns the index of a child link. Members whose relations lead to the same rows share one.
func (l *link) adopt(m *member, f *model.Field, child *link) int {
	i := slices.Index(l.children, child)
	if i < 0 {
		i, l.children, l.plain = len(l.children), append(l.children, child), l.plain && child.plain
	}
	if !slices.Contains(m.starts, start{i, f}) {
		m.starts = append(m.starts, start{i, f})
	}
	return i
}

// root plans the operation of a schema that is served whole.
func (p *planner) root(operation *ast.OperationDefinition) *shape {
	key := p.switches + " " + operation.Name
	if root := p.document.shapes[key]; root != nil {
		return root
	}
	root := &shape{p.steps(p.model.Query.Name, operation.SelectionSet)}
	for i := range root.steps {
		s := &root.steps[i]
		switch s.field = p.model.Query.Field(s.Name); {
		case s.op == opTypeName:
		case strings.HasPrefix(s.Name, "__") || s.field.Role == model.Service:
			s.op, s.shape = opMeta, p.metaShape(s.typ.Name(), s.selected, map[string]*shape{})
		default:
			s.op = opRoot
		}
	}
	if p.work <= maxPlanWork {
		p.document.shapes[key] = root
	}
	return root
}

func (p *planner) metaShape(typeName string, of selected, known map[string]*shape) *shape {
	key := of.identity(typeName)
	if known[key] == nil {
		steps := p.steps(typeName, of.set)
		for i := range steps {
			if s := &steps[i]; s.op != opTypeName {
				if s.op = opMeta; len(s.set) > 0 {
					s.shape = p.metaShape(s.typ.Name(), s.selected, known)
				}
			}
		}
		known[key] = &shape{steps}
	}
	return known[key]
}

// switchesOf spells the setting of a document's switches.
func switchesOf(d *document, op *graphql.OperationContext) string {
	setting := make([]byte, len(d.switches))
	for i, name := range d.switches {
		if op.Variables[name] == true {
			setting[i] = 1
		}
	}
	return string(setting)
}
