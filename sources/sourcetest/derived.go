package sourcetest

import (
	"maps"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

func derived(like connection.Column, how connection.Derivation) connection.Column {
	return connection.Column{Kind: like.Kind, Item: like.Item, Derived: how}
}

func guarded(when connection.Predicate, c connection.Column) connection.Column {
	return derived(c, &connection.Guarded{When: when, Column: c})
}

// ofOwner is a column of the item whose id is the row's owner.
func ofOwner(c connection.Column, where connection.Predicate) connection.Column {
	row := connection.Exists{Table: itemsTable, From: []connection.Column{owner}, To: []connection.Column{id}, Where: where}
	return derived(c, &connection.Related{Row: row, Key: row.To, Column: c})
}

func substringReads() []connection.Read {
	var reads []connection.Read
	var tests []connection.Predicate
	for _, part := range []string{"", "a", "A", "B", "z", " ", "%", "_", `\`, "!", `'S "`, "é", "😀", "\x00", "nowhere"} {
		test := where(name, connection.Substring, text(part))
		reads = append(reads, filtered(test))
		tests = append(tests, test)
	}
	return append(reads, withNegations(tests...)...)
}

func (ref reference) derivedReads() []connection.Read {
	isActive := where(active, connection.Eq, connection.BoolValue(true))
	// An owner has several lines, and the one with the lowest key counts.
	firstPrice := derived(price, &connection.Related{
		Row:    connection.Exists{Table: linesTable, From: []connection.Column{owner}, To: []connection.Column{owner}, Where: where(code, connection.Ne, text("A"))},
		Key:    []connection.Column{owner, code},
		Column: price,
	})
	columns := []connection.Column{
		firstPrice,
		guarded(connection.Or{}, name),
		ofOwner(ofOwner(made, nil), nil),
		ofOwner(guarded(not(isActive), id), where(id, connection.Ne, integer(3))),
		guarded(connection.Exists{Table: linksTable, From: []connection.Column{id}, To: []connection.Column{item}}, ofOwner(id, nil)),
	}
	for _, p := range pools {
		columns = append(columns, guarded(not(isActive), p.column), ofOwner(p.column, nil))
	}
	var reads []connection.Read
	for i, c := range columns {
		sorted := items(key(c, i%len(directions)), key(id, 0))
		whole := connection.Read{Query: sorted, Limit: all}
		reads = append(reads, selecting(c), whole, filtered(where(c, connection.IsNull, connection.BoolValue(true))))
		rows := ref.answer(whole)
		for _, row := range [][]connection.Value{rows[3], rows[len(rows)/2], rows[len(rows)-3]} {
			reads = append(reads, connection.Read{Query: sorted, After: connection.Bound{Values: row}, Limit: 5})
			if !row[0].IsNull() {
				reads = append(reads, filtered(where(c, connection.Eq, row[0])))
				reads = append(reads, withNegations(where(c, connection.Gte, row[0]))[1])
			}
		}
	}
	hidden := guarded(isActive, owner)
	nested := items(key(firstPrice, 1), key(id, 1))
	return slices.Concat(reads, ref.matchReads(byMade(), hidden)[:28], ref.matchReads(nested, owner)[:28], withNegations(
		connection.Exists{Table: linesTable, From: []connection.Column{hidden}, To: []connection.Column{owner}},
		connection.Exists{Table: itemsTable, From: []connection.Column{id}, To: []connection.Column{hidden}},
	))
}

func (ref reference) linkedReads() []connection.Read {
	linked := func(c connection.Column) connection.Column { return derived(c, &connection.Linked{Column: c}) }
	isActive := where(active, connection.Eq, connection.BoolValue(true))
	q := items(key(linked(active), 1), key(id, 0))
	q.Through = &connection.Link{Table: linksTable, From: []connection.Column{item}, To: []connection.Column{id}}
	q.Columns = []connection.Column{active, linked(owner), linked(guarded(isActive, item))}
	q.Filter = connection.Or{isActive, where(linked(item), connection.Gt, integer(20))}
	return ref.matchReads(q, owner)
}

// ofLink is the key under which a record holds a column of its link.
func ofLink(c connection.Column) connection.Column {
	c.Name = "link " + c.Name
	return c
}

func withLink(r, link record) record {
	r = maps.Clone(r)
	for c, stored := range link {
		r[ofLink(c)] = stored
	}
	return r
}

// cell returns a column of a record, which may be derived.
func (ref reference) cell(r record, c connection.Column) cell {
	switch how := c.Derived.(type) {
	case nil:
		return r[c]
	case *connection.Linked:
		link := record{}
		for _, own := range []connection.Column{owner, item, active} {
			link[own] = r[ofLink(own)]
		}
		return ref.cell(link, how.Column)
	case *connection.Guarded:
		if ref.holds(how.When, r) {
			return ref.cell(r, how.Column)
		}
	case *connection.Related:
		var order []connection.Key
		for _, c := range how.Key {
			order = append(order, key(c, 0))
		}
		rows := slices.DeleteFunc(slices.Clone(ref[how.Row.Table]), func(other record) bool { return !ref.related(how.Row, r, other) })
		if len(rows) > 0 {
			return ref.cell(slices.MinFunc(rows, func(a, b record) int { return compareKeys(order, a, b) }), how.Column)
		}
	}
	return cell{point: point{null: true}}
}

// withDerivedKeys returns a record that holds the derived columns of an order, as it does stored ones.
func (ref reference) withDerivedKeys(r record, order []connection.Key) record {
	for _, k := range order {
		if k.Column.Derived != nil {
			r = maps.Clone(r)
			r[k.Column] = ref.cell(r, k.Column)
		}
	}
	return r
}
