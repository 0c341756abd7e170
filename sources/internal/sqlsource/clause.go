package sqlsource

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/internal/query/caller"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// binding says how to bind the value of one gap of a clause: which types it must fit.
type binding struct {
	// types is empty if the value is bound as it is.
	types []gapType
	// numeric is true if the value is text that the engine goes on to compare with a number.
	numeric bool
	// untyped is true if nothing in the clause says what the value is, as in "? IS NULL".
	untyped bool
}

// clause returns an author's SQL as a fragment in parentheses. Its values are fitted to what they are compared
// with, since MySQL, left to itself, takes "7f3a" to equal 7.
func (r *resolver) clause(t *Table, c connection.Clause) string {
	return r.bind(t, c, r.dialect.read(c.Text))
}

// bind is [resolver.clause] for SQL that has been read, which may be an expression.
func (r *resolver) bind(t *Table, c connection.Clause, read sqlclause.Clause) string {
	r.fullText = r.fullText || read.FullText
	if len(c.Text) == 1 {
		return Parenthesize(c.Text[0])
	}
	parameters := make([][]parameter, len(read.Gaps))
	for i := 0; i < len(parameters) && r.err == nil; i++ {
		parameters[i], r.err = r.parameters(t, c, read, i)
	}
	read = r.dialect.withoutEmptyLists(c, read, parameters)
	return r.fragment(func(w *Writer) { w.clause(read, parameters) })
}

// clause writes an author's SQL with some parameters in each gap.
func (w *Writer) clause(read sqlclause.Clause, parameters [][]parameter) {
	w.SQL("(", read.Text[0])
	for i, after := range read.Text[1:] {
		for j, p := range parameters[i] {
			w.comma(j).Bind(p.template, p.value)
		}
		w.SQL(after)
	}
	w.SQL(closing(read.Text[len(read.Text)-1]))
}

// origin is where a value of a clause comes from.
type origin int

const (
	fromApplication origin = iota
	fromClaim
	fromArgument
)

func originOf(c connection.Clause, value int) origin {
	switch {
	case c.Claims == nil:
		return fromApplication
	case c.Claims[value] == "":
		return fromArgument
	}
	return fromClaim
}

// parameters returns what is bound in one gap: its value, or the items of a list.
func (r *resolver) parameters(t *Table, c connection.Clause, read sqlclause.Clause, i int) ([]parameter, error) {
	gap := read.Gaps[i]
	from := originOf(c, gap.Value)
	s, err := r.binding(t, read, i, from)
	// Any value but a claim has a type of its own to fall back on.
	if err != nil && (from == fromClaim || from == fromArgument && r.dialect.InfersParameters) {
		if wrong := r.tryClause(t, read, "", Discard); wrong != nil { // a mistake in the SQL is the better thing to hear of
			return nil, wrong
		}
		return nil, fmt.Errorf("cannot tell the type of the claim %q: %w", c.Claims[gap.Value], err)
	}
	var v connection.Value
	if gap.Value < len(c.Values) { // Explain may be given none
		v = c.Values[gap.Value]
	}
	var parameters []parameter
	for _, item := range spread(v, gap.InList) {
		parameters = append(parameters, s.bind(r.dialect, item, from))
	}
	return parameters, nil
}

// split returns the parts of a clause that must all hold. See [sqlclause.Split].
func (d *Dialect) split(c connection.Clause) []connection.Clause {
	texts := d.splits.obtain(strings.Join(c.Text, "\x00"), func() [][]string { return sqlclause.Split(d.Syntax, slices.Clone(c.Text)) })
	parts := make([]connection.Clause, len(texts))
	start := 0
	for i, text := range texts {
		end := start + len(text) - 1
		parts[i].Text = text
		if end <= len(c.Values) {
			parts[i].Values = c.Values[start:end]
		}
		if c.Claims != nil {
			parts[i].Claims = c.Claims[start:end]
		}
		start = end
	}
	return parts
}

func (d *Dialect) read(text []string) sqlclause.Clause {
	return d.clauses.obtain(strings.Join(text, "\x00"), func() sqlclause.Clause { return sqlclause.Read(d.Syntax, text) })
}

