package desktest

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// input is a filter as a client sends it.
type input = map[string]any

// test says whether a row passes a filter. It is nil for a filter that gives no condition.
type test func(view, row) bool

// leaf is an input field that tests a value.
type leaf struct {
	declaration string
	values      []any
	passes      func(v view, r row, value any) bool
}

func equals(field string) func(view, row, any) bool {
	return func(_ view, r row, value any) bool { return r[field] == value }
}

var leaves = map[string]map[string]leaf{
	"Ticket": {
		"status": {`String @filter`, []any{"open", "done"}, equals("status")},
		"statusNot": {`String @filter(field: "status", op: NE)`, []any{"open"}, func(_ view, r row, value any) bool {
			return r["status"] != nil && r["status"] != value
		}},
		"points": {`[Int!] @filter(op: IN)`, []any{[]any{}, []any{1}, []any{2, 3}}, func(_ view, r row, value any) bool {
			return slices.Contains(value.([]any), r["points"])
		}},
		"over": {`Int @filter(field: "points", op: GT)`, []any{1, 2}, func(_ view, r row, value any) bool {
			return r["points"] != nil && compare(r["points"], value) > 0
		}},
		"unrated": {`Boolean @filter(field: "points", op: IS_NULL)`, []any{true, false}, func(_ view, r row, value any) bool {
			return (r["points"] == nil) == value
		}},
		"title": {`String @filter(op: SUBSTRING)`, []any{"PARCEL", "%", "a_b", ""}, func(_ view, r row, value any) bool {
			return strings.Contains(strings.ToLower(r["title"].(string)), strings.ToLower(value.(string)))
		}},
		"country": {`String @filter(field: "customer.country")`, []any{"DE", "FR"}, func(v view, r row, value any) bool {
			return slices.ContainsFunc(v.related("Ticket", r, "customer"), func(c row) bool { return c["country"] == value })
		}},
		"siblingLabel": {`String @filter(field: "customer.tickets.labels.name")`, []any{"bug"}, func(v view, r row, value any) bool {
			return slices.ContainsFunc(v.related("Ticket", r, "customer", "tickets", "labels"), func(l row) bool { return l["name"] == value })
		}},
	},
	"Customer": {
		"name": {`String @filter`, []any{"Abel", "Cato"}, equals("name")},
		"nameless": {`Boolean @filter(field: "name", op: IS_NULL)`, []any{true, false}, func(_ view, r row, value any) bool {
			return (r["name"] == nil) == value
		}},
	},
	"Label": {
		"name": {`String @filter`, []any{"bug", "vip"}, equals("name")},
		"subjectTeam": {`Int @filter(field: "subject.teamId")`, upTo(teams), func(v view, r row, value any) bool {
			about, _ := r["about"].(string)
			return slices.ContainsFunc(v.where(about, "id", r["ticketId"]), func(subject row) bool { return subject["teamId"] == value })
		}},
	},
	"Agent": {"name": {`String @filter`, []any{"Ada", "Bob"}, equals("name")}},
}

var quantifiers = []string{"some", "none", "every"}

// randomFilter returns a filter of a type, and its meaning.
func randomFilter(random *rand.Rand, typ string, depth int) (input, test) {
	filter := input{}
	tests := map[string]test{}
	for range pick(random, 0, 1, 1, 1, 2, 2) {
		name, value, t := randomField(random, typ, depth)
		filter[name], tests[name] = value, t
	}
	var given []test
	for _, t := range tests {
		if t != nil {
			given = append(given, t)
		}
	}
	return filter, combine("and", given)
}

// combine returns nil if there is nothing to combine.
func combine(op string, tests []test) test {
	if len(tests) == 0 {
		return nil
	}
	return func(v view, r row) bool {
		decisive := op == "or"
		return slices.ContainsFunc(tests, func(t test) bool { return t(v, r) == decisive }) == decisive
	}
}

func randomField(random *rand.Rand, typ string, depth int) (name string, value any, _ test) {
	relations := sortedKeys(kinds[typ].relations)
	switch choice := random.IntN(6); {
	case depth == 0 || choice < 2:
	case choice == 2:
		operand, t := randomFilter(random, typ, depth-1)
		if t == nil {
			return "not", operand, nil
		}
		return "not", operand, func(v view, r row) bool { return !t(v, r) }
	case choice == 3 || len(relations) == 0:
		return randomList(random, typ, depth)
	default:
		return randomQuantifier(random, typ, pick(random, relations...), depth)
	}
	name = pick(random, sortedKeys(leaves[typ])...)
	l := leaves[typ][name]
	if random.IntN(10) == 0 {
		return name, nil, nil
	}
	value = pick(random, l.values...)
	return name, value, func(v view, r row) bool { return l.passes(v, r, value) }
}

func randomList(random *rand.Rand, typ string, depth int) (string, any, test) {
	op := pick(random, "and", "or", "or")
	items := []any{}
	var tests []test
	for range pick(random, 0, 1, 2, 2, 2, 3, 3) {
		item, t := randomFilter(random, typ, depth-1)
		items = append(items, item)
		if t != nil {
			tests = append(tests, t)
		}
	}
	if op == "or" && len(items) == 0 {
		return op, items, func(view, row) bool { return false }
	}
	return op, items, combine(op, tests)
}

func randomQuantifier(random *rand.Rand, typ, relation string, depth int) (string, any, test) {
	quantifier := pick(random, quantifiers...)
	operand, t := randomFilter(random, kinds[typ].relations[relation].typ, depth-1)
	return quantifier + "_" + relation, operand, func(v view, r row) bool {
		related, passing := v.related(typ, r, relation), 0
		for _, far := range related {
			if t == nil || t(v, far) {
				passing++
			}
		}
		return map[string]bool{"some": passing > 0, "none": passing == 0, "every": passing == len(related)}[quantifier]
	}
}

// filterSDL declares the input types.
func filterSDL() string {
	var sdl strings.Builder
	for _, typ := range sortedKeys(leaves) {
		own := typ + "Filter"
		sdl.WriteString("input " + own + " {\nand: [" + own + "!] @filter(op: AND)  or: [" + own + "!] @filter(op: OR)  not: " + own + " @filter(op: NOT)\n")
		for _, name := range sortedKeys(leaves[typ]) {
			sdl.WriteString(name + ": " + leaves[typ][name].declaration + "\n")
		}
		for _, name := range sortedKeys(kinds[typ].relations) {
			for _, q := range quantifiers {
				sdl.WriteString(q + "_" + name + ": " + kinds[typ].relations[name].typ + `Filter @filter(field: "` + name + `", op: ` + strings.ToUpper(q) + ")\n")
			}
		}
		sdl.WriteString("}\n")
	}
	return sdl.String()
}
