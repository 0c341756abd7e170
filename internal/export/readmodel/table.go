// Package readmodel lays out the table that holds the rows of a connection, and reads pages from it.
// Package exporttable fills it. The layout is a lasting format, and follows from the schema alone.
//
// A field has a column of its own name, which the types that have it share. Where their kinds do not
// compare, each type has its own, "Type.field". A key column that no field reads is "Type.__key1".
package readmodel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// The columns that every read model has. GraphQL keeps fields from having such names.
const (
	TypeColumn   = "__typename"
	ShardColumn  = "__shard"
	RankColumn   = "__rank"   // see Rank
	OriginColumn = "__origin" // see Origin
)

// Heading is the first line of a read model's comment.
const Heading = "Riffle read model, format 1"

// Identity names the columns that identify a row, and that end every order.
var Identity = []string{TypeColumn, ShardColumn, RankColumn}

// Origin names the table that a row came from.
func Origin(source, table string) string { return source + "." + table }

// Table is the layout of a read model.
type Table struct {
	// Columns are those of fields and keys, by name.
	Columns []*Column

	field *model.Field
	names map[typeColumn]string
}

type typeColumn struct {
	typ    string
	column connection.Column
}

// Column is a column, and what each type puts in it.
type Column struct {
	Name  string
	Holds []Held
}

// Held is a slot of a type. Field is nil for a key column that no field reads.
type Held struct {
	Type  *model.Type
	Slot  int
	Field *model.Field
}

// Of lays out the read model of a connection.
func Of(f *model.Field) *Table {
	t := &Table{field: f, names: map[typeColumn]string{}}
	for _, m := range f.Target.Members {
		for _, field := range m.Type.Fields {
			if field.Role != model.Column {
				continue
			}
			name := field.Name
			if slices.ContainsFunc(f.Target.Members, func(other model.Member) bool { return clash(field, other.Type.Field(name)) }) {
				name = field.Path()
			}
			t.add(name, Held{m.Type, field.Slots[0], field})
		}
		for i, slot := range m.Type.Key {
			if t.nameOf(m.Type.Name, m.Type.Columns[slot]) == "" {
				t.add(fmt.Sprintf("%s.__key%d", m.Type.Name, i+1), Held{Type: m.Type, Slot: slot})
			}
		}
	}
	slices.SortFunc(t.Columns, func(a, b *Column) int { return strings.Compare(a.Name, b.Name) })
	return t
}

func clash(a, b *model.Field) bool {
	return b != nil && b.Role == model.Column && (!a.Column().Kind.ComparesWith(b.Column().Kind) || a.Column().Item != b.Column().Item)
}

func (t *Table) add(name string, h Held) {
	i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name })
	if i < 0 {
		i = len(t.Columns)
		t.Columns = append(t.Columns, &Column{Name: name})
	}
	t.Columns[i].Holds = append(t.Columns[i].Holds, h)
	if key := (typeColumn{h.Type.Name, h.Type.Columns[h.Slot]}); t.names[key] == "" {
		t.names[key] = name
	}
}

func (t *Table) nameOf(typ string, c connection.Column) string { return t.names[typeColumn{typ, c}] }

// Contents returns the lines of the table's comment, which say what it holds. A table can serve a connection
// if it has all of the connection's lines. Sources are not named, so that rows may move between them.
func (t *Table) Contents() []string {
	var rows, lines []string
	for i, table := range t.field.Target.Parts() {
		typ := t.field.Target.Members[i].Type
		rows = append(rows, where(strings.TrimSuffix(typ.Name+"@"+table.Shard, "@"), table.Where))
		lines = append(lines, fmt.Sprintf("%s has the key %q", typ.Name, typ.ColumnsAt(typ.Key)))
	}
	for _, c := range t.Columns {
		for _, h := range c.Holds {
			from := h.Type.Columns[h.Slot]
			lines = append(lines, fmt.Sprintf("%s puts %q in %q", h.Type.Name, from, c.Name))
		}
	}
	slices.Sort(rows)
	slices.Sort(lines)
	return append([]string{Heading, where("rows of "+strings.Join(slices.Compact(rows), ", "), t.field.Connection.Where.String())}, slices.Compact(lines)...)
}

func where(rows, condition string) string {
	if condition == "" {
		return rows
	}
	return fmt.Sprintf("%s (where %q)", rows, condition)
}

// Lacks returns the first line of Contents that is not in a table's comment, or "".
func (t *Table) Lacks(comment string) string {
	has := strings.Split(comment, "\n")
	for _, line := range t.Contents() {
		if !slices.Contains(has, line) {
			return line
		}
	}
	return ""
}

// Refusal says why a connection cannot have a read model, or is "".
func Refusal(f *model.Field) string {
	if f.Target.Via != nil {
		return f.Path() + " follows paths of relations, which a read model does not hold"
	}
	if f.Target.Through != nil {
		return f.Path() + " goes through a link table, which a read model does not hold"
	}
	if where := f.Connection.Where; where != nil && !where.IsFixed() {
		return "the where of " + f.Path() + " takes arguments or claims, and a read model holds the same rows for every request"
	}
	for _, sort := range f.Connection.Sorts {
		if slices.ContainsFunc(sort.Keys, func(k model.SortKey) bool { return k.Derived != nil }) {
			return "the order " + sort.Name + " goes by SQL or by a related row, and a read model holds only the fields of its own rows"
		}
	}
	for _, m := range f.Target.Members {
		if len(m.Type.Derived) > 0 {
			return m.Type.Name + " has a field that depends on the caller, and a read model holds the same values for every caller"
		}
		if r := m.Type.Restrict; r != nil && r.SQL != nil {
			return m.Type.Name + " has @restrict(where), whose SQL cannot run on a read model"
		}
		if r := m.Type.Restrict; r != nil && (r.Steps != nil || r.Field == nil) {
			return m.Type.Name + " is restricted along a path, and a read model holds no related rows"
		}
	}
	return ""
}

// SessionRefusal says why there is no read model over a source that reads as its caller.
func SessionRefusal(source string) string {
	return fmt.Sprintf("the source %q has a session, and a read model holds the same rows for every caller", source)
}

// Order returns the total order of a sort, in the table's columns.
func Order(sort *model.Sort, descending bool) []connection.Key {
	var order []connection.Key
	var tie connection.Direction
	for _, key := range sort.Keys {
		order = append(order, connection.Key{Column: connection.Column{Name: key.Field}, Direction: key.Direction})
		tie = connection.Direction{Descending: key.Descending, NullsFirst: key.Descending}
	}
	for _, name := range Identity {
		order = append(order, connection.Key{Column: connection.Column{Name: name}, Direction: tie})
	}
	for i := 0; descending && i < len(order); i++ {
		order[i].Direction = order[i].Reversed()
	}
	return order
}

// Fronts returns the columns that go in front of the order in every read of a member: those of the relation,
// and that of its restriction.
func (t *Table) Fronts(m model.Member) (names []string) {
	slots := m.Match
	if r := m.Type.Restrict; r != nil {
		slots = slices.Concat(slots, r.Field.Slots)
	}
	return t.Names(m.Type, slots)
}

// Names returns the columns that hold slots of a type, each once.
func (t *Table) Names(typ *model.Type, slots []int) (names []string) {
	for _, c := range typ.ColumnsAt(slots) {
		if name := t.nameOf(typ.Name, c); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Quote returns a name as PostgreSQL reads it.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
