package postgres

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

var dialect = &sqlsource.Dialect{
	Quote:            sqlsource.QuoteWith(`"`),
	Syntax:           sqlclause.PostgreSQL,
	Numbered:         true,
	InfersParameters: true,
	Batching:         sqlsource.Lateral,
	Anchors:          true,
	HashesExists:     true,
	DistinctOn:       true,
	RowValues:        true,
	NullsClause:      true,
	Arm:              "({})",
	Join:             "JOIN",
	AsText:           "{}::text",
	Substring:        substring,
	ContainsJSON: func(w *sqlsource.Writer, column string, array connection.Value) {
		w.SQL(column, "::jsonb @> ").Bind("{}::jsonb", array)
	},
}

// builtIn is a type that the decoder reads.
type builtIn struct {
	name  string
	array uint32
	kind  connection.Kind
	fit   func(connection.Value) sqlsource.Fitted
}

var builtIns = map[uint32]builtIn{
	pgtype.BoolOID:        {"bool", pgtype.BoolArrayOID, connection.Bool, sqlsource.FitAny},
	pgtype.Int2OID:        {"int2", pgtype.Int2ArrayOID, connection.Int, rounding.ToInt(16)},
	pgtype.Int4OID:        {"int4", pgtype.Int4ArrayOID, connection.Int, rounding.ToInt(32)},
	pgtype.Int8OID:        {"int8", pgtype.Int8ArrayOID, connection.Int, rounding.ToInt(64)},
	pgtype.OIDOID:         {"oid", pgtype.OIDArrayOID, connection.Int, rounding.ToFixed(0, connection.IntValue(0), connection.IntValue(1<<32-1))},
	pgtype.Float4OID:      {"float4", pgtype.Float4ArrayOID, connection.Float, rounding.ToFloat(32)},
	pgtype.Float8OID:      {"float8", pgtype.Float8ArrayOID, connection.Float, rounding.ToFloat(64)},
	pgtype.NumericOID:     {"numeric", pgtype.NumericArrayOID, connection.Decimal, rounding.ToDecimal},
	pgtype.TextOID:        {"text", pgtype.TextArrayOID, connection.Text, fitText},
	pgtype.VarcharOID:     {"text", pgtype.VarcharArrayOID, connection.Text, fitText},
	pgtype.NameOID:        {"text", pgtype.NameArrayOID, connection.Text, fitText},
	pgtype.BPCharOID:      {"bpchar", pgtype.BPCharArrayOID, connection.Text, fitText},
	pgtype.ByteaOID:       {"bytea", pgtype.ByteaArrayOID, connection.Bytes, sqlsource.FitAny},
	pgtype.UUIDOID:        {"uuid", pgtype.UUIDArrayOID, connection.UUID, sqlsource.FitAny},
	pgtype.DateOID:        {"date", pgtype.DateArrayOID, connection.Date, fitTime(connection.Date, sqlsource.Day, 5874897)},
	pgtype.TimestampOID:   {"timestamp", pgtype.TimestampArrayOID, connection.Time, fitTime(connection.Time, time.Microsecond, 294276)},
	pgtype.TimestamptzOID: {"timestamptz", pgtype.TimestamptzArrayOID, connection.Time, fitTime(connection.Time, time.Microsecond, 294276)},
	pgtype.JSONOID:        {"json", pgtype.JSONArrayOID, connection.JSON, sqlsource.FitAny},
	pgtype.JSONBOID:       {"jsonb", pgtype.JSONBArrayOID, connection.JSON, sqlsource.FitAny},
}

// arrays leads from the array of a built-in type to the type.
var arrays = func() map[uint32]uint32 {
	items := map[uint32]uint32{}
	for oid, b := range builtIns {
		items[b.array] = oid
	}
	return items
}()

const moneyOID = 790

// fitText knows that text cannot hold NUL, which would come before any other character.
func fitText(v connection.Value) sqlsource.Fitted {
	text, _, cut := strings.Cut(v.String(), "\x00")
	if !utf8.ValidString(text) {
		return sqlsource.Fitted{Place: sqlsource.Nowhere}
	}
	return rounding.Floor(connection.TextValue(text), !cut)
}

// fitTime is for times from the first day of the Julian period to the end of a year, and the infinities.
func fitTime(kind connection.Kind, unit time.Duration, lastYear int) func(connection.Value) sqlsource.Fitted {
	last := time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Add(-unit)
	finite := rounding.ToTime(unit, time.Date(-4713, 11, 24, 0, 0, 0, 0, time.UTC), last)
	return func(v connection.Value) sqlsource.Fitted {
		if sign := v.Infinite(); sign != 0 {
			return sqlsource.Fitted{Value: connection.Infinity(kind, sign)}
		}
		f := finite(v)
		if f.Place == sqlsource.Below {
			return rounding.Floor(connection.Infinity(kind, -1), false)
		}
		if f.Place == sqlsource.Above {
			f = rounding.Floor(connection.TimeValue(last), false)
		}
		if kind == connection.Date {
			f.Value = connection.DateValue(f.Value.Time())
		}
		return f
	}
}

