package sqlsource

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/ahead"
)

// The statement of a lower level finds its parents by repeating the seeks of the levels above, for their keys alone:
//
//	SELECT _p._0, _p._found, _u._e0
//	FROM (SELECT DISTINCT _p._1 AS _e0 FROM (SELECT id AS _0, customer_id AS _1 FROM orders ORDER BY id LIMIT 20) _p) _u
//	LEFT JOIN LATERAL (SELECT _p.*, TRUE AS _found FROM (SELECT name AS _0 FROM customers WHERE id = _u._e0 LIMIT 1) _p) _p ON TRUE
//
// That pays only while the repeated work is about as cheap as the call that it saves.

const (
	// maxRepeatedRows is the most rows of upper levels that one statement reads again.
	maxRepeatedRows = 128
	// maxRepeatedSeeks is the most branches in a read that is repeated.
	maxRepeatedSeeks = 8
)

// upperLevel is a level that the statements of lower ones repeat.
type upperLevel struct {
	*ahead.Level
	// tables holds the read that gives the rows of each table.
	tables []repeated
	// joined is the level's one read, if it is itself read ahead.
	joined *lowerRead
	// rows is the most that it has under all of its parents. cost adds those of the levels above.
	rows, cost int
}

// repeated is the read of a table, cut to the rows that are parents.
type repeated struct {
	*group
	read     *connection.Read
	branches []branch
}

// repeat reports false unless the group's read is a few seeks, which pass over no rows.
func (g *group) repeat(d *Dialect, shown int, equal []connection.Value) (repeated, bool) {
	r := repeated{group: g, read: new(*g.read)}
	r.read.Limit = shown
	r.branches = g.q.branches(d, r.read, equal)
	scans := func(b branch) bool { return !g.q.seeks(&b) }
	return r, len(r.branches) > 0 && len(r.branches) <= maxRepeatedSeeks && !slices.ContainsFunc(r.branches, scans)
}

// topLevel returns the level of a call's own reads, or nil if it is not to be repeated.
func topLevel(d *Dialect, level *ahead.Level, groups []*group) *upperLevel {
	top := &upperLevel{Level: level}
	for _, g := range groups {
		if g.longLists(d) != nil {
			return nil
		}
		if g.read.CountOnly || g.read.Limit != level.Limit {
			continue
		}
		isDone := func(one parent) bool { return one.done }
		if slices.ContainsFunc(g.parents, isDone) || len(g.parents) > 1 && (d.Batching != Lateral || !g.sharesBranches()) {
			return nil
		}
		table, ok := g.repeat(d, level.Shown, g.parents[0].equal)
		if !ok {
			return nil
		}
		top.tables = append(top.tables, table)
		top.rows = len(g.parents) * level.Shown
		top.cost = max(top.cost, top.rows)
	}
	if len(top.tables) == 0 || top.cost > maxRepeatedRows || len(top.tables) > 1 && !top.mergesInSQL(d) {
		return nil
	}
	return top
}

// mergesInSQL reports whether the database can find the page among the rows of the level's tables. MariaDB could, but
// takes longer over it than a round trip of a millisecond does.
func (u *upperLevel) mergesInSQL(d *Dialect) bool {
	if d.Batching != Lateral || u.SortKeys == 0 {
		return false
	}
	sameType := func(a, b key) bool { return a.column.Info.Type == b.column.Info.Type }
	for i, t := range u.tables {
		sameTable := func(other repeated) bool { return other.read.Query.Table == t.read.Query.Table }
		if len(t.parents) > 1 || slices.ContainsFunc(u.tables[:i], sameTable) ||
			!slices.EqualFunc(t.q.keys[:u.SortKeys], u.tables[0].q.keys[:u.SortKeys], sameType) {
			return false
		}
	}
	return true
}

