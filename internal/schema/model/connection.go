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
	// Where is the connection's own condition, or nil.
	Where *SQL
	// Input holds the filters among its arguments.
	Input *FilterInput
	// Filters lists those that test a field of the rows themselves, however deep in Input they are.
	Filters []*Filter
	// Arguments names the arguments that decide which rows it lists: the filters, and those that its SQL reads.
	Arguments []string
	// SortPath and DirectionPath lead through the arguments to the enums that pick the order. Either may be nil.
	SortPath, DirectionPath []string
	Partial, Seek           bool
	Pin                     string
	// ReadModel, if set, is the table that pages are read from.
	ReadModel *Table
	// Around is true if a page may open around a row, and Estimate if the list gives its estimatedCount.
	Around, Estimate bool
	// Facets holds, for each field whose values are counted, that of the first member which has it.
	Facets     []*Field
	EdgeFields []*EdgeField
}

// EdgeField is a field of an edge that shows a column of the link table.
type EdgeField struct {
	// Edge names the type of the edge, and Type is that of the field there.
	Edge string
	Type *ast.Type
	// Derived has the link type's field, and its column as a query of the rows reads it.
	*Derived
}

// Sort is one allowed order. With no keys, it is that of the row's key.
type Sort struct {
	Name     string
	Keys     []SortKey
	Scan     bool
	Position *ast.Position
}

// SortKey is one key of an order, and its direction when the order is ascending.
type SortKey struct {
	// Field names a field that every member has. If Derived is set, it is the path or the SQL as it was written.
	Field string
	connection.Direction
	// Derived holds, for each member's type, a key that is none of its fields.
	Derived map[*Type]*Derived
	// Scalar is nil for a key in SQL.
	Scalar *Scalar
}

// NoSlot stands for a column that is not among its type's.
const NoSlot = -1

// Query returns the query of one table of a paginated field, with no columns but those of its order,
// and the slots of those columns. Package bind adds the rest for each request.
func (f *Field) Query(m Member, table Table, sort *Sort, descending bool) (*connection.Query, []int) {
	q := f.Target.query(m, table)
	if where := f.Connection.Where; where != nil && where.IsFixed() {
		q.SQL = append(q.SQL, where.Blank())
	}
	var slots []int
	var last connection.Direction
	for _, key := range sort.Keys {
		column, slot := key.columnOf(m.Type)
		q.Order = append(q.Order, connection.Key{Column: column, Direction: key.Direction})
		slots = append(slots, slot)
		last = key.Direction
	}
	slots = orderByKey(q, m.Type, slots, last.Descending)
	if descending {
		q = q.Reversed()
	}
	return q, slots
}

func (k SortKey) columnOf(t *Type) (column connection.Column, slot int) {
	if derived := k.Derived[t]; derived != nil {
		return derived.Column, NoSlot
	}
	field := t.Field(k.Field)
	return field.Column(), field.Slots[0]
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
	q := &connection.Query{Table: table.Name, Match: m.Type.ColumnsAt(m.Match), MatchClaims: m.MatchClaims, SQL: table.Clauses()}
	if through := t.Through; through != nil {
		link, _ := through.Beside(table)
		q.Match = through.rawColumns(through.Match)
		q.Through = &connection.Link{
			Table: link.Name, From: through.rawColumns(through.To), To: m.Type.ColumnsAt(m.Type.Key), SQL: link.Clauses(),
		}
	}
	return q
}

// rawColumns returns one side of a link as it is stored. If that side is restricted, package bind keeps the query
// to the links that show it.
func (t *Through) rawColumns(slots []int) []connection.Column {
	columns := make([]connection.Column, len(slots))
	for i, slot := range slots {
		columns[i] = t.Type.Columns[t.Type.RawSlot(slot)]
	}
	return columns
}

// Beside returns the link table that goes with a table of the target.
func (t *Through) Beside(table Table) (Table, bool) {
	for _, link := range t.Type.Tables {
		if link.Source == table.Source && link.Reaches(table) {
			return link, true
		}
	}
	return Table{}, false
}

// Clauses returns the table's own condition, if it has one.
func (t Table) Clauses() []connection.Clause {
	if t.Where == "" {
		return nil
	}
	return []connection.Clause{{Text: []string{t.Where}}}
}
