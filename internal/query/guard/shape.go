package guard

import (
	"hash/maphash"
	"math/bits"

	"github.com/riffle-graphql/riffle/connection"
)

// callKey is what a scheduler knows of a call before it runs.
type callKey struct {
	table tableKey
	// shape is a hash of the call without its values. Calls of one shape tend to take about as long, so a
	// table's indexed pages can be told from its scans.
	shape uint64
}

// tableKey names what a call reads. A merge, a relation through a link table or a call that reads ahead has a key
// of its own, so that a lock on its second table is not blamed on its first.
type tableKey struct{ first, last, link, ahead string }

// readingAhead returns the key of a call that also reads a table for a lower level, if one is named.
func (k callKey) readingAhead(table string) callKey {
	shape := shapeHash(k.shape)
	shape.text(table)
	k.table.ahead, k.shape = table, uint64(shape)
	return k
}

// keyOf looks only at a call's first and last reads, since it may have thousands.
func keyOf(reads []connection.Read) callKey {
	if len(reads) == 0 {
		return callKey{}
	}
	first, last := &reads[0], &reads[len(reads)-1]
	table := tableKey{first: first.Query.Table, last: last.Query.Table}
	if first.Query.Through != nil {
		table.link = first.Query.Through.Table
	}
	var shape shapeHash
	shape.text(table.link)
	shape.size(len(reads))
	shape.read(first)
	if last != first {
		shape.read(last)
	}
	return callKey{table: table, shape: uint64(shape)}
}

var shapeSeed = maphash.MakeSeed()

type shapeHash uint64

func (h *shapeHash) read(r *connection.Read) {
	q := r.Query
	h.text(q.Table)
	h.flag(r.CountOnly)
	h.flag(q.Filter != nil)
	h.size(len(q.SQL))
	for i := range q.Match {
		h.column(&q.Match[i])
	}
	for i := range q.Order {
		h.column(&q.Order[i].Column)
	}
	for i := range q.Where {
		h.column(&q.Where[i].Column)
		h.text(string(q.Where[i].Op))
		h.size(len(q.Where[i].Values))
	}
}

func (h *shapeHash) column(c *connection.Column) {
	h.text(c.Name)
	h.text(c.SQL)
	h.text(c.Path)
}

func (h *shapeHash) text(s string) {
	if s != "" {
		h.number(maphash.String(shapeSeed, s))
	}
}

// size counts only the binary digits of n, so lists of 100 and 101 values have one shape, and one of 2 has another.
func (h *shapeHash) size(n int) { h.number(uint64(bits.Len(uint(n)))) }

func (h *shapeHash) flag(set bool) {
	if set {
		h.number(1)
	} else {
		h.number(0)
	}
}

func (h *shapeHash) number(n uint64) {
	const fnvPrime = 1099511628211
	*h = (*h ^ shapeHash(n)) * fnvPrime
}
