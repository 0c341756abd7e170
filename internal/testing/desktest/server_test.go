package desktest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testdb"
	"github.com/riffle-graphql/riffle/internal/testing/testrows"
	"github.com/riffle-graphql/riffle/internal/testing/testsource"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
	"github.com/riffle-graphql/riffle/sources/remote"
)

// placement says which sources hold each type, by their engines. A type in two is spread over both.
type placement map[string][]string

func allIn(engine string) placement {
	p := placement{}
	for typ := range kinds {
		p[typ] = []string{engine}
	}
	return p
}

var placements = map[string]placement{
	"memory":   allIn("memory"),
	"postgres": allIn("postgres"),
	"mysql":    allIn("mysql"),
	"sqlite":   allIn("sqlite"),
	// A link table must be beside the rows that it leads to, here in both directions.
	"apart": {"Ticket": {"postgres"}, "Agent": {"postgres"}, "Watch": {"postgres"}, "Customer": {"sqlite"}, "Label": {"service"}},
	"shards": {
		"Ticket": {"sqlite", "mysql"}, "Watch": {"sqlite", "mysql"}, "Agent": {"sqlite", "mysql"},
		"Customer": {"memory"}, "Label": {"sqlite", "postgres"},
	},
}

// allows reports whether a type or a field can have a rule where it is placed.
func (p placement) allows(owner string, r rule) bool {
	typ, _, isField := strings.Cut(owner, ".")
	if p[typ][0] == "service" {
		return !r.needsSQL && !isField
	}
	return !r.needsSQL || p[typ][0] != "memory"
}

// orders lists the sorts of tickets. One by a related row needs that row in the same source.
func (p placement) orders() []string {
	if p["Customer"][0] == p["Ticket"][0] {
		return []string{"ID", "POINTS", "CUSTOMER"}
	}
	return []string{"ID", "POINTS"}
}

// holds reports whether the nth source of a type has a row. A link is with its ticket, and agents are everywhere.
func (p placement) holds(typ string, n int, r row) bool {
	key := r["id"]
	if typ == "Watch" {
		key = r["ticketId"]
	}
	return typ == "Agent" || key.(int)%len(p[typ]) == n
}

const relationsSDL = `
type Query {
  tickets(filter: TicketFilter): TicketConnection! 
    @paginate(sort: "TicketSort", scan: true, partial: true, pin: "n", facets: ["status", "points"], estimate: true, around: true, seek: true, maxSkip: 5, live: true)
  customers(filter: CustomerFilter): CustomerConnection! @paginate(scan: true)
  agents(filter: AgentFilter): AgentConnection! @paginate(scan: true)
  labels(filter: LabelFilter): LabelConnection! @paginate(scan: true)
  customer(name: String!): Customer @find
  nodes(ids: [ID!]!): [Node]!
}
interface Node { id: ID! }
union Subject = Ticket | Customer
extend type Label { subject: Subject @relation(from: "ticketId", typeFrom: "about") }
type WeighedConnection { edges: [WeighedEdge!]! }
type WeighedEdge { node: Ticket!  weight: Int }
enum WeighedSort { WEIGHT @sort(by: "through.weight") }
input WeighedFilter {
  weight: Int @filter(field: "through.weight")
  unweighed: Boolean @filter(field: "through.weight", op: IS_NULL)
  ticket: TicketFilter
  or: [WeighedFilter!] @filter(op: OR)
  not: WeighedFilter @filter(op: NOT)
}
extend type Ticket {
  allLabels: [Label!]! @relation(to: "ticketId", max: 10)
  allWatchers: [Agent!]! @relation(through: "Watch", from: "ticketId", to: "agentId", max: 10)
  customer: Customer @relation(from: "customerId")
  labels: LabelConnection! @paginate(scan: true) @relation(to: "ticketId")
  watchers: AgentConnection! @paginate(scan: true) @relation(through: "Watch", from: "ticketId", to: "agentId")
}
extend type Customer @key(fields: "name") {
  tickets(filter: TicketFilter): TicketConnection! @paginate(sort: "TicketSort", scan: true) @relation(to: "customerId")
}
extend type Agent {
  watched(filter: TicketFilter): TicketConnection! @paginate(sort: "TicketSort", scan: true) @relation(through: "Watch", from: "agentId", to: "ticketId")
  weighed(filter: WeighedFilter): WeighedConnection
    @paginate(node: "Ticket", sort: "WeighedSort", scan: true, around: true, seek: true) @relation(through: "Watch", from: "agentId", to: "ticketId")
  inbox(filter: TicketFilter): TicketConnection
    @paginate(sort: "TicketSort", scan: true, around: true, facets: ["status"]) @relation(via: ["watched.customer.tickets", "watched"])
}
`

