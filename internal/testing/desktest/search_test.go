package desktest

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

// searchRecipe returns the SQL and the schema that the docs give for an engine.
func searchRecipe(t *testing.T, engine string) (sql, schema string) {
	page, err := os.ReadFile("../../../docs/filters.md")
	must(t, err)
	recipe := regexp.MustCompile("(?is)\nOn " + engine + ".*?```sql\n(.*?)```.*?```graphql\n(.*?)```").FindSubmatch(page)
	if recipe == nil {
		t.Fatalf("the docs have no search on %s", engine)
	}
	return string(recipe[1]), string(recipe[2])
}

// mentions is how often a post says "walrus". All posts are of one length, so it alone decides the score.
func mentions(id int) int { return max(id*7%9-4, 0) }

const posts = 60

func serveSearch(t *testing.T, engine string) *server {
	db := testdb.New(t, engine)
	db.Exec(t, "CREATE TABLE posts (id INTEGER NOT NULL PRIMARY KEY, body TEXT NOT NULL)")
	var rows []string
	for id := 1; id <= posts; id++ {
		body := strings.Repeat("walrus ", mentions(id)) + strings.Repeat("pebble ", 5-mentions(id))
		rows = append(rows, fmt.Sprintf("(%d, '%s')", id, body))
	}
	db.Exec(t, "INSERT INTO posts VALUES "+strings.Join(rows, ", "))
	index, schema := searchRecipe(t, engine)
	db.Exec(t, index)
	return serve(t, schema, map[string]connection.Source{"main": testsource.Open(t, db)})
}

const searchQuery = `query($q: String!, $c: String) { search(q: $q, first: 4, after: $c) { nodes { n: id } totalCount pageInfo { hasNextPage endCursor } } }`

func (s *server) search(q string, after any) page {
	var reply struct{ Search page }
	must(s.t, json.Unmarshal(s.data(caller{}, searchQuery, input{"q": q, "c": after}), &reply))
	return reply.Search
}

func TestTheDocumentedSearchRanksAndPages(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			s := serveSearch(t, engine)
			var got []int
			last := s.search("walrus", nil)
			for got = last.ids(); last.PageInfo.HasNextPage && len(got) <= posts; got = append(got, last.ids()...) {
				last = s.search("walrus", last.PageInfo.EndCursor)
			}

			var want []int
			for id := 1; id <= posts; id++ {
				if mentions(id) > 0 {
					want = append(want, id)
				}
			}
			isRanked := slices.IsSortedFunc(got, func(a, b int) int { return mentions(b) - mentions(a) })
			if !isRanked || !slices.Equal(slices.Sorted(slices.Values(got)), want) || last.TotalCount != len(want) {
				t.Errorf("got %v, counted as %d; want %v, those with the most mentions first", got, last.TotalCount, want)
			}

			other := s.run(caller{}, searchQuery, input{"q": "pebble", "c": last.PageInfo.EndCursor})
			if len(other.Errors) != 1 || other.Errors[0].Extensions["code"] != string(connection.CursorMismatch) {
				t.Errorf("the cursor of another search gave %s, %v", other.Data, other.Errors)
			}

			for _, typed := range []string{"", `"`, `' OR 1 = 1 --`, `(a* NEAR ^`, `$q :sub ?`} {
				if found := s.search(typed, nil); len(found.Nodes) > 0 {
					t.Errorf("%q found %v", typed, found.ids())
				}
			}
		})
	}
}
