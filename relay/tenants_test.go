package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/postgres"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// database returns a source over a real database that holds the tables.
func database(t *testing.T, engine string, tables ...memory.Table) connection.Source {
	db := testdb.New(t, engine)
	testrows.Load(t, db, tables...)
	return testsource.Open(t, db)
}

// RESTRICT stands for the form that is under test. A service takes no SQL, so its type has the other form.
const tenantSchema = `
type Query {
  feed(by: ID @filter(field: "user")): EntryConnection! @paginate(sort: "EntrySort", seek: true, maxSkip: 5, countCap: 12)
  users(org: String @filter): UserConnection! @paginate(pin: "number")
  tags: TagConnection! @paginate
  user(number: BigInt!): User @find
  me: User @find(claim: "sub")
}
interface Entry { id: ID!  at: BigInt!  user: User }
enum EntrySort { AT @sort(by: "at") }
type User implements Node @rows(source: "db", table: "users") RESTRICT {
  id: ID!  number: BigInt! @column(name: "id")  org: String!
  feed: EntryConnection! @paginate(sort: "EntrySort") @relation(to: "userId")
}
type Doc implements Node & Entry @rows(source: "db", table: "docs") RESTRICT {
  id: ID!  at: BigInt!  org: String!  userId: BigInt! @hidden
  user: User @relation(from: "userId")
  tags: TagConnection! @paginate @relation(through: "DocTag", from: "docId", to: "tagId")
}
type Event implements Node & Entry @rows(source: "service", table: "events") OF_SERVICE {
  id: ID!  number: BigInt! @column(name: "id")  at: BigInt!  org: String!  userId: BigInt! @hidden
  user: User @relation(from: "userId")
}
type Tag implements Node @rows(source: "db", table: "tags") PUBLIC {
  id: ID!
  docs: DocConnection! @paginate @relation(through: "DocTag", from: "tagId", to: "docId")
  firstDoc: Doc @relation(to: "at")
}
type DocTag @rows(source: "db", table: "doc_tags", keyColumns: ["doc_id", "tag_id"]) RESTRICT {
  docId: BigInt! @hidden  tagId: BigInt! @hidden  org: String! @hidden
}
type Account @key(fields: "number") {
  number: BigInt!
  feed: EntryConnection! @paginate(sort: "EntrySort") @relation(from: "number", to: "userId")
}`

// The second name would widen a condition if it were not bound.
var tenants = []string{"acme", "x' OR 'a' = 'a", "zenith"}

// tenantTables returns the rows of the tenants that are kept. Their keys interleave, and many refer to each other's.
func tenantTables(keep ...string) (db []memory.Table, events memory.Table) {
	rows := func(n int, row func(i int) []any) (kept [][]any) {
		for i := 1; i <= n; i++ {
			if org := tenants[(i+i/4)%3]; slices.Contains(keep, org) {
				kept = append(kept, append(row(i), org))
			}
		}
		return kept
	}
	return []memory.Table{
		testapp.Table("users", "id:int org:text", 1, rows(6, func(i int) []any { return []any{i} })...),
		testapp.Table("docs", "id:int at:int user_id:int org:text", 1, rows(24, func(i int) []any { return []any{i, i % 5, i%6 + 1} })...),
		testapp.Table("doc_tags", "doc_id:int tag_id:int org:text", 2, rows(60, func(i int) []any { return []any{i%23 + 1, i%3 + 1} })...),
		testapp.Table("tags", "id:int", 1, []any{1}, []any{2}, []any{3}),
	}, testapp.Table("events", "id:int at:int user_id:int org:text", 1, rows(12, func(i int) []any { return []any{i, i % 4, i%5 + 1} })...)
}

func tenantServer(t tester, restrict string, db, service connection.Source) (*server, []catalog.File) {
	ofService, public := `@restrict(field: "org", claim: "org")`, `@restrict(public: true)`
	if restrict == "" {
		ofService, public = "", ""
	}
	files := []catalog.File{{Name: "tenants.graphqls", Text: strings.NewReplacer("RESTRICT", restrict, "OF_SERVICE", ofService, "PUBLIC", public).Replace(tenantSchema)}}
	return &server{Executor: serve(t, files, catalog.Options{Federation: true},
		relay.Config{Sources: map[string]connection.Source{"db": db, "service": service}, AllowMissingIndex: true, MaxCost: 1 << 30})}, files
}

