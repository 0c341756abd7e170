package connection_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// days returns a table, on a source of its own, with one row for each of some days.
func days(typ string, days ...int64) connection.Part {
	table := memory.Table{Name: "rows", Columns: []connection.ColumnInfo{{Name: "day", Kind: connection.Int}, {Name: "id", Kind: connection.Int}}}
	for id, day := range days {
		table.Rows = append(table.Rows, []connection.Value{connection.IntValue(day), connection.IntValue(int64(id))})
	}
	source, err := memory.New(table)
	if err != nil {
		panic(err)
	}
	order := []connection.Key{{Column: connection.Column{Name: "day"}}, {Column: connection.Column{Name: "id"}}}
	return connection.Part{Type: typ, SourceName: typ + "s", Source: source, Query: &connection.Query{Table: "rows", Order: order}}
}

// Walk the merge of two tables, three rows at a time.
func Example() {
	parts := []connection.Part{days("Order", 1, 2, 5), days("Refund", 2, 3)}
	list, err := connection.NewListing("Query.activity", []string{"day"}, parts)
	if err != nil {
		panic(err)
	}
	keys, err := connection.NewKeys([]string{"a secret of 32 characters, or more"}, 0)
	if err != nil {
		panic(err)
	}
	request := &connection.Request{
		Limits: connection.Limits{DefaultSize: 3, MaxSize: 100},
		Want:   connection.Want{Rows: true, HasNext: true},
		Keys:   keys,
	}
	for {
		page := list.Pages(context.Background(), request)[0]
		if page.Err != nil {
			panic(page.Err)
		}
		for _, edge := range page.Edges {
			fmt.Println(parts[edge.Part].Type, "on day", edge.Row[0])
		}
		if !page.HasNext {
			break
		}
		cursor, err := page.AppendCursor(nil, len(page.Edges)-1)
		if err != nil {
			panic(err)
		}
		request.After = string(cursor)
		fmt.Println("next page")
	}
	// Output:
	// Order on day 1
	// Order on day 2
	// Refund on day 2
	// next page
	// Refund on day 3
	// Order on day 5
}

// Errors carry a code for programs and a message for people.
func ExampleError() {
	_, _, err := connection.Limits{MaxSize: 100}.Size(connection.Paging{First: new(500)})
	if e, ok := errors.AsType[*connection.Error](err); ok {
		fmt.Println(e.Code, e.Max)
		fmt.Println(e.Message)
	}
	// Output:
	// PAGE_TOO_LARGE 100
	// first is 500, and a page holds at most 100 rows; ask for fewer, and follow the cursor
}

// Columns of unequal type or precision merge, because values compare by what they mean.
func ExampleCompare() {
	price, err := connection.Parse(connection.Decimal, "12.50")
	if err != nil {
		panic(err)
	}
	fmt.Println(connection.Compare(price, connection.FloatValue(12.5)))
	fmt.Println(connection.Compare(price, connection.IntValue(9)))
	fmt.Println(connection.Compare(price, connection.Value{})) // NULL is the largest
	// Output:
	// 0
	// 1
	// -1
}
