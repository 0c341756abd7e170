package triptest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/relay"
)

const schema = `
type Query {
  orders(size: Int @filter(op: NE), shop: [Int!] @filter(op: IN)): OrderConnection @paginate(sort: "ByDay", maxSkip: 5)
  customers: CustomerConnection @paginate
  feed: EntryConnection @paginate(sort: "ByDay")
  customer(n: Int!): Customer @find
}
enum ByDay { DAY @sort(by: "day") }
union Entry = Order | Refund | Notice
type Country @rows(source: "main", table: "countries", keyColumns: ["code"]) @restrict(public: true) { code: String!  name: String! }
type Customer implements Node @rows(source: "main", table: "customers") @restrict(field: "org", claim: "org") {
  id: ID!  n: Int! @column(name: "id")  org: Int!  name: String!  countryCode: String
  country: Country @relation(from: "countryCode")
  orders(size: Int @filter(op: NE)): OrderConnection @paginate(sort: "ByDay") @relation(to: "customerId")
  entries: OwnConnection @paginate(sort: "ByDay") @relation(to: "customerId")
  friends: CustomerConnection @paginate @relation(through: "Friend", from: "fromId", to: "toId")
}
union Own = Order | Refund
type Friend @rows(source: "main", table: "friends", keyColumns: ["from_id", "to_id"]) @restrict(public: true) { fromId: Int!  toId: Int! }
type Order @rows(source: "main", table: "orders") @restrict(public: true) {
  n: Int! @column(name: "id")  day: Int!  size: Int!  shop: Int!  customerId: Int
  customer: Customer @relation(from: "customerId")
  waited: Int @column(sql: "WAIT")
  megabyte: String @column(sql: "repeat('x', 1000000)")
}
type Refund @rows(source: "main", table: "refunds") @restrict(public: true) {
  n: Int! @column(name: "id")  day: Int!  customerId: Int
  customer: Customer @relation(from: "customerId")
}
type Notice @rows(source: "main", table: "notices") @restrict(public: true) { n: Int! @column(name: "id")  day: Int! }`

// waits holds SQL that gives 1 once nobody else holds a lock.
var waits = map[string]string{
	"postgres": "length(pg_advisory_xact_lock_shared(1)::text) + 1",
	"mysql":    "GET_LOCK(DATABASE(), 600) * RELEASE_LOCK(DATABASE())",
}

// newShop makes 12 customers, of whom every fourth is in another org and the last has no orders. Every seventh
// order has no customer, and every fifth customer no country.
func newShop(t *testing.T, engine string) *testdb.DB {
	db := testdb.New(t, engine)
	collation := map[string]string{"postgres": `COLLATE "C"`}[engine]
	db.Exec(t, `
		CREATE TABLE countries (code varchar(2) `+collation+` PRIMARY KEY, name varchar(20) NOT NULL);
		CREATE TABLE customers (id bigint PRIMARY KEY, org integer NOT NULL, name varchar(20) NOT NULL, country_code varchar(2) `+strings.Replace(collation, `"C"`, `"POSIX"`, 1)+`);
		CREATE TABLE friends (from_id integer, to_id integer, PRIMARY KEY (from_id, to_id));
		CREATE TABLE orders (id integer PRIMARY KEY, day integer NOT NULL, size integer NOT NULL, shop integer NOT NULL, customer_id integer);
		CREATE TABLE refunds (id integer PRIMARY KEY, day integer NOT NULL, customer_id bigint);
		CREATE TABLE notices (id integer PRIMARY KEY, day integer NOT NULL);
		CREATE INDEX c1 ON customers (org, id);
		CREATE INDEX o1 ON orders (day, id); CREATE INDEX o2 ON orders (customer_id, day, id); CREATE INDEX o3 ON orders (shop, day, id);
		CREATE INDEX r1 ON refunds (day, id); CREATE INDEX r2 ON refunds (customer_id, day, id); CREATE INDEX n1 ON notices (day, id);
		INSERT INTO countries VALUES ('c0', 'Zero'), ('c1', 'One')`)
	unless := func(absent bool, value string) string {
		if absent {
			return "NULL"
		}
		return value
	}
	insert := func(table string, count int, row func(i int) string) {
		rows := make([]string, count)
		for i := range rows {
			rows[i] = "(" + row(i+1) + ")"
		}
		db.Exec(t, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
	}
	insert("customers", 12, func(i int) string {
		return fmt.Sprintf("%d, %d, 'n%[1]d', %[3]s", i, min(i%4, 1), unless(i%5 == 0, fmt.Sprintf("'c%d'", i%3)))
	})
	insert("friends", 20, func(i int) string { return fmt.Sprintf("%d, %d", i%7+1, i%12+1) })
	insert("orders", 60, func(i int) string {
		return fmt.Sprintf("%d, %d, %d, %d, %s", i, i/3, i%4, i%3, unless(i%7 == 0, fmt.Sprint((i-1)%11+1)))
	})
	insert("refunds", 20, func(i int) string { return fmt.Sprintf("%d, %d, %d", i, i, i*5%11+1) })
	insert("notices", 10, func(i int) string { return fmt.Sprintf("%d, %d", i, i) })
	return db
}

// levelByLevel is an application's wrapper, which is never asked to read ahead.
type levelByLevel struct{ describedSource }

type describedSource interface {
	connection.Source
	connection.Describer
}

func (w levelByLevel) Capabilities() (connection.Source, []connection.Capability) {
	return w, connection.CapabilitiesOf(w.describedSource)
}

type server struct{ *executor.Executor }

// noTimeout lets a loaded machine fail no test.
const noTimeout = time.Hour

func serve(t *testing.T, engine string, source connection.Source, timeout time.Duration) server {
	t.Helper()
	text := strings.Replace(schema, "WAIT", waits[engine], 1)
	c, err := catalog.Load([]catalog.File{{Name: "schema.graphqls", Text: text}}, catalog.Options{})
	must(t, err)
	s, err := relay.NewSchema(t.Context(), c, relay.Config{
		Sources: map[string]connection.Source{"main": source}, SourceTimeout: timeout, MaxMemory: 64 << 20, MaxReply: 4 << 20,
		CursorKeys: []string{strings.Repeat("k", 32)}, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	return server{executor.New(s)}
}

// ask returns the data of a query by a caller of org 1, and then the path and the code of each error,
// with its message if it names a limit.
func (s server) ask(query string) string {
	ctx := graphql.StartOperationTrace(relay.WithClaims(context.Background(), map[string]any{"org": 1}))
	op, errs := s.CreateOperationContext(ctx, &graphql.RawParams{Query: query})
	if errs != nil {
		return "invalid: " + errs.Error()
	}
	next, ctx := s.DispatchOperation(ctx, op)
	response := next(ctx)
	reply := string(response.Data)
	for _, e := range response.Errors {
		reply += fmt.Sprintf(" %s: %v", e.Path, e.Extensions["code"])
		if fmt.Sprint(e.Extensions["code"]) == string(connection.QueryTooCostly) {
			reply += " " + e.Message
		}
	}
	return reply
}

// endCursor returns the first in the reply to a query.
func (s server) endCursor(t *testing.T, query string) string {
	t.Helper()
	_, rest, _ := strings.Cut(s.ask(query), `"endCursor":`)
	var cursor string
	must(t, json.NewDecoder(strings.NewReader(rest)).Decode(&cursor))
	return cursor
}

func onServers(t *testing.T, test func(*testing.T, *testdb.DB)) {
	t.Parallel()
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t, engine))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
