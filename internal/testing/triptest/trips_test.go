package triptest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/globalid"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testkit"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/sources/postgres"
)

// countTrips holds each kind of selection to its number of round trips, and to the reply that comes level by level.
func countTrips(t *testing.T, engine string, w *wire, source, reference connection.Source) {
	s, plain := serve(t, engine, source, noTimeout), serve(t, engine, reference, noTimeout)
	after := s.endCursor(t, `{ orders(first: 4) { pageInfo { endCursor } } }`)
	ownAfter := s.endCursor(t, `{ customer(n: 2) { orders(first: 1) { pageInfo { endCursor } } } }`)
	id := func(n int64) string {
		return globalid.Standard{}.Encode(globalid.ID{Type: "Customer", Key: []connection.Value{connection.IntValue(n)}})
	}
	for _, c := range []struct {
		postgres, mysql int64
		query           string
	}{
		{1, 1, `{ feed { totalCount nodes { __typename } } }`},
		{1, 1, `{ orders { totalCount nodes { customer { name } } } }`},
		{1, 1, `{ orders(last: 5, shop: [0, 2]) { nodes { customer { name } } } }`},
		{1, 1, `{ orders(after: "` + after + `") { pageInfo { hasPreviousPage } nodes { customer { name } } } }`},
		{1, 2, `{ orders { nodes { customer { country { name } } } } }`},
		{1, 1, `{ customers { nodes { orders(first: 2, size: 1) { totalCount edges { cursor } pageInfo { hasNextPage } } } } }`},
		{1, 1, `{ customers { nodes { entries(last: 3) { totalCount nodes { __typename } } } } }`},
		{1, 1, `{ customers { nodes { friends { nodes { name } } } } }`},
		{1, 2, `{ customers(first: 5) { nodes { orders(first: 3) { nodes { customer { name } } } } } }`},
		{1, 2, `{ feed(first: 7) { nodes { ... on Order { customer { name } } } } }`},
		{1, 2, `{ feed(last: 7) { nodes { ... on Refund { customer { name } } } } }`},
		{1, 1, `{ customer(n: 2) { orders(after: "` + ownAfter + `") { nodes { n } } } }`},
		{1, 1, `{ node(id: "` + id(2) + `") { ... on Customer { orders(after: "` + ownAfter + `") { nodes { n } } } } }`},
		{1, 2, `{ customers(first: 26) { nodes { orders { nodes { n } } } } }`},
		{1, 2, `{ nodes(ids: ["` + id(2) + `", "` + id(4) + `", "` + id(12) + `"]) { ... on Customer { orders { nodes { n } } } } }`},
		// These would repeat a scan, rows that are not shown, or too many rows.
		{2, 2, `{ orders(size: 1) { nodes { customer { name } } } }`},
		{2, 2, `{ orders(skip: 2) { nodes { customer { name } } } }`},
		{2, 2, `{ customers { nodes { orders { nodes { customer { name } } } } } }`},
		// The levels below such a one still go together.
		{2, 3, `{ orders(size: 1) { nodes { customer { orders { totalCount } } } } }`},
	} {
		want := plain.ask(c.query)
		if !json.Valid([]byte(want)) {
			t.Errorf("%s failed: %s", c.query, want)
		}
		trips := map[string]int64{"postgres": c.postgres, "mysql": c.mysql}[engine]
		w.takes(t, c.query, trips, func() { equal(t, c.query, s.ask(c.query), want) })
	}
}

func TestRoundTrips(t *testing.T) {
	onServers(t, func(t *testing.T, db *testdb.DB) {
		var w wire
		countTrips(t, db.Engine, &w, testsource.Open(t, w.through(t, db)), levelByLevel{testsource.Open(t, db)})
	})
}

// The reference is a database with no policies, from which the hidden rows are deleted.
func TestRoundTripsUnderASessionAndAPooler(t *testing.T) {
	t.Parallel()
	db, reference := newShop(t, "postgres"), newShop(t, "postgres")
	role := db.Role(t, "reader", "")
	db.Exec(t, `GRANT SELECT ON ALL TABLES IN SCHEMA public TO `+role+`;
		ALTER TABLE customers ENABLE ROW LEVEL SECURITY; CREATE POLICY shown ON customers USING (id <> 3);
		ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY shown ON orders USING (id % 5 <> current_setting('app.org')::integer)`)
	reference.Exec(t, "DELETE FROM customers WHERE id = 3; DELETE FROM orders WHERE id % 5 = 1")
	login := db.Login(t, role)
	for name, route := range map[string]*testdb.DB{"direct": login, "pgbouncer": login.PgBouncer(t)} {
		t.Run(name, func(t *testing.T) {
			var w wire
			session := postgres.Session{"role": {Default: role}, "app.org": {Claim: "org"}}
			source, err := testsource.Open(t, w.through(t, route)).(*postgres.Source).WithSession(session)
			must(t, err)
			s, plain := serve(t, "postgres", source, noTimeout), serve(t, "postgres", levelByLevel{testsource.Open(t, reference)}, noTimeout)
			const query = `{ orders { totalCount nodes { n customer { name country { name } orders(first: 2) { totalCount nodes { n } } } } } }`
			want := plain.ask(query)
			w.takes(t, "the query", 1, func() { equal(t, "the reply", s.ask(query), want) })
		})
	}
}

