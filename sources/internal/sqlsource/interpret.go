package sqlsource

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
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
		c.Expected = "0 or 1"
		c.Fit = func(v connection.Value) Fitted { return stored(connection.IntValue(v.Int())) }
		c.Lift = liftBool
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

func liftBool(v connection.Value, key bool) (connection.Value, bool) {
	if key {
		return connection.BoolValue(v.Int() == 1), v == connection.IntValue(0) || v == connection.IntValue(1)
	}
	if v.Kind() == connection.Int {
		return connection.BoolValue(v.Int() != 0), true
	}
	return v.Convert(connection.Bool)
}

// liftJSON serves text that is not JSON as a JSON string.
func liftJSON(v connection.Value, key bool) (connection.Value, bool) {
	if parsed, err := connection.Parse(connection.JSON, v.String()); err == nil {
		return parsed, !key || v.Kind() == connection.Text
	}
	return connection.JSONValue(JSON(connection.TextValue(v.String()))), !key && v.Kind() != connection.Bytes
}

// JSON spells a value as JSON.
func JSON(v connection.Value) string {
	switch k := v.Kind(); {
	case k == connection.Null:
		return "null"
	case k == connection.List:
		var items []string
		for _, item := range v.Items() {
			items = append(items, JSON(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case k == connection.Bool || k == connection.JSON || k.ComparesWith(connection.Int) && amount(v) != nil:
		return v.String()
	}
	quoted, _ := json.Marshal(v.String()) // a string always marshals
	return string(quoted)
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
		return id, ok && (!key || spell(id) == v)
	}
}

// orderBySpelling is for text of one width and shape, which collations order as its bytes are ordered.
func (c *Column) orderBySpelling() { c.Info.Collation, c.Compare = "", connection.Compare }

func (s *Source) readLists(c *Column, item connection.Kind) {
	item = cmp.Or(item, connection.JSON)
	stored, kind := c.Fit, c.Stored
	c.Info.Item, c.Info.Unordered, c.Expected = item, true, "a JSON array of "+item.String()+" items"
	c.Fit = func(v connection.Value) Fitted {
		text, _ := connection.Parse(kind, JSON(v))
		return stored(text)
	}
	c.Lift = func(v connection.Value, _ bool) (connection.Value, bool) {
		return fromJSON(v.String(), connection.List, item)
	}
	c.Contains = func(w *Writer, column string, v connection.Value) {
		if v, ok := v.Convert(item); ok && !strings.Contains(v.String(), "\x00") {
			s.dialect.ContainsJSON(w, column, connection.TextValue(JSON(connection.ListValue(v))))
		} else {
			w.SQL("FALSE")
		}
	}
}

// fromJSON reads JSON as a kind. An array inside a list is a further dimension.
func fromJSON(text string, kind, item connection.Kind) (connection.Value, bool) {
	switch {
	case text == "":
		return connection.Value{}, false
	case text == "null":
		return connection.Value{}, true
	case kind == connection.JSON:
		return connection.JSONValue(text), true
	case kind == connection.List || text[0] == '[':
		var raw []json.RawMessage
		ok := json.Unmarshal([]byte(text), &raw) == nil
		items := make([]connection.Value, len(raw))
		for i := 0; ok && i < len(raw); i++ {
			items[i], ok = fromJSON(string(raw[i]), item, item)
		}
		return connection.ListValue(items...), ok
	case text[0] == '"' && json.Unmarshal([]byte(text), &text) != nil:
		return connection.Value{}, false
	}
	return connection.TextValue(text).Convert(kind)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// JSONPath spells the steps of a path as SQLite and MySQL take them. Digits are an index into an array.
func JSONPath(steps []string) string {
	path := "$"
	for _, step := range steps {
		if IsIndex(step) {
			path += "[" + step + "]"
		} else if plainKey.MatchString(step) { // as people write it in an index, which must match letter for letter
			path += "." + step
		} else {
			path += `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(step) + `"`
		}
	}
	return path
}

// IsIndex reports whether a step of a path is an index into an array.
func IsIndex(step string) bool {
	return step != "" && len(step) < 10 && strings.Trim(step, "0123456789") == ""
}
