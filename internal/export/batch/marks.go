package batch

import (
	"context"
	"fmt"
	"math"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Start fixes the extent of a new run.
func (p *Plan) Start(ctx context.Context) (h *Header, err error) {
	h = &Header{Version: formatVersion, Criteria: p.Criteria, Snapshot: p.Snapshot}
	if h.Marks, err = p.Marks(ctx); err != nil {
		return nil, err
	}
	if err := p.checkPins(ctx); err != nil {
		return nil, err
	}
	narrow := p.between(nil, h.Marks)
	for _, end := range []**Position{&h.First, &h.Last} {
		for e, err := range p.Layout.Scan(ctx, connection.Span{Narrow: narrow, Backward: end == &h.Last, Limit: 1}) {
			if err != nil {
				return nil, err
			}
			*end = new(p.Position(e))
		}
	}
	if h.First == nil || h.Last == nil {
		h.First, h.Last = nil, nil
	}
	return h, nil
}

// checkPins fails if a row has a NULL pin, which is below no mark. The check at start-up cannot rule that
// out for a view, an expression or a service.
func (p *Plan) checkPins(ctx context.Context) error {
	pin := p.Field.Connection.Pin
	if pin == "" {
		return nil
	}
	narrow, suspect := p.between(nil, nil), false
	for i := range narrow {
		n := &narrow[i]
		if n.Exclude {
			continue
		}
		// One seek clears most tables, and spares a service an op that it need not know.
		first, err := p.highest(ctx, i, true, nil, 1)
		if err != nil {
			return err
		}
		n.Exclude = len(first) == 0 || !first[0].IsNull()
		predicate.Narrow(n, predicate.IsNull(p.growing(i), true))
		suspect = suspect || !n.Exclude
	}
	if !suspect {
		return nil
	}
	for e, err := range p.Layout.Scan(ctx, connection.Span{Narrow: narrow, Limit: 1}) {
		if err != nil {
			return err
		}
		return fmt.Errorf("%s pins %s, which is NULL in the row %s, and an export would lose such rows; fill it in, or pin another field", p.Field.Path(), pin, p.Position(e))
	}
	return nil
}

// growing returns the column that would mark a part: the connection's pin, or else the start of the key.
func (p *Plan) growing(part int) connection.Column {
	t := p.Layout.Parts[part].Type
	if pin := t.Field(p.Field.Connection.Pin); pin != nil {
		return pin.Column()
	}
	return t.Columns[t.Key[0]]
}

// Marked reports whether a part has a mark. Without a pin, a key of one integer in a database is taken to
// grow. If it does not, no harm is done: every row that is there at the start is at or below the mark.
func (p *Plan) Marked(ctx context.Context, part int) (bool, error) {
	database, ok := p.source(p.tables[part].Source).(connection.Describer)
	if pinned := p.Field.Connection.Pin != ""; pinned || !ok || len(p.Layout.Parts[part].Type.Key) > 1 {
		return pinned, nil
	}
	info, err := database.Column(ctx, p.tables[part].Name, p.growing(part))
	return info.Kind == connection.Int, err
}

// Marks reads the present mark of each table.
func (p *Plan) Marks(ctx context.Context) ([]Mark, error) {
	marks := make([]Mark, len(p.tables))
	for i, table := range p.tables {
		marks[i] = Mark{Type: p.Layout.Parts[i].Type.Name, Shard: table.Shard, Source: table.Source, Table: table.Name}
		if len(p.narrow) > 0 && p.narrow[i].Exclude {
			continue
		}
		marked, err := p.Marked(ctx, i)
		if marked {
			marks[i].Column = p.growing(i).String()
			marks[i].Value.Value, err = p.descend(ctx, i, nil, 1)
		}
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}

// Below returns the marks as they were some rows earlier.
func (p *Plan) Below(ctx context.Context, marks []Mark, rows int) (earlier []Mark, err error) {
	for i := range p.tables {
		m := p.markOf(marks, i)
		if !m.Value.IsNull() {
			atMost := predicate.Test(p.growing(i), connection.Lte, m.Value.Value)
			if m.Value.Value, err = p.descend(ctx, i, []connection.Condition{atMost}, rows); err != nil {
				return nil, err
			}
		}
		earlier = append(earlier, m)
	}
	return earlier, nil
}

// descend returns the nth highest value of a part's growing column, or NULL if it has fewer rows.
func (p *Plan) descend(ctx context.Context, part int, where []connection.Condition, n int) (connection.Value, error) {
	values, err := p.highest(ctx, part, false, where, n)
	if len(values) < n {
		return connection.Value{}, err
	}
	return values[n-1], nil
}

// highest returns up to n values of a part's growing column, from the top.
func (p *Plan) highest(ctx context.Context, part int, nullsFirst bool, where []connection.Condition, n int) ([]connection.Value, error) {
	table := p.tables[part]
	key := connection.Key{Column: p.growing(part), Direction: connection.Direction{Descending: true, NullsFirst: nullsFirst}}
	read := connection.Read{Query: &connection.Query{Table: table.Name, Order: []connection.Key{key}, Where: where}, Limit: n}
	rows, err := p.sources[table.Source].Fetch(ctx, []connection.Read{read})
	if err != nil {
		return nil, fmt.Errorf("cannot read the highest %q of %q in the source %q: %w", key.Column, table.Name, table.Source, err)
	}
	if len(rows) != 1 {
		return nil, nil
	}
	return rows[0].Cells, nil
}

// markOf goes by names, since a schema may list its types and shards in another order by now.
func (p *Plan) markOf(marks []Mark, part int) Mark {
	table := p.tables[part]
	for _, m := range marks {
		if m.Table == table.Name && m.Source == table.Source && m.Shard == table.Shard && m.Type == p.Layout.Parts[part].Type.Name {
			return m
		}
	}
	return Mark{}
}

// between narrows the plan to the rows from one set of marks up to another, both included.
func (p *Plan) between(low, high []Mark) []connection.Narrowing {
	narrow := make([]connection.Narrowing, len(p.tables))
	copy(narrow, p.narrow)
	for i := range narrow {
		n := &narrow[i]
		limit := func(op connection.Op, m Mark) {
			if !m.Value.IsNull() {
				predicate.Narrow(n, predicate.Test(p.growing(i), op, m.Value.Value))
			}
		}
		top := p.markOf(high, i)
		n.Exclude = n.Exclude || top.Column != "" && top.Value.IsNull()
		limit(connection.Gte, p.markOf(low, i))
		limit(connection.Lte, top)
	}
	return narrow
}

// Count returns the number of rows in a run, or -1 if a service would have to send them all to say.
func (p *Plan) Count(ctx context.Context, h *Header) (int, error) {
	for _, table := range p.tables {
		if !connection.Can(p.Sources[table.Source], connection.CanCount) {
			return -1, nil
		}
	}
	// Outside a snapshot, so that the count does not hold up the walk.
	live, err := p.layOut(new(model.Sort), false, p.Sources)
	if err != nil {
		return 0, err
	}
	return live.Count(ctx, p.between(nil, h.Marks), math.MaxInt32)
}
