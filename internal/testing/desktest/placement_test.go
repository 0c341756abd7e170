package desktest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
)

// This file tests paths over tables that the random worlds do not have: labelled shards, views and text keys.

func database(t *testing.T, engine string, statements ...string) connection.Source {
	db := testdb.New(t, engine)
	for _, statement := range statements {
		db.Exec(t, statement)
	}
	return testsource.Open(t, db)
}

func (s *server) expect(c caller, query, want string) {
	s.t.Helper()
	if got := strings.ReplaceAll(string(s.data(c, query, nil)), `"`, ""); got != want {
		s.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func TestViaKeepsALinkToTheShardOfItsRows(t *testing.T) {
	shard := func(name string, tag int) connection.Source {
		return database(t, "sqlite",
			"CREATE TABLE posts (id INTEGER PRIMARY KEY)", "INSERT INTO posts VALUES (1)",
			"CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT)", fmt.Sprintf("INSERT INTO tags VALUES (1, '%s1'), (2, '%[1]s2')", name),
			"CREATE TABLE links (id INTEGER PRIMARY KEY, post_id INTEGER, tag_id INTEGER, UNIQUE (post_id, tag_id))",
			fmt.Sprintf("INSERT INTO links VALUES (1, 1, %d)", tag))
	}
	s := serve(t, `
		type Query { posts: PostConnection! @paginate }
		type Post @rows(source: "eu", table: "posts", shard: "eu") @rows(source: "us", table: "posts", shard: "us") {
			tags: [Tag!]! @relation(through: "Link", from: "postId", to: "tagId")
			via: TagConnection! @paginate @relation(via: "tags")
		}
		type Tag @rows(source: "eu", table: "tags", shard: "eu") @rows(source: "us", table: "tags", shard: "us") { name: String }
		type Link @rows(source: "eu", table: "links") @rows(source: "us", table: "links") { postId: Int  tagId: Int }`,
		map[string]connection.Source{"eu": shard("eu", 1), "us": shard("us", 2)})
	s.expect(caller{}, `{ posts { nodes { tags { name } via { nodes { name } } } } }`,
		`{posts:{nodes:[{tags:[{name:eu1}],via:{nodes:[{name:eu1}]}},{tags:[{name:us2}],via:{nodes:[{name:us2}]}}]}}`)
}

func TestViaDoesNotGoThroughRowsThatAViewLeavesOut(t *testing.T) {
	s := serve(t, `
		type Query { account(id: Int!): Account @find }
		type Account @rows(source: "main", table: "active") {
			id: Int!
			following: [Account!]! @relation(through: "Follow", from: "follower", to: "followee")
			posts: [Post!]! @relation(to: "author")
			home: PostConnection! @paginate @relation(via: "following.posts")
		}
		type Follow @rows(source: "main", table: "follows", keyColumns: ["follower", "followee"]) { follower: Int!  followee: Int! }
		type Post @rows(source: "main", table: "posts") { author: Int! }`,
		map[string]connection.Source{"main": database(t, "sqlite",
			"CREATE TABLE accounts (id INTEGER PRIMARY KEY, banned INTEGER NOT NULL)", "INSERT INTO accounts VALUES (1, 0), (2, 0), (3, 1)",
			"CREATE VIEW active AS SELECT id FROM accounts WHERE banned = 0",
			"CREATE TABLE follows (follower INTEGER NOT NULL, followee INTEGER NOT NULL, PRIMARY KEY (follower, followee))",
			"INSERT INTO follows VALUES (1, 2), (1, 3)",
			"CREATE TABLE posts (id INTEGER PRIMARY KEY, author INTEGER NOT NULL)", "CREATE INDEX by_author ON posts (author, id)",
			"INSERT INTO posts VALUES (1, 2), (2, 3)")})
	s.expect(caller{}, `{ account(id: 1) { home { nodes { author } } } }`, `{account:{home:{nodes:[{author:2}]}}}`)
}

func TestKeysFromAnotherSourceMatchOnlyWhatEqualsThem(t *testing.T) {
	sources := map[string]connection.Source{
		"docs": database(t, "mysql",
			"CREATE TABLE docs (id INTEGER PRIMARY KEY, slug VARCHAR(9) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci, KEY (slug, id))",
			"INSERT INTO docs VALUES (1, 'acme'), (2, 'ACME'), (3, 'acme '), (4, NULL)"),
		"orgs": database(t, "sqlite", "CREATE TABLE orgs (id TEXT NOT NULL PRIMARY KEY, owner INTEGER)", "INSERT INTO orgs VALUES ('acme', 1), ('ACME', 2)"),
	}
	const schema = `
		type Query { docs(org: OrgFilter @filter(op: SOME), other: OrgFilter @filter(field: "org", op: NONE)): DocConnection! @paginate }
		input OrgFilter { owner: Int @filter }
		type Doc @rows(source: "docs", table: "docs") @restrict(%s) { id: Int!  slug: String  org: Org @relation(from: "slug") }
		type Org @rows(source: "orgs", table: "orgs") @restrict(public: true) { owner: Int }`

	owned := serve(t, fmt.Sprintf(schema, `field: "org.owner", claim: "sub"`), sources)
	owned.expect(caller{sub: 1}, `{ docs { nodes { id } } }`, `{docs:{nodes:[{id:1}]}}`)
	owned.expect(caller{sub: 2}, `{ docs { nodes { id } } }`, `{docs:{nodes:[{id:2}]}}`)

	open := serve(t, fmt.Sprintf(schema, "public: true"), sources)
	open.expect(caller{}, `{ docs(org: {}) { nodes { id } } }`, `{docs:{nodes:[{id:1},{id:2}]}}`)
	open.expect(caller{}, `{ docs(other: {owner: 1}) { nodes { id } } }`, `{docs:{nodes:[{id:2},{id:3},{id:4}]}}`)
}

func TestAPathThatFansOutOverShardsIsRefusedBeforeItIsBuilt(t *testing.T) {
	var statements []string
	var shards string
	for i := range 8 {
		statements = append(statements, fmt.Sprintf("CREATE TABLE t%d (id INTEGER PRIMARY KEY, parent_id INTEGER)", i), fmt.Sprintf("INSERT INTO t%d VALUES (%[1]d, %[1]d)", i))
		shards += fmt.Sprintf(`@rows(source: "main", table: "t%d") `, i)
	}
	s := serve(t, `
		type Query { items(filter: ItemFilter): ItemConnection! @paginate }
		input ItemFilter { id: Int @filter  parent: ItemFilter @filter(op: SOME) }
		type Item `+shards+`{ id: Int!  parentId: Int  parent: Item @relation(from: "parentId") }`,
		map[string]connection.Source{"main": database(t, "sqlite", statements...)})
	query := func(steps int) string {
		return `{ items(filter: ` + strings.Repeat(`{parent: `, steps) + `{id: 3}` + strings.Repeat(`}`, steps) + `) { nodes { id } } }`
	}
	s.expect(caller{}, query(2), `{items:{nodes:[{id:3}]}}`)
	if reply := s.run(caller{}, query(8), nil); !strings.Contains(reply.Errors.Error(), "more than 2000 tables") {
		t.Errorf("got %s, %v", reply.Data, reply.Errors)
	}
}

func TestEachUseOfAnotherSourcesKeysIsChargedBeforeThePageIsRead(t *testing.T) {
	items := &failing{Source: database(t, "sqlite", "CREATE TABLE items (id INTEGER PRIMARY KEY, owner_id INTEGER)")}
	s := serve(t, `
		type Query { items(or: [ItemFilter!] @filter(op: OR)): ItemConnection! @paginate }
		input ItemFilter { owner: OwnerFilter @filter(op: SOME) }
		input OwnerFilter { id: Int @filter }
		type Item @rows(source: "items", table: "items") { id: Int!  ownerId: Int  owner: Owner @relation(from: "ownerId") }
		type Owner @rows(source: "owners", table: "owners") { id: Int! }`,
		map[string]connection.Source{"items": items, "owners": database(t, "sqlite",
			"CREATE TABLE owners (id INTEGER PRIMARY KEY)",
			"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000) INSERT INTO owners SELECT i FROM n")})
	items.down.Store(true)
	reply := s.run(caller{}, `{ items(or: [`+strings.Repeat(`{owner: {}} `, 200)+`]) { totalCount } }`, nil)
	if !strings.Contains(reply.Errors.Error(), "max-memory") {
		t.Errorf("got %s, %v", reply.Data, reply.Errors)
	}
}
