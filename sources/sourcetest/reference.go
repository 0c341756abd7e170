package sourcetest

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffle-graphql/riffle/connection"
)

// The reference answers reads without connection.Compare, Convert or Holds, on which sources rely,
// so that a fault in those cannot hide by being on both sides.

// point is a value on the scale of a column: an amount for numbers and times, and otherwise bytes.
type point struct {
	null   bool
	amount *big.Rat
	bytes  string
}

// place puts a value on the scale of a kind, and reports whether it has a place there.
func place(v connection.Value, kind connection.Kind) (point, bool) {
	switch {
	case v.IsNull():
		return point{null: true}, true
	case kind == connection.Int || kind == connection.Float || kind == connection.Decimal:
		amount, ok := new(big.Rat).SetString(v.String())
		return point{amount: amount}, ok
	case kind == connection.Time || kind == connection.Date:
		return placeTime(v)
	case kind == connection.Bytes:
		return point{bytes: string(v.Bytes())}, true
	case kind == connection.UUID:
		return point{bytes: strings.ToLower(v.String())}, len(v.String()) == 36
	}
	return point{bytes: v.String()}, true // "false" sorts before "true"
}

func placeTime(v connection.Value) (point, bool) {
	if sign := v.Infinite(); sign != 0 {
		return point{amount: big.NewRat(int64(sign)*math.MaxInt64, 1)}, true
	}
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly} {
		if t, err := time.Parse(layout, v.String()); err == nil {
			seconds := big.NewRat(t.Unix(), 1)
			return point{amount: seconds.Add(seconds, big.NewRat(int64(t.Nanosecond()), 1e9))}, true
		}
	}
	return point{}, false
}

func (p point) compare(other point) int {
	if p.amount != nil {
		return p.amount.Cmp(other.amount)
	}
	return strings.Compare(p.bytes, other.bytes)
}

// cell is a stored value, and its place in its column.
type cell struct {
	value connection.Value
	point
}

type record map[connection.Column]cell

type reference map[string][]record

func newReference() reference {
	ref := reference{}
	for _, t := range Tables() {
		for _, row := range t.Rows {
			r := record{}
			for i, c := range t.Columns {
				r.set(connection.Column{Name: c.Name, Kind: c.Kind, Item: c.Item}, row[i])
			}
			r.setPaths()
			ref[t.Name] = append(ref[t.Name], r)
		}
	}
	return ref
}

func (r record) set(c connection.Column, v connection.Value) {
	p, _ := place(v, c.Kind)
	r[c] = cell{v, p}
}

func (r record) setPaths() {
	var parsed struct {
		Size  int64
		Parts []struct{ SKU string }
	}
	r.set(docSize, null)
	r.set(docSKU, null)
	if json.Unmarshal([]byte(r[doc].value.String()), &parsed) == nil && parsed.Size != 0 {
		r.set(docSize, integer(parsed.Size))
		r.set(docSKU, text(parsed.Parts[0].SKU))
	}
}

func (ref reference) answer(read connection.Read) [][]connection.Value {
	q := read.Query
	after, before := placeBound(q, read.After), placeBound(q, read.Before)
	records := ref.matching(q, read.Equal)
	for i, r := range records {
		records[i] = ref.withDerivedKeys(r, q.Order)
	}
	records = slices.DeleteFunc(records, func(r record) bool {
		toAfter, toBefore := compareKeys(q.Order, r, after), compareKeys(q.Order, r, before)
		return len(after) > 0 && (toAfter < 0 || toAfter == 0 && !read.After.Inclusive) ||
			len(before) > 0 && (toBefore > 0 || toBefore == 0 && !read.Before.Inclusive)
	})
	slices.SortFunc(records, func(a, b record) int { return compareKeys(q.Order, a, b) })
	var rows [][]connection.Value
	for _, r := range records[:min(len(records), read.Limit)] {
		var row []connection.Value
		for _, key := range q.Order {
			row = append(row, r[key.Column].value)
		}
		for _, c := range q.Columns {
			row = append(row, ref.cell(r, c).value)
		}
		rows = append(rows, row)
	}
	return rows
}

func placeBound(q *connection.Query, bound connection.Bound) record {
	r := record{}
	for i, v := range bound.Values {
		r.set(q.Order[i].Column, v)
	}
	return r
}

