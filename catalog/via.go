package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// relateVia relates a connection to the rows at the ends of paths. It follows them once all relations are linked.
func (b *builder) relateVia(f *model.Field, u use, target *model.Target) bool {
	if u.has("from") || u.has("to") || u.has("through") || len(f.Owner.Tables) == 0 {
		b.add(u.Position, "via starts from a row of a type with @rows, and takes the place of from, to and through; give it alone")
		return false
	}
	f.Slots = slices.Clone(f.Owner.Key)
	target.Via = [][]*model.Field{}
	b.afterRelations = append(b.afterRelations, func() {
		for _, text := range u.texts("via") {
			path := b.viaPath(f.Owner, text, target, u.Position)
			if path == nil {
				continue
			}
			target.Via = append(target.Via, path)
			for _, slot := range path[0].Slots {
				if !slices.Contains(f.Slots, slot) {
					f.Slots = append(f.Slots, slot)
				}
			}
		}
	})
	return true
}

// viaPath returns the steps of one path, or nil after reporting a mistake.
func (b *builder) viaPath(from *model.Type, text string, target *model.Target, at *ast.Position) []*model.Field {
	var path []*model.Field
	for name := range strings.SplitSeq(text, ".") {
		if len(path) > 0 {
			previous := path[len(path)-1]
			if len(previous.Target.Members) > 1 {
				b.add(at, "%s leads to several types, which only the last step of a path may; give a path through each of them", previous.Path())
				return nil
			}
			from = previous.Target.Members[0].Type
		}
		step := b.step(from, name, at)
		if step == nil {
			return nil
		}
		if step.Target.TypeFrom != nil {
			b.add(at, "%s has typeFrom, which via cannot follow; go through a relation without it", step.Path())
			return nil
		}
		path = append(path, step)
	}
	for _, m := range path[len(path)-1].Target.Members {
		if !slices.ContainsFunc(target.Members, func(listed model.Member) bool { return listed.Type == m.Type }) {
			b.add(at, "the path %q ends at %s, and the list is of %s; end it at a relation to that", text, m.Type.Name, target.Name)
			return nil
		}
	}
	return path
}