// lowerLevel returns a level that is read ahead as the levels below it see it, or nil if it is not to be repeated.
func lowerLevel(d *Dialect, level *ahead.Level, reads []*lowerRead) *upperLevel {
	if level.FirstBelow() == "" {
		return nil
	}
	u := &upperLevel{Level: level}
	for _, r := range reads {
		if r.read.CountOnly || r.read.Limit != level.Limit {
			continue
		}
		table, ok := r.repeat(d, level.Shown, r.read.Equal)
		if !ok || u.joined != nil || r.listed {
			return nil
		}
		u.tables, u.joined = []repeated{table}, r
		u.rows = r.keys.upper.rows * level.Shown
		u.cost = r.keys.upper.cost + u.rows
	}
	if u.joined == nil || u.cost > maxRepeatedRows {
		return nil
	}
	return u
}

// parentKeys is the values by which the rows of an upper level lead to a lower one.
type parentKeys struct {
	upper *upperLevel
	// columns holds them for each table of the upper level. It is nil for a table that does not lead there.
	columns [][]*Column
	// like is one of those that are not nil.
	like []*Column
	// listed is nil unless a statement lists the keys, and then holds those that it gave. See aheadlist.go.
	listed []connection.Value
}

// keysFor returns nil if the level's rows do not lead to a lower level by plain keys.
func (u *upperLevel) keysFor(lower *ahead.Level) *parentKeys {
	k := &parentKeys{upper: u, columns: make([][]*Column, len(u.tables))}
	for i, t := range u.tables {
		at := slices.IndexFunc(lower.From, func(from ahead.From) bool { return from.Table == t.read.Query.Table })
		if at < 0 {
			continue
		}
		for _, cell := range lower.From[at].Cells {
			if cell < 0 || cell >= len(t.q.outputs) {
				return nil
			}
			k.columns[i] = append(k.columns[i], t.q.outputs[cell])
		}
		if k.like == nil {
			k.like = k.columns[i]
		}
		if !slices.EqualFunc(k.like, k.columns[i], sameKeys) {
			return nil
		}
	}
	if k.like == nil {
		return nil
	}
	return k
}

// sameKeys reports whether the database compares the values of one column with another just as it would if
// they came to Go and went back as parameters.
func sameKeys(a, b *Column) bool {
	isPlain := func(c *Column) bool {
		return c.Keyed && c.identifies() && c.Stored == c.Info.Kind && c.Lift == nil && c.Carry == "" && c.Output == "" &&
			c.Test == nil && c.Operators == nil && !c.Computed && !c.claimed
	}
	return isPlain(a) && isPlain(b) && a.Stored == b.Stored && a.Param == b.Param
}

// followsKeys reports whether the read can take its parents' values from SQL in place of parameters.
func (r *lowerRead) followsKeys(d *Dialect) bool {
	q := r.q
	return !q.empty && slices.EqualFunc(r.keys.like, q.match, sameKeys) && q.merges(d) && r.longLists(d) == nil && q.size() <= maxPiece/maxRanges
}

// joins reports whether one statement can make the read for all of its parents.
func (r *lowerRead) joins(d *Dialect) bool {
	q := r.q
	if !r.followsKeys(d) {
		return false
	}
	if d.Batching == Lateral {
		return r.sharesBranches() && len(q.branches(d, r.read, r.read.Equal)) > 0
	}
	// Without LATERAL, only a look-up can be joined. MySQL would read its whole table first if it had a subquery.
	return r.isLookUp() && q.match[0].Stored == connection.Int && q.isPlain()
}