func (d *Dialect) readExpression(text []string) sqlclause.Clause {
	return d.expressions.obtain(strings.Join(text, "\x00"), func() sqlclause.Clause { return sqlclause.ReadExpression(d.Syntax, text) })
}

// spread turns a list in an IN list into its items. SQL has no empty list, so that becomes NULL.
func spread(v connection.Value, inList bool) []connection.Value {
	if !inList || v.Kind() != connection.List {
		return []connection.Value{v}
	}
	if items := v.Items(); len(items) > 0 {
		return items
	}
	return []connection.Value{{}}
}

var errUntyped = errors.New("state it with CAST, as in CAST(:sub AS CHAR) or CAST(:sub AS DECIMAL(20))")

// binding finds the types of one gap. If it fails, its result leaves the value as it is.
func (r *resolver) binding(t *Table, read sqlclause.Clause, i int, from origin) (binding, error) {
	gap := read.Gaps[i]
	switch {
	case onlyTestedForNull(gap):
		return binding{untyped: true}, nil
	case from == fromApplication && !r.dialect.Coerces, from == fromArgument && !slices.ContainsFunc(gap.Uses, meetsAType):
		return binding{}, nil
	case r.dialect.InfersParameters:
		return r.inferredBinding(t, read, i)
	case len(gap.Uses) == 0:
		return binding{}, errUntyped
	}
	var s binding
	for _, use := range gap.Uses {
		c, err := r.typeOf(t, use)
		if err != nil {
			return binding{}, fmt.Errorf("%w; %w", err, errUntyped)
		}
		if c != nil {
			s.types = append(s.types, gapType{c, use.Limit})
		}
	}
	for _, use := range gap.Later {
		// The value has a type already, so it is no mistake if this one is unknown.
		if c, err := r.typeOf(t, use); err == nil && c != nil && isNumber(c.Info.Kind) {
			s.numeric = true
		}
	}
	return s, nil
}

func meetsAType(u sqlclause.Use) bool {
	return u.Role == sqlclause.Compared || u.Role == sqlclause.Cast
}

func onlyTestedForNull(gap *sqlclause.Gap) bool {
	return len(gap.Uses) > 0 && !slices.ContainsFunc(gap.Uses, func(u sqlclause.Use) bool { return u.Role != sqlclause.NullTest })
}

// typeOf returns a column of the type that a use asks for, or nil if any value will do.
func (r *resolver) typeOf(t *Table, use sqlclause.Use) (*Column, error) {
	switch use.Role {
	case sqlclause.Boolean:
		return anyBoolean, nil
	case sqlclause.Number:
		return anyNumber, nil
	case sqlclause.Flag:
		return numberOrBoolean, nil
	case sqlclause.Text:
		return anyText, nil
	case sqlclause.Literal:
		return r.dialect.literalText(), nil
	case sqlclause.Cast:
		if c := r.dialect.castType(use.Type); c != nil {
			return c, nil
		}
		return r.operand(t, sqlclause.Operand{SQL: "CAST(NULL AS " + use.Type + ")"}, use.Limit)
	case sqlclause.Compared:
		c, err := r.operand(t, use.Operand, use.Limit)
		switch {
		case c == nil || c.Stored != connection.JSON:
			return c, err
		case use.Limit != sqlclause.NoLimit: // every JSON number is less than every JSON string
			return nil, fmt.Errorf("%s is JSON, which may be a number or text", use.Operand.SQL)
		}
	}
	return nil, nil
}

// operand resolves what a value is compared with. It returns nil if that has no one type for a value to fit.
func (r *resolver) operand(t *Table, o sqlclause.Operand, limit sqlclause.Limit) (*Column, error) {
	t, from, err := r.locateOperand(t, o)
	if err != nil {
		return nil, err
	}
	c, err := r.column(r.ctx, t, from, true)
	if err != nil || c.unlearned {
		return nil, err
	}
	confirmed, err := r.confirm(r.ctx, t, c)
	if err != nil {
		return nil, err
	}
	r.compares(t, confirmed)
	switch {
	case confirmed != c.mixed:
		return confirmed, nil
	case c.Info.Kind == c.Stored && limit == sqlclause.NoLimit: // it holds both numbers and text, and either may be equal
		return nil, nil
	}
	// The Fit of a mixed column is for an expression over it, and the clause has the column itself.
	return &Column{Info: c.Info, Type: Type{Stored: c.Stored, Fit: FitAny}}, nil
}

