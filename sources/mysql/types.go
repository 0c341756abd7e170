package mysql

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

var dialect = &sqlsource.Dialect{
	Quote:     sqlsource.QuoteWith("`"),
	FoldsCase: true,
	Claim: func(v connection.Value) connection.Value {
		if v.Kind() == connection.Int { // or 0 would equal any text that is not a number
			return connection.TextValue(v.String())
		}
		return v
	},
	Batching: sqlsource.Union,
	Ors:      true,
	NullsLow: true,
	Arm:      "({})",
	Join:     "STRAIGHT_JOIN",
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
	c := &sqlsource.Column{SQL: sql, Info: connection.ColumnInfo{Type: d.full}}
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
		enum(c, labels(d.full))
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
	c.Fit = sqlsource.FitInt(64) // whatever the width, which may grow
	if unsigned && bits == 64 {
		top, _ := connection.Parse(connection.Decimal, strconv.FormatUint(math.MaxUint64, 10))
		c.Fit, c.Param = sqlsource.FitFixed(0, connection.IntValue(0), top), "CAST({} AS DECIMAL(20,0))"
		c.Lift = sqlsource.LiftText(connection.Int) // the driver gives the upper half as text
	}
}

// fitYear never gives a number from 1 to 99, which the server would take as short for a year.
func fitYear(v connection.Value) sqlsource.Fitted {
	f := sqlsource.FitFixed(0, connection.IntValue(0), connection.IntValue(2155))(v)
	if year := f.Value.Int(); 0 < year && year < 1901 {
		return sqlsource.Floor(connection.IntValue(0), false)
	}
	return f
}

func decimals(c *sqlsource.Column, precision, scale int) {
	nines := "0" + strings.Repeat("9", precision-scale) + "." + strings.Repeat("9", scale)
	low, _ := connection.Parse(connection.Decimal, "-"+nines)
	high, _ := connection.Parse(connection.Decimal, nines)
	c.Stored, c.Fit, c.Lift = connection.Decimal, sqlsource.FitFixed(scale, low, high), sqlsource.LiftText(connection.Decimal)
	// A decimal and a string would compare as floats.
	c.Param = sqlsource.Template("CAST({} AS DECIMAL(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + "))")
}

// floats binds and selects doubles, since the server prints a FLOAT, or a DOUBLE with a scale, with too few digits.
func floats(c *sqlsource.Column, bits int, top float64) {
	c.Stored, c.Carry = connection.Float, "({} + 0e0)"
	nearest := sqlsource.FitFloat(bits)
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
			return sqlsource.Widen(float32(v.Float())), true
		}
	}
}

// byteOrders are the collations that order text as its bytes in UTF-8. The other _bin ones ignore trailing spaces.
var byteOrders = []string{"utf8mb4_0900_bin", "utf8mb4_nopad_bin", "utf8mb3_nopad_bin", "ascii_nopad_bin"}

func texts(c *sqlsource.Column, collation string) {
	c.Stored, c.Fit, c.Keyed = connection.Text, fitText, true
	if !slices.Contains(byteOrders, collation) {
		ownOrder(c, "it has the collation "+collation+"; give the column utf8mb4_0900_bin, or on MariaDB utf8mb4_nopad_bin")
		seeks := !strings.HasSuffix(collation, "_bin")
		c.Prefix = func(w *sqlsource.Writer, column, prefix string) {
			if exactPrefix(w, column, prefix); seeks {
				w.SQL(" AND ", column, " LIKE ").Bind("", connection.TextValue(escapeLike.Replace(prefix)+"%")).SQL(" ESCAPE '!'")
			} else {
				binaryRange(w, column, prefix)
			}
		}
	}
}

