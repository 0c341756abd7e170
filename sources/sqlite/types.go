package sqlite

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

var dialect = &sqlsource.Dialect{
	// SQLite reads a name in double quotes as a string if there is no such column.
	Quote:        sqlsource.QuoteWith("`"),
	FoldsCase:    true,
	Batching:     sqlsource.OneByOne,
	PadsLists:    true,
	GatesInLimit: true,
	NullsLow:     true,
	NullsClause:  true,
	Arm:          "SELECT * FROM ({})",
	// The driver can interrupt a statement only until its first row.
	Eager: "+{}",
	Join:  "CROSS JOIN",
	Substring: func(w *sqlsource.Writer, c *sqlsource.Column, text string) {
		// Unlike LIKE, this depends on no pragma, and has no limit on the length of the text.
		w.SQL("instr(lower(", c.SQL, "), ").Bind("", connection.TextValue(sqlsource.LowerASCII(text))).SQL(") > 0")
	},
	ContainsJSON: func(w *sqlsource.Writer, column string, array connection.Value) {
		// The derived table keeps the columns of json_each, such as "value", from hiding the table's.
		w.SQL("EXISTS (SELECT 1 FROM (SELECT ", column, " AS _j) _a, json_each(_a._j) _i WHERE _i.value = json_extract(").
			Bind("", array).SQL(", '$[0]'))")
	},
	Dynamic: store,
}

// declared returns what a declared type stores, by SQLite's rules of affinity, and what its name says
// that it means. Either is Null if the type does not say.
func declared(typ string) (stored, meant connection.Kind) {
	typ = strings.ToUpper(typ)
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(typ, part) {
				return true
			}
		}
		return false
	}
	switch {
	case has("INT"):
		return connection.Int, connection.Int
	case has("CHAR", "CLOB", "TEXT"):
		return connection.Text, connection.Text
	case has("BLOB"):
		return connection.Bytes, connection.Bytes
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for these four letters
		return connection.Float, connection.Float
	case has("DEC", "NUMERIC", "MONEY"):
		return connection.Decimal, connection.Decimal
	case has("BOOL"):
		return connection.Null, connection.Bool
	case has("DATETIME", "TIMESTAMP"):
		return connection.Null, connection.Time
	case has("DATE"):
		return connection.Null, connection.Date
	case has("UUID", "GUID"):
		return connection.Null, connection.UUID
	case has("JSON"):
		return connection.Null, connection.JSON
	}
	return connection.Null, connection.Null
}

// newColumn returns a column of a declared type, in a collation.
func newColumn(sql, typ, collation string) *sqlsource.Column {
	c := &sqlsource.Column{SQL: sql, Collate: collation, Info: connection.ColumnInfo{Type: typ}}
	if collation == foreign { // SQLite refuses even to select the column through a subquery
		c.SQL, c.Computed = "("+sql+" COLLATE BINARY)", true
	}
	c.Output = "+{}" // or the driver parses the text of a column that is declared to be a time
	switch strings.ToUpper(typ) {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT2":
		c.Info.Small = true
	case "":
		c.Info.Type = "ANY"
	}
	stored, meant := declared(typ)
	c.Info.Kind = meant
	if stored != connection.Null {
		store(c, stored)
	}
	return c
}

// store gives a column the type of a storage class. It may still hold values of the others, which are
// served as they come but cannot be keys: a cursor could not find its way back to them.
func store(c *sqlsource.Column, kind connection.Kind) {
	c.Stored = kind
	c.Fit = sqlsource.FitAny
	c.Compare = connection.Compare
	c.Keyed = true
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		switch {
		case v.Kind() == connection.Float && math.Abs(v.Float()) > 1<<53 && (kind == connection.Int || kind == connection.Decimal):
			return rounding.ToDecimal(v).Value, true // in all of its digits, which is how a filter on such a column is read
		case v.Kind().ComparesWith(kind):
			return v, true
		case kind == connection.Bytes:
			return sqlsource.AsBytes(v), !key
		case kind == connection.Text:
			return sqlsource.AsText(v), !key
		}
		return v, !key
	}
	switch kind {
	case connection.Bytes:
		c.Expected = "a blob"
	case connection.Text:
		c.Expected = "text"
		collate(c)
		if stored, _ := declared(c.Info.Type); stored == connection.Null {
			c.Test = compareAsText
		}
	default:
		c.Expected, c.Fit = "a number", fitNumber
	}
}

// compareAsText is for text in a column of numeric affinity, such as a DATE or a STRING. SQLite would turn
// a bound such as "2024" into a number, which is less than all text. A plus sign prevents that, and also
// the use of an index, so a slightly wider bound that is no number does the seeking.
func compareAsText(w *sqlsource.Writer, column, op string, v connection.Value) {
	text := v.String()
	if _, err := strconv.ParseFloat(strings.TrimSpace(text), 64); errors.Is(err, strconv.ErrSyntax) || op == "=" || op == "<>" {
		w.SQL(column, " ", op, " ").Bind("", v)
		return
	}
	if last := len(text) - 1; op[0] == '>' {
		text = text[:last] + string(rune(text[last]-1))
	}
	w.SQL("+", column, " ", op, " ").Bind("", v).SQL(" AND ", column, " ", op, " ").Bind("", connection.TextValue(text+"~"))
}

// The collations, with two of this package's own.
const (
	binary  = "BINARY"
	noCase  = "NOCASE"
	trimmed = "RTRIM"
	wide    = "BINARY in UTF-16"
	foreign = "of another program"
)

func collate(c *sqlsource.Column) {
	if c.Collate == binary {
		return
	}
	c.Info.Collation = "it has the collation " + c.Collate + "; sort by an expression with COLLATE BINARY in a UTF-8 database, and index that"
	c.Compare, c.Keyed = nil, false
	c.Detach = func(c *sqlsource.Column) { c.SQL = "(" + c.SQL + " COLLATE " + collationName(c.Collate) + ")" }
	seeks := c.Collate == noCase
	c.Prefix = func(w *sqlsource.Writer, column, prefix string) {
		w.SQL("substr(", column, ", 1, ").Int(utf8.RuneCountInString(prefix)).SQL(") COLLATE BINARY = ").Bind("", connection.TextValue(prefix))
		folded := sqlsource.LowerASCII(prefix)
		if end, ok := sqlsource.Successor(folded); ok && seeks {
			compareAsText(w.SQL(" AND "), column, ">=", connection.TextValue(folded))
			compareAsText(w.SQL(" AND "), column, "<", connection.TextValue(end))
		}
	}
}

var fitInt, fitFloat = rounding.ToInt(64), rounding.ToFloat(64)

// fitNumber places a number among both the integers and the floats, which SQLite compares exactly.
func fitNumber(v connection.Value) sqlsource.Fitted {
	whole := fitInt(v)
	if whole.Place == sqlsource.Exact {
		return whole
	}
	float := fitFloat(v)
	switch {
	case math.IsNaN(float.Value.Float()): // which SQLite stores as NULL
		return sqlsource.Fitted{Place: sqlsource.Above}
	case float.Place == sqlsource.Past && whole.Place == sqlsource.Past && connection.Compare(whole.Value, float.Value) > 0:
		return whole
	case float.Place == sqlsource.Past && whole.Place == sqlsource.Above && float.Value.Float() < math.MaxInt64:
		return rounding.Floor(connection.IntValue(math.MaxInt64), false)
	}
	return float
}