// typeInfo is what the catalog says of a type.
type typeInfo struct {
	// name has the type's schema only if that is outside the search path, and qualified has it always.
	name, qualified string
	// hidden is true if the user lacks USAGE on that schema, and so may read the type but not name it.
	hidden bool
	// operators is nil if they are built in.
	operators *sqlsource.Operators
	// base is set for a domain, item for an array, and labels for an enum.
	base, item uint32
	labels     []string
	ordered    bool
	// places is the number of decimal places in money.
	places int
}

// params returns the templates of a parameter of the type, and of one that holds a list. A parameter
// with no cast takes the type of the column that it is compared with.
func (t typeInfo) params() (one, list sqlsource.Template) {
	switch {
	case t.hidden:
		return "", ""
	case t.operators != nil && t.operators.Names == nil:
		return sqlsource.Template("{}::" + t.qualified), ""
	}
	return sqlsource.Template("{}::" + t.qualified), sqlsource.Template("{}::" + t.qualified + "[]")
}

// collation is what the catalog says of one. The zero value is for a type that has none.
type collation struct {
	name string
	// local is true unless text is in the order of its bytes, and loose if unlike text may be equal.
	local, loose bool
}

// catalog holds some types and collations by their OIDs, with all the types that those are made of.
type catalog struct {
	types      map[uint32]typeInfo
	collations map[uint32]collation
}

// underlying looks through domains.
func (k *catalog) underlying(oid uint32) uint32 {
	for k.types[oid].base != 0 {
		oid = k.types[oid].base
	}
	return oid
}

// column returns a column of a type, in a collation.
func (k *catalog) column(sql string, declared, collation uint32) *sqlsource.Column {
	oid := k.underlying(declared)
	t := k.types[oid]
	c := k.scalar(oid, k.collations[collation])
	if t.item != 0 {
		c = k.list(t, k.collations[collation])
	}
	c.SQL, c.Info.Type = sql, k.types[declared].name
	switch {
	case t.labels != nil && oid != declared: // a domain has none of its enum's operators, and CASE gives the enum
		c.SQL, c.Computed = "(CASE WHEN TRUE THEN "+sql+" END)", true
		if !t.hidden {
			c.SQL = "(" + sql + "::" + t.name + ")"
		}
	case oid == pgtype.Int2OID || oid == pgtype.Int4OID: // these seek by any integer, and may be widened later
		wide := k.scalar(pgtype.Int8OID, k.collations[0])
		c.Type = wide.Type
	}
	c.Info.Kind = c.Stored
	if c.Info.Unordered {
		c.NoIndex = "is of a type that has no order"
	}
	return c
}

func (k *catalog) scalar(oid uint32, collation collation) *sqlsource.Column {
	t, c := k.types[oid], new(sqlsource.Column)
	b, known := builtIns[oid]
	switch {
	case known:
		t.qualified, c.Type = b.name, sqlsource.Type{Stored: b.kind, Fit: b.fit, Compare: connection.Compare, Keyed: true}
		c.Info.Small = oid == pgtype.Int2OID || oid == pgtype.Int4OID
		c.Info.Unordered = oid == pgtype.JSONOID
	case t.labels != nil:
		c.Type = sqlsource.EnumType(t.labels)
		c.Info.Enum = t.labels
		c.Info.Collation = sqlsource.EnumOrder
		c.Keyed = true
		c.Output = "{}::text"
		c.Prefix = likePrefix
	case oid == moneyOID:
		c.Type = sqlsource.Type{Stored: connection.Decimal, Fit: fitMoney(t.places), Compare: connection.Compare, Keyed: true}
		c.Param = "{}::numeric::money"
		c.ArrayParam = "{}::numeric[]::money[]"
		c.Output = "{}::numeric"
		return c
	default:
		c.Stored = connection.Text
		c.Fit = fitText
		c.Output = "{}::text"
		c.Info.Unordered = !t.ordered
		ownOrder(c, "the order of its type, "+t.name+"; to merge on it, sort by an expression that gives a number or text")
	}
	c.Param, c.ArrayParam = t.params()
	if collation.loose || dotlessI.MatchString(collation.name) {
		c.Collate = "C"
	}
	c.Operators = t.operators
	switch {
	case oid == pgtype.InetOID:
		c.Output = "abbrev({})" // as it is printed; the cast would add /32
	case oid == pgtype.TimeOID:
		c.Info.Collation = ""
	case oid == pgtype.BPCharOID:
		ownOrder(c, `it ignores trailing spaces; to merge on it, sort by it as ::text COLLATE "C", and index that`)
	case oid == pgtype.JSONBOID:
		ownOrder(c, "the order of jsonb; to merge on it, sort by a path into it")
		c.Prefix = nil
	case known && collation.local:
		ownOrder(c, `it has the collation `+collation.name+`; give the column COLLATE "C", or sort by an expression with that and index it`)
		c.Keyed = !collation.loose
	}
	return c
}