var (
	sortsSDL = map[string]string{"ID": "n", "POINTS": "points", "CUSTOMER": "customer.name"}
	capital  = regexp.MustCompile(`[A-Z]`)
)

func columnOf(field string) string { return strings.ToLower(capital.ReplaceAllString(field, "_$0")) }

func isText(typ, field string) bool {
	values := kinds[typ].values[field]
	if values == nil {
		return false
	}
	_, ok := values[1].(string)
	return ok
}

func scalarOf(typ, field string) string {
	if isText(typ, field) {
		return "String"
	}
	return "Int"
}

func fieldsOf(typ string) []string {
	return append([]string{"id", "teamId"}, sortedKeys(kinds[typ].values)...)
}

func (w *world) schema(p placement) string {
	var sdl strings.Builder
	for _, typ := range sortedKeys(kinds) {
		sdl.WriteString("type " + typ + " implements Node")
		for _, source := range p[typ] {
			fmt.Fprintf(&sdl, " @rows(source: %q, table: %q)", source, strings.ToLower(typ))
		}
		fmt.Fprintf(&sdl, " @restrict(%s) {\nid: ID!  n: Int! @column(name: \"id\")\n", w.rules[typ].directive)
		for _, field := range fieldsOf(typ)[1:] {
			sdl.WriteString(field + ": " + scalarOf(typ, field))
			if r, ok := w.rules[typ+"."+field]; ok {
				fmt.Fprintf(&sdl, " @restrict(%s)", r.directive)
			}
			sdl.WriteString("\n")
		}
		sdl.WriteString(`members: MemberConnection! @hidden @paginate(scan: true) @relation(from: "teamId", to: "teamId") }` + "\n")
	}
	// No caller sees a member, and rules read them all the same.
	fmt.Fprintf(&sdl, `type Member @rows(source: %q, table: "members") @restrict(field: "id", claim: "nobody") { id: Int  teamId: Int  accountId: Int }`, p["Ticket"][0])
	sdl.WriteString("\nenum TicketSort {")
	for _, order := range p.orders() {
		fmt.Fprintf(&sdl, " %s @sort(by: %q)", order, sortsSDL[order])
	}
	return sdl.String() + "}\n" + relationsSDL + filterSDL()
}

func valueOf(v any) connection.Value {
	switch v := v.(type) {
	case int:
		return connection.IntValue(int64(v))
	case string:
		return connection.TextValue(v)
	}
	return connection.Value{}
}

func tableOf(typ, name string, fields []string, rows []row) memory.Table {
	table := memory.Table{Name: name, PrimaryKey: []string{"id"}}
	for _, field := range fields {
		c := connection.ColumnInfo{Name: columnOf(field), Kind: connection.Int, Nullable: field != "id"}
		if isText(typ, field) {
			c.Kind = connection.Text
		}
		if typ == "Watch" && (field == "ticketId" || field == "agentId") {
			c.Nullable = false
		}
		table.Columns = append(table.Columns, c)
	}
	if typ == "Watch" {
		table.PrimaryKey = []string{"ticket_id", "agent_id"}
	}
	for _, r := range rows {
		var values []connection.Value
		for _, field := range fields {
			values = append(values, valueOf(r[field]))
		}
		table.Rows = append(table.Rows, values)
	}
	return table
}

