package sqlsource

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
)

// columnUse identifies a derived column of a query.
type columnUse struct {
	scope    scope
	column   connection.Column
	compared bool
}

// derive resolves a derived column. Asked again, it gives the same SQL, so that a sort and a test of one
// column are known to be about the same thing.
func (r *resolver) derive(s scope, c connection.Column, compared bool) *Column {
	use := columnUse{s, c, compared}
	if column, ok := r.derived[use]; ok {
		return column
	}
	var column *Column
	switch derived := c.Derived.(type) {
	case *connection.Expression:
		column = r.expression(s.table, c, connection.Clause(*derived), compared)
	case *connection.Guarded:
		column = r.guarded(s, derived, compared)
	case *connection.Related:
		column = r.relatedColumn(s, derived, compared)
	case *connection.Linked:
		column = r.linked(s, derived, compared)
	default:
		r.err = fmt.Errorf("an SQL source cannot work out a %T", derived)
	}
	if r.derived == nil {
		r.derived = map[columnUse]*Column{}
	}
	r.derived[use] = column
	return column
}

func (r *resolver) guarded(s scope, g *connection.Guarded, compared bool) *Column {
	when, raw := r.predicate(s, g.When), r.find(s, g.Column, compared)
	if r.err != nil {
		return nil
	}
	if !compared && slices.Contains((&connection.Query{Filter: g.When}).Needs(), connection.CanExists) {
		when = r.dialect.forOneRow(when)
	}
	return raw.within(func(c *Column) string { return "(CASE WHEN " + when + " THEN " + c.SQL + " END)" })
}

func (r *resolver) relatedColumn(s scope, related *connection.Related, compared bool) *Column {
	row := r.related(s, related.Row)
	if r.err != nil {
		return nil
	}
	far := scope{table: row.table}
	column := r.find(far, related.Column, compared)
	var key []*Column
	if !slices.Equal(related.Key, related.Row.To) { // or else there is one row at most
		key = r.columns(far, related.Key, true, nil)
	}
	if r.err != nil {
		return nil
	}
	return column.within(func(c *Column) string {
		value := row.expose(c)
		order := make([]string, len(key))
		for i, k := range key {
			order[i] = row.expose(k).SQL
		}
		return r.fragment(func(w *Writer) {
			w.SQL("(SELECT ", value.SQL).subquery(row)
			if len(order) > 0 {
				w.SQL(" ORDER BY ", strings.Join(order, ", "))
			}
			w.SQL(" LIMIT 1)")
		})
	})
}

func (r *resolver) linked(s scope, l *connection.Linked, compared bool) *Column {
	if s.link == nil {
		r.err = fmt.Errorf("%s is a column of a link table, and the query has none", l)
		return nil
	}
	column := r.find(scope{table: s.link.table}, l.Column, compared)
	if r.err != nil {
		return nil
	}
	return s.link.expose(column)
}

// within returns the column whose SQL wrap makes of c's. It has the values of c or NULL, and compares as c does.
func (c *Column) within(wrap func(*Column) string) *Column {
	carried := *c
	carried.SQL = c.Carry.Of(c.SQL)
	out := &Column{Info: c.Info, Type: c.Type, SQL: wrap(&carried), Collate: c.Collate, Computed: true}
	out.derived, out.unlearned = true, c.unlearned
	out.Info.Nullable, out.Carry = true, ""
	out.Refers, out.spelling = c.Refers, c.spelling
	if c.Detach != nil {
		c.Detach(out)
	}
	if c.mixed != nil && c.mixed.is(c) {
		out.mixed = out
	} else if c.mixed != nil {
		out.mixed = c.mixed.within(wrap)
	}
	return out
}

// expression resolves an author's SQL that binds values. Its type is found once, with NULL for each value.
// Then the request's own SQL takes the place of that.
func (r *resolver) expression(t *Table, c connection.Column, e connection.Clause, compared bool) *Column {
	read := r.dialect.readExpression(e.Text)
	bound := r.bind(t, e, read)
	if r.err != nil {
		return nil
	}
	if read.Subquery && !compared {
		bound = r.dialect.forOneRow(bound)
	}
	if cast := r.dialect.castType(read.Cast); cast != nil && c.Kind == connection.Null && c.Path == "" && isNumber(cast.Stored) {
		c.Kind = cast.Stored
	}
	// The comment keeps the text unlike any SQL that an engine puts around it.
	blank := connection.Column{SQL: "/* unbound */ " + strings.Join(e.Text, " NULL "), Path: c.Path, Kind: c.Kind, Item: c.Item}
	bind := func(c *Column) string { return strings.ReplaceAll(c.SQL, Parenthesize(blank.SQL), bound) }
	column, ok := t.columns.get(blank)
	if !ok || compared && column.unlearned {
		var err error
		if column, err = r.describeExpression(t, blank, bind, compared); err != nil {
			r.err = fmt.Errorf("%s of %s: %w", c, t.Info.Name, err)
			return nil
		}
		t.columns.put(blank, column)
	}
	if compared && column.mixed != nil { // no guess at its spelling holds for all values that may be bound
		column = column.mixed
	}
	if !compared && r.dialect.Coerces && column.Stored == connection.Float && (c.Kind == connection.Int || c.Kind == connection.Decimal) {
		column = column.unrounded(c.Kind)
	}
	return column.within(bind)
}

// unrounded returns the column with its values as the engine works them out. MySQL describes id + NULL as a
// double, though id + 1 is an integer, which a double might round.
func (c *Column) unrounded(kind connection.Kind) *Column {
	exact := *c
	exact.Carry, exact.Lift, exact.Expected = "", LiftText(kind), "of the field's type"
	return &exact
}

func (r *resolver) describeExpression(t *Table, blank connection.Column, bind func(*Column) string, compared bool) (*Column, error) {
	column, err := r.locate(r.ctx, t, blank)
	switch {
	case err != nil:
		return nil, err
	case column.Info.Type == "null":
		return nil, errors.New("its type depends on its values; state it with CAST")
	case r.dialect.Dynamic == nil:
		return r.interpret(t, *column, blank, func(c *Column) ([]connection.Value, error) {
			bound := *c
			bound.SQL = bind(c)
			return r.sample(r.ctx, r.writer(), t, &bound, compared)
		})
	case blank.Kind == connection.Null && blank.Path == "":
		return r.dialect.ofAnyClass(*column), nil
	}
	return r.interpret(t, *column, blank, nil)
}

// ofAnyClass is for an expression that has no type, as in SQLite. Its values are served as they come, and
// a cursor's are bound as they were served.
func (d *Dialect) ofAnyClass(c Column) *Column {
	number := c
	d.Dynamic(&number, connection.Float)
	d.Dynamic(&c, connection.Text)
	c.Info.Kind, c.Stored, c.Lift, c.Test = connection.Null, connection.Null, nil, nil
	c.Fit = func(v connection.Value) Fitted {
		if isNumber(v.Kind()) {
			return number.Fit(v)
		}
		return FitAny(v)
	}
	return &c
}
