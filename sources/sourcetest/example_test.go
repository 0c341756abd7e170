package sourcetest_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/sourcetest"
)

type document map[string]connection.Value

// store keeps lists of documents by table name.
type store map[string][]document

func (s store) Fetch(ctx context.Context, reads []connection.Read) ([]connection.Rows, error) {
	var answers []connection.Rows
	for _, read := range reads {
		documents, ok := s[read.Query.Table]
		if !ok {
			return nil, connection.ErrNoTable
		}
		var rows [][]connection.Value
		for _, d := range documents {
			row, err := d.row(read.Query)
			if err != nil {
				return nil, err
			}
			if d.matches(read) && within(read.Query, row, read.After, 1) && within(read.Query, row, read.Before, -1) {
				rows = append(rows, row)
			}
		}
		slices.SortFunc(rows, read.Query.Compare)
		rows = rows[:min(len(rows), read.Limit)]
		answers = append(answers, connection.Rows{Len: len(rows), Cells: slices.Concat(rows...)})
	}
	return answers, ctx.Err()
}

func (d document) row(q *connection.Query) (row []connection.Value, err error) {
	for _, key := range q.Order {
		row = append(row, d[key.Column.Name])
	}
	for _, c := range q.Columns {
		v, ok := d[c.Name]
		if !ok {
			return nil, connection.ErrNoColumn
		}
		row = append(row, v)
	}
	return row, nil
}

func (d document) matches(read connection.Read) bool {
	where := slices.Clone(read.Query.Where)
	for i, c := range read.Query.Match {
		where = append(where, connection.Condition{Column: c, Op: connection.Eq, Values: read.Equal[i : i+1]})
	}
	return !slices.ContainsFunc(where, func(c connection.Condition) bool { return !c.Holds(d[c.Column.Name]) })
}

func within(q *connection.Query, row []connection.Value, bound connection.Bound, side int) bool {
	edge := make([]connection.Value, len(bound.Values))
	for i, v := range bound.Values {
		edge[i], _ = v.Convert(q.Order[i].Column.Kind)
	}
	order := q.Compare(row, edge) * side
	return len(edge) == 0 || order > 0 || order == 0 && bound.Inclusive
}

func Example() {
	source := store{}
	for _, table := range sourcetest.Tables() {
		source[table.Name] = nil
		for _, row := range table.Rows {
			d := document{}
			for i, column := range table.Columns {
				d[column.Name] = row[i]
			}
			source[table.Name] = append(source[table.Name], d)
		}
	}
	fmt.Println(sourcetest.Check(context.Background(), source, sourcetest.Through, sourcetest.JSON))
	// Output: <nil>
}
