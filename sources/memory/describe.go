package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// Tables implements [connection.Describer].
func (s *Source) Tables(context.Context) ([]*connection.Table, error) {
	var tables []*connection.Table
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		tables = append(tables, s.tables[name].describe())
	}
	return tables, nil
}

// Table implements [connection.Describer].
func (s *Source) Table(_ context.Context, name string) (*connection.Table, error) {
	t, err := s.table(name)
	if err != nil {
		return nil, err
	}
	return t.describe(), nil
}

// Column implements [connection.Describer].
func (s *Source) Column(_ context.Context, table string, c connection.Column) (connection.ColumnInfo, error) {
	t, err := s.table(table)
	if err != nil {
		return connection.ColumnInfo{}, err
	}
	return s.describe(t, c)
}

func (s *Source) describe(t *table, c connection.Column) (connection.ColumnInfo, error) {
	switch derived := c.Derived.(type) {
	case *connection.Related:
		far, err := s.table(derived.Row.Table)
		if err != nil {
			return connection.ColumnInfo{}, err
		}
		return orNull(s.describe(far, derived.Column))
	case *connection.Guarded:
		return orNull(s.describe(t, derived.Column))
	case *connection.Linked: // only a read says which table it is in
		return connection.ColumnInfo{Kind: c.Kind, Item: c.Item, Nullable: true}, nil
	}
	_, info, err := t.column(c)
	return info, err
}

func orNull(info connection.ColumnInfo, err error) (connection.ColumnInfo, error) {
	info.Nullable = true
	return info, err
}

// Explain implements [connection.Describer]. No order costs more than another here, so all count as served.
func (s *Source) Explain(_ context.Context, q *connection.Query) (connection.Plan, error) {
	if len(q.SQL) > 0 || q.Through != nil && len(q.Through.SQL) > 0 {
		return connection.Plan{}, errSQL
	}
	if _, err := s.table(q.Table); err != nil {
		return connection.Plan{}, err
	}
	return connection.Plan{Index: "memory", Front: true, Keys: len(q.Order)}, nil
}

func (t *table) describe() *connection.Table {
	d := &connection.Table{Name: t.Name, PrimaryKey: t.PrimaryKey, ForeignKeys: t.ForeignKeys}
	for _, c := range t.Columns {
		c.Type = cmp.Or(c.Type, c.Kind.String())
		d.Columns = append(d.Columns, c)
	}
	if len(t.PrimaryKey) > 0 {
		index := connection.Index{Name: "primary key", Unique: true}
		for _, name := range t.PrimaryKey {
			index.Keys = append(index.Keys, connection.Key{Column: connection.Column{Name: name}})
		}
		d.Indexes = []connection.Index{index}
	}
	return d
}

// column returns the place of a column in the stored rows, and what a read of it gives.
func (t *table) column(c connection.Column) (int, connection.ColumnInfo, error) {
	if c.SQL != "" || c.Derived != nil {
		return 0, connection.ColumnInfo{}, errSQL
	}
	at, err := t.index(c.Name)
	if err != nil {
		return 0, connection.ColumnInfo{}, err
	}
	info := t.Columns[at]
	info.Type = cmp.Or(info.Type, info.Kind.String())
	if info.Kind == connection.JSON && (c.Path != "" || c.Kind == connection.List) {
		info.Kind, info.Item = cmp.Or(c.Kind, connection.JSON), c.Item
		info.Nullable = info.Nullable || c.Path != ""
	} else if c.Path != "" {
		return 0, info, fmt.Errorf("a path needs a JSON column, but %q holds %s values", c.Name, info.Kind)
	}
	return at, info, nil
}
