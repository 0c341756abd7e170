package livetest

import (
	"context"
	_ "embed" // the schema
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestMain(m *testing.M) { systemtest.Main(m) }

//go:embed chat.graphqls
var chatSchema string

const (
	edge      = "{ cursor node { id number note author { name } } }"
	selection = "{ reset order removed added " + edge + " changed " + edge + " }"

	itemsTable = `CREATE TABLE %[1]s (id integer PRIMARY KEY, place integer NOT NULL, room_id integer NOT NULL DEFAULT 1,
		owner varchar(9) NOT NULL DEFAULT 'a', note varchar(20) NOT NULL DEFAULT 'hi', author_id integer NOT NULL DEFAULT 1);
		CREATE INDEX by_place ON %[1]s (place, id); CREATE INDEX by_room ON %[1]s (room_id, place, id);
		CREATE INDEX by_owner ON %[1]s (owner, place, id); CREATE INDEX by_both ON %[1]s (owner, room_id, place, id);`
	otherTables = `CREATE TABLE authors (id integer PRIMARY KEY, name varchar(20) NOT NULL); INSERT INTO authors VALUES (1, 'one'), (2, 'two');
		CREATE TABLE rooms (id integer PRIMARY KEY, banned varchar(9) NOT NULL); INSERT INTO rooms VALUES (1, ''), (2, '');`
)

// chat is the databases of chat.graphqls, and once it is served their server.
type chat struct {
	*systemtest.Server
	main, other *testdb.DB
	options     systemtest.Options
}

func newChat(t *testing.T, engine string) *chat {
	c := &chat{main: testdb.New(t, engine), other: testdb.SQLite(t)}
	c.main.Exec(t, fmt.Sprintf(itemsTable, "messages")+otherTables)
	c.other.Exec(t, fmt.Sprintf(itemsTable, "notices"))
	c.options = systemtest.Options{
		Schema: chatSchema, Sources: map[string]string{"main": c.main.URL, "other": c.other.URL}, Env: []string{"RIFFLE_JWT_SECRET=" + Secret},
		Flags: []string{"--live-interval", "20ms", "--source-timeout", "60s", "--request-timeout", "100s"},
	}
	return c
}

func (c *chat) serve(t *testing.T, flags ...string) *chat {
	c.options.Flags = append(c.options.Flags, flags...)
	c.Server = systemtest.Serve(t, c.options)
	return c
}

// insert returns the statement that adds messages, each in the place of its number.
func insert(numbers ...int) string {
	var rows []string
	for _, n := range numbers {
		rows = append(rows, fmt.Sprintf("(%d, %[1]d)", n))
	}
	return "INSERT INTO messages (id, place) VALUES " + strings.Join(rows, ", ") + ";"
}

func together(statements ...string) string {
	return "BEGIN; " + strings.Join(statements, " ") + " COMMIT;"
}

func idOf(kind string, number int) string {
	return globalid.Standard{}.Encode(globalid.ID{Type: kind, Key: []connection.Value{connection.IntValue(int64(number))}})
}

func ask(subject, field string) Ask {
	return Ask{Query: "subscription { list: " + field + " }", Authorization: Bearer(subject, time.Hour)}
}

// patient returns a context that ends a wait for an event that never comes.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (c *chat) subscribe(t *testing.T, over Transport, a Ask) Stream {
	t.Helper()
	stream, err := over(patient(t), c.URL, a)
	systemtest.Must(t, err)
	return stream
}

func receive(t *testing.T, s Stream) *Result {
	t.Helper()
	result, err := Receive(s)
	systemtest.Must(t, err)
	return result
}

// expect checks the next event, spelled as in "reset [1 2] +[1 2] ~[] -[]".
func expect(t *testing.T, s Stream, want string) *Update {
	t.Helper()
	result := receive(t, s)
	got := "null " + result.Code()
	if u := result.Data.List; u != nil {
		got = fmt.Sprintf("%v +%v ~%v -%v", numbersOf(u.Order), numbersOf(idsOf(u.Added)), numbersOf(idsOf(u.Changed)), numbersOf(u.Removed))
		if u.Reset {
			got = "reset " + got
		}
	}
	if strings.TrimSpace(got) != want {
		t.Fatalf("got %s\nwant %s\nerrors: %+v", got, want, result.Errors)
	}
	return result.Data.List
}

func idsOf(edges []Edge) (ids []string) {
	for _, e := range edges {
		ids = append(ids, e.Node.ID)
	}
	return ids
}

func numbersOf(ids []string) (numbers []string) {
	for _, text := range ids {
		id, err := globalid.Standard{}.Decode(text)
		if err != nil {
			panic(err)
		}
		numbers = append(numbers, id.Key[0].String())
	}
	return numbers
}

// awaitPolls waits until every page has been read again from start to end.
func (c *chat) awaitPolls(t *testing.T) {
	t.Helper()
	enough := c.Metric(t, "riffle_live_reads_total") + 3*c.Metric(t, "riffle_live_pages")
	systemtest.Eventually(t, "pages are polled", func() bool { return c.Metric(t, "riffle_live_reads_total") >= enough })
}

func (c *chat) awaitMetric(t *testing.T, name string, want float64) {
	t.Helper()
	systemtest.Eventually(t, fmt.Sprint(name, " is ", want), func() bool { return c.Metric(t, name) == want })
}
