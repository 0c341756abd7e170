package sqlsource

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// explain says how far an index serves a query.
func (s *Source) explain(ctx context.Context, from *connection.Query) (connection.Plan, error) {
	start := time.Now()
	q, err := s.resolve(ctx, from)
	if err == nil && q.couldDoBetter(from) && q.path.found.Before(start) { // the index may have been made since
		s.forget(from)
		if s.renewals.Add(1)%manyTables == 0 {
			_, _ = s.Tables(ctx) // which spares the other tables their turn
		}
		q, err = s.resolve(ctx, from)
	}
	if err == nil {
		err = s.try(ctx, q)
	}
	if err != nil {
		return connection.Plan{}, err
	}
	plan := s.plan(q, from)
	if q.shape.table.MixedForwardOnly {
		return s.withMirror(ctx, plan, from.Reversed())
	}
	return plan, nil
}

// couldDoBetter reports whether a further index might serve more of a query.
func (q *query) couldDoBetter(from *connection.Query) bool {
	_, isOr := from.Filter.(connection.Or)
	return q.alternatives == nil && (!q.path.full || len(q.shape.equated) > 0 || isOr)
}

func (s *Source) plan(q *query, from *connection.Query) connection.Plan {
	if q.alternatives != nil {
		return q.planOfMerge()
	}
	p, sh := q.path, &q.shape
	plan := connection.Plan{Front: p.single || p.fronts == len(sh.fronts) && !sh.derivedFront, Keys: p.keys}
	if p.index != nil {
		plan.Index = p.index.Name
	}
	if !p.full {
		plan.Create, plan.Note = s.remedy(sh, p)
	}
	switch {
	case plan.Note != "":
	case sh.cut && q.keys[len(sh.keys)].column.derived:
		plan.Note = fmt.Sprintf("no index can order by %s, which is not stored in the row, so each page sorts all the rows that match",
			from.Order[len(sh.keys)].Column)
	case sh.cut:
		plan.Note = fmt.Sprintf("no index can order by %s across the link %s, so each parent's rows are sorted",
			from.Order[len(sh.keys)].Column, sh.table.Info.Name)
	case !plan.Front && sh.derivedFront:
		plan.Note = "no index can hold a value that depends on the request; filter by a column of the table"
	}
	if len(sh.equated) > 0 && len(sh.fronts) == 0 && p.full && len(sh.keys) > 0 {
		wider := sh.withEquated()
		if create, _ := s.remedy(&wider, new(path)); create != "" {
			plan.Warning = fmt.Sprintf("its SQL keeps only some values of %s, and no index has that in front of the order, "+
				"so a page may pass over the rows of all others; remedy: %s", label(sh.equated[0].column), create)
		}
	}
	return plan
}

