package chat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/vektah/gqlparser/v2/ast"
	"go.uber.org/goleak"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/chat"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/chat/graph"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var allowed = relay.Application{Nodes: []string{"Room"}, Gates: []string{"signedIn"}}

type app struct {
	*executor.Executor
	t        *testing.T
	db       *testdb.DB
	resolver *chat.Resolver
	config   relay.Config
}

func start(t *testing.T) *app {
	a := &app{t: t, db: testdb.SQLite(t), resolver: &chat.Resolver{Published: make(chan string, 100)}}
	t.Cleanup(func() { close(a.resolver.Published) })
	a.db.Exec(t, `CREATE TABLE rooms (id integer PRIMARY KEY, muted text NOT NULL); INSERT INTO rooms VALUES (1, 'spam'), (2, '');
		CREATE TABLE messages (id integer PRIMARY KEY, room_id integer NOT NULL, owner text NOT NULL, note text NOT NULL);
		CREATE INDEX by_room ON messages (room_id, id); CREATE INDEX by_owner ON messages (owner, id);
		INSERT INTO messages VALUES (1, 1, 'a', 'hi'), (2, 1, 'a', 'spam'), (3, 1, 'b', 'hi'), (4, 2, 'a', 'hi')`)
	source, err := sqlite.Open(t.Context(), a.db.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { source.Close() })
	a.config = relay.Config{
		Sources: map[string]connection.Source{"main": source}, CursorKeys: []string{"a key for tests, of 32 characters or more"},
		LiveInterval: 5 * time.Millisecond, SourceTimeout: time.Minute, MaxCost: 30, Logger: slog.New(slog.DiscardHandler),
	}
	extension, err := relay.NewExtension(t.Context(), graph.Riffle, allowed, a.config)
	if err != nil {
		t.Fatal(err)
	}
	a.Executor = executor.New(chat.NewSchema(a.resolver))
	a.Use(extension)
	return a
}

// run begins an operation, and returns a function that gives the data of each response, or else its first error.
// The user goes in the header that the directive reads, and the subject in the claims.
func (a *app) run(user, subject, operation string) (next func() string) {
	ctx, cancel := context.WithTimeout(graphql.StartOperationTrace(a.t.Context()), 2*time.Minute)
	a.t.Cleanup(cancel)
	if subject != "" {
		ctx = relay.WithClaims(ctx, map[string]any{"sub": subject})
	}
	op, errs := a.CreateOperationContext(ctx, &graphql.RawParams{Query: operation, Headers: http.Header{"User": {user}}})
	if errs != nil {
		a.t.Fatal(errs)
	}
	responses, ctx := a.DispatchOperation(ctx, op)
	return func() string {
		response := responses(ctx)
		switch {
		case response == nil:
			return "complete"
		case len(response.Errors) > 0:
			return response.Errors[0].Message
		}
		return string(response.Data)
	}
}

