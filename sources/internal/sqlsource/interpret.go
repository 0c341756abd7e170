package sqlsource

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// readings lists the kinds that a schema may ask of each stored kind, beyond the kind itself.
var readings = map[connection.Kind][]connection.Kind{
	connection.Int:   {connection.Time, connection.Date, connection.Bool},
	connection.Text:  {connection.Time, connection.Date, connection.UUID, connection.JSON, connection.List},
	connection.Bytes: {connection.UUID},
	connection.JSON:  {connection.List},
}

// interpret reads a column as the kind that the schema expects, or else as the one that it is declared
// to be, where its storage leaves that open. sample gives the column's first values. If it is nil, the
// schema alone decides.
func (s *Source) interpret(t *Table, c Column, want connection.Column, sample func(*Column) ([]connection.Value, error)) (*Column, error) {
	var samples []connection.Value
	spelled := func(k connection.Kind) bool {
		return slices.Contains(readings[c.Stored], k) && (k == connection.Time || k == connection.Date || k == connection.UUID)
	}
	if sample != nil && (c.Stored == connection.Null || spelled(want.Kind) || spelled(c.Info.Kind)) {
		var err error
		if samples, err = sample(&c); err != nil {
			return nil, err
		}
		c.unlearned = len(samples) == 0
	}
	untyped := c.Stored == connection.Null
	if untyped {
		s.dialect.Dynamic(&c, storedKind(samples, cmp.Or(want.Kind, c.Info.Kind)))
	}
	kind := c.Stored
	for _, k := range []connection.Kind{c.Info.Kind, want.Kind} {
		if k == c.Stored || slices.Contains(readings[c.Stored], k) {
			kind = k
		}
	}
	c.Info.Kind = kind
	stored := c
	if kind != c.Stored {
		s.reread(&c, want.Item, samples)
	}
	switch {
	case c.unlearned:
		c.awaitValues()
	case s.dialect.Dynamic == nil: // the engine holds rows to their types
	case untyped && needsOwnOrder(want.Kind) && !kind.ComparesWith(want.Kind): // as when an empty table has filled since it was checked
		c.mixed = c.byMeaning(t, connection.Null, 0, "of the field's type")
	case kind == connection.Time || kind == connection.Date:
		c = guessTimes(t, stored, samples)
	case kind == connection.UUID:
		c.guessUUIDs(t, samples)
	case want.Path != "",
		want.SQL == "" && kind == c.Stored && (untyped || kind == connection.Bytes),
		want.SQL == "" && kind == connection.Bool && untyped: // where an old ORM may have left 't' and 'f'
		c.guessStorageClass(t, want.Kind)
	}
	return &c, nil
}

// needsOwnOrder reports whether values that are served as a kind must be compared as that kind.
func needsOwnOrder(k connection.Kind) bool {
	return k.ComparesWith(connection.Int) || k.ComparesWith(connection.Time) || k == connection.UUID || k == connection.Bool
}

// sample returns a column's first values. It looks far for them only if the column is to be compared.
func (s *Source) sample(ctx context.Context, w *Writer, t *Table, c *Column, compared bool) ([]connection.Value, error) {
	rows := "SELECT " + c.Carry.Of(c.SQL) + " AS _0 FROM " + t.SQL + " LIMIT 1000"
	if compared {
		rows = "SELECT " + c.Carry.Of(c.SQL) + " AS _0 FROM " + t.SQL + " WHERE " + c.SQL + " IS NOT NULL LIMIT 100"
	}
	w.SQL("SELECT ", c.Output.Of("_p._0"), " FROM (", rows, ") _p WHERE _p._0 IS NOT NULL LIMIT 100")
	var samples []connection.Value
	err := s.engine.Run(ctx, []Statement{{
		SQL:    string(w.sql),
		Args:   w.args,
		Binary: []bool{c.Stored == connection.Bytes},
		Row:    func(row []connection.Value) error { samples = append(samples, row[0]); return nil },
	}})
	return samples, err
}

// storedKind is the kind of the first value that suits what the schema expects, or else of the first value.
// With no values, it is the usual kind for what the schema expects.
func storedKind(samples []connection.Value, want connection.Kind) connection.Kind {
	suitable := slices.DeleteFunc(slices.Clone(samples), func(v connection.Value) bool {
		return !v.Kind().ComparesWith(want) && !slices.Contains(readings[v.Kind()], want)
	})
	if len(suitable) > 0 {
		samples = suitable
	}
	switch {
	case len(samples) == 0 && want == connection.Bool:
		return connection.Int
	case len(samples) == 0 && (want == connection.Bytes || want.ComparesWith(connection.Int)):
		return want
	case len(samples) == 0:
		return connection.Text
	case samples[0].Kind() == connection.Int && slices.ContainsFunc(samples, isFloat):
		return connection.Float
	}
	return samples[0].Kind()
}

func isFloat(v connection.Value) bool { return v.Kind() == connection.Float }

// awaitValues is for a column that has only NULLs to compare with. A key that turns up after all may be
// in any spelling, so it is refused, and the next try learns from it.
func (c *Column) awaitValues() {
	lift := c.Lift
	c.Fit = func(connection.Value) Fitted { return Fitted{Place: Below} }
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		if key || lift == nil {
			return v, !key
		}
		return lift(v, false)
	}
}

// reread gives c a type that reads its stored values as c.Info.Kind.
func (s *Source) reread(c *Column, item connection.Kind, samples []connection.Value) {
	stored := c.Fit
	c.Info.Small, c.Prefix = false, c.textPrefix()
	switch c.Info.Kind {
	case connection.Bool:
		c.readBooleans()
	case connection.Time, connection.Date:
		c.readTimes(learnSpelling(samples), 0)
	case connection.UUID:
		c.readUUIDs(learnUUIDs(c.Stored, samples))
	case connection.JSON:
		c.Expected = "JSON"
		c.Fit = func(v connection.Value) Fitted { return stored(connection.TextValue(v.String())) }
		c.Lift = liftJSON
	default:
		s.readLists(c, item)
	}
}

// textPrefix keeps a prefix test on the stored text, for a column whose values no longer fit as text.
func (c *Column) textPrefix() func(*Writer, string, string) {
	if c.Prefix != nil {
		return c.Prefix
	}
	return func(w *Writer, column, prefix string) {
		w.SQL("substr(", column, ", 1, ").Int(len([]rune(prefix))).SQL(") = ").Bind("", connection.TextValue(prefix))
	}
}

// orderBySpelling is for text of one width and shape, which collations order as its bytes are ordered.
func (c *Column) orderBySpelling() { c.Info.Collation, c.Compare = "", connection.Compare }
