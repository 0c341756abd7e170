package model

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
)

// Connection is a @paginate.
type Connection struct {
	// Sorts has the default first. Without a sort enum it has one, with no name and no keys.
	Sorts      []*Sort
	Descending bool
	Limits     connection.Limits
	Where      string
	Filters    []*Filter
	// SortPath and DirectionPath lead through the arguments to the enums that pick the order. Either may be nil.
	SortPath, DirectionPath []string
	Partial, Seek           bool
	Pin                     string
	// ReadModel, if set, is the table that pages are read from.
	ReadModel *Table
}

// Sort is one allowed order.
type Sort struct {
	Name     string
	Keys     []SortKey
	Scan     bool
	Position *ast.Position
}

// SortKey is a field that every member has, and its direction when the order is ascending.
type SortKey struct {
	Field string
	connection.Direction
}

// TypeName is the Field of a filter that picks members of a merge.
const TypeName = "__typename"

// Filter is a @filter. A member that lacks its field counts as NULL there.
type Filter struct {
	// Path leads through the arguments to the value.
	Path     []string
	Field    string
	Op       connection.Op
	Scalar   *Scalar
	Position *ast.Position
}

// Query returns the query of one table of a paginated field, with no columns but those of its order,
// and the slots of those columns.
func (f *Field) Query(m Member, table Table, sort *Sort, descending bool) (*connection.Query, []int) {
	q := f.Target.query(m, table)
	if where := f.Connection.Where; where != "" {
		q.SQL = append(q.SQL, connection.Clause{Text: []string{where}})
	}
	var slots []int
	var last connection.Direction
	for _, key := range sort.Keys {
		field := m.Type.Field(key.Field)
		last, slots = key.Direction, append(slots, field.Slots[0])
		q.Order = append(q.Order, connection.Key{Column: field.Column(), Direction: last})
	}
	slots = orderByKey(q, m.Type, slots, last.Descending)
	if descending {
		q = q.Reversed()
	}
	return q, slots
}

// Lookup returns the query that finds one row in one table, and the slots of its order. If several
// rows can match, it is the one with the lowest key.
func (t *Target) Lookup(m Member, table Table) (*connection.Query, []int) {
	q := t.query(m, table)
	if slices.ContainsFunc(m.Type.Key, func(slot int) bool { return !slices.Contains(m.Match, slot) }) {
		return q, orderByKey(q, m.Type, nil, false)
	}
	return q, nil
}

// orderByKey appends the key's columns that the order does not have yet.
func orderByKey(q *connection.Query, t *Type, slots []int, descending bool) []int {
	for _, slot := range t.Key {
		c := t.Columns[slot]
		if !slices.ContainsFunc(q.Order, func(k connection.Key) bool { return k.Column.Name == c.Name && k.Column.Path == "" }) {
			q.Order = append(q.Order, connection.Key{Column: c, Direction: connection.Direction{Descending: descending, NullsFirst: descending}})
			slots = append(slots, slot)
		}
	}
	return slots
}

func (t *Target) query(m Member, table Table) *connection.Query {
	q := &connection.Query{Table: table.Name, Match: m.Type.ColumnsAt(m.Match), MatchClaims: m.MatchClaims, SQL: table.clauses()}
	if through := t.Through; through != nil {
		link, _ := through.Beside(table)
		q.Match = through.Type.ColumnsAt(through.Match)
		q.Through = &connection.Link{
			Table: link.Name, From: through.Type.ColumnsAt(through.To), To: m.Type.ColumnsAt(m.Type.Key), SQL: link.clauses(),
		}
	}
	return q
}

// Beside returns the link table that goes with a table of the target.
func (t *Through) Beside(table Table) (Table, bool) {
	for _, link := range t.Type.Tables {
		if link.Source == table.Source && (link.Shard == "" || table.Shard == "" || link.Shard == table.Shard) {
			return link, true
		}
	}
	return Table{}, false
}

func (t Table) clauses() []connection.Clause {
	if t.Where == "" {
		return nil
	}
	return []connection.Clause{{Text: []string{t.Where}}}
}