// is compares JSON without its quotes.
func (a *app) is(got, want string) {
	a.t.Helper()
	if got = strings.ReplaceAll(got, `"`, ""); got != want {
		a.t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func id(kind string, number int64) string {
	return globalid.Standard{}.Encode(globalid.ID{Type: kind, Key: []connection.Value{connection.IntValue(number)}})
}

func TestALiveListHasItsFieldsDirectivesAndConditions(t *testing.T) {
	a := start(t)
	const operation = `subscription { messages(room: 1, without: "spam") { added { node { number } } } }`
	refused := a.run("", "a", operation)
	a.is(refused(), "sign in first")
	a.is(refused(), "complete")

	next := a.run("a", "", operation)
	a.is(next(), "{messages:{added:[{node:{number:1}}]}}")
	a.db.Exec(t, "INSERT INTO messages VALUES (5, 1, 'a', 'spam'), (6, 1, 'b', 'hi'), (7, 1, 'a', 'hi')")
	a.is(next(), "{messages:{added:[{node:{number:7}}]}}")
}

func TestResolversRunInEachEvent(t *testing.T) {
	a := start(t)
	next := a.run("a", "", `subscription { messages(room: 1) { reset removed order changed { node { shouted room { muted } } } page { nodes { number } } } }`)
	one, two := id("Message", 1), id("Message", 2)
	a.is(next(), fmt.Sprintf("{messages:{reset:true,removed:[],order:[%s,%s],changed:[],page:{nodes:[{number:1},{number:2}]}}}", one, two))
	a.db.Exec(t, "BEGIN; UPDATE messages SET note = 'hey' WHERE id = 1; DELETE FROM messages WHERE id = 2; COMMIT")
	const changed = "{messages:{reset:false,removed:[%s],order:[%s],changed:[{node:{shouted:HEY,room:{muted:%s}}}],page:{nodes:[{number:1}]}}}"
	a.is(next(), fmt.Sprintf(changed, two, one, "spam"))
	a.db.Exec(t, "UPDATE rooms SET muted = 'all'")
	a.is(next(), fmt.Sprintf(changed, "", one, "all"))

	a.db.Exec(t, "ALTER TABLE messages RENAME TO away")
	if got := next(); !strings.Contains(got, `source "main"`) {
		t.Fatal(got)
	}
	a.db.Exec(t, "ALTER TABLE away RENAME TO messages")
	for got := next(); !strings.Contains(got, `"number":1`); got = next() {
		if got == "complete" {
			t.Fatal("the stream did not carry on")
		}
	}
}

func TestASlowClientGetsTheLatestPageAndNoQueue(t *testing.T) {
	a := start(t)
	const operation = `subscription { messages(room: 2) { added { node { number } } changed { node { note } } } }`
	a.SetQueryCache(graphql.MapCache[*ast.QueryDocument]{}) // so that the two share a page
	slow, quick := a.run("a", "", operation), a.run("a", "", operation)
	slow()
	quick()
	for _, change := range []string{
		"UPDATE messages SET note = 'first'", "INSERT INTO messages VALUES (5, 2, 'a', 'hi')", "UPDATE messages SET note = 'last'",
	} {
		a.db.Exec(t, change)
		quick()
	}
	a.is(slow(), "{messages:{added:[{node:{number:5}}],changed:[{node:{note:last}}]}}")
}

func TestAnEventThatAResolverSpoiledIsFollowedByAReset(t *testing.T) {
	a := start(t)
	var fails atomic.Bool
	a.AroundFields(func(ctx context.Context, next graphql.Resolver) (any, error) {
		if graphql.GetFieldContext(ctx).Field.Name == "number" && fails.Swap(false) {
			return nil, errors.New("not now")
		}
		return next(ctx)
	})
	next := a.run("a", "", `subscription { messages(room: 2) { reset added { node { number } } } }`)
	a.is(next(), "{messages:{reset:true,added:[{node:{number:4}}]}}")
	fails.Store(true)
	a.db.Exec(t, "INSERT INTO messages VALUES (5, 2, 'a', 'hi')")
	a.is(next(), "not now")
	a.is(next(), "{messages:{reset:true,added:[{node:{number:4}},{node:{number:5}}]}}")
}

func TestANestedListsResolverGetsItsParent(t *testing.T) {
	a := start(t)
	const operation = `subscription { list: %s(room: %q) { page { nodes { number } } } }`
	a.is(a.run("", "a", fmt.Sprintf(operation, "roomMessages", id("Room", 1)))(), "{list:{page:{nodes:[{number:1}]}}}")
	a.is(a.run("", "a", fmt.Sprintf(operation, "roomAll", id("Room", 1)))(), "{list:{page:{nodes:[{number:1},{number:2}]}}}")
	a.is(a.run("", "a", fmt.Sprintf(operation, "roomMessages", id("Room", 9)))(), "room: there is no such Room; give the id of one")
	a.is(a.run("", "a", fmt.Sprintf(operation, "roomAll", id("Room", 9)))(), "{list:null}")
}

func TestFindWorksForAsLongAsASubscriptionLasts(t *testing.T) {
	a := start(t)
	next := a.run("", "a", `subscription { found { number room { muted } } }`)
	for range 2 * a.config.MaxCost {
		a.resolver.Published <- id("Message", 3) // another's
		a.resolver.Published <- id("Message", 1)
		a.is(next(), "{found:{number:1,room:{muted:spam}}}")
	}
}

func TestFindEdgeGivesEachSubscriberTheirOwnEdge(t *testing.T) {
	a := start(t)
	next := a.run("", "a", `subscription { posted(room: 1) { cursor node { number } } }`)
	// Another's row, one of another room, one that is gone, a row of another type, and at last one of the list.
	for _, published := range []string{id("Message", 3), id("Message", 4), id("Message", 9), id("Room", 1), id("Message", 1)} {
		a.resolver.Published <- published
	}
	var event struct{ Posted json.RawMessage }
	if err := json.Unmarshal([]byte(next()), &event); err != nil {
		t.Fatal(err)
	}
	want := a.run("a", "", `{ messages(room: 1, first: 1) { edges { cursor node { number } } } }`)()
	if !strings.Contains(want, "["+string(event.Posted)+"]") {
		t.Errorf("the event has %s, and the query %s", event.Posted, want)
	}
}

func TestALiveListThatWouldPassACheckIsRefused(t *testing.T) {
	_, err := relay.NewExtension(t.Context(), graph.Riffle, relay.Application{}, start(t).config)
	if !regexp.MustCompile(`(?s)@signedIn .* Gates.*roomMessages .* Nodes`).MatchString(fmt.Sprint(err)) {
		t.Error(err)
	}
}
