package connection_test

import (
	"cmp"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// This file says what a page must be, on plain slices of integers. It calls nothing of the engine's.

const null = -1

// item is a row. Its serial is unique in a world, and grows with each insert.
type item struct {
	typ, shard        string
	sort              [2]int
	id, owner, serial int
}

// order has a direction for each sort value that it uses.
type order []connection.Direction

func compareKey(d connection.Direction, a, b int) int {
	switch {
	case a == b:
		return 0
	case a == null && d.NullsFirst, b == null && !d.NullsFirst:
		return -1
	case a == null, b == null:
		return 1
	case d.Descending:
		return b - a
	}
	return a - b
}

func (o order) compare(a, b item) int {
	for i, d := range o {
		if c := compareKey(d, a.sort[i], b.sort[i]); c != 0 {
			return c
		}
	}
	if len(o) > 0 && o[len(o)-1].Descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.typ, b.typ), cmp.Compare(a.shard, b.shard), cmp.Compare(a.id, b.id))
}

// arguments are a client's, with the rows that its cursors were made from.
type arguments struct {
	first, last, seek *int
	after, before     *item
	skip              int
}

type outcome struct {
	Serials        []int
	Previous, Next bool
}

func keep(items []item, test func(item) bool) []item {
	return slices.DeleteFunc(slices.Clone(items), func(it item) bool { return !test(it) })
}

func serials(items []item) (numbers []int) {
	for _, it := range items {
		numbers = append(numbers, it.serial)
	}
	return numbers
}

// page follows the Relay specification, with exact flags, seek and skip. all is in order.
func (o order) page(all []item, a arguments, defaultSize int) outcome {
	if a.first == nil && a.last == nil {
		if a.before != nil && a.after == nil {
			a.last = &defaultSize
		} else {
			a.first = &defaultSize
		}
	}
	seeking := a.seek != nil && a.after == nil && a.before == nil
	early := func(it item) bool {
		return a.after != nil && o.compare(it, *a.after) <= 0 || seeking && a.first != nil && compareKey(o[0], it.sort[0], *a.seek) < 0
	}
	late := func(it item) bool {
		return a.before != nil && o.compare(it, *a.before) >= 0 || seeking && a.first == nil && compareKey(o[0], it.sort[0], *a.seek) > 0
	}
	edges := keep(all, func(it item) bool { return !early(it) && !late(it) })
	out := outcome{Previous: slices.ContainsFunc(all, early), Next: slices.ContainsFunc(all, late)}
	if n := min(a.skip, len(edges)); n > 0 && a.first != nil {
		edges, out.Previous = edges[n:], true
	} else if n > 0 {
		edges, out.Next = edges[:len(edges)-n], true
	}
	between := len(edges)
	if a.first != nil {
		edges, out.Next = edges[:min(*a.first, len(edges))], between > *a.first
	}
	if a.last != nil {
		edges, out.Previous = edges[max(len(edges)-*a.last, 0):], between > *a.last
	}
	out.Serials = serials(edges)
	return out
}
