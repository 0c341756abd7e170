package relay_test

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
)

const estimateSchema = `
type Query {
  items(filter: ItemFilter): ItemConnection @paginate(estimate: true, countCap: 100)
  twice: ThingConnection @paginate(estimate: true, countCap: 100)
  mine: MineConnection @paginate(estimate: true, countCap: 100)
  kept: KeptConnection @paginate(estimate: true, countCap: 100)
  viewed: ViewedConnection @paginate(estimate: true, countCap: 100, scan: true)
  some: ItemConnection @paginate(estimate: true, countCap: 100, where: "kind > 0")
  shelves: ShelfConnection @paginate(estimate: true, countCap: 1)
}
input ItemFilter {
  kind: Int @filter
  under: Int @filter(field: "n", op: LT)
  secret: Int @filter
  mine: Int @filter(field: "mine.kind")
  or: [ItemFilter!] @filter(op: OR)
}
union Thing = Item | Twin
type Item @rows(source: "main", table: "items") @restrict(public: true) {
  n: Int! @column(name: "id")
  kind: Int!
  shelfId: Int! @hidden
  secret: Int @column(name: "kind") @restrict(field: "shelfId", claim: "shelf")
  mine: Mine @relation(from: "n")
}
type Twin @rows(source: "main", table: "items") @restrict(public: true) { kind: Int! }
type Mine @rows(source: "main", table: "items") @restrict(field: "shelfId", claim: "shelf") { kind: Int!  shelfId: Int! @hidden }
type Kept @rows(source: "main", table: "items", where: "kind > 0") @restrict(public: true) { kind: Int! }
type Viewed @rows(source: "main", table: "some_items") @restrict(public: true) { kind: Int! }
type Shelf @rows(source: "main", table: "shelves") @restrict(public: true) {
  n: Int! @column(name: "id")
  items: ItemConnection @paginate(estimate: true, countCap: 100) @relation(to: "shelfId")
  linked: ItemConnection @paginate(estimate: true, countCap: 100) @relation(through: "Link", from: "shelfId", to: "itemId")
  picked(above: Int @filter(sql: "id > $above AND kind IN (SELECT kind FROM items WHERE id < 9)")): ShelfConnection
    @paginate(estimate: true, countCap: 1, scan: true) @relation(to: "kind", from: "kind")
  kind: Int! @hidden
}
type Link @rows(source: "main", table: "links", keyColumns: ["shelf_id", "item_id"]) @restrict(public: true) {
  shelfId: Int! @hidden
  itemId: Int! @hidden
}`

// shelved has 4,000 items. A quarter are of each kind. Shelf 1 has 3,000 of them, shelf 2 has 960, and shelf 3 has 40.
func shelved(t *testing.T, engine string) *testdb.DB {
	var items, links [][]any
	for n := range 4000 {
		shelf := 1 + min(n/3000, 1) + n/3960
		items, links = append(items, []any{n, n % 4, shelf}), append(links, []any{shelf, n})
	}
	db := testdb.New(t, engine)
	testrows.Load(t, db, testapp.Table("items", "id:int kind:int shelf_id:int", 1, items...), testapp.Table("links", "shelf_id:int item_id:int", 2, links...),
		testapp.Table("shelves", "id:int kind:int", 1, []any{1, 0}, []any{2, 0}, []any{3, 0}))
	db.Exec(t, `CREATE INDEX by_kind ON items (kind, id); CREATE INDEX by_shelf ON items (shelf_id, id);
		CREATE VIEW some_items AS SELECT id, kind FROM items WHERE kind > 0`)
	db.Exec(t, map[string]string{"postgres": "ANALYZE", "sqlite": "ANALYZE", "mysql": "ANALYZE TABLE items, links, shelves"}[engine])
	return db
}

