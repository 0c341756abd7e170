package testapp

import (
	_ "embed"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
)

var (
	//go:embed schema/rows.graphqls
	rowsSchema string
	//go:embed schema/standalone.graphqls
	standaloneSchema string
)

// Standalone is the part of the schema that needs no application.
var Standalone = []catalog.File{{Name: "rows.graphqls", Text: rowsSchema}, {Name: "standalone.graphqls", Text: standaloneSchema}}

var (
	null  connection.Value
	start = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
	kinds = map[string]connection.Kind{
		"int": connection.Int, "text": connection.Text, "time": connection.Time, "bool": connection.Bool, "float": connection.Float,
		"decimal": connection.Decimal, "date": connection.Date, "uuid": connection.UUID, "json": connection.JSON,
	}
)

// Table makes a table from columns such as "id:int tags:[]text?", where ? allows NULL, and the first key columns are the key.
// Its rows hold nil, Values, or what prints as a value of the column.
func Table(name, columns string, key int, rows ...[]any) memory.Table {
	table := memory.Table{Name: name}
	for i, column := range strings.Fields(columns) {
		name, kind, _ := strings.Cut(column, ":")
		info := connection.ColumnInfo{Name: name, Kind: kinds[strings.Trim(kind, "[]?")], Nullable: strings.HasSuffix(kind, "?"), Small: true}
		if strings.HasPrefix(kind, "[]") {
			info.Kind, info.Item = connection.List, info.Kind
		}
		table.Columns = append(table.Columns, info)
		if i < key {
			table.PrimaryKey = append(table.PrimaryKey, name)
		}
	}
	for _, row := range rows {
		values := make([]connection.Value, len(row))
		for i, cell := range row {
			values[i] = valueOf(table.Columns[i].Kind, cell)
		}
		table.Rows = append(table.Rows, values)
	}
	return table
}

func valueOf(kind connection.Kind, cell any) connection.Value {
	switch cell := cell.(type) {
	case nil:
		return null
	case connection.Value:
		return cell
	case time.Time:
		return connection.TimeValue(cell)
	}
	v, err := connection.Parse(kind, fmt.Sprint(cell))
	if err != nil {
		panic(err)
	}
	return v
}

// Tables returns the tables of the sources main and far: 6 authors, 60 posts, 20 likes, twice 10 photos, 12 notes, and samples.
// If flawed, some rows have a value that their field cannot show, or lack a row that they must have.
func Tables(flawed bool) map[string][]memory.Table {
	var authors, posts, likes, notes [][]any
	for i := 1; i <= 6; i++ {
		authors = append(authors, []any{i, fmt.Sprint("a", i), []any{nil, fmt.Sprint("Author ", i)}[i%2]})
	}
	for i := 1; i <= 60; i++ {
		status, editor := []string{"draft", "on air"}[i%2], i%6+1
		if flawed && i%17 == 0 {
			status = "lost"
		}
		if flawed && i%19 == 0 {
			editor = 99
		}
		author := []any{nil, 1, 2, 3, 4, 5, 99}[i%7]
		posts = append(posts, []any{i, start.Add(time.Duration(i/2) * time.Hour), fmt.Sprintf("post %02d", i), []any{nil, i % 5, -i}[i%3], status, author, editor})
	}
	for i := 1; i <= 20; i++ {
		likes = append(likes, []any{i%6 + 1, i%7 + 1, "chess"})
	}
	for i := 1; i <= 12; i++ {
		notes = append(notes, []any{i, fmt.Sprint("a", i%3+1), i%2 == 0, fmt.Sprint("note ", i), 1})
	}
	photos := func(hours int) memory.Table {
		var rows [][]any
		for i := 1; i <= 10; i++ {
			rows = append(rows, []any{i, start.Add(time.Duration(i*hours) * time.Hour), 100*hours + i, i%6 + 1})
		}
		return Table("photos", "id:int created_at:time width:int author_id:int?", 1, rows...)
	}
	return map[string][]memory.Table{"far": {photos(2)}, "main": {
		photos(3), samples(flawed),
		Table("authors", "id:int handle:text name:text?", 1, authors...),
		Table("posts", "id:int created_at:time title:text score:int? status:text author_id:int? editor_id:int", 1, posts...),
		Table("likes", "author_id:int post_id:int club:text", 2, likes...),
		Table("notes", "id:int owner:text private:bool body:text vault_id:int", 1, notes...),
		Table("vaults", "id:int code:text", 1, []any{1, "open sesame"}),
	}}
}

func samples(flawed bool) memory.Table {
	list, text, number := connection.ListValue, connection.TextValue, connection.IntValue
	rows := [][]any{
		{1, "a", 1, int64(math.MaxInt64), 0.5, "12345678901234567890.10", "50% \"off\"\n<é😀\u2028", true, start.Add(123456789), "2024-02-29",
			"0b1e5a52-6f0c-4d0e-9c57-0123456789ab", `{"city": "Oslo", "n": 9007199254740993}`, 1, list(text("x"), text("y")), list(number(1), null)},
		{1, "b:%3A", 2, int64(math.MaxInt64) - 1, 1e21, "12345678901234567890.11", "500", true, start, "2024-03-01",
			"ffffffff-6f0c-4d0e-9c57-0123456789ab", `[1, "two", null]`, 2, list(text("x")), list()},
		{2, "c", math.MinInt32, int64(math.MinInt64), -1e-7, "-0.001", "", false, "1969-12-31T23:59:59.5Z", "1969-12-31", nil, `null`, nil, list(), nil},
		{2, "d", 0, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil},
	}
	if flawed {
		rows = append(rows,
			[]any{3, "e", int64(1) << 40, 0, connection.FloatValue(math.NaN()), "NaN", text("bad \xff"), true, nil, nil, nil, `"text"`, 7, list(text("x"), null), list(number(1 << 40))},
			[]any{3, "f", nil, 0, 0, 0, nil, true, nil, nil, nil, `0`, nil, nil, nil})
	}
	return Table("samples", "batch:int code:text small:int? big:int? ratio:float? price:decimal? text:text? flag:bool? at:time? day:date? "+
		"token:uuid? extra:json? level:int? tags:[]text? counts:[]int?", 2, rows...)
}