func TestAWrapperSeesEachLevel(t *testing.T) {
	t.Parallel()
	type embedding struct{ *postgres.Source }
	var w wire
	source := testsource.Open(t, w.through(t, newShop(t, "postgres"))).(*postgres.Source)
	s := serve(t, "postgres", embedding{source}, noTimeout)
	w.takes(t, "the query", 2, func() { s.ask(`{ orders { nodes { customer { name } } } }`) })
}

// The first statement is held up while it reads its page, and the second then sees another page.
func TestRowsThatChangeBetweenTheStatements(t *testing.T) {
	const query = `{ orders(first: 3) { nodes { n waited customer { name } } } }`
	onServers(t, func(t *testing.T, db *testdb.DB) {
		var w wire
		s := serve(t, db.Engine, testsource.Open(t, w.through(t, db)), noTimeout)
		w.takes(t, "the query", 1, func() { s.ask(query) })

		lock, unlock := "SELECT pg_advisory_lock(1)", "SELECT pg_advisory_unlock(1)"
		waiting := "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()"
		if db.Engine == "mysql" {
			lock, unlock = "DO GET_LOCK(DATABASE(), 600)", "DO RELEASE_LOCK(DATABASE())"
			waiting = "SELECT count(*) FROM information_schema.processlist WHERE state = 'User lock' AND db = DATABASE()"
		}
		holder, err := db.SQL.Conn(t.Context())
		must(t, err)
		defer holder.Close()
		_, err = holder.ExecContext(t.Context(), lock)
		must(t, err)
		w.trips.Store(0)
		reply := make(chan string, 1)
		go func() { reply <- s.ask(query) }()
		awaitAny(t, db, "the page to be held up", waiting)
		// Customer 1 is no longer on the page, customer 2 is gone, and customers 6 and 9 are on it but were not asked for.
		db.Exec(t, "UPDATE orders SET customer_id = 9 WHERE id = 1; INSERT INTO orders VALUES (0, 0, 0, 0, 6); DELETE FROM customers WHERE id = 2")
		_, err = holder.ExecContext(t.Context(), unlock)
		must(t, err)
		equal(t, "the reply", <-reply, `{"orders":{"nodes":[{"n":1,"waited":1,"customer":{"name":"n1"}},`+
			`{"n":2,"waited":1,"customer":null},{"n":3,"waited":1,"customer":{"name":"n3"}}]}}`)
		if trips := w.trips.Load(); trips < 2 {
			t.Errorf("%d round trips, though some parents had to be read again", trips)
		}
	})
}

// On MySQL, a variable of the session lists the parents. Each request must see its own list, however short.
func TestNestedPagesFollowTheirOwnParents(t *testing.T) {
	onServers(t, func(t *testing.T, db *testdb.DB) {
		const largest = "9223372036854775807" // which a float cannot hold
		db.Exec(t, "INSERT INTO customers VALUES (-1, 1, 'low', NULL), (0, 1, 'zero', NULL), ("+largest+", 1, 'high', NULL);"+
			"INSERT INTO refunds VALUES (101, 0, -1), (102, 0, 0), (103, 0, "+largest+"), (104, 0, "+largest+" - 1)")
		var w wire
		s := serve(t, db.Engine, testsource.Open(t, w.through(t, db)), noTimeout)
		const refunds = `entries(first: 1) { nodes { ... on Refund { n } } }`
		for _, c := range []struct{ query, want string }{
			{`{ customers(first: 2) { nodes { ` + refunds + ` } } }`,
				`{"customers":{"nodes":[{"entries":{"nodes":[{"n":101}]}},{"entries":{"nodes":[{"n":102}]}}]}}`},
			{`{ customers(last: 2) { nodes { ` + refunds + ` } } }`,
				`{"customers":{"nodes":[{"entries":{"nodes":[{"n":2}]}},{"entries":{"nodes":[{"n":103}]}}]}}`},
			{`{ customer(n: 4) { ` + refunds + ` } }`, `{"customer":null}`},
			{`{ customer(n: 0) { ` + refunds + ` } }`, `{"customer":{"entries":{"nodes":[{"n":102}]}}}`},
		} {
			w.takes(t, c.query, 1, func() { equal(t, c.query, s.ask(c.query), c.want) })
		}
	})
}

func TestALowerTableThatChanges(t *testing.T) {
	const query = `{ orders(first: 1) { nodes { n customer { name } } } }`
	onServers(t, func(t *testing.T, db *testdb.DB) {
		var w wire
		s := serve(t, db.Engine, testsource.Open(t, w.through(t, db)), noTimeout)
		w.takes(t, "the query", 1, func() { s.ask(query) })

		// The key is now text, which the old statement would compare as a number or not at all.
		retype := map[string]string{"postgres": "ALTER id TYPE text", "mysql": "MODIFY id varchar(9)"}[db.Engine]
		db.Exec(t, "ALTER TABLE customers "+retype+"; UPDATE customers SET id = '01' WHERE id = '1'")
		equal(t, "with another type", s.ask(query), `{"orders":{"nodes":[{"n":1,"customer":null}]}}`)
	})
}

