package sourcetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/memory"
)

const (
	itemsTable = "kit_items"
	linesTable = "kit_lines"
	linksTable = "kit_links"
	emptyTable = "kit_empty"
)

var (
	null = connection.Value{}

	id     = connection.Column{Name: "id", Kind: connection.Int}
	owner  = connection.Column{Name: "owner", Kind: connection.Int}
	made   = connection.Column{Name: "made_at", Kind: connection.Time}
	seen   = connection.Column{Name: "seen_at", Kind: connection.Time}
	due    = connection.Column{Name: "due_on", Kind: connection.Date}
	price  = connection.Column{Name: "price", Kind: connection.Decimal}
	score  = connection.Column{Name: "score", Kind: connection.Float}
	name   = connection.Column{Name: "name", Kind: connection.Text}
	active = connection.Column{Name: "active", Kind: connection.Bool}
	token  = connection.Column{Name: "token", Kind: connection.UUID}
	digest = connection.Column{Name: "digest", Kind: connection.Bytes}
	tags   = connection.Column{Name: "tags", Kind: connection.List, Item: connection.Text}
	doc    = connection.Column{Name: "doc", Kind: connection.JSON}
	code   = connection.Column{Name: "code", Kind: connection.Text}
	item   = connection.Column{Name: "item_id", Kind: connection.Int}

	docSize = connection.Column{Name: "doc", Path: "size", Kind: connection.Int}
	docSKU  = connection.Column{Name: "doc", Path: "parts.0.sku", Kind: connection.Text}
)

// The values of each column, as text that is split at "|". A pool is small, so that rows tie.
var pools = []struct {
	column connection.Column
	values string
}{
	{owner, "NULL|1|2|2|3|9007199254740993"},
	{made, "1969-12-31T23:59:59.999999Z|2024-05-01T00:00:00Z|2024-05-01T10:00:00Z|2024-05-01T10:00:00Z|2024-05-01T10:00:00.000001Z|2024-05-01T10:00:00.5Z"},
	{seen, "NULL|NULL|2024-05-02T08:00:00.123456Z|2024-05-02T08:00:00.123457Z|2040-01-01T00:00:00Z"},
	{due, "NULL|1960-02-29|2024-05-01|2024-05-02"},
	{price, "NULL|-10.25|0|0.1|9.99|12.50|100|123456789012.01"},
	{score, "NULL|-2.5|0|1e-9|0.1|0.30000000000000004|2|1e20"},
	{name, `NULL|NULL||7|A|Z|a|a |a%|a%b|a_|a\b|ab|it's "so"|é|～|😀`},
	{active, "NULL|false|true"},
	{token, "NULL|00000000-0000-4000-8000-0000000000ff|7fffffff-0000-4000-8000-000000000001|f0000000-0000-4000-8000-000000000000"},
	{digest, "NULL|AA==|AAE=|fw==|/w=="},
}

// Tables returns the tables that a source must hold for [Check], which never changes them.
//
// Text must be stored so that it compares byte by byte, and times to the microsecond. Decimals have two
// places and at most 14 digits. A source may leave out what only a [Feature] that it lacks reads.
func Tables() []memory.Table {
	items := itemRows()
	lines := newTable(linesTable, []connection.Column{owner, code}, price)
	for i, c := range strings.Split("A|a|a |b|é", "|") {
		for n := range int64(5 - i/2) {
			lines.Rows = append(lines.Rows, []connection.Value{integer(n), text(c), pool(price)[(i+int(n))%3]})
		}
	}
	links := newTable(linksTable, []connection.Column{owner, item}, active)
	for i, row := range items.Rows {
		for n := 1; n <= 3; n++ {
			if i%(n+1) == 0 {
				links.Rows = append(links.Rows, []connection.Value{integer(int64(n)), row[0], connection.BoolValue(i%5 != 0)})
			}
		}
	}
	return []memory.Table{items, lines, links, newTable(emptyTable, []connection.Column{id}, made)}
}

func itemRows() memory.Table {
	var columns []connection.Column
	for _, p := range pools {
		columns = append(columns, p.column)
	}
	t := newTable(itemsTable, []connection.Column{id}, append(columns, tags, doc)...)
	ids := []int64{math.MinInt64, -1, 0, 1 << 53, 1<<53 + 1, 1<<53 + 2, math.MaxInt64 - 1, math.MaxInt64}
	for n := range int64(43) {
		ids = append(ids, n+1)
	}
	for _, n := range ids {
		t.Rows = append(t.Rows, []connection.Value{integer(n)})
	}
	random := rand.New(rand.NewPCG(1, 2))
	deal := func(values ...connection.Value) {
		for i, at := range random.Perm(len(ids)) {
			t.Rows[i] = append(t.Rows[i], values[at%len(values)])
		}
	}
	for _, c := range columns {
		deal(pool(c)...)
	}
	list := connection.ListValue
	deal(null, list(), list(text("red")), list(text("red"), text("big")), list(text("Red"), text(`a,"b"`)))
	docs := []connection.Value{null, connection.JSONValue(`{}`), connection.JSONValue(`{"size": null, "parts": []}`)}
	for _, size := range []int{2, 9, 10} {
		docs = append(docs, connection.JSONValue(fmt.Sprintf(`{"size": %d, "parts": [{"sku": "s-%d"}]}`, size, size)))
	}
	deal(docs...)
	random.Shuffle(len(ids), func(i, j int) { t.Rows[i], t.Rows[j] = t.Rows[j], t.Rows[i] })
	return t
}

func newTable(table string, key []connection.Column, others ...connection.Column) memory.Table {
	t := memory.Table{Name: table}
	for _, c := range key {
		t.PrimaryKey = append(t.PrimaryKey, c.Name)
		t.Columns = append(t.Columns, connection.ColumnInfo{Name: c.Name, Kind: c.Kind})
	}
	for _, c := range others {
		t.Columns = append(t.Columns, connection.ColumnInfo{Name: c.Name, Kind: c.Kind, Item: c.Item, Nullable: c != made})
	}
	return t
}

func pool(c connection.Column) []connection.Value {
	var values []connection.Value
	for _, p := range pools {
		if p.column != c {
			continue
		}
		for spelling := range strings.SplitSeq(p.values, "|") {
			values = append(values, parse(c.Kind, spelling))
		}
	}
	return values
}

func integer(n int64) connection.Value { return connection.IntValue(n) }

func text(s string) connection.Value { return connection.TextValue(s) }

// parse reads one of this package's own literals.
func parse(kind connection.Kind, spelling string) connection.Value {
	if spelling == "NULL" {
		return null
	}
	v, err := connection.Parse(kind, spelling)
	if err != nil {
		panic(err)
	}
	return v
}
