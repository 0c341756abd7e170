package infer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
)

type table struct {
	*connection.Table
	source Source
	// siblings are the tables of the same source, by name.
	siblings map[string]*table
	columns  []*column
	byName   map[string]*column
	key      []*column
	// leftOut says why the table is not served, if it is not.
	leftOut string
	// internal is the comment on a table of a hosting provider or a tool, which is not served either.
	internal string
	// notes are comments on the type.
	notes []string

	// noun is the type's name in words, and fields holds the names of its fields.
	noun      words
	fields    names
	relations []*relation
	// all is the root connection. link is true of a table that only joins two others, and has none.
	all  *listing
	link bool
	// filters are the fields of its filter input, which it has if it is filterable.
	filters    []filter
	filterable bool
}

type column struct {
	connection.ColumnInfo
	field string
	enum  *enum
	// secret says why the field is hidden, if it is.
	secret string
	// holdsEmpty is true if an enum needs a value for the empty text, besides its labels.
	holdsEmpty bool
	// foreign is true if the column is part of a foreign key.
	foreign bool
	leftOut string
}

func newTable(source Source, info *connection.Table, siblings map[string]*table) *table {
	t := &table{Table: info, source: source, siblings: siblings, byName: map[string]*column{}}
	for _, described := range info.Columns {
		c := &column{ColumnInfo: described}
		c.foreign = slices.ContainsFunc(info.ForeignKeys, func(k connection.ForeignKey) bool { return slices.Contains(k.Columns, c.Name) })
		t.columns = append(t.columns, c)
		t.byName[c.Name] = c
	}
	return t
}

func (t *table) String() string {
	if t.View {
		return fmt.Sprintf("The view %q of %s", t.Name, t.source.Name)
	}
	return fmt.Sprintf("The table %q of %s", t.Name, t.source.Name)
}

const unspellable = "a schema cannot spell its name"

func spellable(name string) bool { return utf8.ValidString(name) && strings.TrimSpace(name) != "" }

// read finds what can be served of the table. What the source refuses is left out, so that one odd
// column or broken view does not cost the whole schema.
func (t *table) read(ctx context.Context) error {
	if !spellable(t.Name) {
		t.leftOut = unspellable + "."
		return nil
	}
	for _, c := range t.columns {
		if !spellable(c.Name) {
			c.leftOut = unspellable
		} else if _, err := t.source.Describer.Column(ctx, t.Name, connection.Column{Name: c.Name}); err != nil {
			c.leftOut = err.Error()
		} else {
			c.holdsEmpty = t.mayHoldEmpty(ctx, c)
		}
	}
	t.findKey()
	if t.leftOut == "" && t.internal == "" {
		t.all = &listing{table: t}
		if err := t.all.plan(ctx); err != nil {
			t.leftOut = err.Error()
		}
	}
	return ctx.Err()
}

// findKey takes the first candidate that can be shown and sorted, since global IDs and orders both reveal it.
func (t *table) findKey() {
	t.leftOut = "it has no primary key, and no unique index on NOT NULL columns. Add one, or write its type with @rows(keyColumns: […])."
	if t.View {
		t.leftOut = "it has no column named id. Write its type with @rows(keyColumns: […]), naming the columns that identify a row."
	}
	for _, candidate := range t.keys() {
		i := slices.IndexFunc(candidate, func(c *column) bool { return !c.usable() })
		switch {
		case i < 0:
			t.key, t.leftOut = candidate, ""
			if !t.unique(candidate) {
				t.notes = append(t.notes, fmt.Sprintf("A view declares no key, so %q is a guess. If rows can share it, change keyColumns.", candidate[0].Name))
			}
			return
		case candidate[i].isSecret():
			t.leftOut = fmt.Sprintf("its key %q %s, which global IDs would reveal. If it is none, write its type.", candidate[i].Name, candidate[i].secret)
		default:
			t.leftOut = fmt.Sprintf("its key %q cannot be read or sorted. Write its type with other keyColumns.", candidate[i].Name)
		}
	}
}

// rank orders the claims to a name. A table whose only key is SQLite's rowid comes last, so that the API
// inferred for the other tables is the same with it as without it.
func (t *table) rank() int {
	// A declared column of that name has another engine's spelling of the type, or no comment.
	if c := t.byName["rowid"]; c != nil && c.Type == "INTEGER" && c.Comment != "" {
		return 1
	}
	return 0
}

// keys lists the sets of columns that could identify a row, best first.
func (t *table) keys() [][]*column {
	var keys [][]*column
	for _, key := range t.uniques() {
		// Engines say that any column of a view can be NULL, and SQLite that of some primary keys.
		if t.View || slices.Equal(key, t.named(t.PrimaryKey)) || !slices.ContainsFunc(key, func(c *column) bool { return c.Nullable }) {
			keys = append(keys, key)
		}
	}
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return strings.EqualFold(c.Name, "id") }); t.View && i >= 0 {
		keys = append(keys, t.columns[i:i+1])
	}
	return keys
}

// uniques lists the sets of columns in which no two rows agree, the primary key first.
func (t *table) uniques() [][]*column {
	var sets [][]*column
	add := func(names []string) {
		set := t.named(names)
		if set != nil && !slices.ContainsFunc(sets, func(other []*column) bool { return sameSet(set, other) }) {
			sets = append(sets, set)
		}
	}
	add(t.PrimaryKey)
	for _, index := range t.Indexes {
		if index.Unique {
			add(mapped(index.Keys, func(k connection.Key) string { return k.Column.Name }))
		}
	}
	return sets
}

func (t *table) unique(columns []*column) bool {
	return slices.ContainsFunc(t.uniques(), func(set []*column) bool { return within(set, columns) })
}

// named returns nil unless the table has all of the columns.
func (t *table) named(names []string) []*column {
	columns := mapped(names, func(name string) *column { return t.byName[name] })
	if len(columns) == 0 || slices.Contains(columns, nil) {
		return nil
	}
	return columns
}

// usable reports whether clients may sort, filter and find by the column.
func (c *column) usable() bool {
	return c.leftOut == "" && !c.isSecret() && !c.Unordered && c.Kind != connection.List && c.Kind != connection.JSON
}

func (c *column) read() connection.Column { return connection.Column{Name: c.Name} }

func within(some, all []*column) bool {
	return !slices.ContainsFunc(some, func(c *column) bool { return !slices.Contains(all, c) })
}

func sameSet(a, b []*column) bool { return within(a, b) && within(b, a) }

func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
