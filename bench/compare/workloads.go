package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// workload is a query, asked for the page after each of [pageCount] rows.
type workload struct {
	name, title string
	// file names the query in each server's folder, and the bare SQL in bench/floor.
	file string
	// depth is how many rows lie before those that the pages follow, at scale 1.
	depth int
	// positions lists the rows' sort keys in the workload's order, for the bare SQL to start from.
	positions string
	// identify returns what tells the rows of a reply apart, in a form that all servers share.
	identify func(reply []byte) []string
	// capped is set if Riffle stops at a cap where the others count every row.
	capped bool
}

// pageCount is a multiple of clients, which therefore share no page.
const pageCount = 16 * clients

const (
	newestOrders   = "SELECT created_at, id FROM orders ORDER BY 1 DESC, 2 DESC"
	newestActivity = "SELECT created_at, id FROM disputes UNION ALL SELECT created_at, id FROM refunds UNION ALL " + newestOrders
)

var workloads = []workload{
	{name: "w1", title: "Early page", file: "w1", positions: newestOrders, identify: byKey},
	{name: "w2", title: "Deep page", file: "w1", depth: 900_000, positions: newestOrders, identify: byKey},
	{name: "w3a", title: "Merged feed", file: "w3", positions: newestActivity, identify: byTime},
	{name: "w3b", title: "Deep merged feed", file: "w3", depth: 900_000, positions: newestActivity, identify: byTime},
	{name: "w4", title: "With a relation", file: "w4", positions: newestOrders, identify: byKey},
	{name: "w5", title: "Nested pages", file: "w5", positions: "SELECT id FROM customers ORDER BY 1", identify: byKey},
	{name: "w6", title: "With a count", file: "w6", positions: newestOrders, identify: byKey, capped: true},
	{name: "w7", title: "Deep nullable sort", file: "w7", depth: 700_000, positions: "SELECT shipped_at, id FROM orders ORDER BY 1, 2", identify: byKey},
}

func (w workload) String() string { return strings.ToUpper(w.name[:1]) + w.name[1:] + " " + w.title }

var (
	rowIDs = regexp.MustCompile(`"rowId":"?(\d+)`)
	times  = regexp.MustCompile(`"createdAt":"([^"]+)`)
)

func byKey(reply []byte) (rows []string) {
	for _, match := range rowIDs.FindAllSubmatch(reply, -1) {
		rows = append(rows, string(match[1]))
	}
	return rows
}

// byTime is for a merge, in which servers order rows of the same time differently.
func byTime(reply []byte) (rows []string) {
	for _, match := range times.FindAllSubmatch(reply, -1) {
		t, err := time.Parse(time.RFC3339Nano, string(match[1]))
		if err != nil {
			return nil
		}
		rows = append(rows, t.UTC().String())
	}
	return rows
}

// floor returns the workload in bare SQL.
func (b *bench) floor(w workload) *subject {
	results, err := b.connect().PgConn().Exec(b.ctx, fmt.Sprint(w.positions, " LIMIT ", pageCount, " OFFSET ", w.depth*b.scale)).ReadAll()
	b.must(err)
	return b.bareSQL(b.read("bench/floor/"+w.file+".sql"), results[0].Rows)
}
