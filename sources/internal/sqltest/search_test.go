package sqltest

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
)

var searchRecipe = regexp.MustCompile("(?s)\nOn (PostgreSQL|MySQL|SQLite)\\b.*?```sql\n(.*?)```.*?```graphql\n(.*?)```")

// recipeFor returns the SQL and the schema that the manual gives for ranked search on an engine.
func recipeFor(t *testing.T, engine string) (sql, sdl string) {
	manual, err := os.ReadFile("../../../docs/filters.md")
	must(t, err)
	_, section, _ := strings.Cut(string(manual), "## Search by relevance")
	for _, m := range searchRecipe.FindAllStringSubmatch(section, -1) {
		if strings.HasPrefix(strings.ToLower(m[1]), engine) {
			return m[2], m[3]
		}
	}
	t.Fatalf("the manual has no search for %s", engine)
	return "", ""
}

// described reads from a source, such as a snapshot, that another one describes.
type described struct {
	connection.Source
	connection.Describer
}

func (d described) Capabilities() (connection.Source, []connection.Capability) {
	return d, connection.CapabilitiesOf(d.Source)
}

func TestRankedSearchWorksAsTheManualSays(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, db *testdb.DB) {
		// All have five words, so the more often a post has the word, the better it is. Posts 3 and 6 tie.
		db.Exec(t, `CREATE TABLE posts (id integer PRIMARY KEY, body text NOT NULL);
			INSERT INTO posts VALUES (1, 'otter lake hill wood road'), (2, 'otter otter otter wood road'), (3, 'otter otter hill wood road'),
				(4, 'field lake hill wood road'), (5, 'otter otter otter otter road'), (6, 'otter otter hill wood road');
			INSERT INTO posts SELECT 10 + i, 'field lake hill wood road' FROM `+numbers(5000))
		sql, sdl := recipeFor(t, db.Engine)
		db.Exec(t, sql)
		analyze(t, db, "posts")
		// The same filter must keep its index in an order that has one of its own.
		a := serve(t, open(t, db), strings.Replace(sdl, "enum SearchSort {", `enum SearchSort { OLDEST @sort(by: "id")`, 1))
		same(t, "warnings", a.warnings, noWarnings)
		search := func(words, order, paging string) (ids []int) {
			t.Helper()
			quoted, _ := json.Marshal(words)
			variables := map[string]json.RawMessage{"q": quoted}
			for len(ids) < 20 {
				var data struct{ Search itemPage }
				query := fmt.Sprintf(`query($q: String!, $c: String) { search(q: $q, orderBy: {field: %s}, %s: $c) {
					nodes { n: id } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }`, order, paging)
				if failure := a.post(t, query, variables, &data); failure != "" {
					t.Fatalf("%q: %s", words, failure)
				}
				info := data.Search.PageInfo
				more, cursor := info.HasNextPage, info.EndCursor
				if strings.HasPrefix(paging, "last") {
					more, cursor = info.HasPreviousPage, info.StartCursor
					ids = slices.Concat(data.Search.numbers(), ids)
				} else {
					ids = append(ids, data.Search.numbers()...)
				}
				if !more {
					break
				}
				variables["c"], _ = json.Marshal(cursor)
			}
			return ids
		}
		want := []int{5, 2, 6, 3, 1}
		if db.Engine == "sqlite" { // whose best rank is the lowest, so that ties ascend
			want = []int{5, 2, 3, 6, 1}
		}
		same(t, "forward", search("otter", "BEST", "first: 1, after"), want)
		same(t, "backward", search("otter", "BEST", "last: 2, before"), want)
		same(t, "by key", search("otter", "OLDEST", "first: 2, after"), []int{1, 2, 3, 5, 6})
		for _, words := range []string{"", " ", "absent", `"absent' --`, "absent* (NEAR"} {
			same(t, "matches of "+words, search(words, "BEST", "first: 2, after"), nil)
		}

		m := newMeter(t, db)
		metered := serve(t, described{m.Source, open(t, db)}, sdl)
		// The work follows the number of matches: 5 and 5,001.
		for word, most := range map[string]int{"otter": 300, "field": 30_000} {
			page := `{ search(q: "` + word + `", first: 2) { nodes { id } } }`
			metered.data(t, page)
			before := m.work()
			metered.data(t, page)
			work := m.work() - before
			t.Logf("work: %d for %s", work, word)
			if work > most {
				t.Errorf("a search for %s among 5,000 posts takes work of %d", word, work)
			}
		}
	})
}
