package wake

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/live/changelog"
)

// maxLookups is the most changed rows of a table that are read to see which pages they may enter.
const maxLookups = 2000

// table is a table of the schema. Its token stands for all of its rows.
type table struct {
	name  string
	token token
	key   []connection.Column
	// shapes holds those of the pages that depend on it. The watcher's lock guards it.
	shapes map[token]*shape
}

func (t *table) row(key []connection.Value) token { return t.token.and("row").andValues(key) }

// oldRows stands for any update or delete. The log does not say what such a row held before.
func (t *table) oldRows() token { return t.token.and("old rows") }

// addChanges fires the tokens of a table's changes.
func (f firing) addChanges(ctx context.Context, source connection.Source, t *table, shapes []*shape, changes *changelog.Changes) error {
	if changes.All || len(changes.Rows) > maxLookups {
		f.tokens[t.token] = false
		return nil
	}
	f.changed[t] = true
	var keys [][]connection.Value
	for _, row := range changes.Rows {
		key := row.Values(t.key)
		keys = append(keys, key)
		f.tokens[t.row(key)] = true
		if !row.New {
			f.tokens[t.oldRows()] = false
		}
	}
	if len(shapes) == 0 {
		return nil
	}
	q := &connection.Query{Table: t.name, Match: t.key, Columns: slices.Clone(t.key)}
	for _, s := range shapes {
		f.tested[s.token] = true
		for _, column := range s.columns {
			if !slices.Contains(q.Columns, column) {
				q.Columns = append(q.Columns, column)
			}
		}
	}
	reads := make([]connection.Read, len(keys))
	for i, key := range keys {
		reads[i] = connection.Read{Query: q, Equal: key, Limit: 1}
	}
	found, err := source.Fetch(ctx, reads)
	if err != nil {
		return fmt.Errorf("cannot read the changed rows of %q: %w", t.name, err)
	}
	for _, rows := range found {
		if rows.Len > 0 {
			f.addRow(shapes, q.Columns, rows.Cells)
		}
	}
	return nil
}

// addRow fires the tokens of the pages that a row may now be in.
func (f firing) addRow(shapes []*shape, columns []connection.Column, row []connection.Value) {
	for _, s := range shapes {
		var values []connection.Value
		for _, column := range s.columns {
			values = append(values, row[slices.Index(columns, column)])
		}
		switch {
		case slices.ContainsFunc(values, connection.Value.IsNull): // which equals nothing
		case len(values) == 0 || slices.ContainsFunc(values, func(v connection.Value) bool { return !folds(v) }):
			f.tokens[s.token] = false
		default:
			f.tokens[s.token.andValues(values)] = true
		}
	}
}