// tables returns those of each source. Every source has the members, for the rules in SQL.
func (w *world) tables(p placement) map[string][]memory.Table {
	var members []row
	for account := 1; account <= teams; account++ {
		members = append(members, row{"id": 2 * account, "accountId": account, "teamId": account}, row{"id": 2*account + 1, "accountId": account, "teamId": account + 1})
	}
	tables := map[string][]memory.Table{}
	for _, typ := range sortedKeys(kinds) {
		for n, source := range p[typ] {
			if tables[source] == nil {
				tables[source] = []memory.Table{tableOf("Member", "members", []string{"id", "teamId", "accountId"}, members)}
			}
			var held []row
			for _, r := range w.rows[typ] {
				if p.holds(typ, n, r) {
					held = append(held, r)
				}
			}
			tables[source] = append(tables[source], tableOf(typ, strings.ToLower(typ), fieldsOf(typ), held))
		}
	}
	return tables
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openSource(t *testing.T, engine string, tables []memory.Table) connection.Source {
	if engine != "memory" && engine != "service" {
		db := testdb.New(t, engine)
		testrows.Load(t, db, tables...)
		return testsource.Open(t, db)
	}
	source, err := memory.New(tables...)
	must(t, err)
	if engine == "memory" {
		return source
	}
	var exposed []remote.Table
	for _, table := range tables {
		exposed = append(exposed, remote.Table{Name: table.Name})
		for _, c := range table.Columns {
			exposed[len(exposed)-1].Columns = append(exposed[len(exposed)-1].Columns, c.Name)
		}
	}
	// The bare interface hides the source's capabilities, so that the service takes only plain reads.
	service := httptest.NewServer(remote.Handler(struct{ connection.Source }{source}, exposed...))
	t.Cleanup(service.Close)
	client, err := remote.Open(service.URL, remote.Options{})
	must(t, err)
	return client
}

// server serves a schema.
type server struct {
	t        *testing.T
	schema   string
	catalog  *catalog.Catalog
	sources  map[string]connection.Source
	executor *executor.Executor
}

func (w *world) serve(t *testing.T, p placement) *server {
	return serve(t, w.schema(p), w.open(t, p))
}

func (w *world) open(t *testing.T, p placement) map[string]connection.Source {
	sources := map[string]connection.Source{}
	for engine, tables := range w.tables(p) {
		sources[engine] = openSource(t, engine, tables)
	}
	return sources
}

func serve(t *testing.T, sdl string, sources map[string]connection.Source) *server {
	s := &server{t: t, schema: sdl, sources: sources}
	loaded, err := catalog.Load([]catalog.File{{Name: "desk", Text: s.schema}}, catalog.Options{Federation: true})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, s.schema)
	}
	schema, err := relay.NewSchema(t.Context(), loaded, relay.Config{
		Sources: sources, CursorKeys: []string{strings.Repeat("k", 32)}, SourceTimeout: time.Minute, Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, s.schema)
	}
	s.catalog = loaded
	s.executor = executor.New(schema)
	return s
}

func jsonOf[T any](t *testing.T, v T) string {
	text, err := json.Marshal(v)
	must(t, err)
	return string(text)
}

// asVariables passes inputs through JSON, so that they are as an HTTP transport gives them.
func asVariables(t *testing.T, inputs input) (variables map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(jsonOf(t, inputs)))
	decoder.UseNumber()
	must(t, decoder.Decode(&variables))
	return variables
}

func (c caller) claims() map[string]any {
	return map[string]any{"team": c.team, "sub": fmt.Sprint(c.sub)}
}

// run returns a whole reply, or the first event of a subscription.
func (s *server) run(c caller, query string, variables input) *graphql.Response {
	params := &graphql.RawParams{Query: query, Variables: asVariables(s.t, variables)}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctx = relay.WithClaims(graphql.StartOperationTrace(ctx), c.claims())
	operation, errs := s.executor.CreateOperationContext(ctx, params)
	if errs != nil {
		s.t.Fatalf("%v\nin %s with %s", errs, query, jsonOf(s.t, variables))
	}
	next, ctx := s.executor.DispatchOperation(ctx, operation)
	return next(ctx)
}

// data fails the test if the reply has an error.
func (s *server) data(c caller, query string, variables input) json.RawMessage {
	s.t.Helper()
	reply := s.run(c, query, variables)
	if len(reply.Errors) > 0 {
		s.t.Fatalf("%v (%v)\nin %s with %v, over:\n%s", reply.Errors, errors.Unwrap(reply.Errors[0].Err), query, variables, s.schema)
	}
	return reply.Data
}
