package sourcetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

func not(p connection.Predicate) connection.Predicate { return connection.Not{Operand: p} }

// withNegations reads the rows that pass each predicate, and those that fail it.
func withNegations(predicates ...connection.Predicate) []connection.Read {
	var reads []connection.Read
	for _, p := range predicates {
		for _, filter := range []connection.Predicate{p, not(p)} {
			read := filtered()
			read.Query.Filter = filter
			reads = append(reads, read)
		}
	}
	return reads
}

// paged reads a filtered query in every way: between bounds, under parents, and for its count.
func (ref reference) paged(filter connection.Predicate) []connection.Read {
	q := items(key(seen, 0), key(id, 0))
	q.Where = []connection.Condition{where(name, connection.Ne, text("a"))}
	q.Filter = filter
	nested := byMade()
	nested.Filter = filter
	lookUp := &connection.Query{Table: itemsTable, Match: []connection.Column{id}, Columns: []connection.Column{name}, Filter: filter}

	reads := slices.Concat(ref.around(q, 3), ref.matchReads(nested, owner)[:28])
	for _, read := range reads {
		read.CountOnly = true
		reads = append(reads, read)
	}
	for n := range int64(8) {
		reads = append(reads, connection.Read{Query: lookUp, Equal: []connection.Value{integer(n)}, Limit: 1})
	}
	return reads
}

func (ref reference) filterReads() []connection.Read {
	isActive := where(active, connection.Eq, connection.BoolValue(true))
	cheap := where(price, connection.Lt, integer(10))
	predicates := []connection.Predicate{
		connection.Or{},
		connection.And{},
		connection.Or{isActive, cheap},
		connection.And{isActive, not(cheap)},
		connection.Or{connection.And{isActive, cheap}, not(connection.Or{isActive, where(name, connection.Prefix, text("a"))})},
		// A row that passes both branches comes once.
		connection.Or{where(owner, connection.Eq, integer(2)), where(owner, connection.In, integer(2), integer(3))},
		connection.Or{where(id, connection.Lt, integer(9)), where(owner, connection.Eq, integer(1))},
	}
	// A NULL fails a test, and so passes its negation. So does a value that the column cannot hold.
	for _, read := range slices.Concat(conditionReads(), misfitReads()) {
		if len(read.Query.Where) == 1 {
			predicates = append(predicates, read.Query.Where[0])
		}
	}
	return slices.Concat(withNegations(predicates...), ref.paged(connection.Or{isActive, not(cheap)}), ref.paged(predicates[6]))
}

func (ref reference) linkFilterReads() []connection.Read {
	isActive := where(active, connection.Eq, connection.BoolValue(true))
	q := byMade()
	q.Filter = connection.Or{isActive, where(owner, connection.Eq, integer(2))}
	q.Through = &connection.Link{Table: linksTable, From: []connection.Column{item}, To: []connection.Column{id}, Filter: not(isActive)}
	return ref.matchReads(q, owner)
}

func (ref reference) existsReads() []connection.Read {
	exists := func(table string, from, to connection.Column, where connection.Predicate) connection.Predicate {
		return connection.Exists{Table: table, From: []connection.Column{from}, To: []connection.Column{to}, Where: where}
	}
	isActive := where(active, connection.Eq, connection.BoolValue(true))
	hasLines := exists(linesTable, owner, owner, where(price, connection.Gte, integer(0)))
	return append(withNegations(
		exists(linesTable, owner, owner, nil),
		exists(emptyTable, id, id, nil),
		hasLines,
		connection.Or{hasLines, isActive},
		// Both tables have the column active, and it is the related row's that counts.
		exists(linksTable, id, item, not(isActive)),
		exists(linksTable, id, item, exists(linesTable, owner, owner, where(code, connection.Eq, text("é")))),
		// A table is related to itself, and then to itself again.
		exists(itemsTable, owner, id, isActive),
		exists(itemsTable, id, owner, exists(itemsTable, id, owner, nil)),
		connection.Exists{Table: linesTable, From: []connection.Column{owner, name}, To: []connection.Column{owner, code}},
	), ref.paged(exists(linksTable, id, item, isActive))...)
}

func spellPredicate(p connection.Predicate) string {
	join := func(word string, operands []connection.Predicate) string {
		spelled := make([]string, len(operands))
		for i, operand := range operands {
			spelled[i] = spellPredicate(operand)
		}
		return word + "{" + strings.Join(spelled, ", ") + "}"
	}
	switch p := p.(type) {
	case connection.And:
		return join("and", p)
	case connection.Or:
		return join("or", p)
	case connection.Not:
		return "not " + spellPredicate(p.Operand)
	case connection.Exists:
		return fmt.Sprintf("exists in %s with %v = %v {%s}", p.Table, p.To, p.From, spellPredicate(p.Where))
	case connection.Condition:
		return fmt.Sprintf("%s %s %s", p.Column, p.Op, spell(p.Values))
	}
	return "true"
}