// binaryRange seeks in a _bin collation, where the range that the server makes for LIKE stops short of
// emoji. Padding puts "a\t" before "a", so the range starts at the prefix and a NUL.
func binaryRange(w *sqlsource.Writer, column, prefix string) {
	ascii := prefix[:len(prefix)-len(strings.TrimLeftFunc(prefix, func(r rune) bool { return ' ' < r && r < '~' }))]
	if end, ok := sqlsource.Successor(ascii); ok {
		start := ascii[:len(ascii)-1] + string(rune(ascii[len(ascii)-1]-1)) + "~"
		w.SQL(" AND ", column, " > ").Bind("", connection.TextValue(start)).SQL(" AND ", column, " < ").Bind("", connection.TextValue(end))
	}
}

// ownOrder is for a column, read as text, whose values only the server can compare.
func ownOrder(c *sqlsource.Column, how string) {
	c.Stored, c.Fit, c.Prefix = connection.Text, fitText, exactPrefix
	c.Info.Collation, c.Compare, c.Keyed = how, nil, false
}

func fitText(v connection.Value) sqlsource.Fitted {
	if !utf8.ValidString(v.String()) {
		return sqlsource.Fitted{Place: sqlsource.Nowhere}
	}
	return sqlsource.Fitted{Value: v}
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func exactPrefix(w *sqlsource.Writer, column, prefix string) {
	w.SQL("LEFT(CAST(CONVERT(", column, " USING utf8mb4) AS BINARY), ").Int(len(prefix)).SQL(") = ").Bind("", connection.BytesValue([]byte(prefix)))
}

var (
	quotedLabel   = regexp.MustCompile(`'((?:[^'\\]|''|\\.)*)'`)
	unescapeLabel = strings.NewReplacer("''", "'", `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// labels reads them from a type such as enum('a','b').
func labels(full string) []string {
	var all []string
	for _, m := range quotedLabel.FindAllStringSubmatch(full, -1) {
		all = append(all, unescapeLabel.Replace(m[1]))
	}
	return all
}

// enum compares by rank, since the server sorts an enum by rank but compares it with text as text.
// Rank 0 is the empty text that a lax server stores for a wrong label.
func enum(c *sqlsource.Column, labels []string) {
	c.Stored, c.Info.Enum, c.Info.Collation, c.Prefix = connection.Text, labels, sqlsource.EnumOrder, exactPrefix
	c.Fit = func(v connection.Value) sqlsource.Fitted {
		rank := slices.Index(labels, v.String()) + 1
		if rank == 0 && v.String() != "" {
			return sqlsource.Fitted{Place: sqlsource.Nowhere}
		}
		return sqlsource.Fitted{Value: connection.IntValue(int64(rank))}
	}
	// A value travels with its rank, which orders it outside its table and shows if the labels have changed.
	c.Carry, c.Expected = "CONCAT(LPAD(CAST({} AS UNSIGNED), 5, '0'), {})", "one of the labels that the server lists"
	c.Lift = func(v connection.Value, key bool) (connection.Value, bool) {
		rank, err := strconv.Atoi(v.String()[:min(5, len(v.String()))])
		if err != nil || rank > len(labels) {
			return v, false
		}
		label := v.String()[5:]
		// The catalog shows an emoji as a question mark.
		return connection.TextValue(label), rank == 0 || labels[rank-1] == label || !key && strings.Contains(labels[rank-1], "?")
	}
	// Only equalities seek in an enum.
	c.Test = func(w *sqlsource.Writer, column, op string, v connection.Value) {
		first, last := int(v.Int()), int(v.Int())
		switch op {
		case "=", "<>":
			w.SQL(column, " ", op, " ").Int(first)
			return
		case ">", ">=":
			first, last = first+2-len(op), len(labels)
		default:
			first, last = 0, last-2+len(op)
		}
		if first > last {
			w.SQL("FALSE")
			return
		}
		w.SQL(column, " IN (").Int(first)
		for rank := first + 1; rank <= last; rank++ {
			w.SQL(", ").Int(rank)
		}
		w.SQL(")")
	}
}