// estimatesOf serves a source, and returns a function that gives the estimates in the reply to a selection.
func estimatesOf(t *testing.T, source connection.Source) func(selection, path string) []string {
	files := []catalog.File{{Name: "estimates", Text: estimateSchema}}
	s := &server{Executor: serve(t, files, catalog.Options{}, relay.Config{Sources: map[string]connection.Source{"main": source}})}
	ctx := relay.WithClaims(context.Background(), map[string]any{"shelf": 1.0})
	return func(selection, path string) []string {
		return strings.Fields(s.askAs(ctx, t, "{ list: "+selection+" }").at(t, "list."+path+"estimatedCount"))
	}
}

func TestEstimatedCount(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			estimates := estimatesOf(t, testsource.Open(t, shelved(t, engine)))
			// Planners are rough, so half or double will do. SQLite's does not say.
			near := func(what, got string, want int) {
				n, _ := strconv.Atoi(got)
				if engine == "sqlite" && got != "<nil>" || engine != "sqlite" && (n < want/2 || n > want*2) {
					t.Errorf("%s: got %s, where there are %d", what, got, want)
				}
			}
			for list, want := range map[string]int{
				"items": 4000, "twice": 8000, "items(filter: {kind: 1})": 1000, "items(filter: {under: 400})": 400,
				"items(filter: {or: [{under: 200}, {under: 300}]})": 300,
			} {
				near(list, estimates(list+" { estimatedCount }", "")[0], want)
			}
			for _, list := range []string{"items", "linked"} {
				got := estimates("shelves { nodes { "+list+" { estimatedCount } } }", "nodes."+list+".")
				near(list+" of shelf 1", got[0], 3000)
				near(list+" of shelf 2", got[1], 960)
				equal(t, got[2], "40")
			}
			equal(t, estimates("items(filter: {under: 100}) { estimatedCount }", ""), []string{"100"})

			for _, hides := range []string{"mine", "kept", "viewed", "some", "items(filter: {secret: 1})", "items(filter: {mine: 1})"} {
				if got := estimates(hides+" { estimatedCount }", "")[0]; got != "<nil>" {
					t.Errorf("%s has rows or values that the caller may not see, and the estimate %s", hides, got)
				}
			}
		})
	}
}

func TestNoEstimateUnderRowSecurity(t *testing.T) {
	db := shelved(t, "postgres")
	reader := db.Name + "_reader"
	db.Exec(t, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'secret'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO %[1]s;
		ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY first_shelf ON items USING (shelf_id = 1)`, reader))
	address, err := url.Parse(db.URL)
	check(t, err)
	address.User = url.UserPassword(reader, "secret")
	estimates := estimatesOf(t, testsource.Open(t, &testdb.DB{Engine: "postgres", URL: address.String()}))

	equal(t, estimates("items { estimatedCount }", ""), []string{"<nil>"})
	equal(t, estimates("shelves(first: 1) { nodes { picked(above: 0) { estimatedCount } } }", "nodes.picked."), []string{"<nil>"})
	// The setting has not outlasted its statements, and a table with no policy still has an estimate.
	equal(t, estimates("items(filter: {under: 7}) { estimatedCount }", ""), []string{"7"})
	equal(t, estimates("shelves { estimatedCount }", ""), []string{"3"})
	equal(t, estimates("items(filter: {under: 7}) { estimatedCount }", ""), []string{"7"})
}

func TestAResolversConditionWithholdsTheEstimate(t *testing.T) {
	d := smallDesk().on(t, "postgres")
	d.each(t, applicationWays, func(t *testing.T, s *server) {
		d.resolver.Conditions = nil
		if n, err := strconv.Atoi(s.askAsAnn(t, `{ roster { estimatedCount } }`).at(t, "roster.estimatedCount")); n < 3 {
			t.Errorf("three agents have the estimate %d: %v", n, err)
		}
		d.resolver.Conditions = []relay.Condition{relay.Where("rank", connection.Eq, connection.IntValue(0))}
		s.askAsAnn(t, `{ roster { totalCount estimatedCount } }`).is(t, `{"roster": {"totalCount": 2, "estimatedCount": null}}`)
	})
}
