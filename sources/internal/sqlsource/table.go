package sqlsource

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/riffle-graphql/riffle/connection"
)

// Table is a table or a view, with what has been learned of it.
type Table struct {
	Info connection.Table
	// SQL is its name in a statement.
	SQL string
	// Columns are in the order of Info.Columns, which is filled from them.
	Columns []*Column
	// Unlisted is a column that can be read by name but is not among Columns, as SQLite's rowid is.
	Unlisted *Column
	Indexes  []*Index
	// OtherIndexes names those that serve no order.
	OtherIndexes []string
	// Indirect is true if indexes of other tables may serve it, as with a view.
	Indirect bool
	// HasPolicy is true if row-level security tests each row that the source reads.
	HasPolicy bool
	// NoIndex says what to do instead, if it cannot have an index.
	NoIndex string
	// NoOrs overrules Dialect.Ors, for a server that rewrites them into a form that does not seek.
	NoOrs bool
	// MergesByColumns is true if the server cannot order a union by an expression.
	MergesByColumns bool
	// MixedForwardOnly is true if the server cannot seek backward in an index whose keys run both ways.
	MixedForwardOnly bool
	// Enums holds a version for each type whose labels can change while the table does not, by the type's name.
	Enums map[string]*Version

	// versions is empty until the table is first read, so that describing many tables stays cheap.
	versions Versions
	// renewing is held while this description is being replaced.
	renewing chan struct{}
	// expires is when to describe it again, as a time since the program started.
	expires atomic.Int64
	columns cache[connection.Column, *Column]
	paths   cache[string, *path]
	reads   cache[string, clauseReads]
	recent  recentQueries
}

// Named returns a column of the table, or nil.
func (t *Table) Named(name string) *Column {
	for _, c := range t.Columns {
		if c.Info.Name == name {
			return c
		}
	}
	return nil
}

func (t *Table) find(name string, d *Dialect) *Column {
	if t.Unlisted != nil && strings.EqualFold(t.Unlisted.Info.Name, name) {
		return t.Unlisted
	}
	i := slices.IndexFunc(t.Columns, func(c *Column) bool { return strings.EqualFold(c.Info.Name, name) })
	if c := t.Named(name); c != nil || i < 0 || !d.FoldsCase {
		return c
	}
	return t.Columns[i]
}

// AddIndex records an index for the planner and for callers. The engine keeps the columns of tail after
// its keys, as InnoDB does the primary key.
func (t *Table) AddIndex(index connection.Index, hint string, tail []connection.Key, quote func(string) string) {
	added := &Index{Name: index.Name, Hint: hint}
	for _, key := range slices.Concat(index.Keys, tail) {
		sql := Parenthesize(key.Column.SQL)
		if key.Column.SQL == "" {
			sql = quote(key.Column.Name)
		}
		if !slices.ContainsFunc(added.Keys, func(k IndexKey) bool { return k.SQL == sql }) {
			added.Keys = append(added.Keys, IndexKey{sql, key.Direction})
		}
	}
	if index.Unique {
		added.Unique = min(len(index.Keys), len(added.Keys))
	}
	if len(index.Keys) > 0 {
		t.Info.Indexes, t.Indexes = append(t.Info.Indexes, index), append(t.Indexes, added)
	} else {
		t.OtherIndexes = append(t.OtherIndexes, index.Name)
	}
}

// Index is an index as the planner can use it.
type Index struct {
	Name string
	Keys []IndexKey
	// Unique is the number of leading keys in which no two rows agree, or 0.
	Unique int
	// Unenforced is true if rows may agree in those keys after all, so that only plans may rely on Unique.
	Unenforced bool
	// Hint follows the table's name to make the planner use the index.
	Hint string
}

// mixed reports whether the first keys of an index do not all run one way.
func mixed(keys []IndexKey) bool {
	return slices.ContainsFunc(keys, func(k IndexKey) bool { return k.Descending != keys[0].Descending })
}

// IndexKey is one part of an index. SQL is as in [Column].
type IndexKey struct {
	SQL string
	connection.Direction
}
