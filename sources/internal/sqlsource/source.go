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

// Source is a [connection.Source] and a [connection.Describer] over an engine.
type Source struct {
	dialect *Dialect
	engine  Engine
	tables  *cache[string, *Table]
	// pausedUntil holds the tables that could not be read ahead lately, by name.
	pausedUntil cache[string, time.Time]
	// serial is true if the engine takes one call at a time.
	serial bool
	// misses counts the tables that Table has had to describe, and renewals those that Explain has described again.
	misses, renewals atomic.Int64
}

// New returns a source that describes tables when it first needs them.
func New(d *Dialect, e Engine) *Source {
	return &Source{dialect: d, engine: e, tables: new(cache[string, *Table])}
}

// Capabilities returns what a source can do, whichever its engine. Without CanExists, a filter on related rows
// reads their keys first.
func Capabilities(s *Source) []connection.Capability {
	can := []connection.Capability{connection.CanSQL, connection.CanCount, connection.CanFilter, connection.CanSubstring, connection.CanDerive}
	if !s.spansShards() {
		can = append(can, connection.CanExists)
	}
	return can
}

func (s *Source) spansShards() bool {
	proxy, ok := s.engine.(Proxy)
	return ok && proxy.SpansShards()
}

// batcher returns the engine if it sends statements as one text, or else nil.
func (s *Source) batcher() Batcher {
	if b, ok := s.engine.(Batcher); ok && b.Batches() {
		return b
	}
	return nil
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
	if _, ok := c.Derived.(*connection.Linked); ok { // only a read says which table it is in
		return connection.ColumnInfo{Kind: c.Kind, Item: c.Item, Nullable: true}, nil
	}
	r := s.newResolver(ctx)
	column := r.find(scope{table: r.tableNamed(table)}, c, false)
	if r.err != nil {
		return connection.ColumnInfo{}, r.err
	}
	return column.Info, nil
}

// table returns the cached description of a table, which may be outdated: only Fetch checks it.
func (s *Source) table(ctx context.Context, name string) (*Table, error) {
	if t, ok := s.tables.get(name); ok {
		s.refreshIfOld(ctx, name, t)
		return t, nil
	}
	t, err := s.describeOne(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.tables.putIfAbsent(name, t), nil
}

func (s *Source) describeOne(ctx context.Context, name string) (*Table, error) {
	if name != "" {
		tables, err := s.describe(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(tables) > 0 {
			return tables[0], nil
		}
	}
	return nil, fmt.Errorf("%w: %s", connection.ErrNoTable, name)
}

func (s *Source) describe(ctx context.Context, name string) ([]*Table, error) {
	tables, err := s.engine.Describe(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("describing tables: %w", err)
	}
	for _, t := range tables {
		t.expires.Store(nextExpiry())
		t.renewing = make(chan struct{}, 1)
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
		column, err = s.interpret(t, *column, c, func(c *Column) ([]connection.Value, error) {
			return s.sample(ctx, &Writer{dialect: s.dialect}, t, c, compared)
		})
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