// join writes the parents as _u, and as _p what the page selects for each.
func (r *lowerRead) join(p *page) {
	p.SQL("(")
	r.keys.write(p.Writer)
	p.SQL(") _u LEFT JOIN ")
	p.resume()
	if p.dialect.Batching == Lateral {
		p.unnested = true
		p.SQL("LATERAL (SELECT _p.*, TRUE AS _found FROM (")
		branches := p.q.branches(p.dialect, p.read, p.read.Equal)
		p.whole(branches, false)
		// The rows above are left out. Their own statements are in the same call, and they are at most maxRepeatedRows.
		p.mostRows = r.mostRows(branches, r.keys.upper.rows)
		p.SQL(") _p) _p ON TRUE")
		return
	}
	p.SQL("(SELECT ")
	p.columns(nil, false)
	p.SQL(", ", p.q.match[0].SQL, " AS _found").from(p.q, p.q.path.index.Hint)
	p.where(func() {
		for _, t := range p.q.tests {
			p.and().test(t)
		}
	})
	p.SQL(") _p ON _p._found = _u._e0")
}

// resume makes placeholders stand for the values of the page's query, after those of another in the same statement.
func (p *page) resume() {
	p.values, p.numbers = &p.q.values, nil
}

// write selects each parent's values once, as _e0, _e1 and so on.
func (k *parentKeys) write(w *Writer) {
	u := k.upper
	first := len(u.tables[0].q.keys)
	if len(u.tables) > 1 {
		first = u.SortKeys
	}
	w.SQL("SELECT DISTINCT ")
	for i, c := range k.like {
		w.comma(i).SQL(c.asParameter(passed(first+i)), " AS _e").Int(i)
	}
	w.SQL(" FROM ")
	switch t := u.tables[0]; {
	case u.joined != nil:
		u.joined.join(k.page(w, 0))
	case len(u.tables) > 1:
		k.writeMerge(w)
	case len(t.parents) > 1:
		p := k.page(w, 0)
		p.unnest(t.equals())
		p.SQL(", LATERAL (")
		p.rows(t.branches, false)
		p.SQL(") _p")
	default:
		w.SQL("(")
		k.page(w, 0).rows(t.branches, false)
		w.SQL(") _p")
	}
}

func (g *group) equals() [][]connection.Value {
	equals := make([][]connection.Value, len(g.parents))
	for i := range g.parents {
		equals[i] = g.parents[i].equal
	}
	return equals
}

// page returns one that selects the keys of a table's order, and then the parents' values.
func (k *parentKeys) page(w *Writer, table int) *page {
	t := k.upper.tables[table]
	p := &page{Writer: w, q: t.q, read: t.read, outputs: slices.Concat(t.q.outputs[:len(t.q.keys)], k.columns[table])}
	p.resume()
	return p
}

// writeMerge writes the first rows of several tables as _p: their sort keys, and then the parents' values. It
// keeps all rows that tie with the last, since the engine breaks ties by type.
func (k *parentKeys) writeMerge(w *Writer) {
	u := k.upper
	w.SQL("(SELECT * FROM (")
	for i, t := range u.tables {
		if i > 0 {
			w.SQL(" UNION ALL ")
		}
		w.SQL("SELECT ")
		for j := range u.SortKeys {
			w.comma(j).SQL(passed(j))
		}
		for j, c := range k.like {
			value := "NULL"
			if k.columns[i] != nil {
				value = passed(len(t.q.keys) + j)
			}
			w.SQL(", ", c.asParameter(value), " AS _").Int(u.SortKeys + j)
		}
		w.SQL(" FROM (")
		k.page(w, i).rows(t.branches, false)
		w.SQL(") _p")
	}
	w.SQL(") _p ORDER BY ")
	for j, sorted := range u.tables[0].q.keys[:u.SortKeys] {
		w.comma(j).sortKey(passed(j), sorted.Direction)
	}
	w.SQL(" FETCH FIRST ").Int(u.Shown).SQL(" ROWS WITH TIES) _p")
}

// asParameter gives a value of the column the type that a parameter would have. Text loses its collation, so
// that the collation of the column that it is compared with applies, and so does that column's index.
func (c *Column) asParameter(sql string) string {
	if c.Stored == connection.Text {
		return c.Param.Of(sql) + ` COLLATE "default"`
	}
	return c.Param.Of(sql)
}
