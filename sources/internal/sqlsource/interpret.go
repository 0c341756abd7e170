package sqlsource

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
// to be, where its storage leaves that open.
func (s *Source) interpret(ctx context.Context, t *Table, c Column, want connection.Column, compared bool) (*Column, error) {
	var samples []connection.Value
	spelled := func(k connection.Kind) bool {
		return slices.Contains(readings[c.Stored], k) && (k == connection.Time || k == connection.Date || k == connection.UUID)
	}
	if c.Stored == connection.Null || spelled(want.Kind) || spelled(c.Info.Kind) {
		var err error
		if samples, err = s.sample(ctx, t, &c, compared); err != nil {
			return nil, err
		}
		c.unlearned = len(samples) == 0
	}
	if c.Stored == connection.Null {
		s.dialect.Dynamic(&c, storedKind(samples, cmp.Or(want.Kind, c.Info.Kind)))
	}
	kind := c.Stored
	for _, k := range []connection.Kind{c.Info.Kind, want.Kind} {
		if k == c.Stored || slices.Contains(readings[c.Stored], k) {
			kind = k
		}
	}
	if c.Info.Kind = kind; kind != c.Stored {
		s.reread(&c, want.Item, samples)
	}
	if c.unlearned {
		c.awaitValues()
	}
	return &c, nil
}

// sample returns a column's first values. It looks far for them only if the column is to be compared.
func (s *Source) sample(ctx context.Context, t *Table, c *Column, compared bool) ([]connection.Value, error) {
	rows := "SELECT " + c.Carry.Of(c.SQL) + " AS _0 FROM " + t.SQL + " LIMIT 1000"
	if compared {
		rows = "SELECT " + c.Carry.Of(c.SQL) + " AS _0 FROM " + t.SQL + " WHERE " + c.SQL + " IS NOT NULL LIMIT 100"
	}
	var samples []connection.Value
	err := s.engine.Run(ctx, []Statement{{
		SQL:    "SELECT " + c.Output.Of("_p._0") + " FROM (" + rows + ") _p WHERE _p._0 IS NOT NULL LIMIT 100",
		Binary: []bool{c.Stored == connection.Bytes},
		Row:    func(row []connection.Value) error { samples = append(samples, row[0]); return nil },
	}})
	return samples, err
}

// storedKind is the kind of the first value, or with no values the usual one for what the schema expects.
func storedKind(samples []connection.Value, want connection.Kind) connection.Kind {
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
		c.readTimes(samples)
	case connection.UUID:
		c.readUUIDs(samples)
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

func (c *Column) readUUIDs(samples []connection.Value) {
	spell := func(v connection.Value) connection.Value { return connection.BytesValue(v.Bytes()) }
	c.Expected = "a UUID of 16 bytes"
	if c.Stored == connection.Text {
		upper := slices.ContainsFunc(samples, func(v connection.Value) bool { return strings.ContainsAny(v.String(), "ABCDEF") })
		bare := len(samples) > 0 && len(samples[0].String()) == 32
		spell = func(v connection.Value) connection.Value {
			text := v.String()
			if upper {
				text = strings.ToUpper(text)
			}
			if bare {
				text = strings.ReplaceAll(text, "-", "")
			}
			return connection.TextValue(text)
		}
		c.Expected = "a UUID in the spelling of the first rows, as in " + spell(connection.UUIDValue([16]byte{0xab, 0xcd})).String()
	}
	c.orderBySpelling()
	c.Fit = func(v connection.Value) Fitted { return Fitted{Value: spell(v)} }
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		id, ok := v.Convert(connection.UUID)
		if !ok {
			return v, !key
		}
		return id, !key || spell(id) == v
	}
}

// orderBySpelling is for text of one width and shape, which collations order as its bytes are ordered.
func (c *Column) orderBySpelling() { c.Info.Collation, c.Compare = "", connection.Compare }
