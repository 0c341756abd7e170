package infer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// listing is a connection: the rows of a table, or those that have a parent's values in front.
type listing struct {
	table *table
	front []*column
	// link, in a many-to-many, leads from the table that front belongs to.
	link *reference

	// orders has the default first.
	orders []order
	// scan is true if no index finds the rows, and remedy then says what would.
	scan   bool
	remedy string
	// sort is the enum of the orders, or nil. The first listing to need it prints it.
	sort     *sortEnum
	ownsSort bool
}

// order leaves out the table's key at its end, which Riffle adds. An empty one is the key alone.
type order []orderKey

type orderKey struct {
	*column
	connection.Direction
}

func (l *listing) sorted() bool {
	return slices.ContainsFunc(l.orders, func(o order) bool { return len(o) > 0 })
}

// plan keeps the orders that the source says an index serves, so that the schema passes its check.
func (l *listing) plan(ctx context.Context) error {
	byKey, err := l.explain(ctx, nil)
	if err != nil {
		return err
	}
	for _, o := range l.candidates() {
		plan, err := l.explain(ctx, o)
		if err != nil {
			return err
		}
		// An order by a foreign key is of little use, and not worth a warning of ties.
		if plan.whole || plan.starts && slices.ContainsFunc(o, func(k orderKey) bool { return !k.foreign }) {
			l.orders = append(l.orders, o)
		}
	}
	if byKey.whole || len(l.orders) == 0 {
		l.orders = slices.Insert(l.orders, 0, nil)
		l.scan, l.remedy = !byKey.whole && (!byKey.Front || byKey.Index == ""), cmp.Or(byKey.Create, byKey.Note)
	}
	return nil
}

type plan struct {
	connection.Plan
	// whole is true if an index serves all of the order, and starts if it serves the first key.
	whole, starts bool
}

func (l *listing) explain(ctx context.Context, o order) (plan, error) {
	t := l.table
	q := &connection.Query{Table: t.Name, Match: mapped(l.front, (*column).read)}
	q.Order = mapped(o.total(t), func(k orderKey) connection.Key { return connection.Key{Column: k.read(), Direction: k.Direction} })
	if l.link != nil {
		q.Through = &connection.Link{Table: l.link.child.Name, From: mapped(l.link.from, (*column).read), To: mapped(t.key, (*column).read)}
	}
	p, err := t.source.Describer.Explain(ctx, q)
	if err != nil {
		return plan{}, fmt.Errorf("reading %q of the source %q: %w", t.Name, t.source.Name, err)
	}
	return plan{p, p.Front && p.Keys >= len(q.Order), p.Front && p.Keys > 0 && p.Index != ""}, nil
}

// total returns the order with the rest of the table's key, which takes the last direction.
func (o order) total(t *table) order {
	last := natural(len(o) > 0 && o[len(o)-1].Descending)
	all := slices.Clone(o)
	for _, c := range t.key {
		if !slices.ContainsFunc(o, func(k orderKey) bool { return k.column == c }) {
			all = append(all, orderKey{c, last})
		}
	}
	return all
}

// natural is a direction as @sort reads it when it does not say where NULLs go.
func natural(descending bool) connection.Direction {
	return connection.Direction{Descending: descending, NullsFirst: descending}
}

// candidates returns what follows the front in each index that starts with it.
func (l *listing) candidates() []order {
	var orders []order
	for _, index := range l.table.Indexes {
		keys, n := l.table.usable(index), len(l.front)
		if l.link != nil || len(keys) <= n || !sameSet(l.front, mapped(keys[:n], func(k orderKey) *column { return k.column })) {
			continue
		}
		o := keys[n:].ascending().short(l)
		if len(o) > 0 && !slices.ContainsFunc(orders, func(other order) bool { return slices.Equal(o, other) }) {
			orders = append(orders, o)
		}
	}
	place := func(o order) []int {
		return mapped(o, func(k orderKey) int { return slices.Index(l.table.columns, k.column) })
	}
	slices.SortStableFunc(orders, func(a, b order) int { return slices.Compare(place(a), place(b)) })
	return orders
}

// usable returns the keys of an index, up to the first that clients may not or cannot sort by.
func (t *table) usable(index connection.Index) order {
	var o order
	for _, key := range index.Keys {
		c := t.byName[key.Column.Name]
		if c == nil || !c.usable() || slices.ContainsFunc(o, func(k orderKey) bool { return k.column == c }) {
			break
		}
		o = append(o, orderKey{c, key.Direction})
	}
	return o
}

// ascending turns an order so that it starts upward. It keeps the index's place for NULLs only where that
// matters: in the nullable keys after the first.
func (o order) ascending() order {
	turned := slices.Clone(o)
	for i, k := range o {
		if o[0].Descending {
			k.Direction = k.Reversed()
		}
		if i == 0 || !k.Nullable {
			k.Direction = natural(k.Descending)
		}
		turned[i] = k
	}
	return turned
}

// short drops the keys at the end that Riffle would add anyway.
func (o order) short(l *listing) order {
	moving := func(o order) order {
		return slices.DeleteFunc(o.total(l.table), func(k orderKey) bool { return slices.Contains(l.front, k.column) })
	}
	for n := range o {
		if slices.Equal(moving(o[:n]), moving(o)) {
			return o[:n]
		}
	}
	return o
}
