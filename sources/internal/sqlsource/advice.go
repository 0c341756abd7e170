package sqlsource

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
)

// Explain implements [connection.Describer]. It judges the indexes by the table's definition alone, so that
// one odd row cannot keep a server from starting. What [Loose] columns add to the cost is a warning.
func (s *Source) Explain(ctx context.Context, from *connection.Query) (connection.Plan, error) {
	ctx = caller.Describing(ctx)
	declared := context.WithValue(ctx, explaining{}, true)
	plan, err := s.explain(declared, from)
	if err != nil || s.dialect.Dynamic == nil {
		return plan, err
	}
	q, err := s.resolve(declared, from)
	if err != nil {
		return plan, err
	}
	if !plan.Front && slices.ContainsFunc(q.shape.fronts, func(f front) bool { return f.match && f.column.Refers != "" }) {
		own, err := s.explain(declared, inOwnCollation(from))
		if err != nil || own.Front {
			own.Warning = "a foreign key is compared in the collation of the key that it refers to, " +
				"and its index has another, so each read scans; remedy: " + plan.Create
			return own, err
		}
	}
	if plan.Index == "" || plan.Warning != "" {
		return plan, nil // it scans in any case
	}
	var columns []*Column
	for _, f := range q.shape.fronts {
		columns = append(columns, f.column)
	}
	for _, k := range q.shape.keys {
		columns = append(columns, k.column)
	}
	for _, c := range columns {
		plan.Warning, err = s.advise(ctx, q.shape.table, c)
		if err != nil || plan.Warning != "" {
			break
		}
	}
	return plan, err
}

// inOwnCollation returns the query with its relation as a filter.
func inOwnCollation(from *connection.Query) *connection.Query {
	q := *from
	where := &q.Where
	if q.Through != nil {
		link := *q.Through
		q.Through, where = &link, &link.Where
	}
	for _, c := range q.Match {
		*where = append(slices.Clip(*where), connection.Condition{Column: c, Op: connection.Eq})
	}
	q.Match = nil
	return &q
}

// manyRows is the size from which confirming a guess takes long enough to warn of.
const manyRows = 20000

// advise warns of a column that cannot use its index, or that takes long to confirm.
func (s *Source) advise(ctx context.Context, t *Table, c *Column) (string, error) {
	inspector, ok := s.inspector(ctx)
	if !ok || c.mixed == nil {
		return "", nil
	}
	beyond, err := All(ctx, s.engine, fmt.Sprintf("SELECT 1 FROM %s LIMIT 1 OFFSET %d", t.SQL, manyRows))
	if err != nil {
		return "", err
	}
	for _, g := range c.guesses {
		name := strings.Join(nameParts.FindAllString(t.Info.Name+" "+c.Info.Name, -1), "_")
		name += fmt.Sprintf("_strays_%08x", crc32.ChecksumIEEE([]byte(g.stray)))
		if len(beyond) > 0 && t.NoIndex == "" && !slices.Contains(t.OtherIndexes, name) {
			return fmt.Sprintf("after each write to the file, the next read checks the spelling of %s in every row; "+
				"remedy, an index that stays empty: CREATE INDEX %s ON %s (%s) WHERE %s;", label(c), s.dialect.Quote(name), t.SQL, c.SQL, g.stray), nil
		}
		strays, err := inspector.AnyRow(ctx, t, g.stray)
		if err != nil || !strays {
			return "", err
		}
	}
	if c.Info.Kind == connection.Date {
		return label(c) + " holds times of day, or dates in several spellings, so its index cannot be used and each read scans; " +
			"make the field a DateTime, or rewrite the dates in one spelling", nil
	}
	return label(c) + " holds values in several spellings or storage classes, so its index cannot be used, " +
		"and each read scans or fails; rewrite them in one", nil
}

// withoutRowID returns the keys to declare for an index, which stop before a column that [Loose.EndsIndexes].
func withoutRowID(keys []IndexKey, columns []*Column) []IndexKey {
	i := slices.IndexFunc(columns[:len(keys)], func(c *Column) bool { return c.EndsIndexes })
	if i < 0 {
		return keys
	}
	declared := slices.Clone(keys[:i])
	if keys[i].Descending { // the index is then read backward
		for j := range declared {
			declared[j].Direction = declared[j].Reversed()
		}
	}
	return declared
}
