// Package layout builds the engine's list for a field, reading only the columns that are asked for, and
// says where each of them stands in a row.
package layout

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/export/readmodel"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Layout is a list, and what its rows hold. It is safe for concurrent use.
type Layout struct {
	*connection.Listing
	// Parts is indexed by [connection.Edge.Part].
	Parts []Part

	name     string
	sortKeys []string
	tables   []connection.Part
}

// Tables returns the parts of the list as the engine has them. The caller must not change them.
func (l *Layout) Tables() []connection.Part { return l.tables }

// SortKeys returns the number of keys that the list's tables are merged by.
func (l *Layout) SortKeys() int { return len(l.sortKeys) }

// Part describes the rows of one table.
type Part struct {
	// Member is an index into the target's members.
	Member int
	Type   *model.Type
	Shard  string
	// Cells gives the place in a row of each of the type's slots, or -1.
	Cells []int
}

// Values returns what a row holds in the slots.
func (p *Part) Values(row []connection.Value, slots []int) []connection.Value {
	if len(slots) == 1 {
		at := p.Cells[slots[0]]
		return row[at : at+1 : at+1]
	}
	values := make([]connection.Value, len(slots))
	for i, slot := range slots {
		values[i] = row[p.Cells[slot]]
	}
	return values
}

// ID returns the global ID of a row that holds its key.
func (p *Part) ID(row []connection.Value) globalid.ID {
	return globalid.ID{Type: p.Type.Name, Shard: p.Shard, Key: p.Values(row, p.Type.Key)}
}

// OrderWidth returns how many values lead each row of a part as its order.
func (l *Layout) OrderWidth(part int) int { return len(l.tables[part].Query.Order) }

// Page lays out a connection in one of its orders. slots lists what to read of each member.
func Page(f *model.Field, sort *model.Sort, descending bool, slots [][]int, sources map[string]connection.Source) (*Layout, error) {
	l, err := Live(f, sort, descending, slots, sources)
	if at := f.Connection.ReadModel; at != nil && err == nil {
		l.Listing = l.WithCopy(readmodel.Copy(f, sort, descending, l.tables, sources[at.Source]), at.Source, sources[at.Source])
	}
	return l, err
}

// Live is [Page] over the connection's own tables, even if it has a read model.
func Live(f *model.Field, sort *model.Sort, descending bool, slots [][]int, sources map[string]connection.Source) (*Layout, error) {
	var keys []string
	for _, key := range sort.Keys {
		keys = append(keys, key.Field)
	}
	return build(f.Path(), keys, f.Target, slots, sources, func(m model.Member, table model.Table, part *connection.Part) (ordered []int) {
		if pin := m.Type.Field(f.Connection.Pin); pin != nil {
			part.Pin = pin.Column()
		}
		part.Query, ordered = f.Query(m, table, sort, descending)
		return ordered
	})
}

// Lookup lays out the look-up of single rows.
func Lookup(target *model.Target, slots [][]int, sources map[string]connection.Source) (*Layout, error) {
	return build(target.Name, nil, target, slots, sources, func(m model.Member, table model.Table, part *connection.Part) (ordered []int) {
		part.Query, ordered = target.Lookup(m, table)
		return ordered
	})
}

// WithTail returns the list with more columns at the end of each row, which are none of its types' slots.
// It reads from the list's own tables.
func (l *Layout) WithTail(columns []connection.Column) (*Layout, error) {
	with := *l
	with.tables = slices.Clone(l.tables)
	for i := range with.tables {
		query := *with.tables[i].Query
		query.Columns = slices.Concat(query.Columns, columns)
		with.tables[i].Query = &query
	}
	var err error
	with.Listing, err = connection.NewListing(l.name, l.sortKeys, with.tables)
	return &with, err
}

// Given lays out rows that the caller has, which hold the slots in that order.
func Given(t *model.Type, shard string, slots []int) Part {
	part := Part{Type: t, Shard: shard, Cells: slices.Repeat([]int{-1}, len(t.Columns))}
	for at, slot := range slots {
		if slot != model.NoSlot {
			part.Cells[slot] = at
		}
	}
	return part
}

// build calls start to set the query of each part, which returns the slots that it reads so far.
func build(name string, sortKeys []string, target *model.Target, slots [][]int, sources map[string]connection.Source,
	start func(model.Member, model.Table, *connection.Part) []int,
) (*Layout, error) {
	l := &Layout{name: name, sortKeys: sortKeys}
	for i, table := range target.Parts() {
		m := target.Members[i]
		part := connection.Part{Type: m.Type.Name, Shard: table.Shard, SourceName: table.Source, Source: sources[table.Source]}
		held := slices.Clip(start(m, table, &part))
		// Sorted, selections that differ only in their order share a prepared statement.
		wanted := slices.Sorted(slices.Values(slots[i]))
		if len(held)+len(wanted) == 0 {
			wanted = m.Type.Key // a row of no values could not be told from no row
		}
		for _, slot := range wanted {
			if !slices.Contains(held, slot) {
				held, part.Query.Columns = append(held, slot), append(part.Query.Columns, m.Type.Columns[slot])
			}
		}
		laid := Given(m.Type, table.Shard, held)
		laid.Member = i
		l.tables, l.Parts = append(l.tables, part), append(l.Parts, laid)
	}
	var err error
	l.Listing, err = connection.NewListing(name, sortKeys, l.tables)
	return l, err
}
