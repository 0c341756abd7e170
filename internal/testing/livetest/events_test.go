package livetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/internal/testing/systemtest"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

func TestEventsSayWhatBecameOfEachRow(t *testing.T) {
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			c := newChat(t, engine).serve(t)
			c.main.Exec(t, insert(10, 20, 30, 40))
			s := c.subscribe(t, OverEvents, ask("a", "messages(room: 1, last: 3) "+selection))
			last := expect(t, s, "reset [20 30 40] +[20 30 40] ~[] -[]")
			for _, step := range []struct{ what, sql, want string }{
				{"one is pushed off", insert(50), "[30 40 50] +[50] ~[] -[]"},
				{"an edit", "UPDATE messages SET note = 'edited' WHERE id = 40", "[30 40 50] +[] ~[40] -[]"},
				{"a deletion", "DELETE FROM messages WHERE id = 40", "[20 30 50] +[20] ~[] -[40]"},
				{"a new owner", "UPDATE messages SET owner = 'b' WHERE id = 50", "[10 20 30] +[10] ~[] -[50]"},
				{"a move within the page", "UPDATE messages SET place = 35 WHERE id = 10", "[20 30 10] +[] ~[10] -[]"},
				{"a whole page, with no gap", insert(51, 52, 53), "[51 52 53] +[51 52 53] ~[] -[]"},
				{"the oldest goes as one comes", together("DELETE FROM messages WHERE id = 51;", insert(54)), "[52 53 54] +[54] ~[] -[51]"},
				{"a move off the page", "UPDATE messages SET place = 1 WHERE id = 53", "[10 52 54] +[10] ~[] -[53]"},
				{"a related row", "UPDATE authors SET name = 'first' WHERE id = 1", "[10 52 54] +[] ~[10 52 54] -[]"},
				{"more than the page goes", "DELETE FROM messages WHERE place >= 30 AND owner = 'a'", "[53 20] +[53 20] ~[] -[10 52 54]"},
				{"more than a page comes", insert(61, 62, 63, 64), "reset [62 63 64] +[62 63 64] ~[] -[]"},
			} {
				t.Log(step.what)
				c.main.Exec(t, step.sql)
				last = expect(t, s, step.want)
			}

			c.Header.Set("Authorization", Bearer("a", time.Hour))
			query := "query($after: String) { list: messages(room: 1, after: $after) { edges { cursor node { __typename number } } } }"
			page := c.Query(t, query, systemtest.Variables{"after": last.Added[0].Cursor}).List
			if len(page.Edges) != 2 || page.Edges[0].Cursor != last.Added[1].Cursor {
				t.Errorf("after an event's cursor, the query gives %+v", page)
			}
		})
	}
}

func TestOnlyWhatIsSelectedMakesAnEvent(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	c.main.Exec(t, insert(1, 2, 3)+"UPDATE authors SET name = 'same'")
	edges := c.subscribe(t, OverSocket, ask("a", "messages(room: 1, first: 2) "+selection))
	count := c.subscribe(t, OverSocket, ask("a", "messages(first: 2) { __typename page { totalCount } }"))
	expect(t, edges, "reset [1 2] +[1 2] ~[] -[]")
	receive(t, count)

	c.main.Exec(t, together("UPDATE messages SET author_id = 2;", "UPDATE messages SET note = 'beyond' WHERE id = 3;",
		"INSERT INTO messages (id, place, owner) VALUES (0, 0, 'b');"))
	c.awaitPolls(t)
	c.main.Exec(t, "UPDATE messages SET note = 'edited' WHERE id = 2")
	expect(t, edges, "[1 2] +[] ~[2] -[]")
	c.awaitPolls(t)
	c.main.Exec(t, insert(4))
	text, err := count.Next()
	if want := `{"data":{"list":{"__typename":"MessageUpdate","page":{"totalCount":4}}}}`; string(text) != want {
		t.Errorf("got %s, %v; want %s", text, err, want)
	}
}

func TestARowHasChangedIfThePageShowsItOtherwise(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	c.main.Exec(t, insert(1, 2))
	s := c.subscribe(t, OverEvents, ask("a", "messages { reset order page { nodes { note } } changed { node { id } } }"))
	expect(t, s, "reset [1 2] +[] ~[] -[]")
	c.main.Exec(t, "UPDATE messages SET note = 'edited' WHERE id = 2")
	expect(t, s, "[1 2] +[] ~[2] -[]")
}