func (r *resolver) locateOperand(own *Table, o sqlclause.Operand) (*Table, connection.Column, error) {
	for _, name := range o.Tables {
		t, err := own, error(nil)
		if name != "" {
			t, err = r.table(r.ctx, name)
		}
		if errors.Is(err, connection.ErrNoTable) {
			break
		}
		if err != nil {
			return nil, connection.Column{}, err
		}
		if t.find(o.Column, r.dialect) != nil {
			return t, connection.Column{Name: o.Column}, nil
		}
	}
	return own, connection.Column{SQL: o.SQL}, nil
}

// inferredBinding is for PostgreSQL, which gives each parameter a type by its use, and can say which.
func (r *resolver) inferredBinding(t *Table, read sqlclause.Clause, i int) (binding, error) {
	key := func(i int) connection.Column {
		return connection.Column{SQL: strings.Join(read.Text, "\x00"), Path: strconv.Itoa(i)}
	}
	c, ok := t.columns.get(key(i))
	if !ok {
		types, err := r.parameterTypes(t, read)
		if err != nil {
			return binding{}, err
		}
		for j, learned := range types {
			t.columns.put(key(j), learned)
		}
		c = types[i]
	}
	r.compares(t, c)
	s := binding{types: []gapType{{column: c}}}
	for _, use := range read.Gaps[i].Uses {
		s.types[0].limit = use.Limit
		if use.Role != sqlclause.Cast {
			continue
		}
		// The server's type has no length or scale, to which a cast would cut the value.
		if sized := r.dialect.castType(use.Type); sized != nil && (sized.Stored == connection.Text || strings.Contains(use.Type, "(")) {
			s.types = append(s.types, gapType{sized, use.Limit})
		}
	}
	return s, nil
}

// tryClause has the engine check a clause with NULL in every gap. Its one row ends with any further columns.
func (r *resolver) tryClause(t *Table, read sqlclause.Clause, columns string, row rowFunc) error {
	blank := make([][]parameter, len(read.Gaps))
	for i, gap := range read.Gaps {
		blank[i] = []parameter{binding{untyped: onlyTestedForNull(gap)}.bind(r.dialect, connection.Value{}, fromClaim)}
	}
	w := &Writer{dialect: r.dialect}
	w.SQL("SELECT (SELECT 1 FROM ", t.SQL, " WHERE ").clause(read, blank)
	if read.Expression {
		w.SQL(" IS NULL")
	}
	w.SQL(" LIMIT 0)", columns)
	return r.engine.Run(caller.Describing(r.ctx), []Statement{{SQL: string(w.sql), Args: w.args, Row: row}})
}

func (r *resolver) parameterTypes(t *Table, read sqlclause.Clause) ([]*Column, error) {
	var columns strings.Builder
	for i := range read.Gaps {
		fmt.Fprintf(&columns, ", pg_catalog.pg_typeof($%d)::text", i+1)
	}
	var names []connection.Value
	err := r.tryClause(t, read, columns.String(), func(row []connection.Value) error {
		names = slices.Clone(row[1:])
		return nil
	})
	if err != nil {
		return nil, err
	}
	types := make([]*Column, len(names))
	for i, name := range names {
		types[i] = r.inferredType(t, name.String())
	}
	return types, r.ctx.Err()
}

func (r *resolver) inferredType(t *Table, name string) *Column {
	described, err := r.column(r.ctx, t, connection.Column{SQL: "NULL::" + name}, true)
	if err != nil { // such as a type in a schema without USAGE; the server then refuses what does not fit
		return anyText
	}
	c := *described
	c.Param = "" // the parameter has its type
	if c.Info.Kind == connection.Int && c.Info.Small {
		c.Fit = rounding.ToInt(32)
		if name == "smallint" {
			c.Fit = rounding.ToInt(16)
		}
	}
	return &c
}