// planOfMerge names the index of each alternative.
func (q *query) planOfMerge() connection.Plan {
	var names []string
	for _, one := range q.alternatives {
		if name := one.path.index.Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return connection.Plan{Index: strings.Join(names, ", "), Front: true, Keys: len(q.keys)}
}

// withMirror adds to a plan the second index that paging backward may need.
func (s *Source) withMirror(ctx context.Context, plan connection.Plan, reversed *connection.Query) (connection.Plan, error) {
	q, err := s.resolve(ctx, reversed)
	if err != nil {
		return connection.Plan{}, err
	}
	if back := s.plan(q, reversed); back.Create != "" && back.Create != plan.Create {
		// One way at least is served, which is no reason to refuse the order.
		plan.Keys = min(plan.Keys, max(back.Keys, 1))
		plan.Create = strings.TrimSpace(plan.Create + " " + back.Create)
	}
	return plan, nil
}

func (s *Source) forget(q *connection.Query) {
	s.tables.forget(q.Table)
	if q.Through != nil {
		s.tables.forget(q.Through.Table)
	}
}

// try has the engine check the parts of a query that resolving it did not.
func (s *Source) try(ctx context.Context, q *query) error {
	derived := slices.DeleteFunc(slices.Clone(q.outputs), func(c *Column) bool { return !c.derived })
	if len(q.filters)+len(derived) == 0 && q.link == nil {
		return nil
	}
	w := &Writer{dialect: s.dialect, values: &q.values, blank: true}
	w.SQL("SELECT 1")
	for _, c := range derived {
		w.SQL(", ", c.SQL)
	}
	w.from(q, "")
	w.where(func() {
		for _, f := range q.filters {
			w.and().filter(f, false)
		}
	})
	return s.engine.Run(ctx, []Statement{{SQL: string(w.SQL(" LIMIT 0").sql), Args: w.args}})
}

// ideal returns the keys of the index that would serve the shape best, and the column of each.
func (s *shape) ideal(d *Dialect) (keys []IndexKey, columns []*Column) {
	for _, f := range s.fronts {
		keys, columns = append(keys, IndexKey{f.column.SQL, d.natural(false)}), append(columns, f.column)
	}
	for _, k := range s.keys {
		if slices.ContainsFunc(columns, k.column.is) {
			continue
		}
		direction := k.Direction
		if d.NullsLow || !k.nullable || len(keys) == len(s.fronts) {
			direction = d.natural(k.Descending)
		}
		keys, columns = append(keys, IndexKey{k.column.SQL, direction}), append(columns, k.column)
	}
	if order := keys[len(s.fronts):]; !slices.ContainsFunc(order, func(k IndexKey) bool { return !k.Descending }) {
		for i := range order {
			order[i].Direction = order[i].Reversed()
		}
	}
	return keys, columns
}

// remedy returns the index that would do better than a path, and says what keeps any index from doing all.
func (s *Source) remedy(sh *shape, p *path) (create, note string) {
	keys, columns := sh.ideal(s.dialect)
	note = sh.table.NoIndex
	if i := slices.IndexFunc(columns, func(c *Column) bool { return c.NoIndex != "" }); i >= 0 {
		keys, note = keys[:i], cmp.Or(note, label(columns[i])+" "+columns[i].NoIndex)
	}
	could := sh.walk(&Index{Keys: keys}, s.dialect)
	if could.keys < len(sh.keys) && sh.keys[could.keys].column.NoIndex == "" && could.fronts == len(sh.fronts) {
		k := sh.keys[could.keys]
		note = fmt.Sprintf("this engine's indexes hold NULL as the smallest value, so none serves the whole order; "+
			"make %s NOT NULL, or sort its NULLs as the smallest: NULLS FIRST if ascending, NULLS LAST if descending", label(k.column))
	}
	if sh.table.NoIndex != "" || could.fronts <= p.fronts && could.keys <= p.keys {
		return "", note
	}
	keys = withoutRowID(keys, columns)
	if len(keys) == 0 {
		return "", note
	}
	name := s.dialect.Quote(indexName(sh.table, keys, s.dialect))
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s);", name, sh.table.SQL, s.dialect.list(keys)), note
}

func label(c *Column) string {
	if c.Computed {
		return cmp.Or(c.Info.Name, c.SQL)
	}
	return c.Info.Name
}

// list spells the keys of an index, which is also how ORDER BY asks for them.
func (d *Dialect) list(keys []IndexKey) string {
	w := Writer{dialect: d}
	for i, k := range keys {
		w.comma(i).sortKey(k.SQL, k.Direction)
	}
	return string(w.sql)
}

var nameParts = regexp.MustCompile(`[\pL\pN_]+`)

// indexName is short enough for every engine, and differs for different keys.
func indexName(t *Table, keys []IndexKey, d *Dialect) string {
	spelled := t.Info.Name + " " + d.list(keys)
	name := strings.ToLower(strings.Join(nameParts.FindAllString(spelled, -1), "_")) + "_idx"
	taken := slices.ContainsFunc(t.Indexes, func(index *Index) bool { return strings.EqualFold(index.Name, name) })
	if taken || len(name) > 63 || slices.Contains(t.OtherIndexes, name) {
		name = fmt.Sprintf("%s_%08x", strings.ToValidUTF8(name[:min(len(name), 50)], ""), crc32.ChecksumIEEE([]byte(spelled)))
	}
	return name
}
