package relay_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"

	"github.com/riffle-graphql/riffle/catalog"
	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/testing/testapp"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/desk"
	"github.com/riffle-graphql/riffle/internal/testing/testapp/desk/graph"
	"github.com/riffle-graphql/riffle/relay"
	"github.com/riffle-graphql/riffle/sources/memory"
)

// The second caller sees one team's rows, and has no number.
var deskCallers = []record{{"sub": "ann", "agent": 1.0, "teams": []any{"red", "blue"}}, {"sub": "bob", "teams": []any{"red"}}}

func (d dice) deskRows() (r deskRows) {
	names, teams := []any{"ann", "bob", "cy", "di"}, []any{"red", "red", "blue", "green"}
	for i, name := range names {
		r.agents = append(r.agents, record{"key": float64(i + 1), "rank": d.oneOf(someInts...), "name": name, "email": name.(string) + "@x"})
	}
	for key := 1.0; key <= 30; key++ {
		far := d.IntN(2) == 0
		r.tickets = append(r.tickets, record{
			"key": key, "far": far, "rank": d.oneOf(someInts...), "state": d.orNull("OPEN", "DONE"), "points": d.orNull(someInts...),
			"team": d.oneOf(teams...), "owner": d.oneOf(names[:2]...), "secret": d.orNull("s", "t", "u"), "assigneeId": d.orNull(1.0, 2.0, 3.0, 9.0),
		})
		for _, agent := range r.agents {
			if d.IntN(3) > 0 {
				r.watches = append(r.watches, record{
					"agentId": agent["key"], "ticketId": key, "far": far, "since": d.oneOf(someInts...), "mood": d.orNull("OPEN", "DONE"),
					"team": d.oneOf(teams...), "owner": d.oneOf(names[:2]...), "note": d.orNull("a", "b"),
				})
			}
		}
		for _, name := range []string{"bug", "ux", "vip"} {
			if d.IntN(3) == 0 {
				r.labels = append(r.labels, record{"ticketId": key, "name": name})
			}
		}
	}
	for key := 1.0; key <= 18; key++ {
		r.alerts = append(r.alerts, record{
			"key": key, "subjectId": float64(1 + d.IntN(6)), "subjectType": d.orNull("Ticket", "Ticket", "Agent", "agent", "Poll"), "kind": d.oneOf(1.0, 2.0, 3.0),
		})
	}
	return r
}

// tables returns the rows as the sources main and far store them.
func (r deskRows) tables() (main, far []memory.Table) {
	table := func(name, columns string, key int, fields string, rows []record) memory.Table {
		var stored [][]any
		for _, row := range rows {
			var cells []any
			for field := range strings.FieldsSeq(fields) {
				cell := row[field]
				if cell != nil && (field == "state" || field == "mood") {
					cell = strings.ToLower(cell.(string))
				}
				cells = append(cells, cell)
			}
			stored = append(stored, cells)
		}
		return testapp.Table(name, columns, key, stored...)
	}
	shard := func(far bool) []memory.Table {
		return []memory.Table{
			table("tickets", "id:int rank:int state:text? points:int? team:text owner:text secret:text? assignee_id:int?", 1,
				"key rank state points team owner secret assigneeId", rowsWith(r.tickets, "far", far)),
			table("watches", "agent_id:int ticket_id:int since:int mood:text? team:text owner:text note:text?", 2,
				"agentId ticketId since mood team owner note", rowsWith(r.watches, "far", far)),
		}
	}
	return append(shard(false),
		table("agents", "id:int rank:int name:text email:text?", 1, "key rank name email", r.agents),
		table("labels", "ticket_id:int name:text", 2, "ticketId name", r.labels),
		table("alerts", "id:int subject_id:int subject_type:text? kind:int", 1, "key subjectId subjectType kind", r.alerts),
	), shard(true)
}

// capableSpy is a spy that can do all that its source can.
type capableSpy struct{ *spy }

func (s capableSpy) Capabilities() (connection.Source, []connection.Capability) {
	return s, connection.CapabilitiesOf(s.Source)
}

// deskSetup is the help desk on some sources.
type deskSetup struct {
	sources map[string]connection.Source
	// main and far are set for rows in memory.
	main, far *spy
	resolver  desk.Resolver
}

// on loads the rows into an engine, or into "memory".
func (r deskRows) on(t *testing.T, engine string) *deskSetup {
	main, far := r.tables()
	if engine != "memory" {
		return &deskSetup{sources: map[string]connection.Source{"main": database(t, engine, main...), "far": database(t, engine, far...)}}
	}
	d := &deskSetup{main: newSpy(t, main...), far: newSpy(t, far...)}
	d.sources = map[string]connection.Source{"main": capableSpy{d.main}, "far": capableSpy{d.far}}
	return d
}

// files returns the files of the schema that the sources can serve, less one.
func (d *deskSetup) files(less string) []catalog.File {
	return slices.DeleteFunc(slices.Clone(graph.Riffle.Schema), func(f catalog.File) bool {
		return f.Name == "schema/"+less || f.Name == "schema/sql.graphqls" && d.main != nil
	})
}

var (
	deskWays        = []string{"standalone", "direct", "generated"}
	applicationWays = deskWays[1:]
)

func (d *deskSetup) start(t tester, way string) *server {
	config := quiet(relay.Config{Sources: d.sources, AllowMissingIndex: true, MaxCost: 1 << 30})
	started := &server{main: d.main, far: d.far}
	if way == "standalone" {
		started.Executor = serve(t, d.files("app.graphqls"), catalog.Options{}, config)
		return started
	}
	binding := graph.Riffle
	binding.Schema = d.files("")
	riffle, err := relay.NewExtension(context.Background(), binding, relay.Application{Nodes: []string{"Ticket", "Agent"}}, config)
	check(t, err)
	started.Executor = newExecutor(desk.NewSchema(&d.resolver))
	started.Use(riffle)
	if way == "generated" {
		started.AroundFields(func(ctx context.Context, next graphql.Resolver) (any, error) { return next(ctx) })
	}
	return started
}

func (d *deskSetup) each(t *testing.T, ways []string, test func(*testing.T, *server)) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) { test(t, d.start(t, way)) })
	}
}

// askAsAnn runs a query as the first of the callers.
func (s *server) askAsAnn(t tester, query string) reply {
	t.Helper()
	return s.askAs(relay.WithClaims(context.Background(), deskCallers[0]), t, query)
}
