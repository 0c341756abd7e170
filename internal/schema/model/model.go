// Package model holds a checked schema: what each GraphQL field reads, and from where. Package catalog
// builds it, and nothing changes it afterwards.
package model

import (
	"iter"
	"slices"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
)

// Schema is the whole model.
type Schema struct {
	Public *ast.Schema
	// Types are the object types that have rows or fields that Riffle serves, in the order written.
	Types []*Type
	Query *Type
	// Subscription is nil unless a list is live.
	Subscription *Type
	// Subgraph is the SDL that a federation gateway reads, or empty.
	Subgraph string
	// Restricted is true if any type or field has @restrict.
	Restricted bool
	// Foreign holds each "Type" and "Type.field" that has a directive which is not Riffle's.
	Foreign map[string]bool
	// Steps holds each relation that a filter or a sort goes through, with the place of one that does.
	Steps map[*Field]*ast.Position
	// Counts holds each "Connection.facets" and "Connection.estimatedCount" that some @paginate asks for. Any other
	// field of those names is an application's own.
	Counts map[string]bool

	byName map[string]*Type
}

// Add adds a type.
func (s *Schema) Add(t *Type) {
	if s.byName == nil {
		s.byName = map[string]*Type{}
	}
	s.Types = append(s.Types, t)
	s.byName[t.Name] = t
}

// Type returns the type of that name, or nil.
func (s *Schema) Type(name string) *Type { return s.byName[name] }

// Type is an object type. One with no tables is a root, another subgraph's entity, or an application's own.
type Type struct {
	Name     string
	Position *ast.Position
	Tables   []Table
	// Columns are all that its fields and key read. A slot is an index into them.
	Columns []connection.Column
	// Derived holds, by slot, the columns that depend on the caller.
	Derived  map[int]*Derived
	Key      []int
	Fields   []*Field
	Restrict *Restriction
	// ByKey looks a row up by its key.
	ByKey *Target
	// HasView is true once a check has found that one of its tables is a view, which may leave rows out.
	HasView atomic.Bool
	// Node is true if the type's id is a global ID.
	Node bool
	// EntityKeys are the sets of fields by which a federation gateway may ask for a row.
	EntityKeys []EntityKey

	byName map[string]*Field
}

// Add adds a field.
func (t *Type) Add(f *Field) {
	if t.byName == nil {
		t.byName = map[string]*Field{}
	}
	f.Owner = t
	t.Fields = append(t.Fields, f)
	t.byName[f.Name] = f
}

// Field returns the field of that name, or nil.
func (t *Type) Field(name string) *Field { return t.byName[name] }

// Slot returns the slot of a column, which it adds if it is new.
func (t *Type) Slot(c connection.Column) int {
	if i := slices.Index(t.Columns, c); i >= 0 {
		return i
	}
	t.Columns = append(t.Columns, c)
	return len(t.Columns) - 1
}

// RawSlot returns the slot of the column behind a restricted field's. Any other slot is its own.
func (t *Type) RawSlot(slot int) int {
	for t.Derived[slot] != nil && t.Derived[slot].Rule != nil {
		slot = t.Derived[slot].Raw
	}
	return slot
}

// DependsOnCaller reports whether callers may see different rows of the type, or different values in them.
func (t *Type) DependsOnCaller() bool { return t.Restrict != nil || len(t.Derived) > 0 }

// DerivedSlot adds a column that depends on the caller, and returns its slot.
func (t *Type) DerivedSlot(d *Derived) int {
	if t.Derived == nil {
		t.Derived = map[int]*Derived{}
	}
	slot := t.Slot(d.Column)
	t.Derived[slot] = d
	return slot
}

// ColumnsAt returns the columns in the slots.
func (t *Type) ColumnsAt(slots []int) []connection.Column {
	columns := make([]connection.Column, len(slots))
	for i, slot := range slots {
		columns[i] = t.Columns[slot]
	}
	return columns
}

// Labelled reports whether the type's shards have labels.
func (t *Type) Labelled() bool { return len(t.Tables) > 0 && t.Tables[0].Shard != "" }

