package mysql

import (
	"cmp"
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

// ranks is an enum's labels, of which the first has rank 1. Rank 0 is the empty text that a lax server stores
// for a wrong label.
type ranks []string

// of returns the rank of a label, or -1.
func (r ranks) of(label connection.Value) int {
	if i := slices.Index(r, label.String()); i >= 0 {
		return i + 1
	}
	if label.String() == "" {
		return 0
	}
	return -1
}

// enum tests equality by label, so that it never depends on the description. It tests order by rank, since
// the server sorts an enum by rank but compares it with text as text.
func enum(c *sqlsource.Column, labels ranks, collation string) {
	c.Stored, c.Info.Enum, c.Info.Collation, c.Prefix = connection.Text, labels, sqlsource.EnumOrder, exactPrefix
	c.Fit, c.FitEqual, c.Compare, c.Test = labels.fit, fitText, labels.compare, labels.writeRange
	c.Spelled, c.AlwaysSpelled = labelIn(collation), true
	// A value travels with its rank, which orders it outside its table and shows if the labels have changed.
	c.Carry, c.Lift = "CONCAT(LPAD(CAST({} AS UNSIGNED), 5, '0'), {})", labels.lift
	c.Expected, c.Detach = "one of the labels that the server lists", labels.detach
}

// detach is for an enum that has become text, as "00002mid". That sorts by rank as it is.
func (r ranks) detach(c *sqlsource.Column) {
	const label, rank sqlsource.Template = "SUBSTRING({}, 6)", "CAST(LEFT({}, 5) AS UNSIGNED)"
	c.Label = label
	c.Test = func(w *sqlsource.Writer, column, op string, v connection.Value) {
		r.writeRange(w, rank.Of(column), op, v)
	}
	c.Spelled = func(w *sqlsource.Writer, column string, values []connection.Value) {
		sameBytes(w, label.Of(column), values)
	}
	c.Prefix = func(w *sqlsource.Writer, column, prefix string) { exactPrefix(w, label.Of(column), prefix) }
}

func (r ranks) fit(label connection.Value) sqlsource.Fitted {
	if r.of(label) < 0 {
		return sqlsource.Fitted{Place: sqlsource.Nowhere}
	}
	return sqlsource.Fitted{Value: label}
}

func (r ranks) compare(a, b connection.Value) int {
	return cmp.Or(cmp.Compare(r.of(a), r.of(b)), connection.Compare(a, b))
}

// lift accepts a key only if its label leads back to its rank, as a cursor must.
func (r ranks) lift(v connection.Value, key bool) (connection.Value, bool) {
	rank, err := strconv.Atoi(v.String()[:min(5, len(v.String()))])
	if err != nil || rank > len(r) {
		return v, false
	}
	label := connection.TextValue(v.String()[5:])
	// The catalog shows an emoji as a question mark.
	return label, r.of(label) == rank || !key && (rank == 0 || strings.Contains(r[rank-1], "?"))
}

// writeRange lists the ranks in a range, since only equalities seek in an enum.
func (r ranks) writeRange(w *sqlsource.Writer, column, op string, label connection.Value) {
	first, last := 0, len(r)
	switch rank := r.of(label); op {
	case ">":
		first = rank + 1
	case ">=":
		first = rank
	case "<":
		last = rank - 1
	case "<=":
		last = rank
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

// labelIn is [spelledIn] for an enum. A seek for the empty text finds only the label, and not rank 0.
func labelIn(collation string) func(*sqlsource.Writer, string, []connection.Value) {
	spelled := spelledIn(collation)
	return func(w *sqlsource.Writer, column string, labels []connection.Value) {
		if !slices.Contains(labels, connection.TextValue("")) {
			spelled(w, column, labels)
			return
		}
		w.SQL("(", column, " = 0 OR ")
		spelled(w, column, labels)
		w.SQL(")")
	}
}
