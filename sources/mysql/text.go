package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

// byteOrders are the collations that order text as its bytes in UTF-8. The other _bin ones ignore trailing spaces.
var byteOrders = []string{"utf8mb4_0900_bin", "utf8mb4_nopad_bin", "utf8mb3_nopad_bin", "ascii_nopad_bin"}

func texts(c *sqlsource.Column, collation string) {
	c.Stored, c.Fit, c.Keyed = connection.Text, fitText, true
	if !slices.Contains(byteOrders, collation) {
		ownOrder(c, "it has the collation "+collation+"; give the column utf8mb4_0900_bin, or on MariaDB utf8mb4_nopad_bin")
		c.Spelled = spelledIn(collation)
		c.Prefix = prefixIn(collation, lengthOf(c.Info.Type))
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

// utf8Bytes gives text as bytes, which no collation applies to.
const utf8Bytes sqlsource.Template = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"

// spelledIn returns an exact test of equality for a column in a collation. The collation's own equality
// seeks in the index, and a test of the bytes then drops "ACME" and "acme " from the rows for "acme".
func spelledIn(collation string) func(*sqlsource.Writer, string, []connection.Value) {
	return func(w *sqlsource.Writer, column string, values []connection.Value) {
		equalsAny(w, column, values, func(v connection.Value) { w.Bind(inCollation(collation, v), v) })
		w.SQL(" AND ")
		sameBytes(w, column, values)
	}
}

func sameBytes(w *sqlsource.Writer, column string, values []connection.Value) {
	equalsAny(w, utf8Bytes.Of(column), values, func(v connection.Value) { w.Bind("", connection.BytesValue([]byte(v.String()))) })
}

func equalsAny(w *sqlsource.Writer, sql string, values []connection.Value, bind func(connection.Value)) {
	if len(values) == 1 {
		w.SQL(sql, " = ")
		bind(values[0])
		return
	}
	w.SQL(sql, " IN (")
	for i, v := range values {
		if i > 0 {
			w.SQL(", ")
		}
		bind(v)
	}
	w.SQL(")")
}

// inCollation is a parameter for text that a column's character set may lack, such as an emoji in latin1.
// The server would refuse the comparison. Converted, such a character becomes "?", so test the bytes too.
func inCollation(collation string, v connection.Value) sqlsource.Template {
	charset, _, _ := strings.Cut(collation, "_")
	if charset == "utf8mb4" || charset == "binary" || !beyondASCII(v) {
		return ""
	}
	return sqlsource.Template("CONVERT({} USING " + charset + ") COLLATE " + collation)
}

// inCollationOf lets text be compared with a column of another collation, which the server would refuse.
// It needs no help where one of the two is binary, or in a smaller character set.
func inCollationOf(column, text *sqlsource.Column) sqlsource.Template {
	clashes := func(c *sqlsource.Column) bool {
		return strings.HasPrefix(c.Collate, "utf8mb4_") && !strings.HasSuffix(c.Collate, "_bin")
	}
	if column.Collate == text.Collate || !clashes(column) || !clashes(text) {
		return ""
	}
	return sqlsource.Template("({} COLLATE " + column.Collate + ")")
}

// substring leaves case to a collation that ignores it. In any other, it compares bytes, after putting into
// lower case the ASCII letters that the text has. LOWER would change other letters too.
func substring(w *sqlsource.Writer, c *sqlsource.Column, text string) {
	column, v := c.Label.Of(c.SQL), connection.TextValue(text)
	if asciiFolding.MatchString(c.Collate) && inCollation(c.Collate, v) == "" {
		w.SQL(column, " LIKE ").Bind("", connection.TextValue("%"+escapeLike.Replace(text)+"%")).SQL(" ESCAPE '!'")
		return
	}
	text, column = sqlsource.LowerASCII(text), utf8Bytes.Of(column)
	for letter := 'a'; letter <= 'z'; letter++ {
		if strings.ContainsRune(text, letter) {
			column = fmt.Sprintf("REPLACE(%s, _binary'%c', _binary'%c')", column, unicode.ToUpper(letter), letter)
		}
	}
	w.SQL("INSTR(", column, ", ").Bind("", connection.BytesValue([]byte(text))).SQL(") > 0")
}

// asciiFolding matches the collations that ignore case, but not those of one language: in Turkish, "I" is not "i".
var asciiFolding = regexp.MustCompile(`^(latin1_swedish|[a-z0-9]+_(general|unicode|unicode_520|0900_a[is]|uca1400_a[is]))_ci$`)
