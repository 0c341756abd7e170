package bind

import (
	"reflect"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// Trial binds as a request would, but for no caller and with no arguments, so that a check can judge the queries
// that will really run. It reads nothing. The parameters of SQL are NULL, and other values are placeholders.
//
// Its schema may have mistakes. What the loader could not understand is left out.
type Trial struct{ binder *Binder }

// NewTrial returns a Trial. What the sources can do decides how filters reach related rows.
func NewTrial(schema *model.Schema, sources map[string]connection.Source) Trial {
	return Trial{&Binder{Schema: schema, Sources: sources, trial: true}}
}

// Read is a query, and the table that it is sent to.
type Read struct {
	Type  *model.Type
	Table model.Table
	Query *connection.Query
}

// Reads holds the queries that one field makes.
type Reads struct {
	// Rows has a query for each table that is not ruled out. With via, a table has one for each way into it, and
	// Match holds the columns that equal the keys from the hops.
	Rows []Read
	// Hops has the queries that follow the paths of a via.
	Hops []Read
	// Keys has the queries that read keys first, from tables that a row's own source cannot look into.
	Keys []Read
}

// anyValue stands for a claim, a key, or the value of a filter.
var anyValue = connection.IntValue(0)

// Page returns the reads of a connection in one of its orders. A client has given the filters values.
func (t Trial) Page(f *model.Field, sort *model.Sort, filters ...*model.Filter) Reads {
	n := t.narrower(f.Target)
	for _, filter := range filters {
		n.filter(withPlaceholder(filter))
	}
	n.where(f.Connection.Where)
	n.restrict()
	n.substitute(sort.Keys)
	via := n.via(f)
	return n.reads(via, func(m model.Member, table model.Table) *connection.Query {
		q, _ := f.Query(m, table, sort, f.Connection.Descending)
		return q
	})
}

// Lookup returns the reads of a relation to one row, or of a find.
func (t Trial) Lookup(target *model.Target) Reads {
	n := t.narrower(target)
	n.restrict()
	n.substitute(nil)
	return n.reads(nil, func(m model.Member, table model.Table) *connection.Query {
		q, _ := target.Lookup(m, table)
		return q
	})
}

// Filter returns the reads that one filter makes by itself, or under a NOT. It leaves out the filters inside it.
func (t Trial) Filter(target *model.Target, filter *model.Filter, negated bool) Reads {
	test := withPlaceholder(filter)
	if negated {
		test = predicate.Negate(test)
	}
	n := t.narrower(target)
	n.filter(test)
	return n.reads(nil, func(_ model.Member, table model.Table) *connection.Query {
		return &connection.Query{Table: table.Name}
	})
}

func (t Trial) narrower(target *model.Target) *narrower {
	return &narrower{reader: &reader{Binder: t.binder}, target: target}
}

// withPlaceholder returns a filter as a predicate over fields, as [filterReader] would.
func withPlaceholder(f *model.Filter) connection.Predicate {
	var p connection.Predicate
	column := connection.Column{Name: f.Spelled()}
	switch {
	case f.Kind == model.InSQL:
		p = f.SQL.Blank()
	case f.Kind != model.Test || f.Field == model.TypeName:
		p = predicate.True
	case f.Op == connection.IsNull:
		p = predicate.IsNull(column, true)
	case f.Op == connection.In: // it is a seek for each value
		p = predicate.Test(column, connection.Eq, anyValue)
	default:
		p = predicate.Test(column, f.Op, anyValue)
	}
	for _, relation := range slices.Backward(f.Steps) {
		p = connection.Exists{Table: relation, Where: p}
	}
	return p
}

// testSlots is [narrower.testID] for a placeholder, which is no global ID.
func (n *narrower) testSlots(s scope, slots []int, c connection.Condition) connection.Predicate {
	var tests []connection.Predicate
	for _, slot := range slots {
		tests = append(tests, n.testSlot(s, slot, c))
	}
	return predicate.All(tests...)
}

// reads adds what the narrower has gathered to the shared query of each part.
// Its keyReader reads nothing, and so has no errors.
func (n *narrower) reads(via *Via, shared func(model.Member, model.Table) *connection.Query) Reads {
	var reads Reads
	keys := &keyReader{trial: &reads}
	parts, _ := n.narrowed().resolveWith(keys)
	i := -1
	for member, table := range n.target.Parts() {
		i++
		m := n.target.Members[member]
		var part connection.Narrowing
		if len(parts) > 0 {
			part = parts[i]
		}
		if part.Exclude {
			continue
		}
		q := applied(shared(m, table), &part)
		if via == nil {
			reads.Rows = append(reads.Rows, Read{m.Type, table, q})
			continue
		}
		for _, end := range via.endsAt(i) {
			reads.Rows = append(reads.Rows, Read{m.Type, table, keys.matching(*q, end.columns, end.rules)})
		}
	}
	if via != nil {
		reads.Hops = via.hopReads(keys)
	}
	return reads
}

// applied changes a query as the engine would for a narrowing.
func applied(q *connection.Query, part *connection.Narrowing) *connection.Query {
	predicate.NarrowQuery(q, predicate.OfNarrowing(part))
	if link := q.Through; link != nil {
		link.Where = append(link.Where, part.LinkWhere...)
		link.SQL = append(link.SQL, part.LinkSQL...)
		link.Filter = part.LinkFilter
	}
	substitute := func(c *connection.Column) {
		if with, ok := part.Substitute[*c]; ok {
			*c = with
		}
	}
	for i := range q.Order {
		substitute(&q.Order[i].Column)
	}
	for i := range q.Match {
		substitute(&q.Match[i])
	}
	return q
}

// endsAt returns the different ways in which the paths lead into one part.
func (v *Via) endsAt(part int) (ends []pathEnd) {
	for _, path := range v.paths {
		for _, end := range path.ends {
			known := slices.ContainsFunc(ends, func(other pathEnd) bool { return reflect.DeepEqual(other, end) })
			if end.part == part && !known {
				ends = append(ends, end)
			}
		}
	}
	return ends
}

func (v *Via) hopReads(keys *keyReader) (reads []Read) {
	for _, path := range v.paths {
		for _, h := range path.hops {
			for _, from := range h.tables {
				q := *from.query
				q.Columns = nil
				reads = append(reads, Read{h.typ, from.table, keys.matching(q, q.Match, from.rules)})
			}
		}
	}
	return reads
}

// matching returns the query of the rows that have a key in some columns, and pass some rules.
func (r *keyReader) matching(q connection.Query, columns []connection.Column, rules connection.Predicate) *connection.Query {
	resolved, _ := r.resolveInside(connection.Exists{From: columns, Where: rules})
	q.Match = resolved.From
	predicate.NarrowQuery(&q, resolved.Where)
	return &q
}

// noteKeys takes the place of reading far keys. It gives two, so that their test is the one that many would make.
func (r *Reads) noteKeys(far scope, q *connection.Query, where connection.Predicate) [][]connection.Value {
	predicate.NarrowQuery(q, where)
	r.Keys = append(r.Keys, Read{far.typ, far.table, q})
	return [][]connection.Value{
		slices.Repeat([]connection.Value{anyValue}, len(q.Columns)),
		slices.Repeat([]connection.Value{connection.IntValue(1)}, len(q.Columns)),
	}
}
