package relay_test

// This file says by hand what the schema of internal/testing/testapp/desk means. Like the rest of the oracle,
// it must import nothing of Riffle's.

import (
	"cmp"
	"slices"
	"strings"
)

// deskRows holds the rows of each type. A ticket or a watch that is "far" is in the second source.
type deskRows struct{ tickets, agents, watches, labels, alerts []record }

// visibleTo leaves out the rows that a caller may not see, and blanks the fields.
func (r deskRows) visibleTo(claims record) deskRows {
	ofTeams := func(row record) bool { return slices.Contains(claims["teams"].([]any), row["team"]) }
	blanked := func(rows []record, field, owner string) (all []record) {
		for _, row := range rows {
			if row[owner] != claims["sub"] {
				row = extended(row, record{field: nil})
			}
			all = append(all, row)
		}
		return all
	}
	r.tickets = blanked(rowsWhere(r.tickets, ofTeams), "secret", "owner")
	r.watches = blanked(rowsWhere(r.watches, ofTeams), "note", "owner")
	r.agents = blanked(r.agents, "email", "name")
	return r
}

// deskList is a @paginate with the options that a [naiveList] lacks.
type deskList struct {
	naiveList
	// facets names the fields that it counts, out of those in offered, which its type of connection has.
	facets, offered []string
	estimate        bool
}

var (
	byRank      = []naiveKey{{field: "rank"}}
	bySince     = []naiveKey{{field: "since"}}
	ticketSorts = map[any][]naiveKey{"RANK": byRank, "SECRET": {{field: "secret"}}}
	watchSorts  = map[any][]naiveKey{
		nil: bySince, "SINCE": bySince, "NOTE": {{field: "note"}}, "MOOD": {{field: "mood"}, {field: "rank", descending: true}},
	}
	ticketFacets = []string{"state", "points", "secret"}
	stateFacet   = []string{"state"}
)

var deskLists = map[string]deskList{
	"Query.tickets": {naiveList{node: "Ticket", sorts: ticketSorts, defaultSize: 20, countCap: 12}, ticketFacets, ticketFacets, true},
	"Query.bare":    {naiveList{node: "Ticket", defaultSize: 3}, nil, ticketFacets, false},
	"Query.work":    {naiveList{node: "Work", sorts: map[any][]naiveKey{nil: byRank, "RANK": byRank}, defaultSize: 20, countCap: 9}, stateFacet, stateFacet, true},
	"Query.agents":  {naiveList: naiveList{node: "Agent", defaultSize: 20}},
	"Query.alerts":  {naiveList: naiveList{node: "Alert", defaultSize: 20, filters: map[string]naiveFilter{"about": {"subjectRank", "EQ"}}}},
	"Query.staff":   {naiveList{node: "Staff", defaultSize: 20, filters: map[string]naiveFilter{"me": {"isMe", "EQ"}}}, []string{"isMe"}, []string{"isMe"}, false},
	"Agent.watched": {naiveList{node: "Watched", sorts: watchSorts, defaultSize: 3}, stateFacet, stateFacet, false},
	"Agent.inbox":   {naiveList{node: "Ticket", sorts: ticketSorts, defaultSize: 3}, []string{"secret"}, ticketFacets, true},
}

var deskFilters = map[string]naiveFilter{
	"state": {"state", "EQ"}, "secret": {"secret", "EQ"}, "noSecret": {"secret", "IS_NULL"}, "email": {"assigneeEmail", "EQ"},
	"after": {"since", "GT"}, "note": {"note", "EQ"}, "noNote": {"note", "IS_NULL"},
}

// passesTree evaluates a TicketFilter or a WatchFilter in which every input has a condition.
func passesTree(row record, filter any) bool {
	fields, _ := filter.(record)
	for name, given := range fields {
		var passes bool
		switch name {
		case "or":
			passes = slices.ContainsFunc(given.([]any), func(branch any) bool { return passesTree(row, branch) })
		case "not":
			passes = !passesTree(row, given)
		case "label":
			passes = slices.Contains(row["labelNames"].([]any), given)
		default:
			passes = deskFilters[name].keeps(row, given)
		}
		if !passes {
			return false
		}
	}
	return true
}

func (l deskList) of(all func() []record) resolverFunc {
	return func(args record) any {
		rows := rowsWhere(l.filtered(all(), args), func(row record) bool { return passesTree(row, args["filter"]) })
		l.sort(rows, args)
		if args["around"] != nil && args["after"] == nil && args["before"] == nil {
			args = l.around(rows, args)
		}
		page := l.connection(rows, 0, args)
		for _, edge := range page["edges"].([]any) {
			edge := edge.(record)
			for _, field := range []string{"since", "mood", "note"} {
				edge[field] = edge["node"].(record)[field]
			}
		}
		page["facets"], page["estimatedCount"] = l.facetsOf(rows), nil
		// Every list with an estimate is restricted, so past the cap it has none.
		if l.estimate && page["totalCountCapped"] == false {
			page["estimatedCount"] = numberText(len(rows))
		}
		return page
	}
}

// around returns the arguments of the plain page that has a row in its middle.
func (l deskList) around(rows []record, args record) record {
	size := l.defaultSize
	if given, ok := cmp.Or(args["first"], args["last"]).(float64); ok {
		size = int(given)
	}
	anchor := slices.IndexFunc(rows, func(row record) bool { return row["id"] == args["around"] })
	plain := record{"first": float64(size)}
	if start := min(anchor-size/2, len(rows)-size); start > 0 {
		plain["after"] = cursorOfRow(rows[start-1]["id"].(string))
	}
	return plain
}

