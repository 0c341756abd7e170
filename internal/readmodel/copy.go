package readmodel

import (
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/model"
)

// reader is the [connection.Copy] of one list.
type reader struct {
	table *Table
	// query is that of every row, with all the columns that any part wants. Origin is the first of them.
	query  connection.Query
	sorted int
	parts  []part
	// byIdentity leads from a type, a shard and an origin to a part. With a NULL origin, it leads to the first.
	byIdentity map[[3]connection.Value]int
	keys       map[string][]int // where each type's key stands in a position
}

type part struct {
	identity [3]connection.Value
	typ      string
	match    []connection.Column
	pin      string
	// cells says where each value of the part's rows stands in a row of the query.
	cells []int
}

// Copy returns the read model of a connection as a copy of a list, whose parts are those of [model.Target.Parts].
func Copy(f *model.Field, sort *model.Sort, descending bool, parts []connection.Part) connection.Copy {
	r := &reader{
		table: Of(f), sorted: len(sort.Keys), byIdentity: map[[3]connection.Value]int{}, keys: map[string][]int{},
		query: connection.Query{Table: f.Connection.ReadModel.Name, Order: Order(sort, descending), Columns: []connection.Column{{Name: OriginColumn}}},
	}
	for m, table := range f.Target.Parts() {
		typ, from := f.Target.Members[m].Type, parts[len(r.parts)]
		p := part{typ: typ.Name, pin: r.table.nameOf(typ.Name, from.Pin)}
		p.identity = [3]connection.Value{connection.TextValue(typ.Name), connection.TextValue(table.Shard), connection.TextValue(Origin(table.Source, table.Name))}
		for _, c := range from.Query.Match {
			p.match = append(p.match, r.column(p.typ, c))
		}
		for i, key := range from.Query.Order {
			if i >= r.sorted {
				i = r.cell(p.typ, key.Column)
			}
			p.cells = append(p.cells, i)
		}
		for _, c := range from.Query.Columns {
			p.cells = append(p.cells, r.cell(p.typ, c))
		}
		r.keys[p.typ] = nil
		for _, c := range typ.ColumnsAt(typ.Key) {
			r.keys[p.typ] = append(r.keys[p.typ], slices.IndexFunc(from.Query.Order, func(k connection.Key) bool {
				return k.Column.Name == c.Name && k.Column.Path == ""
			}))
		}
		r.byIdentity[p.identity] = len(r.parts)
		r.byIdentity[[3]connection.Value{p.identity[0], p.identity[1]}] = len(r.parts)
		r.parts = append(r.parts, p)
	}
	return r
}

func (r *reader) column(typ string, c connection.Column) connection.Column {
	return connection.Column{Name: r.table.nameOf(typ, c)}
}

// cell returns where a column of a type stands in a row of the query, which it adds it to if need be.
func (r *reader) cell(typ string, c connection.Column) int {
	c = r.column(typ, c)
	if !slices.Contains(r.query.Columns, c) {
		r.query.Columns = append(r.query.Columns, c)
	}
	return len(r.query.Order) + slices.Index(r.query.Columns, c)
}

// Place implements [connection.Copy].
func (r *reader) Place(p connection.Position) []connection.Value {
	var rank []byte
	for _, i := range r.keys[p.Type] {
		rank = Rank(rank, p.Values[i])
	}
	return append(p.Values[:r.sorted:r.sorted], connection.TextValue(p.Type), connection.TextValue(p.Shard), connection.BytesValue(rank))
}

// Restore implements [connection.Copy].
func (r *reader) Restore(edges []connection.Edge) error {
	cells := make([]connection.Value, 0, len(edges)*len(r.parts[0].cells))
	for i, e := range edges {
		identity := [3]connection.Value{e.Row[r.sorted], e.Row[r.sorted+1], e.Row[len(r.query.Order)]}
		at, known := r.byIdentity[identity]
		if !known { // the row has moved, or its source has a new name
			at, known = r.byIdentity[[3]connection.Value{identity[0], identity[1]}]
		}
		if !known {
			return connection.Errorf(connection.SourceUnavailable, "the read model holds a type or a shard that the schema lacks; rebuild it")
		}
		start := len(cells)
		for _, cell := range r.parts[at].cells {
			cells = append(cells, e.Row[cell])
		}
		edges[i] = connection.Edge{Part: at, Row: slices.Clip(cells[start:])}
	}
	return nil
}

// Queries implements [connection.Copy]. Parts whose conditions come to the same share a query, and as
// filters name fields, which share columns, that is nearly always all of them.
func (r *reader) Queries(s connection.Share) ([]*connection.Query, bool) {
	var queries []*connection.Query
	var groups [][]int
	for _, i := range s.Parts {
		p := &r.parts[i]
		var where []connection.Condition
		if len(s.Narrow) > 0 {
			if len(s.Narrow[i].SQL) > 0 {
				return nil, false
			}
			where = slices.Clone(s.Narrow[i].Where)
		}
		for j := range where {
			where[j].Column = r.column(p.typ, where[j].Column)
		}
		at := slices.IndexFunc(queries, func(q *connection.Query) bool {
			return slices.Equal(q.Match, p.match) && slices.EqualFunc(q.Where, where, sameCondition)
		})
		if at < 0 {
			q := r.query
			q.Match, q.Where = p.match, where
			at, queries, groups = len(queries), append(queries, &q), append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	for i, q := range queries {
		r.confine(q, groups[i], s.Marks)
	}
	return queries, true
}

func sameCondition(a, b connection.Condition) bool {
	return a.Column == b.Column && a.Op == b.Op && slices.Equal(a.Values, b.Values)
}

// confine keeps a query to the rows of some parts, at or below their marks.
func (r *reader) confine(q *connection.Query, parts []int, marks []connection.Value) {
	// finest is the last of type, shard and origin that it takes to tell the parts from the others.
	finest := 0
	if len(parts) < len(r.parts) {
		types := connection.Condition{Column: connection.Column{Name: TypeColumn}, Op: connection.In}
		for _, i := range parts {
			types.Values = append(types.Values, r.parts[i].identity[0])
		}
		if types.Values = slices.Compact(types.Values); len(types.Values) < len(r.keys) {
			q.Where = append(q.Where, types)
		}
		for other := range r.parts {
			if _, chosen := slices.BinarySearch(parts, other); !chosen {
				finest = max(finest, r.likeness(other, parts))
			}
		}
	}
	if len(marks) > 0 {
		finest = 2
	}
	if finest == 0 {
		return
	}
	var clause connection.Clause
	joiner := "("
	for _, i := range parts {
		for j, name := range []string{TypeColumn, ShardColumn, OriginColumn}[:finest+1] {
			clause.Text, clause.Values = append(clause.Text, joiner+Quote(name)+" = "), append(clause.Values, r.parts[i].identity[j])
			joiner = " AND "
		}
		if len(marks) > 0 {
			clause.Text, clause.Values = append(clause.Text, joiner+Quote(r.parts[i].pin)+" <= "), append(clause.Values, marks[i])
		}
		joiner = " OR "
	}
	clause.Text = append(clause.Text, ")")
	q.SQL = []connection.Clause{clause}
}

// likeness returns 2 if a part has the type and shard of one of some others, 1 if only the type, and else 0.
func (r *reader) likeness(part int, others []int) (most int) {
	a := r.parts[part].identity
	for _, i := range others {
		if b := r.parts[i].identity; a[0] == b[0] && a[1] == b[1] {
			return 2
		} else if a[0] == b[0] {
			most = 1
		}
	}
	return most
}

// Quote returns a name as PostgreSQL reads it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
