package readmodel

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// reader is the [connection.Copy] of one list.
type reader struct {
	table *Table
	// canFilter is true if the table's source takes an Or.
	canFilter bool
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
	pin      connection.Column
	// cells says where each value of the part's rows stands in a row of the query.
	cells []int
}

// Copy returns the read model of a connection as a copy of a list, whose parts are those of [model.Target.Parts].
func Copy(f *model.Field, sort *model.Sort, descending bool, parts []connection.Part, source connection.Source) connection.Copy {
	r := &reader{
		table: Of(f), canFilter: connection.Can(source, connection.CanFilter), sorted: len(sort.Keys), byIdentity: map[[3]connection.Value]int{}, keys: map[string][]int{},
		query: connection.Query{Table: f.Connection.ReadModel.Name, Order: Order(sort, descending), Columns: []connection.Column{{Name: OriginColumn}}},
	}
	for m, table := range f.Target.Parts() {
		typ, from := f.Target.Members[m].Type, parts[len(r.parts)]
		p := part{typ: typ.Name, pin: r.column(typ.Name, from.Pin)}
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
