package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// Table is a table or a view, with what has been learned of it.
type Table struct {
	Info connection.Table
	// SQL is its name in a statement.
	SQL string
	// Columns are in the order of Info.Columns, which is filled from them.
	Columns []*Column
	Indexes []*Index
	// OtherIndexes names those that serve no order.
	OtherIndexes []string
	// Indirect is true if indexes of other tables may serve it, as with a view.
	Indirect bool
	// NoIndex says what to do instead, if it cannot have an index.
	NoIndex string
	// NoOrs overrules Dialect.Ors, for a server that rewrites them into a form that does not seek.
	NoOrs bool
	// MixedForwardOnly is true if the server cannot seek backward in an index whose keys run both ways.
	MixedForwardOnly bool

	// expires is when to describe it again, as a time since the program started.
	expires atomic.Int64
	columns cache[connection.Column, *Column]
	paths   cache[string, *path]
}

// Source is a [connection.Source] and a [connection.Describer] over an engine.
type Source struct {
	dialect *Dialect
	engine  Engine
	tables  *cache[string, *Table]
	// serial is true if the engine takes one call at a time.
	serial bool
	// misses counts the tables that Table has had to describe, and renewals those that Explain has described again.
	misses, renewals atomic.Int64
}

// New returns a source that describes tables when it first needs them.
func New(d *Dialect, e Engine) *Source {
	return &Source{dialect: d, engine: e, tables: new(cache[string, *Table])}
}

// Tables implements [connection.Describer].
func (s *Source) Tables(ctx context.Context) ([]*connection.Table, error) {
	tables, err := s.describe(ctx, "")
	if err != nil {
		return nil, err
	}
	infos := make([]*connection.Table, len(tables))
	for i, t := range tables {
		s.tables.put(t.Info.Name, t)
		infos[i] = &t.Info
	}
	slices.SortFunc(infos, func(a, b *connection.Table) int { return strings.Compare(a.Name, b.Name) })
	return infos, nil
}

// manyTables is the point at which it pays to describe all tables at once.
const manyTables = 32

// Table implements [connection.Describer].
func (s *Source) Table(ctx context.Context, name string) (*connection.Table, error) {
	if _, ok := s.tables.get(name); !ok && s.misses.Add(1) == manyTables {
		_, _ = s.Tables(ctx) // if that fails, they are described one by one
	}
	t, err := s.table(ctx, name)
	if err != nil {
		return nil, err
	}
	return &t.Info, nil
}

// Column implements [connection.Describer].
func (s *Source) Column(ctx context.Context, table string, c connection.Column) (connection.ColumnInfo, error) {
	t, err := s.table(ctx, table)
	if err != nil {
		return connection.ColumnInfo{}, err
	}
	column, err := s.column(ctx, t, c, false)
	if err != nil {
		return connection.ColumnInfo{}, err
	}
	return column.Info, nil
}

func (s *Source) table(ctx context.Context, name string) (*Table, error) {
	if t, ok := s.tables.get(name); ok {
		if expires := t.expires.Load(); !s.serial && int64(time.Since(started)) > expires && t.expires.CompareAndSwap(expires, nextExpiry()) {
			go s.refresh(context.WithoutCancel(ctx), name)
		}
		return t, nil
	}
	if name != "" {
		tables, err := s.describe(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(tables) > 0 {
			s.tables.put(name, tables[0])
			return tables[0], nil
		}
	}
	return nil, fmt.Errorf("%w: %s", connection.ErrNoTable, name)
}

// lifetime is how long a description lasts. It bounds how long a change that breaks no statement goes
// unnoticed, such as a new index or label.
const lifetime = time.Minute

var started = time.Now()

func nextExpiry() int64 { return int64(time.Since(started) + lifetime) }

// refresh replaces a description while reads go on with the old one, which stays if that fails.
func (s *Source) refresh(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, CleanUpTime)
	defer cancel()
	if tables, _ := s.describe(ctx, name); len(tables) > 0 {
		s.tables.put(name, tables[0])
	}
}

func (s *Source) describe(ctx context.Context, name string) ([]*Table, error) {
	tables, err := s.engine.Describe(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("describing tables: %w", err)
	}
	for _, t := range tables {
		t.expires.Store(nextExpiry())
		for _, c := range t.Columns {
			if c.Stored == connection.Null {
				if learned, err := s.column(ctx, t, connection.Column{Name: c.Info.Name}, false); err == nil {
					c = learned
				} else if !errors.Is(err, ErrStale) { // a view that cannot be read does not hide the other tables
					return nil, err
				}
			}
			t.Info.Columns = append(t.Info.Columns, c.Info)
		}
	}
	return tables, nil
}

// column resolves c. A column that is to be compared gets another chance to learn its type from its values.
func (s *Source) column(ctx context.Context, t *Table, c connection.Column, compared bool) (*Column, error) {
	if column, ok := t.columns.get(c); ok && (!compared || !column.unlearned) {
		return column, nil
	}
	column, err := s.locate(ctx, t, c)
	if err == nil {
		column, err = s.interpret(ctx, t, *column, c, compared)
	}
	if err != nil {
		return nil, fmt.Errorf("%s of %s: %w", c, t.Info.Name, err)
	}
	t.columns.put(c, column)
	return column, nil
}

// locate finds c as the engine stores it.
func (s *Source) locate(ctx context.Context, t *Table, c connection.Column) (base *Column, err error) {
	if c.SQL != "" {
		if base, err = s.engine.Expression(ctx, t, Parenthesize(c.SQL)); err != nil {
			return nil, err
		}
		base.Computed, base.Info.Nullable = true, true
	} else if base = t.find(c.Name, s.dialect); base == nil {
		return nil, Stale(connection.ErrNoColumn) // it may have been added since
	}
	if c.Path == "" {
		return base, nil
	}
	if k := base.Info.Kind; k != connection.JSON && k != connection.Text && base.Stored != connection.Null {
		return nil, fmt.Errorf("a path needs a column of JSON, not of %s", base.Info.Type)
	}
	column, err := s.engine.Path(ctx, t, base, strings.Split(c.Path, "."), c.Kind)
	if err != nil {
		return nil, err
	}
	column.Computed, column.Info.Nullable, column.Info.Name = true, true, c.Name
	return column, nil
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
