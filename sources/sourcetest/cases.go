package sourcetest

import (
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// all is a limit above the size of every table.
const all = 1000

// directions holds every way that a key can run.
var directions = []connection.Direction{{}, {Descending: true, NullsFirst: true}, {NullsFirst: true}, {Descending: true}}

// topic is a set of reads that test one duty of a source.
type topic struct {
	name  string
	needs Feature
	reads []connection.Read
}

func (ref reference) topics() []topic {
	return []topic{
		{name: "values", reads: valueReads()},
		{name: "order", reads: orderReads()},
		{name: "limits", reads: limitReads()},
		{name: "bounds", reads: ref.boundReads()},
		{name: "conditions", reads: conditionReads()},
		{name: "values that do not fit", reads: misfitReads()},
		{name: "matches", reads: ref.matchReads(byMade(), owner)},
		{name: "look-ups", reads: lookupReads()},
		{name: "counts", reads: ref.countReads()},
		{name: "links", needs: Through, reads: ref.linkReads()},
		{name: "lists", needs: Lists, reads: listReads()},
		{name: "JSON", needs: JSON, reads: ref.jsonReads()},
		{name: "filters", reads: ref.filterReads()},
		{name: "filters of links", needs: Through, reads: ref.linkFilterReads()},
		{name: "related rows", reads: ref.existsReads()},
		{name: "substrings", reads: substringReads()},
		{name: "derived columns", reads: ref.derivedReads()},
		{name: "columns of links", needs: Through, reads: ref.linkedReads()},
	}
}

func key(c connection.Column, direction int) connection.Key {
	return connection.Key{Column: c, Direction: directions[direction]}
}

func items(order ...connection.Key) *connection.Query {
	return &connection.Query{Table: itemsTable, Order: order}
}

func byMade() *connection.Query { return items(key(made, 1), key(id, 1)) }

func where(c connection.Column, op connection.Op, values ...connection.Value) connection.Condition {
	return connection.Condition{Column: c, Op: op, Values: values}
}

func filtered(conditions ...connection.Condition) connection.Read {
	q := items(key(id, 0))
	q.Where = conditions
	return connection.Read{Query: q, Limit: all}
}

func selecting(columns ...connection.Column) connection.Read {
	read := filtered()
	read.Query.Columns = columns
	return read
}

func valueReads() []connection.Read {
	reads := []connection.Read{
		selecting(name, id, price, name), // a column may come twice
		{Query: &connection.Query{Table: emptyTable, Order: []connection.Key{key(made, 0), key(id, 0)}}, Limit: 1},
	}
	for _, p := range pools {
		reads = append(reads, selecting(p.column))
	}
	return reads
}

func orderReads() []connection.Read {
	var reads []connection.Read
	for _, p := range pools {
		for d := range directions {
			reads = append(reads, connection.Read{Query: items(key(p.column, d), key(id, d%2)), Limit: all})
		}
	}
	return reads
}

func limitReads() []connection.Read {
	var reads []connection.Read
	for _, q := range []*connection.Query{byMade(), items(key(seen, 2), key(id, 0))} {
		for _, limit := range []int{1, 2, 20, 21, 50, 51, 52} {
			reads = append(reads, connection.Read{Query: q, Limit: limit})
		}
	}
	return reads
}

func (ref reference) boundReads() []connection.Read {
	queries := []*connection.Query{
		items(key(id, 0)),
		byMade(),
		items(key(seen, 0), key(id, 0)),
		items(key(seen, 2), key(id, 0)),
		items(key(name, 0), key(id, 1)),
		items(key(owner, 0), key(price, 3), key(id, 0)),
		items(key(active, 2), key(due, 2), key(id, 0)),
		{Table: linesTable, Order: []connection.Key{key(owner, 0), key(code, 0)}, Columns: []connection.Column{price}},
		{Table: linesTable, Order: []connection.Key{key(price, 0), key(owner, 1), key(code, 1)}},
	}
	var reads []connection.Read
	for _, q := range queries {
		reads = slices.Concat(reads, ref.around(q, 4), ref.around(q.Reversed(), 3))
	}
	for _, c := range []connection.Column{score, token, digest} {
		reads = append(reads, ref.around(items(key(c, 0), key(id, 0)), 3)...)
	}
	return reads
}

// around bounds a query at some evenly spaced rows, from the first to the last, in every way.
func (ref reference) around(q *connection.Query, stops int) []connection.Read {
	rows := ref.answer(connection.Read{Query: q, Limit: all})
	var reads []connection.Read
	for stop := range stops {
		at := stop * (len(rows) - 1) / (stops - 1)
		other := rows[(at+len(rows)/3)%len(rows)] // wraps around, which crosses the bounds
		for n := 1; n <= len(q.Order); n++ {
			for _, inclusive := range []bool{false, true} {
				here := connection.Bound{Values: rows[at][:n], Inclusive: inclusive}
				far := connection.Bound{Values: other[:len(q.Order)+1-n], Inclusive: stop%2 == 0}
				if stop == 1 && inclusive {
					far = here
				}
				reads = append(reads,
					connection.Read{Query: q, After: here, Limit: []int{all, 5}[stop%2]},
					connection.Read{Query: q, Before: here, Limit: all},
					connection.Read{Query: q, After: here, Before: far, Limit: all})
			}
		}
	}
	return reads
}

var comparisons = []connection.Op{connection.Eq, connection.Ne, connection.Gt, connection.Gte, connection.Lt, connection.Lte}

func conditionReads() []connection.Read {
	reads := []connection.Read{
		filtered(where(id, connection.Eq, integer(1<<53+1))),
		filtered(where(id, connection.In, integer(1<<53+1), integer(7), integer(7), integer(999))),
		filtered(where(name, connection.Eq, text("a"))),
		filtered(where(name, connection.In, text(""), text(`it's "so"`), text(`a\b`), text("NULL"))),
		filtered(where(owner, connection.Gte, integer(2)), where(owner, connection.Lt, integer(4)), where(active, connection.Eq, connection.BoolValue(true))),
	}
	for _, p := range pools {
		c, values := p.column, pool(p.column)
		middle, last := values[len(values)/2], values[len(values)-1]
		for _, op := range comparisons {
			reads = append(reads, filtered(where(c, op, middle)))
		}
		reads = append(reads, filtered(where(c, connection.In, middle, last)),
			filtered(where(c, connection.IsNull, connection.BoolValue(true))),
			filtered(where(c, connection.IsNull, connection.BoolValue(false))))
	}
	for _, prefix := range []string{"", "a", "A", "a ", "a%", "a_", `a\`, "%", "_", "*", "it's", "é", "e", "😀"} {
		reads = append(reads, filtered(where(name, connection.Prefix, text(prefix))))
	}
	return reads
}

// misfit is a value that is finer than its column, outside its range, or of another kind.
type misfit struct {
	column   connection.Column
	kind     connection.Kind
	spelling string
}

var misfits = []misfit{
	{owner, connection.Decimal, "1.5"},
	{owner, connection.Float, "2.5"},
	{owner, connection.Float, "2"},
	{owner, connection.Text, "2"},
	{owner, connection.Text, "two"},
	{id, connection.Decimal, "-0.5"},
	{id, connection.Decimal, "9007199254740992.5"},
	{id, connection.Decimal, "9223372036854775808"},
	{id, connection.Float, "-1e30"},
	{made, connection.Time, "2024-05-01T10:00:00.0000004Z"},
	{made, connection.Time, "2024-05-01T10:00:00.0000006Z"},
	{made, connection.Date, "2024-05-01"},
	{made, connection.Text, "2024-05-01T12:00:00+02:00"},
	{seen, connection.Time, "infinity"},
	{seen, connection.Time, "0001-01-01T00:00:00Z"},
	{due, connection.Time, "2024-05-01T12:00:00Z"},
	{due, connection.Time, "2024-05-01T00:00:00Z"},
	{price, connection.Decimal, "12.504"},
	{price, connection.Int, "100"},
	{price, connection.Float, "0.1"},
	{score, connection.Int, "2"},
	{score, connection.Decimal, "0.1"},
	{name, connection.Int, "7"},
	{token, connection.Text, "7FFFFFFF-0000-4000-8000-000000000001"},
	{token, connection.Text, "none"},
}

func misfitReads() []connection.Read {
	var reads []connection.Read
	for i, m := range misfits {
		v := parse(m.kind, m.spelling)
		for _, op := range comparisons {
			reads = append(reads, filtered(where(m.column, op, v)))
		}
		matched := byMade()
		matched.Match = []connection.Column{m.column}
		reads = append(reads, filtered(where(m.column, connection.In, v, v)), connection.Read{Query: matched, Equal: []connection.Value{v}, Limit: all})
		if _, ok := place(v, m.column.Kind); !ok {
			continue
		}
		q, bound := items(key(m.column, 0), key(id, 0)), connection.Bound{Values: []connection.Value{v, integer(20)}, Inclusive: i%2 == 0}
		if m.column == id {
			q.Order, bound.Values = q.Order[:1], bound.Values[:1]
		}
		for _, q := range []*connection.Query{q, q.Reversed()} {
			reads = append(reads, connection.Read{Query: q, After: bound, Limit: all}, connection.Read{Query: q, Before: bound, Limit: all})
		}
	}
	return reads
}

// matchReads asks for levels of nested pages: reads that share a query, and differ in all else.
func (ref reference) matchReads(q *connection.Query, match connection.Column) []connection.Read {
	q.Columns = []connection.Column{name}
	plain := *q
	plain.Through = nil
	rows := ref.answer(connection.Read{Query: &plain, Limit: all})
	q.Match = []connection.Column{match}
	var reads []connection.Read
	for _, q := range []*connection.Query{q, q.Reversed()} {
		for i, n := range []int64{2, 1, 404, 3, 2, 1<<53 + 1, 1 << 53} {
			equal := []connection.Value{integer(n)}
			shared := connection.Bound{Values: rows[len(rows)/2][:len(q.Order)]}
			own := connection.Bound{Values: rows[i*len(rows)/7][:len(q.Order)], Inclusive: i%2 == 0}
			reads = append(reads,
				connection.Read{Query: q, Equal: equal, Limit: 3},
				connection.Read{Query: q, Equal: equal, After: shared, Limit: all},
				connection.Read{Query: q, Equal: equal, After: own, Limit: i + 1},
				connection.Read{Query: q, Equal: equal, Before: own, Limit: all})
		}
	}
	return reads
}

func lookupReads() []connection.Read {
	byID := &connection.Query{Table: itemsTable, Match: []connection.Column{id}, Columns: []connection.Column{id, name, made}}
	restricted := *byID
	restricted.Where = []connection.Condition{where(owner, connection.Eq, integer(2))}
	byPair := &connection.Query{Table: linesTable, Match: []connection.Column{owner, code}, Columns: []connection.Column{price, code}}
	var reads []connection.Read
	for _, q := range []*connection.Query{byID, &restricted} {
		for _, n := range []int64{7, 404, 1<<53 + 1, 7, -1, 1, 2, 3, 4} {
			reads = append(reads, connection.Read{Query: q, Equal: []connection.Value{integer(n)}, Limit: 1})
		}
	}
	for i, c := range []string{"a", "A", "a ", "B", "é"} {
		reads = append(reads, connection.Read{Query: byPair, Equal: []connection.Value{integer(int64(i % 3)), text(c)}, Limit: 1})
	}
	return reads
}

func (ref reference) countReads() []connection.Read {
	narrowed := items(key(seen, 0), key(id, 0))
	narrowed.Where = []connection.Condition{where(active, connection.Ne, connection.BoolValue(false))}
	reads := slices.Concat(valueReads()[:2], limitReads(), ref.around(narrowed, 3), ref.matchReads(narrowed.Reversed(), owner)[:28])
	for i := range reads {
		reads[i].CountOnly = i%7 != 6 // counts and pages may share a call and a query
	}
	return reads
}

func (ref reference) linkReads() []connection.Read {
	link := connection.Link{Table: linksTable, From: []connection.Column{item}, To: []connection.Column{id}}
	plain := byMade()
	plain.Through = &link
	// Both tables have the columns owner and active, so a source must keep them apart.
	narrowLink := link
	narrowLink.Where = []connection.Condition{where(active, connection.Eq, connection.BoolValue(true))}
	narrowed := items(key(owner, 0), key(id, 0))
	narrowed.Through, narrowed.Where = &narrowLink, []connection.Condition{where(active, connection.IsNull, connection.BoolValue(false))}
	reads := slices.Concat(ref.matchReads(plain, owner), ref.matchReads(narrowed, owner))
	for _, read := range reads[:8] {
		read.CountOnly = true
		reads = append(reads, read)
	}
	return reads
}

func listReads() []connection.Read {
	return []connection.Read{
		selecting(tags),
		filtered(where(tags, connection.Contains, text("red"))),
		filtered(where(tags, connection.Contains, text("big"), text("red"))),
		filtered(where(tags, connection.Contains, text(`a,"b"`))),
		filtered(where(tags, connection.Contains, text("re"))),
		filtered(where(tags, connection.IsNull, connection.BoolValue(true))),
	}
}

func (ref reference) jsonReads() []connection.Read {
	return append(ref.around(items(key(docSize, 0), key(id, 0)), 3),
		selecting(doc),
		selecting(docSize, docSKU),
		filtered(where(docSize, connection.Gt, integer(2))),
		filtered(where(docSize, connection.IsNull, connection.BoolValue(true))),
		filtered(where(docSKU, connection.Eq, text("s-9"))),
	)
}
