package systemtest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testdb"
)

// Events have keys that are unique across the shards. Each shard numbers its own tickets and agents.
const shardSchema = `
type Query {
  events: EventConnection! @paginate(sort: "ByTime")
  tickets: TicketConnection! @paginate(sort: "ByTime")
}
enum ByTime { TIME @sort(by: "ts") }
type Event implements Node @rows(source: "eu", table: "events") @rows(source: "us", table: "events") {
  id: ID!  number: Int! @column(name: "id")  ts: Int!  note: String!
}
type Ticket implements Node @rows(source: "eu", table: "tickets", shard: "eu") @rows(source: "us", table: "tickets", shard: "us") {
  id: ID!  number: Int!  ts: Int!  note: String!  agentId: Int! @hidden
}
type Agent implements Node @rows(source: "eu", table: "agents", shard: "eu") @rows(source: "us", table: "agents", shard: "us") {
  id: ID!
  tickets: TicketConnection! @paginate(sort: "ByTime") @relation(to: "agentId")
}
extend type Query { agents: AgentConnection! @paginate }`

// serveShards puts the odd ones of 40 events in PostgreSQL, and the even ones in SQLite. Tickets 1 to 20
// have ten keys between them.
func serveShards(t *testing.T) (s *Server, eu, us *testdb.DB) {
	eu, us = testdb.Postgres(t), testdb.SQLite(t)
	for i, db := range []*testdb.DB{eu, us} {
		db.Exec(t, `CREATE TABLE events (id integer PRIMARY KEY, ts integer NOT NULL, note text NOT NULL);
			CREATE TABLE tickets (id integer PRIMARY KEY, number integer NOT NULL, ts integer NOT NULL, note text NOT NULL, agent_id integer NOT NULL);
			CREATE TABLE agents (id integer PRIMARY KEY); INSERT INTO agents VALUES (1);
			CREATE INDEX a ON events (ts, id); CREATE INDEX b ON tickets (ts, id); CREATE INDEX c ON tickets (agent_id, ts, id)`)
		for n := i + 1; n <= 40; n += 2 {
			addEvent(t, db, n)
		}
		for id := 1; id <= 10; id++ {
			db.Exec(t, fmt.Sprintf("INSERT INTO tickets VALUES (%d, %d, 0, '%s', 1)", id, 10*i+id, Note(10*i+id)))
		}
	}
	return Serve(t, Options{Schema: shardSchema, Sources: map[string]string{"eu": eu.URL, "us": us.URL}, Flags: unhurried}), eu, us
}

func addEvent(t *testing.T, db *testdb.DB, n int) {
	db.Exec(t, fmt.Sprintf("INSERT INTO events VALUES (%d, %d, '%s')", n, n/5, Note(n)))
}

func numbered(kind string, from, to int) (names []string) {
	for n := from; n <= to; n++ {
		names = append(names, fmt.Sprint(kind, " ", n))
	}
	return names
}

const nodeByID = "query($id: ID!) { node(id: $id) { __typename id ... on Event { number } ... on Ticket { number } } }"

func calls(t *testing.T, s *Server, source string) float64 {
	return s.Metric(t, fmt.Sprintf("riffle_fetch_duration_seconds_count{source=%q}", source))
}

func TestRowsMoveBetweenShardsUnnoticed(t *testing.T) {
	t.Parallel()
	s, eu, us := serveShards(t)
	const all = "{ list: events(first: 100) { edges { cursor node { __typename id number } } } }"
	before := s.Query(t, all, nil).List
	walks := []*Walk{
		{Field: "events(", Size: 7, Want: numbered("Event", 1, 40)},
		{Field: "events(", Size: 7, Want: numbered("Event", 1, 40), Backward: true},
	}
	for _, stage := range []func(){
		func() {},
		func() {
			for n := 1; n <= 40; n += 2 {
				addEvent(t, us, n)
			}
		},
		func() { eu.Exec(t, "DELETE FROM events") },
	} {
		stage()
		for _, w := range walks {
			w.Next(t, s.Client)
		}
		if now := s.Query(t, all, nil).List; !slices.Equal(now.Edges, before.Edges) {
			t.Errorf("rows, cursors or IDs changed from %v to %v", before.Edges, now.Edges)
		}
		if moved := before.Edges[0].Node; *s.Query(t, nodeByID, Variables{"id": moved.ID}).Node != moved {
			t.Errorf("the ID of %s leads elsewhere", moved.Name())
		}
	}
	for _, w := range walks {
		w.Finish(t, s.Client)
	}
}

func TestLabelsKeepEqualKeysApart(t *testing.T) {
	t.Parallel()
	s, _, _ := serveShards(t)
	for _, backward := range []bool{false, true} {
		(&Walk{Field: "tickets(", Size: 3, Want: numbered("Ticket", 1, 20), Backward: backward}).Finish(t, s.Client)
	}
	tickets := s.Query(t, "{ list: tickets { edges { node { __typename id number } } } }", nil).List.Edges
	agents := s.Query(t, "{ list: agents { edges { node { id } } } }", nil).List.Edges
	before := calls(t, s, "eu")
	for _, ticket := range tickets[10:] {
		if got := s.Query(t, nodeByID, Variables{"id": ticket.Node.ID}).Node; *got != ticket.Node {
			t.Errorf("the ID of %s leads to %s", ticket.Node.Name(), got.Name())
		}
	}
	own := s.Query(t, "query($id: ID!) { node(id: $id) { ... on Agent { list: tickets { edges { node { __typename number } } } } } }",
		Variables{"id": agents[1].Node.ID}).Node.List
	if !slices.Equal(own.Names(), numbered("Ticket", 11, 20)) {
		t.Errorf("the agent of us has %v", own.Names())
	}
	if after := calls(t, s, "eu"); after != before || before == 0 {
		t.Errorf("eu had %v calls, and %v after queries that its label rules out", before, after)
	}
}

func TestAMemberThatIsRuledOutGetsNoQuery(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	statements := shop.Orders.LogStatements(t)
	s := Serve(t, shop.Options(unhurried...))
	statements.Take(t)
	(&Walk{Field: `feed(kinds: ["Refund", "Dispute"]`, Size: 50, Want: shop.Feed(0, "Refund", "Dispute")}).Finish(t, s.Client)
	if n := s.Query(t, `{ list: feed(kinds: ["Refund"]) { totalCount } }`, nil).List.TotalCount; n != 120 {
		t.Errorf("%d refunds", n)
	}
	if sent := statements.Take(t); len(sent) > 0 {
		t.Errorf("PostgreSQL got %q", sent)
	}
	if s.Query(t, firstPage, nil); len(statements.Take(t)) == 0 {
		t.Error("PostgreSQL's log misses the statements that it does get")
	}
}
