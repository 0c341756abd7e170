package relay_test

import (
	"strings"
	"testing"

	"github.com/99designs/gqlgen/client"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/google/go-cmp/cmp"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

func TestRelationToAnotherSubgraphsEntity(t *testing.T) {
	loaded, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: `
		type Query { posts: PostConnection! @paginate }
		type User @key(fields: "id") {
			id: ID!
			posts: PostConnection! @paginate @relation(from: "id", to: "userId")
		}
		type Post @rows(source: "blog", table: "posts") {
			id: Int!
			userId: Int @hidden
			user: User @relation(from: "userId")
		}`}}, catalog.Options{Federation: true})
	if err != nil {
		t.Fatal(err)
	}
	n := connection.IntValue
	blog, err := memory.New(memory.Table{
		Name: "posts", PrimaryKey: []string{"id"},
		Columns: []connection.ColumnInfo{{Name: "id", Kind: connection.Int}, {Name: "user_id", Kind: connection.Int, Nullable: true}},
		Rows:    [][]connection.Value{{n(1), n(7)}, {n(2), {}}, {n(3), n(8)}, {n(4), n(7)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	schema, err := relay.NewSchema(t.Context(), loaded, relay.Config{
		Sources: map[string]connection.Source{"blog": blog}, CursorKeys: []string{strings.Repeat("k", 32)}, AllowMissingIndex: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	server := handler.New(schema)
	server.AddTransport(transport.POST{})
	gateway := client.New(server)

	type user struct {
		ID    string
		Posts struct {
			Nodes    []struct{ ID int }
			PageInfo struct{ EndCursor string }
		}
	}
	var first struct {
		Posts struct{ Nodes []struct{ User *user } }
	}
	gateway.MustPost(`{ posts { nodes { user { id posts(first: 1) { pageInfo { endCursor } } } } } }`, &first)
	var users []string
	for _, post := range first.Posts.Nodes {
		if post.User == nil {
			post.User = &user{ID: "none"}
		}
		users = append(users, post.User.ID)
	}
	if diff := cmp.Diff([]string{"7", "none", "8", "7"}, users); diff != "" {
		t.Fatalf("users (-want +got):\n%s", diff)
	}

	// The cursor that came through the relation also works through _entities.
	var next struct{ Entities []user }
	gateway.MustPost(`query ($keys: [_Any!]!, $after: String) {
		entities: _entities(representations: $keys) { ... on User { posts(after: $after) { nodes { id } } } }
	}`, &next,
		client.Var("keys", []map[string]string{{"__typename": "User", "id": "7"}}),
		client.Var("after", first.Posts.Nodes[0].User.Posts.PageInfo.EndCursor))
	if diff := cmp.Diff([]struct{ ID int }{{4}}, next.Entities[0].Posts.Nodes); diff != "" {
		t.Errorf("the next page (-want +got):\n%s", diff)
	}
}
