package infer

import (
	"fmt"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// reference is a foreign key between two tables that are served.
type reference struct {
	child, parent *table
	from, to      []*column
	// role is what the parent is to the child: "origin" for flights.origin_id.
	role words
}

// relation is a field that leads to another type. Its listing is nil if it gives one row.
type relation struct {
	name     string
	target   *table
	from, to []*column // nil for the key
	through  *table
	listing  *listing
}

// resolve returns nothing if the source does not show both ends of a foreign key.
func (t *table) resolve(key connection.ForeignKey) (from []*column, parent *table, to []*column) {
	parent = t.siblings[key.Table]
	if parent != nil {
		from, to = t.named(key.Columns), parent.named(key.To)
		if from != nil && len(from) == len(to) {
			return from, parent, to
		}
	}
	return nil, nil, nil
}

// relate names the fields that lead to one parent first, since those have the plainest names.
func (s *schema) relate() {
	references := mapped(s.tables, (*table).references)
	pairs := make([][]*reference, len(s.tables))
	for i, t := range s.tables {
		pairs[i] = t.linked(references[i])
		t.link = pairs[i] != nil && len(references[i]) == 2 && within(t.columns, slices.Concat(t.key, pairs[i][0].from, pairs[i][1].from))
	}
	// A table that others refer to is more than a link.
	for _, r := range slices.Concat(references...) {
		r.parent.link = false
	}
	for rank := range 2 {
		for _, step := range []func(*reference, []*reference){(*reference).addForward, (*reference).addBackward} {
			for i, t := range s.tables {
				for _, r := range references[i] {
					if !t.link && t.rank() == rank {
						step(r, references[i])
					}
				}
			}
		}
		for i, pair := range pairs {
			if pair != nil && s.tables[i].rank() == rank {
				addThrough(pair[0], pair[1])
				addThrough(pair[1], pair[0])
			}
		}
	}
}

func (t *table) references() []*reference {
	var references []*reference
	for _, key := range t.ForeignKeys {
		r := &reference{child: t}
		r.from, r.parent, r.to = t.resolve(key)
		if why := r.obstacle(); why != "" {
			t.notes = append(t.notes, fmt.Sprintf("The foreign key %q to %q is left out: %s.", key.Columns, key.Table, why))
			continue
		}
		if sameSet(r.to, r.parent.key) && len(r.to) == len(r.parent.key) {
			r.from, r.to = mapped(r.parent.key, func(c *column) *column { return r.from[slices.Index(r.to, c)] }), r.parent.key
		}
		twin := func(o *reference) bool { return slices.Equal(o.from, r.from) && slices.Equal(o.to, r.to) }
		r.role = r.findRole()
		if !slices.ContainsFunc(references, twin) {
			references = append(references, r)
		}
	}
	// Engines list foreign keys in different orders.
	place := func(r *reference) []int {
		return mapped(r.from, func(c *column) int { return slices.Index(t.columns, c) })
	}
	slices.SortStableFunc(references, func(a, b *reference) int { return slices.Compare(place(a), place(b)) })
	return references
}

func (r *reference) obstacle() string {
	if r.parent == nil || r.parent.leftOut != "" || r.parent.internal != "" {
		return "that table, or its column, is not served"
	}
	for i, from := range r.from {
		switch to := r.to[i]; {
		case from.leftOut != "" || to.leftOut != "" || from.Unordered || to.Unordered:
			return "its columns cannot be read or compared"
		case !from.Kind.ComparesWith(to.Kind) && (from.Kind != connection.Text && to.Kind != connection.Text || from.Kind == connection.List || to.Kind == connection.List):
			return fmt.Sprintf("it compares %s with %s", from.Kind, to.Kind)
		}
	}
	return ""
}

// findRole takes the column's name without the ending that marks it as a key. Of several columns it
// takes the last, since those before it are mostly a tenant's.
func (r *reference) findRole() words {
	last := len(r.from) - 1
	name, target := split(r.from[last].Name), split(r.to[last].Name)
	if slices.Equal(name, target) && r.child != r.parent {
		return r.parent.noun
	}
	if len(name) > 0 && (slices.Contains([]string{"id", "uuid", "fk", "key", "ref"}, name.last()) || len(target) > 0 && name.last() == target.last()) {
		name = name[:len(name)-1]
	} else if len(name) > 1 && (name[0] == "id" || name[0] == "fk") {
		name = name[1:]
	}
	return name.or(r.parent.noun...)
}

// far returns the parent's columns as @relation needs them, which is not at all if they are its key.
func (r *reference) far() []*column {
	if slices.Equal(r.to, r.parent.key) {
		return nil
	}
	return r.to
}

func (r *reference) addForward([]*reference) {
	longer := r.role.plus(r.parent.noun...)
	if r.role.last() == r.parent.noun.last() {
		longer = r.role.plus("row")
	}
	name := r.child.fields.take(words.camel, r.role, longer)
	r.child.relations = append(r.child.relations, &relation{name: name, target: r.parent, from: r.from, to: r.far()})
}

func (r *reference) addBackward(all []*reference) {
	back, noun := &relation{target: r.child, from: r.far(), to: r.from}, r.child.noun
	if !r.child.unique(r.from) {
		back.listing, noun = &listing{table: r.child, front: r.from}, noun.plural()
	}
	candidates := []words{noun, noun.plus("by").plus(r.role...)}
	if r.child == r.parent && back.listing != nil && r.role.camel() == "parent" {
		candidates[0] = words{"children"}
	} else if r.child == r.parent || slices.ContainsFunc(all, func(o *reference) bool { return o != r && o.parent == r.parent }) {
		candidates = candidates[1:]
	}
	back.name = r.parent.fields.take(words.camel, candidates...)
	r.parent.relations = append(r.parent.relations, back)
}

// linked returns the two references of which the table holds each pair once, or nil.
func (t *table) linked(references []*reference) []*reference {
	for _, set := range t.uniques() {
		pair := slices.DeleteFunc(slices.Clone(references), func(r *reference) bool {
			// A reference that another one holds is a tenant's, which both sides share.
			held := slices.ContainsFunc(references, func(o *reference) bool { return len(o.from) > len(r.from) && within(r.from, o.from) })
			return held || r.far() != nil || !within(r.from, set) || t.unique(r.from)
		})
		if len(pair) == 2 && within(set, slices.Concat(pair[0].from, pair[1].from)) {
			return pair
		}
	}
	return nil
}

// addThrough gives the parent of one side of a link the rows of the other.
func addThrough(near, far *reference) {
	link, noun := near.child, far.role.plural()
	candidates := []words{noun, noun.plus("via").plus(link.noun...)}
	content := func(c *column) bool {
		return !slices.Contains(slices.Concat(link.key, near.from, far.from), c) && !c.Kind.ComparesWith(connection.Time)
	}
	if slices.ContainsFunc(link.columns, content) {
		candidates = candidates[1:] // the products of a user's reviews are not the user's products
	}
	near.parent.relations = append(near.parent.relations, &relation{
		name:   near.parent.fields.take(words.camel, candidates...),
		target: far.parent, from: near.from, to: far.from, through: link,
		listing: &listing{table: far.parent, front: near.from, link: far},
	})
}