// compareKeys orders two records by the leading keys that b has.
func compareKeys(order []connection.Key, a, b record) int {
	for _, key := range order {
		x := a[key.Column]
		y, known := b[key.Column]
		switch {
		case !known:
			return 0
		case x.null && y.null:
		case x.null && key.NullsFirst, y.null && !key.NullsFirst:
			return -1
		case x.null || y.null:
			return 1
		case x.compare(y.point) == 0:
		case key.Descending:
			return y.compare(x.point)
		default:
			return x.compare(y.point)
		}
	}
	return 0
}

func (ref reference) matching(q *connection.Query, equal []connection.Value) []record {
	var match []connection.Condition
	for i, c := range q.Match {
		match = append(match, where(c, connection.Eq, equal[i]))
	}
	if q.Through == nil {
		return ref.filter(ref[q.Table], append(match, q.Where...), q.Filter)
	}
	links := ref.filter(ref[q.Through.Table], append(match, q.Through.Where...), q.Through.Filter)
	var linked []record
	for _, r := range ref[q.Table] {
		if i := slices.IndexFunc(links, func(link record) bool { return link[q.Through.From[0]].value == r[q.Through.To[0]].value }); i >= 0 {
			linked = append(linked, withLink(r, links[i]))
		}
	}
	return ref.filter(linked, q.Where, q.Filter)
}

func (ref reference) filter(records []record, conditions []connection.Condition, filter connection.Predicate) []record {
	all := connection.And{filter}
	for _, c := range conditions {
		all = append(all, c)
	}
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !ref.holds(all, r) })
}

func (ref reference) holds(p connection.Predicate, r record) bool {
	switch p := p.(type) {
	case connection.And:
		return !slices.ContainsFunc(p, func(operand connection.Predicate) bool { return !ref.holds(operand, r) })
	case connection.Or:
		return slices.ContainsFunc(p, func(operand connection.Predicate) bool { return ref.holds(operand, r) })
	case connection.Not:
		return !ref.holds(p.Operand, r)
	case connection.Exists:
		return slices.ContainsFunc(ref[p.Table], func(other record) bool { return ref.related(p, r, other) })
	case connection.Condition:
		var operands []point
		for _, v := range p.Values {
			if operand, ok := place(v, p.Column.Kind); ok {
				operands = append(operands, operand)
			}
		}
		return passes(ref.cell(r, p.Column), p, operands)
	}
	return true
}

func (ref reference) related(e connection.Exists, r, other record) bool {
	for i, from := range e.From {
		a, b := ref.cell(r, from), ref.cell(other, e.To[i])
		if a.null || b.null || a.compare(b.point) != 0 {
			return false
		}
	}
	return ref.holds(e.Where, other)
}

// accepted lists the outcomes of comparing a cell with an operand that pass each test.
var accepted = map[connection.Op][]int{
	connection.Eq: {0}, connection.In: {0},
	connection.Gt: {1}, connection.Gte: {0, 1},
	connection.Lt: {-1}, connection.Lte: {-1, 0},
}

func passes(stored cell, c connection.Condition, operands []point) bool {
	switch {
	case c.Op == connection.IsNull:
		return stored.null == c.Values[0].Bool()
	case stored.null:
		return false
	case c.Op == connection.Prefix:
		return strings.HasPrefix(stored.bytes, operands[0].bytes)
	case c.Op == connection.Substring: // the tables have no other letter in two cases
		return strings.Contains(strings.ToUpper(stored.bytes), strings.ToUpper(operands[0].bytes))
	case c.Op == connection.Contains:
		return !slices.ContainsFunc(c.Values, func(v connection.Value) bool { return !slices.Contains(stored.value.Items(), v) })
	case c.Op == connection.Ne:
		return len(operands) == 0 || stored.compare(operands[0]) != 0
	}
	return slices.ContainsFunc(operands, func(p point) bool { return slices.Contains(accepted[c.Op], stored.compare(p)) })
}

// same reports whether a source gave back a stored value. Numbers may change kind, and JSON its spelling.
func same(got, want connection.Value) bool {
	switch {
	case got == want:
		return true
	case want.Kind() == connection.JSON && got.Kind() == connection.JSON:
		var a, b any
		return json.Unmarshal([]byte(got.String()), &a) == nil && json.Unmarshal([]byte(want.String()), &b) == nil && reflect.DeepEqual(a, b)
	case want.Kind().ComparesWith(connection.Int) && got.Kind().ComparesWith(connection.Int):
		a, ok := place(got, connection.Decimal)
		b, _ := place(want, connection.Decimal)
		return ok && a.compare(b) == 0
	}
	return false
}
