package mysql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlsource"
)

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
