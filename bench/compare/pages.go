package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var comments = regexp.MustCompile(`(?m)^#.*\n`)

// subjects returns the workload on each server, or nil where it cannot be asked. All must serve the rows of the first.
func (b *bench) subjects(w workload, servers ...*server) []*subject {
	log.Print(w)
	subjects := make([]*subject, len(servers))
	var want [][]string
	for i, s := range servers {
		text, err := os.ReadFile(filepath.Join(s.queries, w.file+".graphql"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		b.must(err)
		query := comments.ReplaceAllString(string(text), "")
		cursors := b.cursors(w, s, query)
		if want == nil {
			want = b.rowsAfter(w, s, query, cursors)
		}
		pages := make([]page, len(cursors))
		for j, cursor := range cursors {
			pages[j] = page{request: s.request(query, cursor), checkRows: func(reply []byte) error {
				if got := w.identify(reply); !slices.Equal(got, want[j]) {
					return fmt.Errorf("%s, page %d: %s serves %v, and %s serves %v", w.name, j+1, s.name, got, servers[0].name, want[j])
				}
				return nil
			}}
		}
		subjects[i] = asking(s, pages)
	}
	return subjects
}

// rowsAfter returns the rows of the page after each cursor.
func (b *bench) rowsAfter(w workload, s *server, query string, cursors []string) (pages [][]string) {
	for _, cursor := range cursors {
		reply, err := s.post(query, cursor)
		b.must(err)
		rows := w.identify(reply)
		if len(rows) < 50 {
			b.Fatalf("%s: %s serves only %v", w.name, s.name, rows)
		}
		pages = append(pages, rows)
	}
	return pages
}

// cursors returns a server's cursors of the rows that the workload's pages follow.
func (b *bench) cursors(w workload, s *server, query string) []string {
	var cursors []string
	for after := b.deepCursor(s, query, w.depth*b.scale); len(cursors) < pageCount; after = cursors[len(cursors)-1] {
		reply, err := s.post(query, after)
		b.must(err)
		more := outerCursors(reply)
		if len(more) == 0 {
			b.Fatalf("%s has too few rows for %s; is the scale right?", s.name, w.name)
		}
		cursors = append(cursors, more...)
	}
	return cursors[:pageCount]
}

// deepCursor returns the cursor of the row at a depth. Riffle's hold for any source, build or application.
func (b *bench) deepCursor(s *server, query string, depth int) string {
	if depth == 0 {
		return ""
	}
	version := shortHash(fmt.Sprint(b.digest(".", dataset, benchSchema), b.scale, s.queries, query, depth))
	folder := b.cached("cursor", version, func(folder string) {
		b.must(os.WriteFile(filepath.Join(folder, "cursor"), []byte(s.cursorAt(s, query, depth)), 0o644))
	})
	return b.read(filepath.Join(folder, "cursor"))
}

// outerCursors returns the cursors of a reply's first list of edges.
func outerCursors(reply []byte) (cursors []string) {
	_, list, _ := strings.Cut(string(reply), `"edges":`)
	var edges []struct{ Cursor string }
	if json.NewDecoder(strings.NewReader(list)).Decode(&edges) != nil {
		return nil
	}
	for _, edge := range edges {
		cursors = append(cursors, edge.Cursor)
	}
	return cursors
}
