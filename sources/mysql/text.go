package mysql

import (
	"slices"
	"strings"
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

// binaryRange seeks in a _bin collation, by the ASCII that a prefix starts with. Padding puts "b\t"
// before "b", so the range for "b" starts at "a~".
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