func TestAMissingLowerTableFailsOnlyItsField(t *testing.T) {
	const query = `{ orders(first: 1) { nodes { n customer { name } } } }`
	onServers(t, func(t *testing.T, db *testdb.DB) {
		s := serve(t, db.Engine, testsource.Open(t, db), noTimeout)
		s.ask(query)
		db.Exec(t, "DROP TABLE customers")
		equal(t, "the reply", s.ask(query), `{"orders":{"nodes":[{"n":1,"customer":null}]}} orders.nodes[0].customer: SOURCE_UNAVAILABLE`)
	})
}

// The call gives up on the lower level after a third of its timeout. That level then waits by itself.
func TestALockedLowerTableDoesNotHoldUpThePage(t *testing.T) {
	t.Parallel()
	const query = `{ orders(first: 1) { nodes { n customer { name } } } }`
	db := newShop(t, "postgres")
	s := serve(t, db.Engine, testsource.Open(t, db), 24*time.Second)
	s.ask(query)
	tx, err := db.SQL.BeginTx(t.Context(), nil)
	must(t, err)
	defer func() { _ = tx.Rollback() }() // it fails after a commit
	_, err = tx.Exec("LOCK TABLE customers")
	must(t, err)
	reply := make(chan string, 1)
	go func() { reply <- s.ask(query) }()
	awaitAny(t, db, "the customers to be read alone", `SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event = 'relation' AND query NOT LIKE '%orders%'`)
	must(t, tx.Rollback())
	equal(t, "the reply", <-reply, `{"orders":{"nodes":[{"n":1,"customer":{"name":"n1"}}]}}`)
}

// awaitAny waits until a query counts something.
func awaitAny(t *testing.T, db *testdb.DB, what, counting string) {
	t.Helper()
	testkit.Poll{Every: 50 * time.Millisecond, Limit: 2 * time.Minute}.Until(t, what, func() bool {
		var count int
		must(t, db.SQL.QueryRow(counting).Scan(&count))
		return count > 0
	})
}

// The rows pass the request's share of memory while they arrive, before any reply is written.
func TestRowsThatAreReadAheadAreCharged(t *testing.T) {
	t.Parallel()
	db := newShop(t, "postgres")
	var w wire
	s := serve(t, db.Engine, testsource.Open(t, w.through(t, db)), noTimeout)
	const query = `{ customers { nodes { orders { nodes { megabyte } } } } }`
	reply := s.ask(query)
	if !strings.Contains(reply, "max-memory") {
		t.Errorf("got %.200s, want a refusal", reply)
	}
	w.takes(t, "the query", 1, func() { s.ask(`{ customers { nodes { orders { totalCount } } } }`) })
}

// selections makes random ones.
type selections struct{ *rand.Rand }

func (s selections) one(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s selections) page(field, arguments, node string) string {
	return fmt.Sprintf("%s(%s: %d %s) { %s edges { cursor node { %s } } }", field, s.one("first", "last"), s.IntN(6), arguments,
		s.one("", "totalCount", "pageInfo { hasNextPage hasPreviousPage }"), node)
}

func (s selections) order(depth int) string {
	if depth == 0 {
		return "n"
	}
	return "n customer { " + s.customer(depth-1) + " }"
}

func (s selections) entry(depth int) string {
	return "... on Order { " + s.order(depth) + " } ... on Refund { " + s.one("n", "payer: customer { name }") + " }"
}

func (s selections) customer(depth int) string {
	fields := []string{"name", s.one("", "country { name }")}
	for i := 0; depth > 0 && i < 2; i++ {
		fields = append(fields, fmt.Sprintf("a%d: ", i)+s.one(
			s.page("orders", s.one("", "size: 1", "size: 2"), s.order(depth-1)),
			s.page("entries", "", s.entry(depth-1)),
			s.page("friends", "", s.customer(depth-1))))
	}
	return strings.Join(fields, " ")
}

func TestRandomSelectionsAreTheSameLevelByLevel(t *testing.T) {
	onServers(t, func(t *testing.T, db *testdb.DB) {
		var w wire
		s := serve(t, db.Engine, testsource.Open(t, w.through(t, db)), noTimeout)
		plain := serve(t, db.Engine, levelByLevel{testsource.Open(t, db)}, noTimeout)
		random := selections{testkit.Rand(t, 1)}
		for range 60 {
			query := "{ " + random.one(
				random.page("orders", random.one("", "size: 1", "shop: [1]", "shop: [0, 1]", "skip: 1"), random.order(3)),
				random.page("customers", "", random.customer(2)),
				random.page("feed", "", random.entry(2)),
				fmt.Sprintf("customer(n: %d) { %s }", random.IntN(14), random.customer(2))) + " }"
			want := plain.ask(query)
			if !json.Valid([]byte(want)) {
				t.Fatalf("%s failed: %s", query, want)
			}
			equal(t, query, s.ask(query), want)
		}
	})
}
