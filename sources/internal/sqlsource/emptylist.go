package sqlsource

import (
	"regexp"
	"slices"
	"strings"

	"github.com/riffle-graphql/riffle/connection"
	"github.com/riffle-graphql/riffle/sources/internal/sqlclause"
)

// SQL cannot spell an IN of nothing. NULL will not do in its place: "id NOT IN (NULL)" keeps no row, where an empty
// list rules out none.

var opensList = regexp.MustCompile(`(?i)\b(NOT\s+)?IN\s*\($`)

// withoutEmptyLists takes the empty lists out of a clause's text, and leaves their gaps with no parameters.
func (d *Dialect) withoutEmptyLists(c connection.Clause, read sqlclause.Clause, parameters [][]parameter) sqlclause.Clause {
	for i, gap := range read.Gaps {
		if !gap.InList || gap.Value >= len(c.Values) || c.Values[gap.Value] != connection.ListValue() {
			continue
		}
		joined, ok := d.closeGap(read.Text[i], read.Text[i+1])
		if ok {
			read.Text = slices.Clone(read.Text) // it is cached
			read.Text[i], read.Text[i+1] = "", joined
			parameters[i] = nil
		}
	}
	return read
}

// closeGap joins the text on both sides of an item that is left out of an IN. It reports false if a comment is in the way.
func (d *Dialect) closeGap(before, after string) (string, bool) {
	before, after = strings.TrimRight(before, " \t\r\n"), strings.TrimLeft(after, " \t\r\n")
	if line := before[strings.LastIndexByte(before, '\n')+1:]; strings.Contains(line, "--") || d.Coerces && strings.Contains(line, "#") {
		return "", false
	}
	opening := opensList.FindStringSubmatch(before)
	switch {
	case strings.HasSuffix(before, ","):
		return strings.TrimSuffix(before, ",") + after, true
	case opening == nil:
		return "", false
	case strings.HasPrefix(after, ","):
		return before + after[1:], true
	case !strings.HasPrefix(after, ")"):
		return "", false
	case !d.InfersParameters:
		return before + "SELECT NULL FROM (SELECT 1) _none WHERE FALSE" + after, true
	}
	// PostgreSQL would take that NULL for text. An array gets its type from the other side.
	operator := " = ANY ('{}'"
	if opening[1] != "" {
		operator = " <> ALL ('{}'"
	}
	return strings.TrimSuffix(before, opening[0]) + operator + after, true
}
