package relay_test

import (
	"strings"
	"testing"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
)

const claimsSchema = `
type Query {
  me: User @find(claim: "sub", field: "name")
  user(name: String!): User @find
  notes: NoteConnection! @paginate
  posts: PostConnection! @paginate
}
type User @rows(source: "db", table: "users") @restrict(public: true) {
  name: String!
  starred: UserConnection! @paginate @relation(through: "Note", from: "userId", to: "author")
}
type Note @rows(source: "db", table: "notes") @restrict(field: "org", claim: "custom:org") {
  n: Int! @column(name: "id")  org: String! @hidden  userId: Int! @hidden  author: Int! @hidden
}
type Post @rows(source: "db", table: "notes") @restrict(where: "RULE") { n: Int! @column(name: "id") }`

func claimsFixture(t *testing.T, rule string) ([]catalog.File, map[string]connection.Source) {
	db := testdb.MySQL(t)
	db.Exec(t, `CREATE TABLE users (id int PRIMARY KEY, name varchar(9) NOT NULL, KEY (name));
		INSERT INTO users VALUES (1, 'josé'), (2, 'jose');
		CREATE TABLE notes (id int PRIMARY KEY, org varchar(9) NOT NULL, user_id int NOT NULL, author int NOT NULL, KEY (org), UNIQUE (user_id, author));
		INSERT INTO notes VALUES (1, 'ACME', 2, 1), (2, 'acme', 2, 2)`)
	files := []catalog.File{{Name: "claims.graphqls", Text: strings.Replace(claimsSchema, "RULE", rule, 1)}}
	return files, map[string]connection.Source{"db": testsource.Open(t, db)}
}

func TestMySQLClaimsMatchOnlyWhatEqualsThem(t *testing.T) {
	files, sources := claimsFixture(t, "author = :{https://example.com/id}")
	s := &server{Executor: serve(t, files, catalog.Options{}, relay.Config{Sources: sources, AllowMissingIndex: true})}
	const query = `{ me { name starred { nodes { name } } } user(name: "jose") { name } notes { totalCount nodes { n } } posts { nodes { n } } }`

	caller := relay.WithClaims(t.Context(), map[string]any{"sub": "jose", "custom:org": "acme", "https://example.com/id": "2"})
	s.askAs(caller, t, query).is(t, `{"me": {"name": "jose", "starred": {"nodes": [{"name": "jose"}]}}, "user": {"name": "josé"},
		"notes": {"totalCount": 1, "nodes": [{"n": 2}]}, "posts": {"nodes": [{"n": 2}]}}`)

	caller = relay.WithClaims(t.Context(), map[string]any{"sub": "JOSE", "custom:org": "acme ", "https://example.com/id": "2b"})
	s.askAs(caller, t, query).is(t, `{"me": null, "user": {"name": "josé"}, "notes": {"totalCount": 0, "nodes": []}, "posts": {"nodes": []}}`)
}

func TestCheckAsksForTheTypeOfAClaim(t *testing.T) {
	files, sources := claimsFixture(t, "author = sign(:sub)")
	loaded, err := catalog.Load(files, catalog.Options{})
	check(t, err)
	report := loaded.Check(t.Context(), sources, catalog.CheckOptions{AllowMissingIndex: true})
	if len(report.Errors) != 1 || !strings.Contains(report.Errors[0].Message, `the claim "sub": state it with CAST`) {
		t.Errorf("got %v", report.Errors)
	}
}
