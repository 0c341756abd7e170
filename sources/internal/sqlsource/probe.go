package sqlsource

import (
	"context"
	"slices"
)

// probe asks the planner for the index that serves most of a shape, where the catalog cannot say.
// The columns in front go in ORDER BY, since a planner would pass any index that it can filter.
func (s *Source) probe(ctx context.Context, sh *shape, where string) (*Index, error) {
	ideal, _ := sh.ideal(s.dialect)
	fronts, order := ideal[:len(sh.fronts)], ideal[len(sh.fronts):]
	for n := len(order); n >= 0 && n+len(fronts) > 0; n-- {
		for _, front := range arrangements(fronts) {
			for _, keys := range withReverse(front, order[:n]) {
				index, err := s.engine.Probe(ctx, sh.table, where, s.dialect.list(keys))
				if index != nil {
					index.Keys = keys
				}
				if index != nil || err != nil {
					return index, err
				}
			}
		}
	}
	return nil, nil
}

// underConditions improves on a path with an index that serves only the rows that pass the fixed
// and the implied conditions: a partial one, or one that starts with a column that they fix.
func (s *Source) underConditions(ctx context.Context, sh *shape, best *path) (*path, error) {
	w := &Writer{dialect: s.dialect}
	w.where(func() { w.constants(sh) })
	index, _ := s.probe(ctx, sh, string(w.sql)) // wrong SQL is reported by the statement that runs it
	if index != nil {
		if p := sh.walk(index, s.dialect); p.fronts > best.fronts || p.keys > best.keys {
			p.partial = true
			best = better(best, p)
		}
	}
	return best, ctx.Err()
}

// constants writes the conditions that every read of a shape has.
func (w *Writer) constants(sh *shape) {
	for _, sql := range sh.where {
		w.and().SQL(sql)
	}
	for _, t := range sh.implied {
		w.and().test(t)
	}
}

// arrangements lists the orders of up to three keys. More keys stay as they are.
func arrangements(keys []IndexKey) [][]IndexKey {
	if len(keys) < 2 || len(keys) > 3 {
		return [][]IndexKey{keys}
	}
	var all [][]IndexKey
	for i := range keys {
		for _, rest := range arrangements(slices.Concat(keys[:i], keys[i+1:])) {
			all = append(all, slices.Concat(keys[i:i+1], rest))
		}
	}
	return all
}

// withReverse puts an order after the keys in front, running each way that an index may hold it.
func withReverse(front, order []IndexKey) [][]IndexKey {
	forward, backward := slices.Concat(front, order), slices.Concat(front, order)
	if len(front) == 0 || len(order) == 0 {
		return [][]IndexKey{forward}
	}
	for i := len(front); i < len(backward); i++ {
		backward[i].Direction = backward[i].Reversed()
	}
	return [][]IndexKey{forward, backward}
}