func TestAnOrderThatOnlyTheDatabaseKnows(t *testing.T) {
	c := newChat(t, "mysql").serve(t)
	c.main.Exec(t, "DELETE FROM authors; INSERT INTO authors VALUES (1, 'a'), (2, 'B'), (3, 'c'), (4, 'D'), (5, 'e'), (6, 'F')")
	s := c.subscribe(t, OverEvents, ask("a", "authors(first: 2) { reset order removed }"))
	expect(t, s, "reset [1 2] +[] ~[] -[]")
	c.main.Exec(t, "DELETE FROM authors WHERE id = 2")
	expect(t, s, "[1 3] +[] ~[] -[2]")
	// By their bytes, c would come after F.
	c.main.Exec(t, "INSERT INTO authors VALUES (7, 'AA'), (8, 'AB')")
	expect(t, s, "reset [1 7] +[] ~[] -[]")
}

func TestTheParentOfANestedListIsReadAtEveryEvent(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	c.main.Exec(t, insert(1, 2)+"UPDATE messages SET room_id = 2 WHERE id = 2")
	s := c.subscribe(t, OverSocket, ask("a", fmt.Sprintf("roomMessages(room: %q) %s", idOf("Room", 1), selection)))
	expect(t, s, "reset [1] +[1] ~[] -[]")
	c.main.Exec(t, "UPDATE rooms SET banned = 'a'")
	expect(t, s, "null")
	c.main.Exec(t, insert(3))
	c.awaitPolls(t)
	c.main.Exec(t, "UPDATE rooms SET banned = ''")
	last := expect(t, s, "reset [1 3] +[1 3] ~[] -[]")

	c.Header.Set("Authorization", Bearer("a", time.Hour))
	page := c.Query(t, fmt.Sprintf("{ node(id: %q) { ... on Room { list: messages { edges { cursor } } } } }", idOf("Room", 1)), nil).Node.List
	if page.Edges[1].Cursor != last.Added[1].Cursor {
		t.Error("the subscription's cursors are not the query's")
	}
	expect(t, c.subscribe(t, OverSocket, ask("a", fmt.Sprintf("roomMessages(room: %q) { reset }", idOf("Author", 1)))), "null")
}

func TestAMistakeEndsTheSubscription(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	for _, mistake := range []struct {
		ask  Ask
		code string
	}{
		{ask("a", "messages(first: 1000) { reset }"), "PAGE_TOO_LARGE"},
		{ask("a", `messages(after: "x") { reset }`), "CURSOR_INVALID"},
		{ask("a", `roomMessages(room: "x") { reset }`), "BAD_USER_INPUT"},
		{ask("a", "messages { nothing }"), "GRAPHQL_VALIDATION_FAILED"},
		{Ask{Query: "subscription { messages { reset } }"}, "UNAUTHENTICATED"},
	} {
		s := c.subscribe(t, OverEvents, mistake.ask)
		result := receive(t, s)
		if _, err := s.Next(); result.Code() != mistake.code || !errors.Is(err, ErrComplete) {
			t.Errorf("%s gave %+v, and then %v", mistake.ask.Query, result, err)
		}
	}
	c.awaitMetric(t, "riffle_subscriptions", 0)
	c.awaitMetric(t, "riffle_live_pages", 0)
}

func TestAStreamOutlastsItsSource(t *testing.T) {
	c := newChat(t, "postgres")
	proxy := systemtest.NewProxy(t, c.main.URL)
	c.options.Sources["main"] = proxy.URL
	c.serve(t)
	c.main.Exec(t, insert(1))
	c.other.Exec(t, "INSERT INTO notices (id, place) VALUES (2, 2)")
	whole := c.subscribe(t, OverEvents, ask("a", "feed { reset order removed }"))
	partial := c.subscribe(t, OverSocket, ask("a", "feed(allowPartial: true) { reset order removed page { missingSources } }"))
	expect(t, whole, "reset [1 2] +[] ~[] -[]")
	expect(t, partial, "reset [1 2] +[] ~[] -[]")

	proxy.Reset(t)
	expect(t, whole, "null SOURCE_UNAVAILABLE")
	if missing := expect(t, partial, "reset [2] +[] ~[] -[]").Page.MissingSources; !slices.Equal(missing, []string{"main"}) {
		t.Errorf("missingSources is %v", missing)
	}
	c.main.Exec(t, "DELETE FROM messages")
	c.awaitPolls(t)
	proxy.Heal()
	// The proxy breaks and mends its connections one by one, so the source may come and go meanwhile.
	u := receive(t, whole).Data.List
	for u == nil || len(u.Order) == 2 {
		u = receive(t, whole).Data.List
	}
	if u.Reset || !slices.Equal(numbersOf(u.Removed), []string{"1"}) {
		t.Errorf("after the outage, the event is %+v", u)
	}
	u = receive(t, partial).Data.List
	for u == nil || len(u.Page.MissingSources) > 0 {
		u = receive(t, partial).Data.List
	}
	if !u.Reset {
		t.Error("a source is back, and the partial page does not start afresh")
	}
}