// ownOrder is for a column whose values only the server can compare.
func ownOrder(c *sqlsource.Column, how string) {
	c.Info.Collation = how
	c.Compare = nil
	c.Keyed = false
	c.Prefix = likePrefix
}

var escapeLike = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// likePrefix seeks in an index that has text_pattern_ops or COLLATE "C".
func likePrefix(w *sqlsource.Writer, column, prefix string) {
	if strings.Contains(prefix, "\x00") {
		w.SQL("FALSE")
		return
	}
	w.SQL(column, `::text COLLATE "C" LIKE `).Bind("", connection.TextValue(escapeLike.Replace(prefix)+"%"))
}

// dotlessI matches the collations of the languages in which "I" is not the capital of "i".
var dotlessI = regexp.MustCompile(`^(tr|az|crh|ku|tt)([-_]|$)`)

// substring can use an index of pg_trgm. Collate is set where ILIKE would fail in the column's own collation,
// or mismatch ASCII letters.
func substring(w *sqlsource.Writer, c *sqlsource.Column, text string) {
	if strings.Contains(text, "\x00") {
		w.SQL("FALSE")
		return
	}
	w.SQL(c.SQL, "::text")
	if c.Collate != "" {
		w.SQL(" COLLATE ", sqlsource.QuoteWith(`"`)(c.Collate))
	}
	w.SQL(" ILIKE ").Bind("", connection.TextValue("%"+escapeLike.Replace(text)+"%"))
}

func fitMoney(places int) func(connection.Value) sqlsource.Fitted {
	limit := func(digits string) connection.Value {
		v, _ := connection.Parse(connection.Decimal, digits[:len(digits)-places]+"."+digits[len(digits)-places:])
		return v
	}
	return rounding.ToFixed(places, limit("-9223372036854775808"), limit("9223372036854775807"))
}

func (k *catalog) list(t typeInfo, collation collation) *sqlsource.Column {
	oid := k.underlying(t.item)
	item, c := k.scalar(oid, collation), new(sqlsource.Column)
	c.Stored, c.Output = connection.List, "{}::text[]"
	c.Param, _ = t.params()
	if b, known := builtIns[oid]; known {
		c.Output = sqlsource.Template("{}::" + b.name + "[]")
	} else if oid == moneyOID {
		c.Param, c.Output = item.ArrayParam, "{}::numeric[]"
	}
	c.Info = item.Info
	c.Info.Item, c.Info.Collation = item.Stored, "the order of arrays; to merge on it, sort by one of its items"
	c.Fit = func(v connection.Value) sqlsource.Fitted { return fitList(item, v) }
	// Items that have no equality of their own are compared as they are shown.
	left, right := sqlsource.Template(""), c.Param
	if oid == pgtype.JSONOID {
		left, right = "{}::jsonb[]", "{}::jsonb[]"
	} else if item.Info.Unordered {
		left, right = c.Output, c.Output
	}
	c.Contains = func(w *sqlsource.Writer, column string, v connection.Value) {
		if f := c.Fit(connection.ListValue(v)); f.Place == sqlsource.Exact {
			// The built-in operator uses the items' own equality. That of intarray fails on a NULL item.
			w.SQL(left.Of(column), " OPERATOR(pg_catalog.@>) ").Bind(right, f.Value)
		} else {
			w.SQL("FALSE")
		}
	}
	return c
}

// fitList places only a list of which the column can hold every item.
func fitList(item *sqlsource.Column, list connection.Value) sqlsource.Fitted {
	items := list.Items()
	for i, v := range items {
		f := sqlsource.Fitted{Place: sqlsource.Nowhere}
		switch converted, ok := v.Convert(item.Stored); {
		case v.IsNull():
			continue
		case v.Kind() == connection.List:
			f = fitList(item, v)
		case ok:
			f = item.Fit(converted)
		}
		items[i] = f.Value
		if f.Place != sqlsource.Exact {
			return sqlsource.Fitted{Place: sqlsource.Nowhere}
		}
	}
	return sqlsource.Fitted{Value: connection.ListValue(items...)}
}
