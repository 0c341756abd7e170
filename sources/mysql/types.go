package mysql

import (
	"math"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

var dialect = &sqlsource.Dialect{
	Quote:         sqlsource.QuoteWith("`"),
	FoldsCase:     true,
	Syntax:        sqlclause.MySQL,
	Literal:       emptyLiteral,
	Coerces:       true,
	TextAsBytes:   true,
	SortsByNull:   true,
	Batching:      sqlsource.Union,
	Ors:           true,
	NullsLow:      true,
	Arm:           "({})",
	Join:          "STRAIGHT_JOIN",
	AsText:        "CONCAT({})",
	InCollationOf: inCollationOf,
	Substring:     substring,
	ContainsJSON: func(w *sqlsource.Writer, column string, array connection.Value) {
		w.SQL("JSON_CONTAINS(", column, ", ").Bind("", array).SQL(")")
	},
}

// declared is a type as the server describes it.
type declared struct {
	// name is as in "bigint", and full as in "bigint(20) unsigned".
	name, full string
	// scale is the number of decimal places, of a number or of a second.
	precision, scale int
	collation        string
}

// asText keeps a value from the driver's own conversions, which depend on its options.
const asText = "CAST({} AS CHAR)"

var widths = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func newColumn(sql string, d declared, f flavor) *sqlsource.Column {
	c := &sqlsource.Column{SQL: sql, Collate: d.collation, Info: connection.ColumnInfo{Type: d.full}}
	c.Compare = connection.Compare
	switch d.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		integers(c, widths[d.name], strings.Contains(d.full, "unsigned"))
	case "bit":
		integers(c, d.precision, true)
		c.Carry = "CAST({} AS UNSIGNED)"
	case "year":
		c.Stored, c.Fit, c.Carry, c.Info.Small = connection.Int, fitYear, "CAST({} AS UNSIGNED)", true
	case "decimal":
		decimals(c, d.precision, d.scale)
	case "float":
		floats(c, 32, math.MaxFloat32)
	case "double":
		floats(c, 64, math.MaxFloat64)
	case "date", "datetime", "timestamp":
		times(c, d, f)
	case "time":
		ownOrder(c, "the order of durations; to merge on it, sort by TIME_TO_SEC() of it")
		// Without CONCAT, MySQL misreads the parameter of a prepared statement.
		c.Fit, c.Param, c.Output = fitDuration, "CAST(CONCAT({}) AS TIME(6))", asText
	case "enum":
		enum(c, labels(d.full), d.collation)
	case "set": // which would sort as a number, and compare as text
		c.SQL, c.NoIndex = "CONCAT("+sql+")", "is a set, whose index is not in the order of its text"
		texts(c, d.collation)
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		texts(c, d.collation)
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		c.Stored, c.Fit, c.Keyed = connection.Bytes, sqlsource.FitAny, true
	case "json":
		c.Stored, c.Fit, c.Output, c.Info.Unordered = connection.JSON, sqlsource.FitAny, asText, true
		c.Lift = func(v connection.Value, _ bool) (connection.Value, bool) {
			return connection.JSONValue(v.String()), true
		}
	case "uuid":
		ownOrder(c, "MariaDB's order of UUIDs; to merge on it, store it as BINARY(16)")
		c.Stored, c.Lift, c.Expected = connection.UUID, sqlsource.LiftText(connection.UUID), "a UUID"
	case "inet4", "inet6":
		ownOrder(c, "the order of addresses; to merge on it, sort by HEX() of it")
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection":
		ownOrder(c, "")
		c.Carry, c.Info.Unordered = "ST_AsText({})", true
	default:
		ownOrder(c, "")
		c.Carry, c.Info.Unordered = "HEX({})", true
	}
	if strings.HasSuffix(d.name, "text") || strings.HasSuffix(d.name, "blob") || c.Info.Unordered {
		c.NoIndex = "is " + d.name + ", which no index holds whole; make it a varchar or a varbinary"
	}
	if c.Info.Kind = c.Stored; d.full == "tinyint(1)" || d.full == "bit(1)" {
		c.Info.Kind = connection.Bool
	}
	return c
}

func integers(c *sqlsource.Column, bits int, unsigned bool) {
	c.Stored, c.Keyed, c.Info.Small = connection.Int, true, bits < 32 || bits == 32 && !unsigned
	c.Fit = rounding.ToInt(64) // whatever the width, which may grow
	if unsigned && bits == 64 {
		top, _ := connection.Parse(connection.Decimal, strconv.FormatUint(math.MaxUint64, 10))
		c.Fit, c.Param = rounding.ToFixed(0, connection.IntValue(0), top), "CAST({} AS DECIMAL(20,0))"
		c.Lift = sqlsource.LiftText(connection.Int) // the driver gives the upper half as text
	}
}

// fitYear never gives a number from 1 to 99, which the server would take as short for a year.
func fitYear(v connection.Value) sqlsource.Fitted {
	f := rounding.ToFixed(0, connection.IntValue(0), connection.IntValue(2155))(v)
	if year := f.Value.Int(); 0 < year && year < 1901 {
		return rounding.Floor(connection.IntValue(0), false)
	}
	return f
}

func decimals(c *sqlsource.Column, precision, scale int) {
	nines := "0" + strings.Repeat("9", precision-scale) + "." + strings.Repeat("9", scale)
	low, _ := connection.Parse(connection.Decimal, "-"+nines)
	high, _ := connection.Parse(connection.Decimal, nines)
	c.Stored, c.Fit, c.Lift = connection.Decimal, rounding.ToFixed(scale, low, high), sqlsource.LiftText(connection.Decimal)
	// A decimal and a string would compare as floats.
	c.Param = sqlsource.Template("CAST({} AS DECIMAL(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + "))")
}

// floats binds and selects doubles, since the server prints a FLOAT, or a DOUBLE with a scale, with too few digits.
func floats(c *sqlsource.Column, bits int, top float64) {
	c.Stored, c.Carry = connection.Float, "({} + 0e0)"
	nearest := rounding.ToFloat(bits)
	c.Fit = func(v connection.Value) sqlsource.Fitted {
		f := nearest(v)
		stored := f.Value.Float()
		if bits == 32 {
			stored = float64(float32(stored))
		}
		switch {
		case stored < -top:
			return sqlsource.Fitted{Place: sqlsource.Below}
		case stored <= top:
			return sqlsource.Fitted{Value: connection.FloatValue(stored), Place: f.Place}
		}
		return sqlsource.Fitted{Place: sqlsource.Above}
	}
	if bits == 32 {
		c.Lift = func(v connection.Value, _ bool) (connection.Value, bool) {
			return rounding.Widen(float32(v.Float())), true
		}
	}
}