// Table is one @rows.
type Table struct {
	Source, Name, Shard, Where string
	Position                   *ast.Position
}

// Reaches reports whether a row of the table can be related to a row of another. Labelled shards keep to themselves.
func (t Table) Reaches(other Table) bool {
	return t.Shard == "" || other.Shard == "" || t.Shard == other.Shard
}

// Restriction is a @restrict that is not public: a field and a claim, or SQL around claims.
type Restriction struct {
	// Field may be of a related type. Steps then holds the relations that lead to it, from the first.
	Field *Field
	Steps []*Field
	// Claims has the one claim that Field equals, or one between each two pieces of SQL.
	Claims []string
	SQL    []string
}

// EntityKey is one @key.
type EntityKey struct {
	Fields []*Field
	Target *Target
}

// Role says how a field gets its value.
type Role int

// The roles.
const (
	Computed Role = iota // by the application
	Column
	GlobalID
	Relation // to one row
	Paginate
	Find
	Node
	Nodes
	Entities
	Service
	List       // a relation to all related rows, with no pages
	Expression // SQL that reads the field's arguments
	Subscribe  // to a live list
)

// Field is a field of a [Type].
type Field struct {
	Name       string
	Owner      *Type
	Definition *ast.FieldDefinition
	Role       Role
	Hidden     bool
	// Slots are the owner's columns that the field reads: its own, the key, those that a relation
	// starts from, or those that the application's resolver needs.
	Slots []int
	// Scalar is set for a Column and an Expression.
	Scalar *Scalar
	// Bytes is true once a check has found that a Column is stored as bytes, which it shows in base64.
	Bytes atomic.Bool
	// Target is set for a Relation, a List, a Find and a Paginate.
	Target     *Target
	Connection *Connection
	// By says where a Find gets each value that its target matches.
	By []FindBy
	// AsPage is set for a List. It is a connection whose first page is the list.
	AsPage *Field
	// Derived is set for an Expression. Its Rule is the field's @restrict.
	Derived *Derived
	// Live is set for a Subscribe.
	Live *Live
}

// Path returns "Type.field".
func (f *Field) Path() string { return f.Owner.Name + "." + f.Name }

// Reads returns the rows that a field reads. An Expression reads its own row again, by the key.
func (f *Field) Reads() *Target {
	if f.Role == Expression {
		return f.Owner.ByKey
	}
	return f.Target
}

// TakesIDs reports whether the field gives a value for each ID of a list.
func (f *Field) TakesIDs() bool { return f.Role == Nodes || f.Role == Entities }

// From returns the slots of a relation that equal those of its rows: all but that of a typeFrom.
func (f *Field) From() []int {
	if f.Target.TypeFrom != nil {
		return f.Slots[:len(f.Slots)-1]
	}
	return f.Slots
}

// Column returns the column of a field whose role is Column.
func (f *Field) Column() connection.Column { return f.Owner.Columns[f.Slots[0]] }

// FindBy is a claim, or an argument. An argument with no Scalar is a global ID, and stands for the whole key.
type FindBy struct {
	Claim    string
	Argument string
	Scalar   *Scalar
}

// Target is the rows that a field can reach.
type Target struct {
	// Name is the object type, interface or union.
	Name    string
	Members []Member
	Through *Through
	// Via holds the paths of relations that lead from a parent to its rows. The members then have no Match.
	Via [][]*Field
	// TypeFrom, if set, holds the stored values that name each member. The parent has one in its last slot.
	TypeFrom map[*Type][]connection.Value
}

// Parts yields each table of each member, with the index of its member.
func (t *Target) Parts() iter.Seq2[int, Table] {
	return func(yield func(int, Table) bool) {
		for i, m := range t.Members {
			for _, table := range m.Type.Tables {
				if !yield(i, table) {
					return
				}
			}
		}
	}
}

// Member is a type of a target, and the slots in which it must equal the parent's values.
type Member struct {
	Type  *Type
	Match []int
	// MatchClaims counts the leading slots of Match whose values are claims.
	MatchClaims int
}

// Through is the link type of a many-to-many. Its slots Match equal the parent's key, and To the target's.
type Through struct {
	Type      *Type
	Match, To []int
}
