package sqlsource

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/rounding"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// ofType returns a column that stands for a type, where a value meets no column of a table.
func ofType(kind connection.Kind, fit func(connection.Value) Fitted) *Column {
	return &Column{Info: connection.ColumnInfo{Kind: kind}, Type: Type{Stored: kind, Fit: fit}}
}

var (
	anyBoolean = ofType(connection.Bool, FitAny)
	anyText    = ofType(connection.Text, fitLength(math.MaxInt))
	anyNumber  = decimalType(65, 30)
	// numberOrBoolean is for a comparison with 0 or 1.
	numberOrBoolean = &Column{Info: anyBoolean.Info, Type: Type{Stored: connection.Int, Fit: FitAny}}
	// byteText ignores the collation of a MySQL session, in which "ADMIN " equals "admin".
	byteText = &Column{Info: anyText.Info, Type: Type{Stored: connection.Text, Fit: anyText.Fit, Param: "CAST({} AS BINARY)"}}
)

// literalText is the type of a value that is compared with text in quotes.
func (d *Dialect) literalText() *Column {
	if d.Syntax == sqlclause.MySQL {
		return byteText
	}
	return anyText
}

func fitLength(most int) func(connection.Value) Fitted {
	return func(v connection.Value) Fitted {
		if !utf8.ValidString(v.String()) || utf8.RuneCountInString(v.String()) > most {
			return Fitted{Place: Nowhere}
		}
		return Fitted{Value: v}
	}
}

func decimalType(precision, scale int) *Column {
	nines := "0" + strings.Repeat("9", max(precision-scale, 0)) + "." + strings.Repeat("9", scale)
	low, _ := connection.Parse(connection.Decimal, "-"+nines)
	high, _ := connection.Parse(connection.Decimal, nines)
	c := ofType(connection.Decimal, rounding.ToFixed(scale, low, high))
	c.Param = Template("CAST({} AS DECIMAL(" + strconv.Itoa(precision) + "," + strconv.Itoa(scale) + "))")
	return c
}

// typeName matches a type's first word, and then the numbers in its parentheses.
var typeName = regexp.MustCompile(`^(\w+)[\w\s]*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?[\w\s]*$`)

// castType returns the values that a CAST keeps as they are, or nil if only the engine knows the type.
func (d *Dialect) castType(typ string) *Column {
	m := typeName.FindStringSubmatch(strings.ToUpper(typ))
	if m == nil {
		return nil
	}
	size, _ := strconv.Atoi(m[2]) // 0 if there is none
	scale, _ := strconv.Atoi(m[3])
	switch m[1] {
	case "CHAR", "CHARACTER", "NCHAR":
		if size == 0 && d.Syntax == sqlclause.PostgreSQL && !strings.Contains(m[0], "VARYING") {
			size = 1
		}
		fallthrough
	case "VARCHAR", "TEXT", "BINARY", "BLOB":
		return ofType(connection.Text, fitLength(cmp.Or(size, math.MaxInt)))
	case "SIGNED", "INT", "INTEGER", "SMALLINT", "BIGINT":
		return ofType(connection.Int, rounding.ToInt(64))
	case "UNSIGNED":
		top, _ := connection.Parse(connection.Decimal, strconv.FormatUint(math.MaxUint64, 10))
		return ofType(connection.Int, rounding.ToFixed(0, connection.IntValue(0), top))
	case "DECIMAL", "NUMERIC":
		if size == 0 && d.Syntax != sqlclause.MySQL {
			return anyNumber
		}
		return decimalType(cmp.Or(size, 10), scale)
	case "REAL", "FLOAT", "DOUBLE":
		return ofType(connection.Float, rounding.ToFloat(64))
	case "BOOL", "BOOLEAN":
		return anyBoolean
	case "JSON":
		return ofType(connection.JSON, FitAny)
	}
	return nil
}
