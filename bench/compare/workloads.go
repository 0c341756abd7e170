package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

type workload struct {
	name, title string
	// depth is the row that the page follows, at scale 1.
	depth int
	// rows lists the times and keys in the workload's order, for the bare SQL to start from.
	rows string
}

const newestOrders = "SELECT created_at, id FROM orders ORDER BY 1 DESC, 2 DESC"

var workloads = []workload{
	{name: "w1", title: "First page"},
	{name: "w2", title: "Deep page", depth: 900_000, rows: newestOrders},
	{name: "w3a", title: "Merged feed"},
	{name: "w3b", title: "Deep merged feed", depth: 900_000, rows: "SELECT created_at, id FROM disputes UNION ALL SELECT created_at, id FROM refunds UNION ALL " + newestOrders},
	{name: "w4", title: "With a relation"},
	{name: "w5", title: "Nested pages"},
	{name: "w6", title: "With a count"},
	{name: "w7", title: "Deep nullable sort", depth: 700_000, rows: "SELECT shipped_at, id FROM orders ORDER BY 1, 2"},
}

func (w workload) String() string { return strings.ToUpper(w.name[:1]) + w.name[1:] + " " + w.title }

var comments = regexp.MustCompile(`(?m)^#.*\n`)

// subjects returns the workload on each server, or nil where it cannot be asked. All must serve the same rows.
func (b *bench) subjects(w workload, servers ...*server) []*subject {
	log.Print(w)
	subjects := make([]*subject, len(servers))
	var want []string
	walked := map[string]string{} // Riffle's cursors hold for any source, and inside an application
	for i, s := range servers {
		text, err := os.ReadFile(filepath.Join(s.queries, w.name+".graphql"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		b.must(err)
		query := comments.ReplaceAllString(string(text), "")
		if w.depth > 0 && walked[s.queries] == "" {
			walked[s.queries] = s.cursorAt(s, query, w.depth*b.scale)
		}
		var reply []byte
		subjects[i], reply = b.asking(s, query, walked[s.queries])
		got := b.rowsOf(w, reply)
		if want == nil {
			want = got
		}
		if len(got) < 50 || !slices.Equal(got, want) {
			b.Fatalf("%s: %s serves %v, and %s serves %v", w.name, s.name, got, servers[0].name, want)
		}
	}
	return subjects
}

var (
	rowIDs = regexp.MustCompile(`"rowId":"?(\d+)`)
	times  = regexp.MustCompile(`"createdAt":"([^"]+)`)
)

// rowsOf returns the keys in a reply. For a merge it returns the times: servers order tied types differently.
func (b *bench) rowsOf(w workload, reply []byte) (rows []string) {
	if !strings.HasPrefix(w.name, "w3") {
		for _, match := range rowIDs.FindAllSubmatch(reply, -1) {
			rows = append(rows, string(match[1]))
		}
		return rows
	}
	for _, match := range times.FindAllSubmatch(reply, -1) {
		t, err := time.Parse(time.RFC3339Nano, string(match[1]))
		b.must(err)
		rows = append(rows, t.UTC().String())
	}
	return rows
}

func (b *bench) floor(w workload) *subject {
	script, err := os.ReadFile("bench/floor/" + w.name + ".sql")
	b.must(err)
	var parameters [][]byte
	if w.depth > 0 {
		results, err := b.connect().PgConn().Exec(b.ctx, fmt.Sprint(w.rows, " LIMIT 1 OFFSET ", w.depth*b.scale-1)).ReadAll()
		b.must(err)
		parameters = results[0].Rows[0]
	}
	return b.bareSQL(string(script), parameters)
}
