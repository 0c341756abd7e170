package desktest

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// row holds nil, an int or a string for each field.
type row map[string]any

// relation leads to the rows of a type whose field to equals the field from. With a link type, from and to are
// the link's fields that hold the two ids.
type relation struct{ typ, from, to, link string }

// kind describes a type. Each also has the integers id and teamId.
type kind struct {
	rows int
	// values holds what each other field may be.
	values    map[string][]any
	relations map[string]relation
}

func upTo(n int) (values []any) {
	for i := 1; i <= n; i++ {
		values = append(values, i)
	}
	return values
}

// Some ids in these pools belong to no row.
var kinds = map[string]kind{
	"Ticket": {
		rows: 24,
		values: map[string][]any{
			"status":     {nil, "open", "done"},
			"points":     {nil, 1, 2, 3},
			"title":      {"Late Parcel", "parcel lost", "100% wrong", "a_b", "axb"},
			"customerId": append(upTo(7), nil),
		},
		relations: map[string]relation{
			"customer": {typ: "Customer", from: "customerId", to: "id"},
			"labels":   {typ: "Label", from: "id", to: "ticketId"},
			"watchers": {typ: "Agent", from: "ticketId", to: "agentId", link: "Watch"},
		},
	},
	"Customer": {
		rows:      6,
		values:    map[string][]any{"name": {nil, "Abel", "Bede", "Cato"}, "country": {nil, "DE", "FR"}},
		relations: map[string]relation{"tickets": {typ: "Ticket", from: "id", to: "customerId"}},
	},
	"Label": {rows: 20, values: map[string][]any{"ticketId": upTo(25), "name": {nil, "bug", "vip"}, "about": {nil, "Ticket", "Customer", "ticket"}}},
	"Agent": {
		rows:      4,
		values:    map[string][]any{"name": {nil, "Ada", "Bob"}},
		relations: map[string]relation{"watched": {typ: "Ticket", from: "agentId", to: "ticketId", link: "Watch"}},
	},
	"Watch": {rows: 30, values: map[string][]any{"ticketId": upTo(25), "agentId": upTo(4), "weight": {nil, 1, 2}}},
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// rule is a @restrict, and what it means.
type rule struct {
	directive string
	needsSQL  bool
	allows    func(c caller, r row) bool
}

// caller has the claims team and sub. Account n is a member of the teams n and n+1.
type caller struct{ team, sub int }

const teams = 3

func (c caller) isMember(r row) bool { return r["teamId"] == c.sub || r["teamId"] == c.sub+1 }

var (
	public = rule{directive: "public: true", allows: func(caller, row) bool { return true }}
	rules  = []rule{
		public,
		{directive: `field: "teamId", claim: "team"`, allows: func(c caller, r row) bool { return r["teamId"] == c.team }},
		{directive: `field: "members.accountId", claim: "sub"`, allows: caller.isMember},
		{
			directive: `where: "team_id <> :team OR id < 3"`, needsSQL: true,
			allows: func(c caller, r row) bool { return r["teamId"] != c.team || r["id"].(int) < 3 },
		},
		{directive: `where: "team_id IN (SELECT team_id FROM members WHERE account_id = :sub)"`, needsSQL: true, allows: caller.isMember},
	}
	// restrictable lists the fields that may have a rule of their own.
	restrictable = []string{
		"Customer.name", "Label.about", "Label.ticketId", "Ticket.customerId", "Ticket.points", "Ticket.status",
		"Watch.agentId", "Watch.ticketId", "Watch.weight",
	}
)

// world is the rows of each type, and the rules of each type and of some fields.
type world struct {
	rows  map[string][]row
	rules map[string]rule
}

func randomRow(random *rand.Rand, typ string, id int) row {
	r := row{"id": id, "teamId": 1 + random.IntN(teams)}
	for _, field := range sortedKeys(kinds[typ].values) {
		r[field] = pick(random, kinds[typ].values[field]...)
	}
	return r
}

// add appends a row, unless it is a link that repeats a pair.
func (w *world) add(typ string, r row) {
	samePair := func(other row) bool { return other["ticketId"] == r["ticketId"] && other["agentId"] == r["agentId"] }
	if typ != "Watch" || !slices.ContainsFunc(w.rows[typ], samePair) {
		w.rows[typ] = append(w.rows[typ], r)
	}
}

// randomWorld draws rules from those that allowed accepts for a type or a field.
func randomWorld(random *rand.Rand, allowed func(owner string, r rule) bool) *world {
	w := &world{rows: map[string][]row{}, rules: map[string]rule{}}
	for _, owner := range append(sortedKeys(kinds), restrictable...) {
		w.rules[owner] = public
		if r := pick(random, rules...); random.IntN(3) > 0 && allowed(owner, r) {
			w.rules[owner] = r
		}
	}
	for _, typ := range sortedKeys(kinds) {
		for id := 1; id <= kinds[typ].rows; id++ {
			w.add(typ, randomRow(random, typ, id))
		}
	}
	return w
}

// publicWorld has no rules.
func publicWorld(random *rand.Rand) *world {
	return randomWorld(random, func(string, rule) bool { return false })
}

// view is a world as one caller sees it: without the hidden rows, and with NULL in the hidden fields.
type view map[string][]row

func (w *world) seenBy(c caller) view {
	v := view{}
	for typ, rows := range w.rows {
		for _, r := range rows {
			if !w.rules[typ].allows(c, r) {
				continue
			}
			shown := maps.Clone(r)
			for field := range r {
				if rule, restricted := w.rules[typ+"."+field]; restricted && !rule.allows(c, r) {
					shown[field] = nil
				}
			}
			v[typ] = append(v[typ], shown)
		}
	}
	return v
}

// published returns a world with no rules, which holds only what a caller sees of this one.
func (w *world) published(c caller) *world {
	open := &world{rows: w.seenBy(c), rules: map[string]rule{}}
	for owner := range w.rules {
		open.rules[owner] = public
	}
	open.rows["Watch"] = slices.DeleteFunc(open.rows["Watch"], func(r row) bool { return r["ticketId"] == nil || r["agentId"] == nil })
	return open
}

// hides reports whether a row is as good as absent for a caller. So is a link that has a hidden side.
func (w *world) hides(c caller, typ string, r row) bool {
	hasHiddenSide := typ == "Watch" && (!w.rules["Watch.agentId"].allows(c, r) || !w.rules["Watch.ticketId"].allows(c, r))
	return hasHiddenSide || !w.rules[typ].allows(c, r)
}

// scrambled returns a world that looks the same to a caller, and differs in all else: hidden rows are changed,
// dropped and added, and hidden fields have new values.
func (w *world) scrambled(random *rand.Rand, c caller) *world {
	other := &world{rows: map[string][]row{}, rules: w.rules}
	for _, typ := range sortedKeys(kinds) {
		var hidden []row
		for _, r := range w.rows[typ] {
			fresh := randomRow(random, typ, r["id"].(int))
			fresh["teamId"] = r["teamId"]
			if w.hides(c, typ, r) {
				hidden = append(hidden, fresh)
				continue
			}
			for field := range r {
				if rule, restricted := w.rules[typ+"."+field]; !restricted || rule.allows(c, r) {
					fresh[field] = r[field]
				}
			}
			other.add(typ, fresh)
		}
		for id := kinds[typ].rows + 1; id <= kinds[typ].rows+8; id++ {
			hidden = append(hidden, randomRow(random, typ, id))
		}
		for _, r := range hidden {
			if w.hides(c, typ, r) && random.IntN(4) > 0 {
				other.add(typ, r)
			}
		}
	}
	return other
}

func (v view) where(typ, field string, value any) []row {
	return slices.DeleteFunc(slices.Clone(v[typ]), func(r row) bool { return value == nil || r[field] != value })
}

// related returns the rows at the end of a path of relations, each once, in the order of their ids.
func (v view) related(typ string, from row, path ...string) []row {
	rows := []row{from}
	for _, name := range path {
		rel := kinds[typ].relations[name]
		var next []row
		for _, r := range rows {
			if rel.link == "" {
				next = append(next, v.where(rel.typ, rel.to, r[rel.from])...)
				continue
			}
			for _, link := range v.where(rel.link, rel.from, r["id"]) {
				next = append(next, v.where(rel.typ, "id", link[rel.to])...)
			}
		}
		typ, rows = rel.typ, next
	}
	return distinct(rows)
}

func distinct(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int { return compare(a["id"], b["id"]) })
	return slices.CompactFunc(rows, func(a, b row) bool { return a["id"] == b["id"] })
}

// compare orders two values of one field. NULL is the largest.
func compare(a, b any) int {
	switch {
	case a == b:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	if n, ok := a.(int); ok {
		return cmp.Compare(n, b.(int))
	}
	return cmp.Compare(a.(string), b.(string))
}

// sorted returns the ids of tickets in one of their orders.
func (v view) sorted(tickets []row, order string, descending bool) []int {
	key := func(r row) any {
		if order != "CUSTOMER" {
			return r[map[string]string{"ID": "id", "POINTS": "points"}[order]]
		}
		for _, customer := range v.related("Ticket", r, "customer") {
			return customer["name"]
		}
		return nil
	}
	tickets = slices.Clone(tickets)
	slices.SortFunc(tickets, func(a, b row) int { return cmp.Or(compare(key(a), key(b)), compare(a["id"], b["id"])) })
	ids := []int{}
	for _, r := range tickets {
		ids = append(ids, r["id"].(int))
	}
	if descending {
		slices.Reverse(ids)
	}
	return ids
}