func sharedServer(t *testing.T, engine, restrict string) (*server, []catalog.File) {
	tables, events := tenantTables(tenants...)
	service := httptest.NewServer(remote.Handler(newSpy(t, events).Source, remote.Table{Name: "events", Columns: []string{"id", "at", "user_id", "org"}}))
	t.Cleanup(service.Close)
	source, err := remote.Open(service.URL, remote.Options{})
	check(t, err)
	t.Cleanup(func() { source.Close() })
	if restrict == bySession {
		return tenantServer(t, restrict, securedDatabase(t, tables), source)
	}
	return tenantServer(t, restrict, database(t, engine, tables...), source)
}

// bySession is the form in which the database's policies restrict its types.
const bySession = `@restrict(public: true)`

func securedDatabase(t *testing.T, tables []memory.Table) connection.Source {
	db := testdb.Postgres(t)
	testrows.Load(t, db, tables...)
	tenant := db.Role(t, "tenant", "")
	db.Exec(t, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO "+tenant)
	for _, table := range []string{"users", "docs", "doc_tags"} {
		db.Exec(t, fmt.Sprintf("ALTER TABLE %s ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON %[1]s USING (org = current_setting('app.org'))", table))
	}
	return withSession(t, db.Login(t, tenant), postgres.Session{"role": {Default: tenant}, "app.org": {Claim: "org"}})
}

func callerOf(org any) context.Context {
	return relay.WithClaims(context.Background(), map[string]any{"org": org, "sub": "3"})
}

// withoutCursors blanks the cursors, which are bound to the claims on the shared server alone.
func withoutCursors(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutCursors(item)
		}
	case map[string]any:
		for key, item := range value {
			if withoutCursors(item) != nil && strings.HasSuffix(strings.ToLower(key), "cursor") {
				value[key] = ""
			}
		}
	}
	return value
}

func tenantQueries(t tester, files []catalog.File) queries {
	c, err := catalog.Load(files, catalog.Options{Federation: true})
	check(t, err)
	var ids, nodes, users, entities, feeds []string
	for i := 1; i <= 6; i++ {
		for _, name := range []string{"User", "Doc", "Event", "Tag"} {
			ids, nodes = append(ids, id(name, i)), append(nodes, fmt.Sprintf("id: %q", id(name, i)))
			entities = append(entities, fmt.Sprintf("{__typename: %q, id: %q}", name, id(name, i)))
		}
		users, entities = append(users, fmt.Sprint("number: ", i)), append(entities, fmt.Sprintf(`{__typename: "Account", number: %d}`, i))
		feeds = append(feeds, fmt.Sprintf("by: %q", id("User", i)))
	}
	list, _ := json.Marshal(ids)
	sizes := []string{"", "first: 1", "last: 2", "first: 0"}
	return queries{c.Model().Public, map[string][]string{
		"Query.feed": slices.Concat(sizes, feeds, []string{"first: 2, skip: 4", `first: 2, seek: "3"`,
			"first: 3, after: $cursor", "last: 3, before: $cursor", "first: 9, after: $cursor", "last: 9, before: $cursor"}),
		"Query.users": {"", "first: 1, pinned: true", `org: "acme"`, `org: "zenith"`},
		"Query.tags":  {""}, "Query.me": {""}, "Query.user": users, "Query.node": nodes, "Query.nodes": {"ids: " + string(list)},
		"Query._entities": {"representations: [" + strings.Join(entities, ", ") + "]"},
		"User.feed":       sizes, "Account.feed": sizes, "Doc.tags": sizes, "Tag.docs": sizes,
	}}
}

