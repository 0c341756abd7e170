package catalog

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/base/nearest"
	"github.com/riffle-graphql/riffle/internal/schema/model"
)

func (b *builder) addColumn(f *model.Field) {
	def := f.Definition
	f.Scalar = b.scalar(def.Type)
	if f.Scalar == nil || f.Owner.Name == b.query.Name {
		b.add(def.Position, "%s cannot read a column; @column goes on a scalar or enum field of a type with @rows", f.Path())
		f.Role = model.Computed
		return
	}
	u, _ := find(def.Directives, "column")
	c := connection.Column{Name: u.text("name"), SQL: u.text("sql"), Path: u.text("path"), Kind: f.Scalar.Kind}
	if f.Scalar.Depth > 0 {
		c.Kind, c.Item = connection.List, f.Scalar.Kind
	}
	switch {
	case c.Name != "" && c.SQL != "":
		b.add(u.Position, "@column has both name and sql; keep one")
		c.SQL = ""
	case c.Name == "" && c.SQL == "":
		c.Name = model.ColumnName(f.Name)
	}
	c.Path = strings.TrimPrefix(c.Path, "$.")
	if u.has("path") && slices.Contains(strings.Split(c.Path, "."), "") || strings.ContainsAny(c.Path, "[]") {
		b.add(u.Position, "the path %q is not keys and indexes between dots; write it like \"items.0.sku\"", u.text("path"))
	}
	if c.SQL != "" {
		derived := derivedFromSQL(b.parseSQL(c.SQL, argumentInputs(f), u.Position), c)
		if argumentsRead(derived.SQL) != nil {
			f.Role, f.Derived = model.Expression, derived
			return
		}
		if derived.Column.Derived != nil {
			f.Slots = []int{f.Owner.DerivedSlot(derived)}
			return
		}
	}
	f.Slots = []int{f.Owner.Slot(c)}
}

// linkExpression completes a field whose SQL reads its arguments. It is read by the key of its row, once for each
// selection, so that aliases may differ in their values.
func (b *builder) linkExpression(f *model.Field) {
	if len(f.Owner.Tables) == 0 {
		b.add(f.Definition.Position, "%s has SQL, and %s has no @rows to run it on; add them, or remove @column", f.Path(), f.Owner.Name)
		return
	}
	f.Slots = f.Owner.Key
	if u, ok := find(f.Definition.Directives, "restrict"); ok {
		f.Derived.Rule = b.rule(f.Owner, u)
	}
	if f.Derived.Rule != nil && f.Definition.Type.NonNull {
		b.add(f.Definition.Position, "%s is null for callers who may not see it; remove the !", f.Path())
	}
}

// column returns the field of that name if it reads a column, and otherwise reports why not.
func (b *builder) column(t *model.Type, name string, at *ast.Position) *model.Field {
	f := t.Field(name)
	if f != nil && b.Application && len(t.Tables) == 0 && f.Role == model.Computed && b.scalar(f.Definition.Type) != nil {
		f.Role = model.Column // read from the application's own struct
		b.addColumn(f)
	}
	switch {
	case f == nil:
		b.add(at, "%s has no field %s; %s", t.Name, name, nearest.Or(name, fieldNames(b.defs[t.Name]), "add it, with @hidden if clients should not see it"))
	case f.Role == model.GlobalID:
		b.add(at, "%s is the global ID, not a column; add a field such as rowId: BigInt! @column(name: \"id\") @hidden, and name that", f.Path())
	case f.Role == model.Expression:
		b.add(at, "%s has a value only for its arguments, so nothing can go by it; use @filter(sql) or @sort(sql) with the connection's own arguments", f.Path())
	case f.Role != model.Column && !b.isDefined(f.Definition.Type.Name()): // reported elsewhere
	case f.Role != model.Column:
		b.add(at, "%s is not a column; name a field that is", f.Path())
	default:
		return f
	}
	return nil
}

// slots returns the slots of the named fields, in which the global ID stands for the key.
func (b *builder) slots(t *model.Type, names []string, at *ast.Position) ([]int, bool) {
	var slots []int
	ok := true
	for _, name := range names {
		if f := t.Field(name); f != nil && f.Role == model.GlobalID {
			slots = append(slots, t.Key...)
		} else if f := b.column(t, name, at); f != nil {
			slots = append(slots, f.Slots...)
		} else {
			ok = false
		}
	}
	return slots, ok
}
