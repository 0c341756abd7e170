// Package memory is a source whose tables are Go slices. It suits tests and small, fixed lists.
//
// It is also the plainest account of what a source must do: [Source.Fetch] filters the whole table,
// sorts what is left and cuts it off. A source for a real store gives the same rows from an index.
package memory

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/riffle-graphql/riffle/connection"
)

// Table is a table and its rows.
type Table struct {
	Name string
	// Columns need a Name and a Kind, and Nullable where they hold NULLs.
	Columns     []connection.ColumnInfo
	PrimaryKey  []string
	ForeignKeys []connection.ForeignKey
	// Rows have a value for each column, in the order of Columns.
	Rows [][]connection.Value
}

// Source is a [connection.Source] and a [connection.Describer]. It is safe for concurrent use.
type Source struct {
	mu     sync.RWMutex
	tables map[string]*table
}

type table struct {
	Table
	keyColumns []int
	keys       map[string]bool
}

// New returns a source that holds a copy of the tables' rows.
func New(tables ...Table) (*Source, error) {
	s := &Source{tables: map[string]*table{}}
	for _, given := range tables {
		if s.tables[given.Name] != nil {
			return nil, fmt.Errorf("two tables are named %q", given.Name)
		}
		t := &table{Table: given, keys: map[string]bool{}}
		t.Rows = nil
		for _, name := range t.PrimaryKey {
			i, err := t.index(name)
			if err != nil {
				return nil, fmt.Errorf("primary key: %w", err)
			}
			t.keyColumns = append(t.keyColumns, i)
		}
		s.tables[t.Name] = t
		if err := s.Insert(t.Name, given.Rows...); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Insert adds a copy of each row, or of none if one does not fit the columns or repeats a primary key.
func (s *Source) Insert(table string, rows ...[]connection.Value) error {
	t, err := s.table(table)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	added := map[string]bool{}
	for i, row := range rows {
		if err := t.check(row); err != nil {
			return fmt.Errorf("table %q, row %d: %w", table, i, err)
		}
		if key := t.key(row); key != "" {
			if t.keys[key] || added[key] {
				return fmt.Errorf("table %q, row %d: another row has the same primary key", table, i)
			}
			added[key] = true
		}
	}
	maps.Copy(t.keys, added)
	for _, row := range rows {
		t.Rows = append(t.Rows, slices.Clone(row))
	}
	return nil
}

// Delete removes the rows that match, and counts them. The function must not change a row or use the source.
func (s *Source) Delete(table string, match func(row []connection.Value) bool) (int, error) {
	t, err := s.table(table)
	if err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(t.Rows)
	t.Rows = slices.DeleteFunc(t.Rows, func(row []connection.Value) bool {
		gone := match(row)
		if gone {
			delete(t.keys, t.key(row))
		}
		return gone
	})
	return before - len(t.Rows), nil
}

func (s *Source) table(name string) (*table, error) {
	if t := s.tables[name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %q", connection.ErrNoTable, name)
}

func (t *table) index(name string) (int, error) {
	i := slices.IndexFunc(t.Columns, func(c connection.ColumnInfo) bool { return c.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("%w: %q in table %q", connection.ErrNoColumn, name, t.Name)
	}
	return i, nil
}

func (t *table) check(row []connection.Value) error {
	if len(row) != len(t.Columns) {
		return fmt.Errorf("it has %d values for %d columns", len(row), len(t.Columns))
	}
	for i, c := range t.Columns {
		switch v := row[i]; {
		case v.IsNull() && !c.Nullable:
			return fmt.Errorf("column %q is NULL, but is not Nullable", c.Name)
		case !v.IsNull() && !v.Kind().ComparesWith(c.Kind):
			return fmt.Errorf("column %q holds %s values, not %s", c.Name, c.Kind, v.Kind())
		}
	}
	return nil
}

// key is empty if the table has no primary key.
func (t *table) key(row []connection.Value) string {
	var key []byte
	for _, i := range t.keyColumns {
		key = row[i].Pack(key)
	}
	return string(key)
}
