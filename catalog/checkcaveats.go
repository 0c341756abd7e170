package catalog

import (
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// checkCaveats warns of the trouble that sources foresee with the tables that the schema uses.
func (k *checker) checkCaveats(ctx context.Context) {
	bySource := map[string][]*tableFacts{}
	for _, t := range k.tables {
		if t.info != nil {
			bySource[t.table.Source] = append(bySource[t.table.Source], t)
		}
	}
	for name, tables := range bySource {
		reviewer, ok := k.sources[name].(connection.Reviewer)
		if !ok {
			continue
		}
		names := namesOf(tables, func(t *tableFacts) string { return t.info.Name })
		slices.Sort(names)
		caveats, err := reviewer.Caveats(ctx, slices.Compact(names))
		if err != nil {
			k.Warnings.add(nil, "cannot ask the source %q what may go wrong with its tables: %v", name, err)
		}
		for _, caveat := range caveats {
			for _, t := range tables {
				t.note(caveat)
			}
		}
	}
}

// note warns of a caveat that is about this table. One about some orders waits for their trials.
func (t *tableFacts) note(caveat connection.Caveat) {
	switch {
	case caveat.Table != t.info.Name || caveat.Omitted: // an author may serve what inference leaves out
	case caveat.Unrestricted && t.typ.Restrict != nil:
	case caveat.Unindexed != nil:
		t.orderCaveats = append(t.orderCaveats, caveat)
	default:
		t.checker.Warnings.addCaveat(t.table.Position, t.String(), caveat.Message)
	}
}

// unindexed returns the caveat that keeps the engine from seeking in an order, if there is one.
func (t *tableFacts) unindexed(order []connection.Key) (connection.Caveat, bool) {
	for _, caveat := range t.orderCaveats {
		for _, key := range order {
			if c := key.Column; c.SQL != "" || c.Path != "" || c.Derived != nil || slices.Contains(caveat.Unindexed, c.Name) {
				return caveat, true
			}
		}
	}
	return connection.Caveat{}, false
}