func (l deskList) facetsOf(rows []record) any {
	if l.facets == nil {
		return nil
	}
	counted := rows[:min(len(rows), cmp.Or(l.countCap, 1000))]
	facets := record{"__typename": l.node + "Facets", "capped": len(counted) < len(rows)}
	for _, field := range l.offered {
		facets[field] = nil
	}
	for _, field := range l.facets {
		counts := map[any]float64{}
		for _, row := range counted {
			counts[row[field]]++
		}
		values := []any{}
		for value, count := range counts {
			values = append(values, record{"__typename": l.node + strings.ToUpper(field[:1]) + field[1:] + "Facet", "value": value, "count": count})
		}
		slices.SortFunc(values, func(a, b any) int {
			x, y := a.(record), b.(record)
			return cmp.Or(compareNaively(y["count"], x["count"]), naiveKey{}.compare(x["value"], y["value"]))
		})
		facets[field] = values
	}
	return facets
}

// deskGraph holds rows that have all of their fields. Their resolvers read it when they are called.
type deskGraph struct {
	deskRows
	claims record
}

// root returns the object of the type Query, for a caller.
func (r deskRows) root(claims record) record {
	r = r.visibleTo(claims)
	g := &deskGraph{deskRows{watches: r.watches, labels: r.labels}, claims}
	for _, row := range r.agents {
		g.agents = append(g.agents, g.agent(row))
	}
	for _, row := range r.tickets {
		g.tickets = append(g.tickets, g.ticket(row))
	}
	for _, row := range r.alerts {
		g.alerts = append(g.alerts, g.alert(row))
	}
	root := record{
		"__typename": "Query",
		"agent":      func(args record) any { return rowWith(g.agents, "key", args["n"]) },
		"node":       func(args record) any { return rowWith(slices.Concat(g.tickets, g.agents), "id", args["id"]) },
	}
	for name, rows := range map[string][]record{
		"tickets": g.tickets, "bare": g.tickets, "work": slices.Concat(g.tickets, g.agents), "agents": g.agents, "staff": g.agents, "alerts": g.alerts,
	} {
		root[name] = deskLists["Query."+name].of(func() []record { return rows })
	}
	return root
}

func plainList(rows []record) any {
	items := []any{}
	for _, row := range rows {
		items = append(items, row)
	}
	return items
}

func (g *deskGraph) watch(agent, ticket record) record {
	found, _ := rowWith(rowsWith(g.watches, "agentId", agent["key"]), "ticketId", ticket["key"]).(record)
	return found
}

func (g *deskGraph) agent(row record) record {
	n := row["key"].(float64)
	watched := func() (tickets []record) {
		for _, ticket := range g.tickets {
			if watch := g.watch(row, ticket); watch != nil {
				tickets = append(tickets, extended(ticket, record{"since": watch["since"], "mood": watch["mood"], "note": watch["note"]}))
			}
		}
		return tickets
	}
	agent := extended(row, record{
		"__typename": "Agent", "id": naiveID("Agent", n), "n": n, "isMe": nil,
		"assigned": func(record) any { return plainList(rowsWith(g.tickets, "assigneeId", n)) },
		"watched":  deskLists["Agent.watched"].of(watched),
		"inbox": deskLists["Agent.inbox"].of(func() []record {
			return rowsWhere(g.tickets, func(ticket record) bool { return ticket["assigneeId"] == n || g.watch(row, ticket) != nil })
		}),
		"times": func(args record) any { return n * cmp.Or[any](args["by"], 2.0).(float64) },
		"plusMine": func(args record) any {
			if row["name"] != g.claims["sub"] {
				return nil
			}
			return n + args["by"].(float64)
		},
	})
	if g.claims["agent"] != nil {
		agent["isMe"] = g.claims["agent"] == n
	}
	return agent
}

func (g *deskGraph) ticket(row record) record {
	labels, names := []any{}, []any{}
	for _, label := range rowsWith(g.labels, "ticketId", row["key"]) {
		labels = append(labels, record{"__typename": "Label", "name": label["name"]})
		names = append(names, label["name"])
	}
	assignee := rowWith(g.agents, "key", row["assigneeId"])
	// Agents are in the first source, so only its link table leads to them.
	watchers := rowsWhere(g.agents, func(agent record) bool { return row["far"] == false && g.watch(agent, row) != nil })
	return extended(row, record{
		"__typename": "Ticket", "id": naiveID("Ticket", row["key"]), "n": row["key"], "labels": labels, "labelNames": names,
		"assignee": assignee, "assigneeEmail": argumentAt(assignee, "email"), "watchers": plainList(watchers),
	})
}

func (g *deskGraph) alert(row record) record {
	named := map[any][]record{"Ticket": g.tickets, "Agent": g.agents}
	numbered := map[any][]record{1.0: g.tickets, 2.0: g.agents}
	subject := rowWith(named[row["subjectType"]], "key", row["subjectId"])
	return extended(row, record{
		"__typename": "Alert", "id": naiveID("Alert", row["key"]), "subject": subject, "subjectRank": argumentAt(subject, "rank"),
		"byKind": rowWith(numbered[row["kind"]], "key", row["subjectId"]),
	})
}
