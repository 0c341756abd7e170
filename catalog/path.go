package catalog

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/query/predicate"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

// step returns the relation that a path goes through, or nil after reporting why it cannot.
func (b *builder) step(t *model.Type, name string, at *ast.Position) *model.Field {
	f := t.Field(name)
	switch {
	case f == nil:
		b.add(at, "%s has no relation %s; %s", t.Name, name, nearest.Or(name, relationNames(t), "add it with @relation, and @hidden if clients should not see it"))
	case f.Definition.Directives.ForName("relation") == nil:
		b.add(at, "%s is not a relation, so a path cannot go through it; %s", f.Path(), nearest.Or(name, relationNames(t), "name a field that has @relation"))
	case f.Target == nil: // reported elsewhere
	case f.Target.Via != nil:
		b.add(at, "%s has via, and a path cannot go through another path; spell out its steps", f.Path())
	case len(f.Target.Members[0].Type.Tables) == 0:
		b.add(at, "%s leads to another subgraph, whose rows Riffle cannot read; use the field that the relation starts from", f.Path())
	case slices.ContainsFunc(f.Definition.Arguments, isRequired):
		b.add(at, "%s has a required argument, which a path cannot give; go through a relation without one, with @hidden if need be", f.Path())
	case b.hasForeignDirective(f):
		b.add(at, "a directive of the application guards %s or its rows, and a path would go around it; use @restrict there, or filter in a resolver", f.Path())
	default:
		b.model.Steps[f] = at
		return f
	}
	return nil
}

func relationNames(t *model.Type) (names []string) {
	for _, f := range t.Fields {
		if f.Definition.Directives.ForName("relation") != nil {
			names = append(names, f.Name)
		}
	}
	return names
}

func isRequired(arg *ast.ArgumentDefinition) bool { return arg.Type.NonNull && arg.DefaultValue == nil }

// hasForeignDirective reports whether an application's directive is on a relation, or on a type that it leads to.
func (b *builder) hasForeignDirective(f *model.Field) bool {
	owners := []string{f.Path(), f.Definition.Type.Name(), f.Target.Name}
	for _, m := range f.Target.Members {
		owners = append(owners, m.Type.Name)
	}
	return slices.ContainsFunc(owners, func(owner string) bool { return b.model.Foreign[owner] })
}

// follow returns the rows at the end of a filter's steps, or nil after reporting a mistake. In a merge, a
// member that lacks a relation has no related rows.
func (b *builder) follow(from *model.Target, filter *model.Filter, at *ast.Position) *model.Target {
	for _, name := range filter.Steps {
		owners := slices.DeleteFunc(slices.Clone(from.Members), func(m model.Member) bool { return m.Type.Field(name) == nil })
		if len(owners) == 0 {
			owners = from.Members[:1] // to report it
		}
		to := &model.Target{}
		for _, m := range owners {
			f := b.step(m.Type, name, at)
			if f == nil {
				return nil
			}
			if to.Name != "" && to.Name != f.Target.Name {
				b.add(at, "%s leads to %s, and in another member of %s to %s; give the two relations different names", f.Path(), f.Target.Name, from.Name, to.Name)
				return nil
			}
			to.Name = f.Target.Name
			for _, far := range f.Target.Members {
				if !slices.ContainsFunc(to.Members, func(known model.Member) bool { return known.Type == far.Type }) {
					to.Members = append(to.Members, model.Member{Type: far.Type})
				}
			}
		}
		filter.Reached = append(filter.Reached, to)
		from = to
	}
	return from
}

// relatedColumn returns the column at the end of a sort's path, or nil after reporting a mistake.
func (b *builder) relatedColumn(t *model.Type, path []string, at *ast.Position) *model.Derived {
	derived := &model.Derived{}
	for _, name := range path[:len(path)-1] {
		if f := t.Field(name); f != nil && (f.Role == model.Paginate || f.Role == model.List) {
			b.add(at, "%s has many rows, so it gives no one value to sort by; sort by SQL that picks one, with @sort(sql)", f.Path())
			return nil
		}
		f := b.step(t, name, at)
		if f == nil || !b.checkJoinable(f, at) {
			return nil
		}
		derived.Steps = append(derived.Steps, f)
		t = f.Target.Members[0].Type
	}
	derived.Field = b.column(t, path[len(path)-1], at)
	if derived.Field == nil {
		return nil
	}
	far := derived.Field.Column()
	noRow := &connection.Related{Row: connection.Exists{Table: t.Tables[0].Name, Where: predicate.False}, Column: far}
	derived.Column = connection.Column{Derived: noRow, Kind: far.Kind, Item: far.Item}
	return derived
}

// checkJoinable reports whether each row finds its related row in one table of its own source.
func (b *builder) checkJoinable(f *model.Field, at *ast.Position) bool {
	if len(f.Target.Members) > 1 {
		b.add(at, "%s leads to several types, and a sort can follow a relation to one only; add a @hidden relation to one of them", f.Path())
		return false
	}
	for _, near := range f.Owner.Tables {
		far := slices.DeleteFunc(slices.Clone(f.Target.Members[0].Type.Tables), func(t model.Table) bool { return !near.Reaches(t) })
		if len(far) != 1 || far[0].Source != near.Source {
			b.add(at, "a sort cannot follow %s, since the rows of the source %q do not find theirs in one table of that source; copy the field into %s, and sort by that",
				f.Path(), near.Source, f.Owner.Name)
			return false
		}
	}
	return true
}