// A tenant learns nothing of the others if every answer is the one that it would get from a server which has
// no restrictions, and no rows but its own.
func TestTenantsLearnNothingOfEachOther(t *testing.T) {
	fewerChecks(t, 5) // it runs five times
	cursorsOf := func(s *server, org string) []string {
		return strings.Fields(s.askAs(callerOf(org), t, `{ feed(first: 100) { edges { cursor } } }`).at(t, "feed.edges.cursor"))
	}
	alone, aloneCursors := map[string]*server{}, map[string][]string{}
	for _, org := range tenants {
		tables, events := tenantTables(org)
		alone[org], _ = tenantServer(t, "", newSpy(t, tables...).Source, newSpy(t, events).Source)
		aloneCursors[org] = cursorsOf(alone[org], org)
	}
	for _, engine := range []string{"sqlite", "postgres"} {
		forms := map[string]string{"field": `@restrict(field: "org", claim: "org")`, "where": `@restrict(where: "org = :org OR org IS NULL")`}
		if engine == "postgres" {
			forms["session"] = bySession
		}
		for form, restrict := range forms {
			t.Run(engine+" "+form, func(t *testing.T) {
				shared, files := sharedServer(t, engine, restrict)
				q, cursors := tenantQueries(t, files), map[string][]string{}
				for _, org := range tenants {
					cursors[org] = cursorsOf(shared, org)
				}
				var stolen, served int
				rapid.Check(t, func(t *rapid.T) {
					query, switches := q.draw(t)
					for _, name := range switches {
						query = strings.ReplaceAll(query, "if: $"+name, fmt.Sprint("if: ", rapid.Bool().Draw(t, name)))
					}
					_, body, _ := strings.Cut(query, "{") // without the switches' declarations
					query = "{" + body
					hasCursor, place := strings.Contains(query, "$cursor"), rapid.IntRange(0, 7).Draw(t, "place")
					if hasCursor {
						query = "query ($cursor: String) " + query
					}
					with := func(cursors []string) string { return fmt.Sprintf(`{"cursor": %q}`, cursors[place]) }
					// They take turns with one text, and so with one plan.
					for i, org := range tenants {
						want := alone[org].askAs(callerOf(org), t, query, with(aloneCursors[org]))
						got := shared.askAs(callerOf(org), t, query, with(cursors[org]))
						if diff := cmp.Diff(withoutCursors(want.data), withoutCursors(got.data)); diff != "" || got.Errors != nil || want.Errors != nil {
							t.Fatalf("%s asks %s\n%v %v\n(-alone +shared):\n%s", org, query, want.Errors, got.Errors, diff)
						}
						if served += len(got.Data); !hasCursor {
							continue
						}
						// Another's cursor is refused, unless its field is skipped.
						r := shared.askAs(callerOf(org), t, query, with(cursors[tenants[(i+1)%3]]))
						if r.Errors == nil {
							equal(t, withoutCursors(r.data), got.data)
						}
						for _, e := range r.Errors {
							stolen++
							equal(t, e.Extensions, map[string]any{"code": "CURSOR_MISMATCH", "changed": []string{"viewer"}})
						}
					}
				})
				if stolen == 0 || served < 20_000 {
					t.Errorf("only %d cursors were stolen, and %d bytes served", stolen, served)
				}
			})
		}
	}
}

func TestClaims(t *testing.T) {
	type org string
	for _, engine := range []string{"sqlite", "postgres"} {
		byField, _ := sharedServer(t, engine, `@restrict(field: "org", claim: "org")`)
		bySQL, _ := sharedServer(t, engine, `@restrict(where: "org = :org")`)
		const users = `{ users { nodes { number } } }`
		for _, c := range []struct {
			claim any
			want  string
		}{
			{"acme", "3 5"}, {org("acme"), "3 5"}, {[]string{"acme", "zenith"}, "2 3 4 5"}, {[]any{}, ""},
			{"", ""}, {"%", ""}, {0, ""}, {true, ""}, {"acme\x00", ""}, {"\xff", ""},
		} {
			if got := byField.askAs(callerOf(c.claim), t, users).at(t, "users.nodes.number"); got != c.want {
				t.Errorf("on %s, %#v sees %q, want %q", engine, c.claim, got, c.want)
			}
		}
		for _, nobody := range []context.Context{t.Context(), callerOf(nil), callerOf(map[string]any{"a": "acme"})} {
			byField.askAs(nobody, t, users).refused(t, connection.Unauthenticated)
			byField.askAs(nobody, t, fmt.Sprintf(`{ node(id: %q) { id } }`, id("User", 3))).refused(t, connection.Unauthenticated)
			byField.askAs(nobody, t, `{ tags(first: 1) { nodes { docs { totalCount } } } }`).refused(t, connection.Unauthenticated)
			equal(t, bySQL.askAs(nobody, t, users).at(t, "users.nodes.number"), "")
		}
		bySQL.ask(t, `{ me { id } }`).refused(t, connection.Unauthenticated)
		byField.ask(t, `{ tags { totalCount } }`).is(t, `{"tags": {"totalCount": 3}}`)
	}
}