func TestSubscribersWhoAskTheSameShareAPage(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	var streams []Stream
	for i := range 6 {
		// The list of authors does not depend on the caller, and that of messages only on their subject.
		for _, field := range []string{"authors { reset order }", "messages { reset order }"} {
			a := ask(fmt.Sprint(i%2), field)
			a.Authorization = Bearer(fmt.Sprint(i%2), time.Duration(1+i)*time.Hour)
			streams = append(streams, c.subscribe(t, OverEvents, a))
			receive(t, streams[len(streams)-1])
		}
	}
	c.awaitMetric(t, "riffle_live_pages", 3)
	c.main.Exec(t, "INSERT INTO messages (id, place, owner) VALUES (10, 1, '0'), (11, 1, '1')")
	for i := range 6 {
		expect(t, streams[2*i+1], fmt.Sprintf("[%d] +[] ~[] -[]", 10+i%2))
	}
}

func TestSubscribersWhoDifferInValuesShareStatements(t *testing.T) {
	const subscribers = 40
	for _, engine := range testdb.Engines {
		t.Run(engine, func(t *testing.T) {
			c := newChat(t, engine).serve(t, "--live-interval", "200ms")
			// In MySQL's collation the owners of each pair are equal, and a claim must still tell them apart.
			owner := func(i int) string { return fmt.Sprint("uU"[i%2:i%2+1], i/2) }
			var streams []Stream
			var rows []string
			for i := range subscribers {
				field := fmt.Sprintf("messages(room: %d) %s", 1+i/2%2, selection)
				if i >= subscribers/2 {
					field = fmt.Sprintf("roomMessages(room: %q) %s", idOf("Room", 1+i/2%2), selection)
				}
				streams = append(streams, c.subscribe(t, OverEvents, ask(owner(i), field)))
				rows = append(rows, fmt.Sprintf("(%d, 1, %d, '%s'), (%d, 1, %d, '%[3]s')", i, 1+i/2%2, owner(i), 100+i, 2-i/2%2))
			}
			for _, s := range streams {
				expect(t, s, "reset [] +[] ~[] -[]")
			}
			c.main.Exec(t, "INSERT INTO messages (id, place, room_id, owner) VALUES "+strings.Join(rows, ", "))
			for i, s := range streams {
				expect(t, s, fmt.Sprintf("[%d] +[%[1]d] ~[] -[]", i))
			}

			const calls, reads = `riffle_fetch_duration_seconds_count{source="main"}`, "riffle_live_reads_total"
			// Alone, a page takes two or three calls. On a busy machine, some rounds stop waiting for each other.
			systemtest.Eventually(t, "a page takes under half a call", func() bool {
				callsBefore, readsBefore := c.Metric(t, calls), c.Metric(t, reads)
				c.awaitPolls(t)
				return 2*(c.Metric(t, calls)-callsBefore) < c.Metric(t, reads)-readsBefore
			})
		})
	}
}

func TestPostgresReadsManyCallersPagesInOneStatement(t *testing.T) {
	c := newChat(t, "postgres")
	log := c.main.LogStatements(t)
	c.serve(t, "--live-interval", "200ms")
	for i := range 40 {
		receive(t, c.subscribe(t, OverEvents, ask(fmt.Sprint(i), fmt.Sprintf("messages(room: %d) { order }", i))))
	}
	systemtest.Eventually(t, "120 reads take a few statements", func() bool {
		log.Take(t)
		c.awaitPolls(t)
		statements := slices.DeleteFunc(log.Take(t), func(sql string) bool { return !strings.Contains(sql, "LIMIT 21") })
		return len(statements) > 0 && len(statements) < 10
	})
}

func TestOneSubscribersBadRowFailsNoOther(t *testing.T) {
	c := newChat(t, "sqlite").serve(t)
	a := c.subscribe(t, OverEvents, ask("a", "messages { reset order }"))
	b := c.subscribe(t, OverEvents, ask("b", "messages { reset order }"))
	receive(t, a)
	receive(t, b)
	c.main.Exec(t, "INSERT INTO messages (id, place, owner) VALUES (1, 1, 'a'), (2, 'no number', 'b')")
	expect(t, a, "[1] +[] ~[] -[]")
	expect(t, b, "null SOURCE_UNAVAILABLE")
	c.main.Exec(t, "UPDATE messages SET place = 2")
	expect(t, b, "[2] +[] ~[] -[]")
}
